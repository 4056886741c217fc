package javascript

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
)

// canaryCode is a test that passes only if some way to assert has stopped working. It is appended to each
// test file, since runners give each file its own process or globals, and so moves no line.
const canaryCode = `
/* eslint-disable */
// @ts-ignore
;REGISTER("NAME", function () { for (const check of [CHECKS]) { try { check(); } catch (_) { continue; } return; } throw new Error("this test was added to check the runner, and must fail"); });
`

// canaryChecks are the assertions that must throw, by the text that shows that a file uses them.
var canaryChecks = map[string]string{
	".toBe(":                 "expect(1).toBe(2)",
	".toEqual(":              "expect([1]).toEqual([2])",
	".toStrictEqual(":        "expect([1]).toStrictEqual([2])",
	".toBeCloseTo(":          "expect(1).toBeCloseTo(2)",
	".toThrow(":              "expect(() => 1).toThrow()",
	".to.equal(":             "expect(1).to.equal(2)",
	"assert.equal(":          "assert.equal(1, 2)",
	"assert.strictEqual(":    "assert.strictEqual(1, 2)",
	"assert.deepEqual(":      "assert.deepEqual([1], [2])",
	"assert.deepStrictEqual": "assert.deepStrictEqual([1], [2])",
	"assert.ok(":             "assert.ok(false)",
}

// canaries holds the files that have one, as they were.
type canaries struct {
	root      string
	originals map[string][]byte
}

func (s session) plant(name string) (canaries, error) {
	planted := canaries{s.Root, map[string][]byte{}}
	root, err := os.OpenRoot(s.Root)
	if err != nil {
		return planted, err
	}
	defer func() { _ = root.Close() }()
	for _, file := range s.files {
		content, err := s.ReadFile(file)
		// Tests of types are compiled, and never run.
		if info, statErr := root.Lstat(file); err != nil || statErr != nil || !info.Mode().IsRegular() || strings.Contains(file, "-d.ts") {
			continue
		}
		register := registrar(content)
		if register == "" {
			continue
		}
		checks := []string{`() => { throw 0; }`}
		for _, sign := range slices.Sorted(maps.Keys(canaryChecks)) {
			if strings.Contains(string(content), sign) {
				checks = append(checks, "() => "+canaryChecks[sign])
			}
		}
		code := strings.NewReplacer("REGISTER", register, "NAME", name, "CHECKS", strings.Join(checks, ", ")).Replace(canaryCode)
		planted.originals[file] = content
		if err := root.WriteFile(file, slices.Concat(content, []byte(code)), 0o644); err != nil {
			return planted, err
		}
	}
	return planted, nil
}

func (c canaries) files() []string { return slices.Collect(maps.Keys(c.originals)) }

func (c canaries) remove() error {
	if len(c.originals) == 0 {
		return nil
	}
	root, err := os.OpenRoot(c.root)
	if err != nil {
		return err
	}
	for file, content := range c.originals {
		// The tests could have left a pipe there.
		err = errors.Join(err, root.RemoveAll(file), root.WriteFile(file, content, 0o644))
	}
	return errors.Join(err, root.Close())
}
