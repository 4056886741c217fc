package javascript

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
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

// Under AVA, tape and tap an assertion fails its test without throwing, so each has a canary of its own.
var tapChecks = []string{"is(1, 2)", "equal(1, 2)", "strictEqual(1, 2)", "deepEqual([1], [2])", "same([1], [2])", "strictSame([1], [2])", "ok(false)", "true(false)"}

// fixesPlan matches a file for tap that says how many tests it has, or where they end.
var fixesPlan = regexp.MustCompile(`(?m)^(\w+\.)?(plan|end)\(`)

// canary is the code to append to a test file, or "". Its number keeps the titles apart for AVA, which demands that.
func (s session) canary(name string, number int, content string) string {
	register := registrar([]byte(content))
	switch {
	case register == "" || s.runner == anyTap || s.runner == nodeTap && fixesPlan.MatchString(content):
		return ""
	case s.runner == ava || s.runner == tape || s.runner == nodeTap:
		code := "\n/* eslint-disable */\n"
		for i, check := range append([]string{"fail()"}, tapChecks...) {
			if method, _, _ := strings.Cut(check, "("); i > 0 && !strings.Contains(content, "t."+method+"(") {
				continue
			}
			test := fmt.Sprintf("%s(%q, function (t) { t.%s; t.end(); })", register, name, check)
			if s.runner == ava {
				test = fmt.Sprintf(`(%s.failing || %[1]s)("%s %d%02d", function (t) { t.%s; })`, register, name, number, i, check)
			}
			code += "// @ts-ignore\n;" + test + ";\n"
		}
		return code
	}
	checks := []string{`() => { throw 0; }`}
	for _, sign := range slices.Sorted(maps.Keys(canaryChecks)) {
		if strings.Contains(content, sign) {
			checks = append(checks, "() => "+canaryChecks[sign])
		}
	}
	return strings.NewReplacer("REGISTER", register, "NAME", name, "CHECKS", strings.Join(checks, ", ")).Replace(canaryCode)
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
	for i, file := range s.files {
		content, err := s.ReadFile(file)
		// Tests of types are compiled, and never run.
		if info, statErr := root.Lstat(file); err != nil || statErr != nil || !info.Mode().IsRegular() || strings.Contains(file, "-d.ts") {
			continue
		}
		code := s.canary(name, i, string(content))
		if code == "" {
			continue
		}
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
