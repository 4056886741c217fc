package python_test

import (
	"cmp"
	"maps"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/python"
	"github.com/dualring/dualring/internal/testenv"
)

const (
	models = `from django.db import models


class Item(models.Model):
    cents = models.IntegerField()

    def price(self):
        return self.cents * 100
`
	modelTests = `from django.test import TestCase

from shop.models import Item


def test_view(request):
    """A helper, though pytest would take it for a test."""


class ItemTests(TestCase):
    def test_price(self):
        Item.objects.create(cents=2)
        self.assertEqual(Item.objects.get().price(), 200)
`
	manage = `import os, sys
from django.core.management import execute_from_command_line

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "site_settings")
execute_from_command_line(sys.argv)
`
	runtests = `import sys
import django
from django.conf import settings
from django.test.utils import get_runner

settings.configure(INSTALLED_APPS=["shop"], DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3"}})
django.setup()
sys.exit(get_runner(settings)(parallel=2, failfast=True).run_tests(["shop"]))
`
)

func TestDjango(t *testing.T) {
	t.Parallel()
	installed := cmp.Or(os.Getenv("DUALRING_TEST_DJANGO"), testenv.ToolsDir("django"))
	if _, err := os.Stat(installed); err != nil {
		testenv.Missing(t, "Django is not installed")
	}
	for name, c := range map[string]struct {
		dir, command string
		files        gatetest.Files
	}{
		"manage.py":             {"", "`python manage.py test --noinput`", gatetest.Files{"manage.py": manage}},
		"manage.py in a folder": {"web/", "`python manage.py test --noinput` in web", gatetest.Files{"web/manage.py": manage}},
		"runtests.py":           {"", "`python runtests.py`", gatetest.Files{"runtests.py": runtests}},
		"a variable": {"", "`python -m django test --noinput --settings=site_settings`", gatetest.Files{
			".github/workflows/ci.yml": "env:\n  DJANGO_SETTINGS_MODULE: site_settings\n", "example/manage.py": manage,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			code, tests := c.dir+"shop/models.py", c.dir+"shop/tests.py"
			files := gatetest.Files{
				"requirements.txt": "django\n", c.dir + "shop/__init__.py": "", code: models, tests: modelTests,
				c.dir + "site_settings.py": "INSTALLED_APPS = ['shop']\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
			}
			maps.Copy(files, c.files)
			run := gatetest.NewRun(t, newRunner, files)
			run.Setenv("PIP_NO_INDEX", "1")
			run.InCheckout("python3 -m venv --without-pip --system-site-packages .venv && cd .venv/lib/*/site-packages && echo '" + installed + "' >django.pth")
			survey, err := newRunner(run.Options).Survey(t.Context())
			require.NoError(t, err)
			assert.Contains(t, ownCommands(survey), c.command)

			assert.Regexp(t, "(?s)^"+gatetest.Green+".*2 passed", run.Judge(gatetest.Files{tests: modelTests + "\n    def test_none(self):\n        self.assertFalse(Item.objects.all())\n"}))
			assert.Contains(t, run.Judge(gatetest.Files{code: models + "    price = lambda self: 1\n"}), tests+":13: ItemTests::test_price: AssertionError: 1 != 200")
			if name != "manage.py" {
				return
			}
			assert.Contains(t, run.Judge(gatetest.Files{code: models + "import absent\n"}), "blocker compile: "+code+":9: ModuleNotFoundError")
			assert.Contains(t, run.Judge(gatetest.Files{"shop/test_new.py": "from shop.models import Absent\n"}), "blocker compile: shop/test_new.py:1: ImportError")
			assert.Contains(t, run.Judge(gatetest.Files{code: models + "    bad__name = models.IntegerField(default=0)\n"}), "fields.E002")
			assert.Contains(t, run.Judge(gatetest.Files{"manage.py": "import django\n"}), "blocker suite-failed")
		})
	}
}

func ownCommands(survey gates.Survey) (commands []string) {
	for _, gate := range survey.Gates {
		if command := "`" + gate.Note + "`"; gate.Gate == "clean-room" && gate.Project != "." {
			commands = append(commands, command+" in "+gate.Project)
		} else if gate.Gate == "clean-room" {
			commands = append(commands, command)
		}
	}
	return commands
}

func TestOnlyScriptsHaveNoNames(t *testing.T) {
	const script = "import shop\nassert shop.ONE == 1\n"
	for command, files := range map[string]gatetest.Files{
		"python ./test.py":              {"test.py": script},
		"python './tests/test_a $b.py'": {"tests/test_a $b.py": script},
		"python ./runtests.py":          {"runtests.py": script, "tests/test_a.py": script},
		"":                              {"tests/test_a.py": "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n", "test.py": script},
	} {
		files["setup.py"] = ""
		job, language, run := gatetest.Job(t, files), python.New(), ""
		job.Diff.From = job.Diff.To
		for _, own := range language.Commands(job) {
			run += own.Run
		}
		assert.Equal(t, command, run)
		assert.Equal(t, command == "", language.NamesTests(job), command)
	}
	assert.True(t, python.New().NamesTests(gatetest.Job(t, gatetest.Files{"setup.py": ""})), "the first test that is written will have a name")
}
