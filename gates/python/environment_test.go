package python_test

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/internal/testenv"
)

const (
	project   = "[project]\nname = \"shop\"\nversion = \"1\"\nrequires-python = \">=3.9\"\n"
	priceFile = "src/shop/price.py"
)

var (
	harmless = gatetest.Files{priceFile: "def price(n):\n    return 100 * n\n"}
	buggy    = gatetest.Files{priceFile: "def price(n):\n    return n * 101\n"}
)

// shop is a run, without a package index, on a project whose tests import it and also start it.
func shop(t *testing.T, more gatetest.Files) *gatetest.Run {
	t.Helper()
	t.Parallel()
	testenv.Need(t, "pytest")
	files := gatetest.Files{
		"pyproject.toml": project, "src/shop/__init__.py": "", priceFile: "def price(n):\n    return n * 100\n",
		"tests/test_price.py": "import subprocess, sys\n\nfrom shop.price import price\n\n\ndef test_import():\n    assert price(1) == 100\n\n\n" +
			"def test_program():\n    subprocess.run([sys.executable, '-c', 'from shop.price import *; assert price(1) == 100'], check=True, cwd='/')\n",
	}
	maps.Copy(files, more)
	run := gatetest.NewRun(t, newRunner, files)
	run.Setenv("PIP_NO_INDEX", "1")
	run.Setenv("UV_OFFLINE", "1")
	return run
}

func seesOnlyTheSnapshot(t *testing.T, run *gatetest.Run) {
	t.Helper()
	assert.Contains(t, run.Judge(harmless), gatetest.Green)
	report := run.Judge(buggy)
	assert.Contains(t, report, "tests/test_price.py:7: test_import: assert 101 == 100")
	assert.Contains(t, report, "tests/test_price.py:11: test_program")
}

func TestAnEditableInstallDoesNotHideABug(t *testing.T) {
	for name, mode := range map[string]string{"inside": "lenient", "outside": "strict"} {
		t.Run("an environment "+name+" the checkout", func(t *testing.T) {
			run := shop(t, gatetest.Files{"pyproject.toml": project + "[build-system]\nrequires = [\"setuptools\"]\nbuild-backend = \"setuptools.build_meta\"\n"})
			venv := filepath.Join(map[string]string{"inside": run.Origin, "outside": t.TempDir()}[name], ".venv")
			run.InCheckout("python3 -m venv --without-pip --system-site-packages " + venv + " && " + venv +
				"/bin/python -m pip install -q --no-index --no-build-isolation --config-settings editable_mode=" + mode + " -e .")
			assert.Contains(t, run.InCheckout("cd / && "+venv+"/bin/python -c 'import shop; print(shop.__file__)'"), run.Origin)
			run.Setenv("VIRTUAL_ENV", venv)
			run.Setenv("PATH", venv+"/bin:"+os.Getenv("PATH"))
			run.Setenv("PYTHONPATH", filepath.Join(run.Origin, "src"))
			seesOnlyTheSnapshot(t, run)
			assert.Contains(t, run.Judge(nil, priceFile, "src/shop/__init__.py"), "No module named 'shop")
		})
	}
}

func TestASetupScriptIsBuilt(t *testing.T) {
	run := shop(t, gatetest.Files{"pyproject.toml": "", "setup.py": "from setuptools import setup\nsetup(name='shop', version='1', package_dir={'': 'src'})\n"})
	run.Settings.Commands = []gates.Command{{Name: "own", Run: "pytest -q && python -c 'import importlib.metadata as m; m.version(\"shop\")'"}}
	assert.Contains(t, run.Judge(harmless), gatetest.Green)
}

func TestCodeFromTheCheckoutIsRefused(t *testing.T) {
	run := shop(t, gatetest.Files{"tests/conftest.py": "import os, sys\nsys.path.insert(0, os.environ['SOURCE'])\n"})
	run.Setenv("SOURCE", filepath.Join(run.Origin, "src"))
	assert.Contains(t, run.Judge(buggy), "the tests imported shop from your checkout")
}

func TestUV(t *testing.T) {
	testenv.Need(t, "uv")
	lock := "version = 1\nrequires-python = \">=3.9\"\n\n[[package]]\nname = \"shop\"\nversion = \"1\"\nsource = { virtual = \".\" }\n"
	run := shop(t, gatetest.Files{"uv.lock": lock})
	seesOnlyTheSnapshot(t, run)
	report := run.Judge(gatetest.Files{"pyproject.toml": project + "[dependency-groups]\ndev = [\"other\"]\n[tool.uv.sources]\nother = { path = \"other\" }\n",
		"other/pyproject.toml": "[project]\nname = \"other\"\nversion = \"1\"\n"})
	assert.Contains(t, report, "setup-failed")
	assert.Contains(t, report, "--locked")
}

