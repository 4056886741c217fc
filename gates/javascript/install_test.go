package javascript_test

import (
	"compress/gzip"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/internal/testenv"
)

const priceFile = "packages/price/src.js"

var (
	harmless = gatetest.Files{priceFile: "exports.price = (n) => 100 * n;\n"}
	buggy    = gatetest.Files{priceFile: "exports.price = (n) => n * 101;\n"}
)

// workspace has a package that is built, and another whose test imports it by name.
func workspace(version string, more gatetest.Files) gatetest.Files {
	files := gatetest.Files{
		".gitignore":                  "dist\n",
		"package.json":                `{"name": "root", "private": true, "workspaces": ["packages/*"], "scripts": {"test": "pnpm -r test"}}`,
		"packages/price/package.json": `{"name": "price", "version": "1.0.0", "main": "dist/index.js", "scripts": {"build": "mkdir dist && cp src.js dist/index.js"}}`,
		priceFile:                     "exports.price = (n) => n * 100;\n",
		"packages/till/package.json":  `{"name": "till", "version": "1.0.0", "dependencies": {"price": "` + version + `"}, "scripts": {"test": "node --test"}}`,
		"packages/till/till.test.js":  "const { test } = require('node:test');\ntest('one', () => require('node:assert').equal(require('price').price(1), 100));\n",
	}
	maps.Copy(files, more)
	return files
}

