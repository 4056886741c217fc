package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/testenv"
)

// scriptingWorld has an archive's repository committed, and the tools for Python and JavaScript on PATH.
func scriptingWorld(t *testing.T, name string, needs ...string) *world {
	t.Parallel()
	for _, tool := range needs {
		if _, err := os.Stat(testenv.ToolsDir(tool)); err != nil {
			testenv.Missing(t, filepath.Base(tool)+" is not installed")
		}
	}
	archive, err := os.ReadFile("testdata/scripting/" + name + ".txtar")
	require.NoError(t, err)
	w := newWorld(t, string(archive))
	tools := testenv.ToolsDir("python/bin") + ":" + testenv.ToolsDir("javascript/node_modules/.bin")
	w.env = append(w.env, "PATH="+w.path("bin")+":"+tools+":"+w.sh("echo $PATH"), "PIP_NO_INDEX=1", "npm_config_offline=true")
	w.sh("cd repo; git init -q; git add -A; git commit -qm base")
	return w
}

// blocks applies an edit to the fixed repository, and returns what `dualring check` then prints.
func (w *world) blocks(edit string) string {
	w.t.Helper()
	w.sh("cd repo; git checkout -q dualring/r -- .; " + edit)
	check := w.start("check", "--base", "dualring/r")
	check.ends(1)
	return check.stdout.String()
}

// refusesWith returns why `dualring check` cannot start with no programs but these.
func (w *world) refusesWith(programs string) string {
	w.t.Helper()
	w.sh(`mkdir bare; for tool in git sh ` + programs + `; do ln -s "$(command -v $tool)" bare; done`)
	w.env = append(w.env, "PATH="+w.path("bare"))
	check := w.start("check")
	check.ends(2)
	return check.stderr.String()
}

// The user's virtual environment is active, and leads to their checkout.
func TestPython(t *testing.T) {
	w := scriptingWorld(t, "python", "python/bin/pytest")
	w.sh(`cd repo; python3 -m venv --without-pip --system-site-packages ../venv; ../venv/bin/python -m pip install -q --no-build-isolation -e .`)
	w.env = append(w.env, "VIRTUAL_ENV="+w.path("venv"), "PATH="+w.path("venv/bin")+":"+w.sh("echo $PATH"))

	rec := w.start("run", "--blueprint", w.path("add.blueprint.md"), "--id", "r", "--json").ends(0)
	assert.Equal(t, 1, rec.Steps.Inner, "the mapped test fails on the base, so one turn does it")
	assert.Equal(t, "3\n", w.read("calls/r/seen"), "the coder's own Python imports the coder's files")
	assert.Equal(t, "1\t1\tsrc/calc/core.py", w.sh("git -C repo diff --numstat HEAD dualring/r"))

	assert.Regexp(t, `\[layer-violation\] src/calc/core.py:1.*calc.core -> calc.ui`, w.blocks(`sed -i.bak '1s/^/import calc.ui\n/' src/calc/core.py; rm src/calc/*.bak`))
	assert.Contains(t, w.blocks(`sed -i.bak s/test_zero/zero/ tests/test_core.py; rm tests/*.bak`), "test_zero: this test passed on the base, and no longer runs")
	assert.Contains(t, w.blocks(`echo 'pytestmark = __import__("pytest").mark.skip' >>tests/test_core.py`), "[test-skipped] tests/test_core.py:8")
}

// Each keeps files of its own outside the project, where the sandbox must let it.
func TestPythonPackageManagers(t *testing.T) {
	for manager, choose := range map[string]string{"uv": "uv lock -q", "poetry": "echo '[tool.poetry]' >>pyproject.toml"} {
		t.Run(manager, func(t *testing.T) {
			w := scriptingWorld(t, "python", "python/bin/"+manager)
			w.env = append(w.env, "UV_OFFLINE=1")
			w.sh(`cd repo; printf '[project]\nname = "calc"\nversion = "1"\nrequires-python = ">=3.9"\n' >pyproject.toml; ` + choose +
				"; git add -A; git commit -qm manager; head -1 ../play/green | sh")
			check := w.start("check", "--base", "HEAD")
			check.ends(0)
			assert.Contains(t, check.stdout.String(), "2 passed")
			assert.NotContains(t, check.stdout.String(), "whatever the lock file says")
		})
	}
}

// A Go module beside a pnpm workspace in TypeScript.
func TestGoWithTypeScript(t *testing.T) {
	w := scriptingWorld(t, "typescript", "javascript/node_modules/.bin/pnpm")
	w.sh(`echo '(cd web && pnpm install --offline --no-lockfile --silent && pnpm store path) >"$calls/store" 2>&1' >>play/green.1`)
	rec := w.start("run", "--blueprint", w.path("add.blueprint.md"), "--id", "r", "--json").ends(0)
	assert.Equal(t, 3, rec.Steps.Inner, "RED, a turn for Go, and a turn for TypeScript")
	assert.Equal(t, "api/calc.go\napi/calc_test.go\nweb/packages/calc/src/core.ts\nweb/packages/till/add.test.ts", w.sh("git -C repo diff --name-only HEAD dualring/r"))
	assert.Contains(t, w.read("calls/r/green.2"), "web/packages/till/add.test.ts:6")
	assert.Regexp(t, "^"+regexp.QuoteMeta(w.path("home"))+".*/pnpm/store/v\\d+\n$", w.read("calls/r/store"), "the coder's own pnpm works, with the user's store")

	const core, test = "web/packages/calc/src/core.ts", "web/packages/till/zero.test.ts"
	assert.Contains(t, w.blocks(`echo 'export { label } from "./ui";' >>`+core), "[layer-violation] "+core+":2")
	assert.Contains(t, w.blocks(`echo >`+test), "zero: this test passed on the base, and no longer runs")
	assert.Contains(t, w.blocks(`echo 'test.only("other", () => {});' >>`+test), "[test-skipped] "+test+":4")
	assert.Contains(t, w.refusesWith("go node"), "pnpm is not installed")
}
