package python

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/lang"
)

const documented = `class A:
    def f(self):
        r"""Prose.

        >>> for n in a:
        ...     n
        1

        More prose.
        """
        def inner():
            """
            >>> never()
            """
`

func TestDoctests(t *testing.T) {
	require.Equal(t, []lang.Unit{{Name: "A.f", Line: 5, Example: true, Atoms: []string{">>> for n in a:\n...     n\n1"}}}, doctests("a.py", []byte(documented)))
}

func TestDoctestsCountWhereTheyRun(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"pyproject.toml", "readme = 'README.md'\n# addopts = '--doctest-modules'", ""},
		{"tox.ini", "[testenv]\r\ncommands = pytest --doctest-modules\r\n", "src/a.py"},
		{"pyproject.toml", "addopts = [\n'--doctest-glob',\n'*.md']", "README.md"},
		{"Makefile", "test:\n\tpython -m doctest -v \\\n\t\tREADME.md\n\tlint src/a.py", "README.md"},
		{"tests/test_docs.py", "import doctest\ndoctest.testfile('../README.md')\ndoctest.testmod(a)", "README.md src/a.py"},
	} {
		job := gatetest.Job(t, gatetest.Files{c.file: c.text, "src/a.py": documented, "README.md": ">>> 1\n1\n"})
		found := New().Embedded(t.Context(), job.Diff.To, []string{"README.md", "src/a.py", "gone.py"})
		require.Equal(t, c.want, strings.Join(slices.Sorted(maps.Keys(found)), " "), c.text)
	}
}

func FuzzDoctests(f *testing.F) {
	f.Add(documented)
	f.Add(">>> import a as b; c = 1\n>>> b(c)\n2\n>>>\n>>> def d(): pass\n...")
	f.Fuzz(func(t *testing.T, text string) {
		for _, file := range []string{"a.py", "a.rst"} {
			if units := doctests(file, []byte(text)); !strings.ContainsAny(text, "\r\uFEFF") {
				require.Equal(t, units, doctests(file, []byte("\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"))))
			}
		}
	})
}
