package python

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/tree"
)

func TestOutline(t *testing.T) {
	const source = "\uFEFFimport os.path as p, sys\r\nfrom . import a\r\nROWS = [\r\n1,  # one\r\n]\r\n" +
		"class TestA(Base):\r\n\t'''Prose\r\ndef test_not(): pass'''\r\n\t@mark(\r\n'x')\r\n\tasync def test_b(self):\r\n\t\tassert a == \\\r\n r'\\'#'\r\n\t\treturn\r\n"
	units, ok := New().Outline("test_a.py", []byte(source))
	require.True(t, ok)
	assert.Equal(t, []lang.Unit{
		{Name: "os.path", Line: 1, Import: true}, {Name: "sys", Line: 1, Import: true}, {Name: ".", Line: 2, Import: true},
		{Name: "ROWS", Line: 3, Atoms: []string{"ROWS =", "1"}},
		{Name: "TestA", Line: 6, Atoms: []string{"class TestA Base:"}},
		{Name: "TestA::test_b", Line: 11, Exits: 1, Atoms: []string{`@mark("x")`, "async def test_b(self):", ` assert a == "'#"`, " return"}},
	}, units)
}

// A frozen file that could not be outlined would lose its protection.
func TestAnyTextIsOutlinedAndScanned(t *testing.T) {
	pieces := strings.Fields(`def class async import from @ ( ) [ ] { } " ' """ f" \ # : , = test_a 1 é`)
	rapid.Check(t, func(t *rapid.T) {
		source := []byte(strings.Join(rapid.SliceOf(rapid.SampledFrom(append(pieces, " ", "\n", "\n  ", "\xff"))).Draw(t, "pieces"), ""))
		_, ok := New().Outline("test_a.py", source)
		require.True(t, ok)
		lexStatements(source)
		functions(parse(source), "")
	})
}

func TestProjects(t *testing.T) {
	for want, files := range map[string]string{
		"":            "scripts/test.py docs/requirements.txt docs/conf.py examples/a/pyproject.toml examples/a/test_a.py web/pyproject.toml",
		".":           "tests/test_a.py tests/fixtures/p/pyproject.toml tests/fixtures/p/a.py",
		". a/b/c":     "requirements.txt a.py a/b/c/setup.py a/b/c/p/__init__.py a/b/c/p/setup.py",
		"services/ml": "services/ml/requirements.txt services/ml/a_test.py tools/requirements.txt tools/a.py",
	} {
		tree := gatetest.Files{}
		for file := range strings.FieldsSeq(files) {
			tree[file] = map[bool]string{true: "def test_a(): pass\n"}[strings.Contains(file, "_a")]
		}
		assert.Equal(t, want, strings.Join(projects(gatetest.Job(t, tree).Diff.To), " "), files)
	}
}

func TestDevelopmentRequirements(t *testing.T) {
	job := gatetest.Job(t, gatetest.Files{"pyproject.toml": `[project]
name = "My_Shop"
optional-dependencies = {docs = ["sphinx"], cli = ["click"], test = ["pytest", "my-shop[cli, test]"]}
[dependency-groups]
dev = ["ruff", {include-group = "base"}]
base = ["six", {include-group = "dev"}]
`})
	assert.Subset(t, readPyproject(job.Diff.To, ".").development(forDevelopment), []string{"pytest", "ruff", "six", "click"})
	assert.NotContains(t, readPyproject(job.Diff.To, ".").development(forDevelopment), "sphinx")
}

func TestMutmutsFilesAreRead(t *testing.T) {
	const original = "import os\n\nclass Till:\n    def add(self, n):\n        # One more.\n        return n + 1\n"
	copyOf := func(suffix, body string) string {
		return "    def xǁTillǁadd__mutmut_" + suffix + "(self, n):\n        # One more.\n        return " + body + "\n"
	}
	mutated := "class Till:\n    def add(self, n):\n        pass\n" + copyOf("orig", "n + 1") + copyOf("1", "n - 1") + copyOf("2", "n + 2") + copyOf("3", "None")
	const meta = `{"exit_code_by_key": {"shop.xǁTillǁadd__mutmut_1": 1, "shop.xǁTillǁadd__mutmut_2": 0, "shop.xǁTillǁadd__mutmut_3": null}}`
	assert.Equal(t, []lang.Mutant{
		{Line: 6, Change: "`return n + 1` became `return n - 1`", Fate: lang.Killed},
		{Line: 6, Change: "`return n + 1` became `return n + 2`", Fate: lang.Survived},
		{Line: 6, Change: "`return n + 1` became `return None`", Fate: lang.Untried},
	}, readMutants([]byte(original), []byte(mutated), []byte(meta)))
}

func TestMutmutIsSparedTheUnchangedCode(t *testing.T) {
	const marked = "def old(\n    a,\n):@ block\n    return a\n\nclass Till:\n    def add(self, n):\n        text = '''one\n        two'''\n" +
		"        if n:\n            n = [\n                1,\n            ]  # why@\n        return n + 1\n"
	source := strings.NewReplacer("@ block", "", "@", "").Replace(marked)
	assert.Equal(t, strings.ReplaceAll(marked, "@", "  # pragma: no mutate"), string(spare([]byte(source), []tree.Lines{{First: 14, Last: 14}})))
}

func TestToxDependencies(t *testing.T) {
	job := gatetest.Job(t, gatetest.Files{"tox.ini": "[testenv:docs]\ndeps = sphinx\n[testenv]\r\nsetenv =\n  A=b\ndeps = one\r\n  dj52: Django<6\n" +
		"# two\n\n  three[a]>=1  # why\n  -rmore.txt\n  {[base]deps}\ncommands =\n  pytest\n"})
	assert.Equal(t, []string{"one", "three[a]>=1"}, toxDependencies(job.Diff.To, "."))
}
