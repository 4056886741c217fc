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

func TestAMissingTool(t *testing.T) {
	for tool, files := range map[string]gatetest.Files{
		"eslint": single(`{"type": "module"}`, gatetest.Files{"eslint.config.js": "export default [];\n"}),
		"vitest": single(`{"type": "module", "scripts": {"test": "vitest"}}`, nil),
	} {
		t.Run(tool, func(t *testing.T) {
			run := newRun(t, files)
			run.OnlyPrograms("node", "sh")
			report := run.Judge(prose)
			assert.NotContains(t, report, gatetest.Green)
			assert.Contains(t, report, "cannot run: "+tool+" is not installed")
		})
	}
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
		installed := testenv.ToolsDir("javascript/node_modules")
		run.Settings.Mutation, run.Settings.Setup = true, []string{"mkdir node_modules && ln -s " + installed + "/* " + installed + "/.bin node_modules"}
		report := run.Judge(gatetest.Files{"price.js": code, "more.test.js": imports + "test('weak', () => { price(20); });\n"})
		assert.Contains(t, report, "test-kills-nothing: more.test.js:3: weak")
		assert.Contains(t, report, "Tests run 4 of the 4 lines")
	})
}
