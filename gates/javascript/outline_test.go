package javascript

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualring/dualring/gates/gatetest"
)

func TestOutlineNamesTestsInAnySyntax(t *testing.T) {
	source := "\uFEFFimport {\r\n a } from './a'\r\nconst b = require('b')\r\nconst brace = /[/'{]\\//g, half = 4 / 2\r\n" +
		"describe.each([1])('outer %i', function () {\r\n" +
		"  it('renders', () => { render(<p a='1'>It's {`${`}`}`}</p>)\r\n})\r\n" +
		"  /* it('gone') */ describe(Inner, () => { test.skip(`it's`, async (): Promise<void> => {}) })\r\n})\r\ntest('last', f)"
	units, _ := New().Outline("a.test.tsx", []byte(source))
	var names []string
	for _, unit := range units {
		names = append(names, unit.Name)
	}
	assert.Subset(t, names, []string{"./a", "b", "brace", "outer %i", "outer %i > renders"})
	assert.Equal(t, []string{"outer %i > Inner", "outer %i > Inner > it's", "last"}, names[len(names)-3:])
}

// A frozen file that could not be outlined would lose its protection.
func TestAnyTextIsOutlined(t *testing.T) {
	pieces := strings.Fields("describe it test await import const require function => ( ) [ ] { } ${ ` ' \" / /* */ // \\ ; , . : = 1 é")
	rapid.Check(t, func(t *rapid.T) {
		source := []byte(strings.Join(rapid.SliceOf(rapid.SampledFrom(append(pieces, " ", "\n", "\xff"))).Draw(t, "pieces"), ""))
		for _, file := range []string{"a.test.js", "tsconfig.json", "vite.config.js"} {
			_, ok := New().Outline(file, source)
			require.True(t, ok)
		}
		registrar(source)
		readTestScript(manifest{Scripts: map[string]string{"test": string(source)}})
	})
}

func TestReadTestScript(t *testing.T) {
	for text, want := range map[string]string{
		"cross-env TZ=UTC jest --watch --coverage -i":                         "jest: TZ=UTC jest | -i",
		"pnpm lint && npm run -s unit -- --dir 'a b'":                         "vitest: vitest | run --dir 'a b'",
		"c8 --reporter=lcov node --import tsx --test test/*.ts":               "node: node --import tsx --test | test/*.ts",
		"tsc --noEmit && tsc -b && node --test-reporter=spec --test dist":     "node: node --test | dist, after tsc -b",
		"node --experimental-vm-modules node_modules/jest/bin/jest.js --bail": "jest: node --experimental-vm-modules node_modules/jest/bin/jest.js | ",
		"run-s lint uni*":                                "vitest: vitest | run",
		"eslint test/jest.js && mocha -b":                "mocha: mocha | ",
		"react-scripts test --env=jsdom":                 "jest: react-scripts test | --env=jsdom",
		"mocha -R dot && playwright test":                "mocha: mocha | , and another",
		"xo && c8 ava --tap >out.tap && tsd":             "ava: ava | ",
		"standard --env mocha && tape t/*.js | tap-spec": "tape: tape | t/*.js",
		"pnpm oxlint && pnpm exec vitest":                "vitest: vitest | ",
		"c8 node t.js | faucet":                          "TAP: node t.js | ",
		"jest && mocha":                                  "jest: jest | , and another, unnamed",
		"cd test && mocha":                               "mocha: mocha | , and another, unnamed",
		`pnpm run "/^test:.*/"`:                          ":  | , and another, unnamed",
		"npm test":                                       ":  | , and another, unnamed",
		"pnpm -r exec vitest":                            ":  | ",
		`echo "Error: no test" && exit 1`:                ":  | ",
		"pnpm --filter './packages/*' test":              ":  | ",
	} {
		s := readTestScript(manifest{Scripts: map[string]string{"test": text, "lint": "eslint .", "unit": "vitest run"}})
		got := string(s.runner) + ": " + strings.Join(s.start, " ") + " | " + strings.Join(s.options, " ")
		if len(s.builds) > 0 {
			got += ", after " + strings.Join(s.builds, " && ")
		}
		if len(s.others) > 0 {
			got += ", and another"
		}
		if !s.namesTests() {
			got += ", unnamed"
		}
		assert.Equal(t, want, got, text)
	}
}

func TestProjects(t *testing.T) {
	const named = `{"name": "a"}`
	l := survey(gatetest.Job(t, gatetest.Files{
		"tools/package.json": named, "examples/a/package.json": named, "examples/a/a.js": "",
		"web/package.json": `{"workspaces": {"packages": ["packages/*", "!packages/b"]}}` + "\r\n", "web/packages/a/package.json": "\uFEFF" + named,
		"web/packages/a/esm/package.json": `{"type": "module"}`, "web/packages/a/esm/a.js": "", "web/packages/b/package.json": named, "web/packages/b/b.ts": "",
	}).Diff.To)
	assert.Equal(t, map[string]string{"web": "web", "web/packages/a": "web", "web/packages/b": "web/packages/b"}, l.homes)
}