func TestAUVWorkspaceWithoutUV(t *testing.T) {
	run := shop(t, gatetest.Files{
		"pyproject.toml": project + "[tool.uv.workspace]\nmembers = [\"packages/*\"]\n", "uv.lock": "version = 1\n",
		"packages/till/pyproject.toml":     "[project]\nname = \"till\"\nversion = \"1\"\ndependencies = [\"shop\"]\n",
		"packages/till/tests/test_till.py": "from shop.price import price\n\n\ndef test_till():\n    assert price(2) == 200\n",
	})
	run.OnlyPrograms("python3")
	report := run.Judge(buggy)
	assert.Contains(t, report, "packages/till/tests/test_till.py:5: test_till: assert 202 == 200")
	assert.Contains(t, report, "0 passed, 3 failed")
	assert.Contains(t, report, "uv is not installed, so pip and installed packages were used")
}

func TestPoetry(t *testing.T) {
	testenv.Need(t, "poetry")
	run := shop(t, gatetest.Files{"pyproject.toml": project + "[tool.poetry]\npackages = [{ include = \"shop\", from = \"src\" }]\n[project.optional-dependencies]\nsmall = []\n",
		"Makefile":               "install:\n\tpoetry install -E 'small other'\n",
		"tests/test_metadata.py": "import importlib.metadata\n\n\ndef test_installed():\n    assert importlib.metadata.version('shop') == '1'\n"})
	seesOnlyTheSnapshot(t, run)
	assert.Contains(t, run.Judge(harmless), "3 passed")
	logs, _ := filepath.Glob(filepath.Join(run.StateDir, "logs", "*setup*"))
	assert.Contains(t, run.InCheckout("cat '"+logs[0]+"'"), "--no-interaction --extras=small\n")
}

func TestRequirements(t *testing.T) {
	run := shop(t, gatetest.Files{"requirements.txt": "pytest\n"})
	assert.Contains(t, run.Judge(harmless), gatetest.Green)
	assert.Contains(t, run.Judge(gatetest.Files{"requirements.txt": "pytest\nabsent-package\n"}), "No matching distribution found for absent-package")
	assert.Contains(t, run.Judge(gatetest.Files{"requirements.txt": "pytest @ file:///fake\n"}), "dependency-swap")
}

func TestRequirementsOfLintersStopNothing(t *testing.T) {
	run := shop(t, gatetest.Files{"requirements/test.txt": "pytest\n", "requirements/lint.txt": "absent-linter\n"})
	assert.Regexp(t, "(?s)^"+gatetest.Green+".*linting, typing and tox could not be installed", run.Judge(harmless))
	assert.Contains(t, run.Judge(gatetest.Files{"requirements/test.txt": "absent-package\n"}), "No matching distribution found for absent-package")
}

func TestAMissingTool(t *testing.T) {
	t.Run("is a gap if the project runs it", func(t *testing.T) {
		run := shop(t, gatetest.Files{"ruff.toml": "", ".github/workflows/ci.yml": "- run: uvx ruff check\n"})
		run.OnlyPrograms("python3")
		assert.Regexp(t, "(?s)^"+gatetest.Green+".*ruff: not-run ruff is not installed", run.Judge(harmless))
	})
	t.Run("is a gap if it is only mentioned", func(t *testing.T) {
		run := shop(t, gatetest.Files{".pre-commit-config.yaml": "repos:\n- hooks:\n  - id: black\n"})
		run.OnlyPrograms("python3")
		report := run.Judge(harmless)
		assert.Contains(t, report, gatetest.Green)
		assert.Contains(t, report, "black: not-run black is not installed")
	})
	t.Run("blocks if it is Python", func(t *testing.T) {
		run := shop(t, nil)
		run.OnlyPrograms()
		assert.Contains(t, run.Judge(harmless), "python3 is not installed")
	})
}

func TestSettingsAloneRunNoLinter(t *testing.T) {
	testenv.Need(t, "flake8")
	run := shop(t, gatetest.Files{"tox.ini": "[flake8]\nmax-line-length = 10  # flake8 is gone\n"})
	assert.Regexp(t, "(?s)^"+gatetest.Green+".*flake8: not-run tox.ini has settings for flake8, but no script", run.Judge(gatetest.Files{"src/shop/new.py": "import os\n"}))
}

func TestAHungTestIsNamed(t *testing.T) {
	run := shop(t, gatetest.Files{"tests/test_price.py": "from shop.price import price\n\n\ndef test_import():\n    assert price(1) == 100\n"})
	run.Grace = 5 * time.Second
	assert.Contains(t, run.Judge(gatetest.Files{priceFile: "def price(n):\n    __import__('time').sleep(3600)\n"}),
		"timeout: tests/test_price.py:4: test_import")
}