// registry is a package registry that has no package, and knows of one vulnerability.
func registry(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := gzip.NewReader(r.Body)
		if err != nil || !strings.HasSuffix(r.URL.Path, "/advisories/bulk") {
			http.NotFound(w, r)
			return
		}
		answer := "{}"
		if asked, _ := io.ReadAll(body); strings.Contains(string(asked), "leaky") {
			answer = `{"leaky": [{"id": 1, "title": "It leaks", "url": "https://example.com/1", "severity": "high", "vulnerable_versions": "<2"}]}`
		}
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func newRun(t *testing.T, files gatetest.Files) *gatetest.Run {
	t.Helper()
	t.Parallel()
	testenv.Need(t, "npm")
	run := gatetest.NewRun(t, newRunner, files)
	run.Setenv("npm_config_registry", registry(t))
	run.Setenv("npm_config_cache", t.TempDir())
	return run
}

func TestAWorkspaceImportsTheSnapshot(t *testing.T) {
	named := func(manager string) gatetest.Files {
		return gatetest.Files{"package.json": `{"private": true, "workspaces": ["packages/*"], "packageManager": "` + manager + `"}`}
	}
	for manager, files := range map[string]gatetest.Files{
		"npm": workspace("*", nil), "yarn": workspace("*", named("yarn@1.22.22")), "bun": workspace("workspace:*", named("bun@1.3.11")),
		"pnpm": workspace("workspace:*", gatetest.Files{"pnpm-workspace.yaml": "packages: ['packages/*']\n"}),
	} {
		t.Run(manager, func(t *testing.T) {
			testenv.Need(t, manager)
			run := newRun(t, files)
			if manager == "pnpm" { // the user's own installation is complete, and their shell leads to it
				run.InCheckout("pnpm install --offline && pnpm -r build && pnpm -r test")
				run.Setenv("NODE_PATH", run.Origin+"/packages/till/node_modules")
			}
			assert.Contains(t, run.Judge(harmless), "Tests and subtests: 1 passed.")
			assert.Contains(t, run.Judge(buggy), "packages/till/till.test.js:2: one: 101 == 100")
		})
	}
}

func TestALinkIntoTheCheckoutIsRefused(t *testing.T) {
	run := newRun(t, workspace("*", nil))
	run.Settings.Setup = []string{"mkdir node_modules && ln -s " + run.Origin + "/packages/price node_modules/"}
	assert.Contains(t, run.Judge(buggy), "the package price is a link into your checkout")
}

func single(manifest string, more gatetest.Files) gatetest.Files {
	files := gatetest.Files{
		"package.json":  manifest,
		"price.js":      "export const price = (n) => n * 100;\n",
		"price.test.js": "import assert from 'node:assert';\nimport test from 'node:test';\nimport { price } from './price.js';\ntest('one', () => assert.equal(price(1), 100));\n",
	}
	maps.Copy(files, more)
	return files
}

var prose = gatetest.Files{"NOTES.md": "new\n"}

func TestANewVulnerabilityBlocks(t *testing.T) {
	run := newRun(t, single(`{"type": "module"}`, gatetest.Files{"package-lock.json": `{"lockfileVersion": 3, "packages": {"": {}}}`}))
	run.Settings.Setup = []string{"true"}
	assert.Contains(t, run.Judge(gatetest.Files{
		"package.json":      `{"type": "module", "dependencies": {"leaky": "1"}}`,
		"package-lock.json": `{"lockfileVersion": 3, "packages": {"": {"dependencies": {"leaky": "1"}}, "node_modules/leaky": {"version": "1.0.0"}}}`,
	}), "blocker vulnerable-dependency: package.json: leaky has a high vulnerability: It leaks")
}

func TestAnAuditWithoutANetworkIsAGap(t *testing.T) {
	lock := `{"lockfileVersion": 3, "packages": {"": {"dependencies": {"a": "1"}}, "node_modules/a": {"version": "1.0.0"}}}`
	run := newRun(t, single(`{"type": "module", "dependencies": {"a": "1"}}`, gatetest.Files{"package-lock.json": lock}))
	closed := httptest.NewServer(nil)
	closed.Close()
	run.Setenv("npm_config_registry", closed.URL)
	run.Settings.Setup = []string{"true"}
	report := run.Judge(gatetest.Files{"package-lock.json": lock + "\n"})
	assert.Contains(t, report, gatetest.Green)
	assert.Contains(t, report, "javascript-audit: not-run there is no network")
}

func TestARefusedAuditIsOneLine(t *testing.T) {
	testenv.Need(t, "pnpm")
	run := newRun(t, single(`{"type": "module"}`, gatetest.Files{"pnpm-lock.yaml": "lockfileVersion: '9.0'\nimporters:\n  .: {}\n"}))
	refusing := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(refusing.Close)
	run.Setenv("npm_config_registry", refusing.URL)
	assert.Regexp(t, `javascript-audit: not-run pnpm audit got no answer[^{}\n]*\n`, run.Judge(gatetest.Files{"package.json": `{"type": "module", "name": "a"}`}))
}

func TestAMissingRunner(t *testing.T) {
	run := newRun(t, single(`{"type": "module", "scripts": {"test": "vitest"}}`, nil))
	run.OnlyPrograms("node", "sh")
	assert.Contains(t, run.Judge(prose), "cannot run: vitest is not installed")
}

// linkTools is a set-up that stands in for installing the pinned tools.
func linkTools() []string {
	installed := testenv.ToolsDir("javascript/node_modules")
	return []string{"mkdir node_modules && ln -s " + installed + "/* " + installed + "/.bin node_modules"}
}

func TestLintersRunAsTheScriptsRunThem(t *testing.T) {
	const untidy = "const spare = \"a\"\n"
	files := func(scripts string) gatetest.Files {
		return single(`{"type": "module", "scripts": {`+scripts+`}}`, gatetest.Files{
			"eslint.config.js": "export default [{ rules: { 'no-unused-vars': 'error' } }];\n", ".prettierrc": "{}", "biome.json": "{}",
			"tsconfig.json": `{"compilerOptions": {"checkJs": true}}`, "src/a.js": "export {}\n",
		})
	}
	t.Run("with their options and paths", func(t *testing.T) {
		run := newRun(t, files(`"lint": "eslint --fix --rule 'no-var: 1' --max-warnings 0 src && biome check --write lib", "fmt": "prettier -w --no-semi 'src/*.@(js|ts)'"`))
		run.Settings.Setup = linkTools()
		assert.Contains(t, run.Judge(gatetest.Files{"other.js": untidy + "debugger;\n", "src/a.js": "export const a = 1\n"}), gatetest.Green)
		report := run.Judge(gatetest.Files{"src/a.js": "export var a = 1;\n", "lib/b.js": "debugger\n"})
		for _, rule := range []string{"no-var: src/a.js", "prettier: src/a.js", "lint/suspicious/noDebugger: lib/b.js", "biome-format: lib/b.js"} {
			assert.Contains(t, report, "blocker "+rule)
		}
	})
	t.Run("and not otherwise", func(t *testing.T) {
		report := newRun(t, files(`"lint": "eslint ."`)).Judge(gatetest.Files{"src/a.js": untidy})
		assert.Contains(t, report, gatetest.Green)
		assert.Contains(t, report, "eslint: not-run the project runs eslint, but does not declare eslint")
		assert.Contains(t, report, "tsc: not-run tsconfig.json has settings for tsc, but no script")
	})
}

func TestOnlyTheRootChecksItsMembersTypes(t *testing.T) {
	const options = `"compilerOptions": {"composite": true, "outDir": "out", "lib": ["es5"], "types": [], "skipLibCheck": true}`
	run := newRun(t, single(`{"type": "module", "workspaces": ["packages/*"], "scripts": {"typecheck": "tsc -b"}}`, gatetest.Files{
		".gitignore": "out\n*.tsbuildinfo\n", "tsconfig.json": `{"files": [], "references": [{"path": "packages/a"}]}`,
		"packages/a/package.json": `{"name": "a"}`, "packages/a/tsconfig.json": "{" + options + "}", "packages/a/a.ts": "export const a = 1;\n",
		"packages/b/package.json": `{"name": "b"}`, "packages/b/tsconfig.json": `{"extends": "./generated.json"}`, "packages/b/b.ts": "export {};\n",
	}))
	run.Settings.Setup = linkTools()
	report := run.Judge(gatetest.Files{"packages/a/a.ts": "export const a: string = 1;\n"})
	assert.Contains(t, report, "blocker TS2322: packages/a/a.ts:1")
	assert.NotContains(t, report, "generated.json")
}

func TestAliasesSpareABuildOnlyIfTheyReachIt(t *testing.T) {
	files := func(alias string) gatetest.Files {
		return workspace("*", gatetest.Files{
			"packages/till/package.json":   `{"name": "till", "dependencies": {"price": "*"}, "scripts": {"test": "jest"}}`,
			"packages/till/jest.config.js": "module.exports = { moduleNameMapper: { '^" + alias + "$': '<rootDir>/../price/src.js' } };\n",
			"packages/till/till.test.js":   "test('one', () => expect(require('price').price(1)).toBe(100));\n",
		})
	}
	for alias, build := range map[string]string{"price": "exit 1", "other": "mkdir dist && cp src.js dist/index.js"} {
		t.Run(alias, func(t *testing.T) {
			files := files(alias)
			files["packages/price/package.json"] = `{"name": "price", "version": "1.0.0", "main": "dist/index.js", "scripts": {"build": "` + build + `"}}`
			assert.Contains(t, newRun(t, files).Judge(buggy), "blocker test-failed: packages/till/till.test.js:1")
		})
	}
}

func TestAWebsiteIsNotInstalled(t *testing.T) {
	run := newRun(t, single(`{"type": "module"}`, gatetest.Files{"website/package.json": `{"dependencies": {"absent": "1"}}`, "website/a.js": ""}))
	assert.NotContains(t, run.Judge(prose), "javascript-site")
	report := run.Judge(gatetest.Files{"website/a.js": "export {};\n"})
	assert.Contains(t, report, gatetest.Green)
	assert.Contains(t, report, "javascript-site: not-run")
}

func TestStryker(t *testing.T) {
	testenv.Need(t, "stryker")
	const code = "export function price(n) {\n  return n * (n < 10 ? 100 : 90);\n}\nexport const old = (n) => n + 1;\n"
	t.Run("with any runner", func(t *testing.T) {
		run := newRun(t, single(`{"type": "module"}`, gatetest.Files{"price.js": strings.Replace(code, "(n < 10 ? 100 : 90)", "100", 1)}))
		run.Settings.Mutation = true
		report := run.Judge(gatetest.Files{"price.js": code})
		assert.Contains(t, report, "price.js:2: no test noticed when `n < 10` became `n <= 10`")
		assert.NotContains(t, report, "price.js:4")
	})
	t.Run("with its plug-in for Vitest", func(t *testing.T) {
		const imports = "import { expect, test } from 'vitest';\nimport { price } from './price.js';\n"
		run := newRun(t, single(`{"type": "module", "scripts": {"test": "vitest"}}`, gatetest.Files{"price.test.js": imports + "test('one', () => expect(price(1)).toBe(100));\n"}))
		run.Settings.Mutation, run.Settings.Setup = true, linkTools()
		report := run.Judge(gatetest.Files{"price.js": code, "more.test.js": imports + "test('weak', () => { price(20); });\n"})
		assert.Contains(t, report, "test-kills-nothing: more.test.js:3: weak")
		assert.Contains(t, report, "Tests run 4 of the 4 lines")
	})
}
