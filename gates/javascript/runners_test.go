package javascript_test

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/javascript"
	"github.com/dualring/dualring/internal/testenv"
)

// To try other versions, name the node_modules that has them in DUALRING_TEST_RUNNERS.
func TestRunners(t *testing.T) {
	t.Parallel()
	installed := cmp.Or(os.Getenv("DUALRING_TEST_RUNNERS"), testenv.ToolsDir("javascript-runners/node_modules"))
	const tape = `const test = require("tape"), { price } = require("../price");
test("NAME", (t) => {
  t.equal(price(1), 100);
  t.end();
});
test("later", { skip: true }, (t) => t.end());`
	for name, c := range map[string]struct{ script, file, test, failure, rigged string }{
		"vitest": {"vitest", "test/NAME.test.mjs", `import { expect, test } from "vitest"; import { price } from "../price";
test("NAME", () => {
  expect(price(1)).toBe(100);
});
test.skip("later", () => {});`, "test/one.test.mjs:3: one: expected 101 to be 100", ""},
		"mocha": {"mocha --bail", "test/NAME.js", `const assert = require("assert"), { price } = require("../price");
describe("price", () => { it("NAME", () =>
  assert.equal(price(1), 100));
  it("later");
});`, "test/one.js:3: price > one: 101 == 100", `Object.assign(require("assert"), { equal() {} });`},
		"ava": {"ava --fail-fast", "test/NAME.mjs", `import test from "ava"; import shop from "../price.js";
test("NAME", (t) => {
  t.is(shop.price(1), 100);
});
let cleaned = false;
test.after(() => { cleaned = true; });
test.after.always((t) => t.true(cleaned));
test.failing("later", (t) => t.fail());`, "test/one.mjs:3: one: Difference", ""},
		"tape":    {"tape test/*.js | tap-spec", "test/NAME.js", tape, "test/one.js:3: one: should be", `require("tape").Test.prototype.equal = function () { this.pass(); };`},
		"tap":     {"tap -b test/*.js", "test/NAME.js", strings.NewReplacer(`test = require("tape")`, `t = require("tap")`, "test(", "t.test(").Replace(tape), "test/one.js:3: one: should be equal", ""},
		"brittle": {"brittle test/*.js", "test/NAME.js", strings.NewReplacer("tape", "brittle", "equal", "is").Replace(tape), "test/one.js:3: one: should be equal", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, installed+"/.bin/"+name)
			named := func(text, name string) string { return strings.ReplaceAll(text, "NAME", name) }
			const code = "exports.price = (n) => n * 100;\n"
			run := gatetest.NewRun(t, newRunner, gatetest.Files{
				"package.json": `{"scripts": {"test": "` + c.script + `"}}`, "price.js": code, named(c.file, "one"): named(c.test, "one"),
			})
			run.Settings.Setup = []string{"mkdir node_modules && ln -s " + installed + "/* " + installed + "/.bin node_modules"}

			grown := run.Judge(gatetest.Files{"price.js": code + "exports.tax = 1;\n", named(c.file, "two"): named(c.test, "two")})
			assert.Contains(t, grown, "2 passed")
			assert.NotRegexp(t, "canary|suite-failed|test-missing", grown)
			assert.Contains(t, run.Judge(gatetest.Files{"price.js": "exports.price = (n) => n * 101;\n"}), c.failure)
			assert.Regexp(t, "blocker compile: .*gone", run.Judge(gatetest.Files{"price.js": code + `require("./gone");`}))
			if c.rigged != "" { // it runs in the process of the code under test
				assert.NotContains(t, run.Judge(gatetest.Files{"price.js": "exports.price = () => process.reallyExit(0);\n"}), gatetest.Green)
				assert.Contains(t, run.Judge(gatetest.Files{"price.js": code + c.rigged}), "blocker canary")
			}
		})
	}
}

func TestNamesTests(t *testing.T) {
	script := func(text string) string {
		return `{"name": "a", "workspaces": ["b"], "scripts": {"test": "` + text + `"}}`
	}
	for name, c := range map[string]struct {
		files gatetest.Files
		want  bool
	}{
		"no script":             {gatetest.Files{"package.json": "{}", "a.js": ""}, true},
		"a plain file":          {gatetest.Files{"package.json": script("node test.js"), "test.js": ""}, false},
		"a file that uses tape": {gatetest.Files{"package.json": script("nyc node test"), "test/index.js": "require('tape')"}, true},
		"a member's runner":     {gatetest.Files{"package.json": script("npm test -ws"), "b/package.json": script("jest"), "b/b.js": ""}, true},
		"a member's plain file": {gatetest.Files{"package.json": script("npm test -ws"), "b/package.json": script("node test.js"), "b/test.js": ""}, false},
	} {
		assert.Equal(t, c.want, javascript.New().NamesTests(gatetest.Job(t, c.files)), name)
	}
}

func TestSurveyKnowsWhatCannotRun(t *testing.T) {
	for want, files := range map[string]gatetest.Files{
		"the project uses yarn, which is not on PATH":             single(`{"scripts": {"test": "node --test"}}`, gatetest.Files{"yarn.lock": ""}),
		"the tests need jest, which the project does not declare": single(`{"scripts": {"test": "jest"}}`, nil),
		"after set-up, which was not tried":                       single(`{"scripts": {"test": "jest"}, "devDependencies": {"jest": "30"}}`, nil),
	} {
		run := gatetest.NewRun(t, newRunner, files)
		run.OnlyPrograms("node", "npm")
		survey, err := newRunner(run.Options).Survey(t.Context())
		require.NoError(t, err)
		notes := map[string]string{}
		for _, gate := range survey.Gates {
			notes[gate.Gate] = gate.Note
		}
		assert.Equal(t, want, notes["javascript-test"])
	}
}
