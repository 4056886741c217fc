// Package python is the gates' language for Python.
package python

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

// Python implements lang.Language and all of its optional interfaces but EditChecker.
type Python struct {
	style    script.Style
	imports  script.Imports
	layouts  script.Latest[layout]
	scans    script.Scans
	bytecode bytecode
	// preparing keeps two gates from making one virtual environment.
	preparing sync.Mutex
}

var _ interface {
	lang.Language
	lang.Installer
	lang.Activator
	lang.Namer
	lang.Narrower
	lang.Formatter
	lang.Outliner
	lang.Refitter
	lang.Embedder
	lang.Scanner
	lang.Mutator
} = (*Python)(nil)

// New returns the language, for one runner.
func New() *Python {
	py := &Python{imports: script.Imports{Statement: importStatement, Separators: ".,( \t\r\n"}}
	py.bytecode.projects = map[string][]compiled{}
	py.style.Gate, py.style.Formatters = "python-format", formatters
	py.style.Open = func(ctx context.Context, job lang.Job) (script.Tools, []string, error) {
		p, files, err := py.open(ctx, job)
		return p.Tools, files, err
	}
	return py
}

// Name implements lang.Language.
func (*Python) Name() string { return "python" }

var (
	testFile     = regexp.MustCompile(`(^|/)(tests?_[^/]*|[^/]*_test|tests?)\.py$`)
	testFolder   = regexp.MustCompile(`(^|/)tests?/`)
	requirements = regexp.MustCompile(`(^|/)([\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.(txt|in)$`)
	manifests    = []string{"pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "poetry.lock", "Pipfile", "Pipfile.lock"}
	settings     = []string{
		"pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", ".coveragerc", "ruff.toml", ".ruff.toml", ".flake8",
		"mypy.ini", ".mypy.ini", "pyrightconfig.json", ".importlinter", ".pylintrc", "pylintrc", ".isort.cfg",
	}
)

func isSource(file string) bool { return path.Ext(file) == ".py" || path.Ext(file) == ".pyi" }

// Role implements lang.Language.
func (*Python) Role(file string) lang.Role { return role(file) }

func role(file string) lang.Role {
	name := path.Base(file)
	inTests := strings.Contains("/"+file, "/tests/") || strings.Contains("/"+file, "/test/")
	switch {
	case slices.Contains(settings, name):
		return lang.Settings
	case strings.Contains(file, "requirements") && requirements.MatchString(file) || !inTests && (slices.Contains(manifests, name) || path.Ext(name) == ".pth"):
		return lang.Manifest
	case !isSource(name):
		return lang.Unclaimed
	case inTests || name == "conftest.py" || testFile.MatchString(file):
		return lang.TestCode
	}
	return lang.Product
}

// Projects implements lang.Language.
func (py *Python) Projects(_ context.Context, snapshot *lang.Snapshot) ([]string, error) {
	return py.layouts.Of(snapshot, survey).all, nil
}

// layout is a tree's projects.
type layout struct {
	all []string
	// homes maps each to the one that holds its environment, and imported to the folders from which its code is imported.
	homes    map[string]string
	imported map[string][]string
}

func survey(snapshot *lang.Snapshot) layout {
	l := layout{all: projects(snapshot), homes: map[string]string{}, imported: map[string][]string{}}
	for _, dir := range l.all {
		l.homes[dir], l.imported[dir] = home(snapshot, dir), sourceRoots(snapshot, dir)
	}
	return l
}

// projects are the folders with a manifest and code. A list of requirements makes one only at the root or
// beside tests, and tests outside any make one of the root.
func projects(snapshot *lang.Snapshot) []string {
	var dirs []string
	code := func(file string) bool { return isSource(file) && !script.Foreign(file) }
	test := func(file string) bool { return code(file) && testFile.MatchString(file) }
	for _, file := range snapshot.Named("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "pytest.ini") {
		dir, needs := path.Dir(file), code
		if dir != "." && !slices.Contains([]string{"pyproject.toml", "setup.py"}, path.Base(file)) {
			needs = test
		}
		isPackage := dir != "." && snapshot.Has(path.Join(dir, "__init__.py")) && path.Base(file) == "setup.py"
		if !script.Aside(file) && !isPackage && !slices.Contains(dirs, dir) && slices.ContainsFunc(snapshot.Under(dir), needs) {
			dirs = append(dirs, dir)
		}
	}
	if !slices.Contains(dirs, ".") && slices.ContainsFunc(snapshot.Files, func(file string) bool {
		return isSource(file) && lang.Owner(dirs, file) == "" && test(file) && !script.Aside(testFolder.ReplaceAllString(file, "$1")) &&
			len(declaredTests(file, []byte(script.Text(snapshot, file)))) > 0
	}) {
		dirs = append(dirs, ".")
	}
	slices.Sort(dirs)
	return dirs
}

// Version implements lang.Language.
func (py *Python) Version(ctx context.Context, job lang.Job) (string, error) {
	p, _, err := py.open(ctx, job)
	if err != nil {
		return "", err
	}
	answer, err := p.helper(ctx, p.python(), append([]string{"versions"}, programs...)...)
	return strings.ReplaceAll(string(answer.Stdout), job.Root, ""), err
}

// Format implements lang.Formatter.
func (py *Python) Format(ctx context.Context, job lang.Job, file string, content []byte) ([]byte, error) {
	return py.style.Format(ctx, job, file, content)
}

// Narrows implements lang.Narrower.
func (*Python) Narrows(lang.Job) bool { return true }

// Related implements lang.Narrower.
func (py *Python) Related(job lang.Job, paths []string) []string {
	files := script.Owned(job, py.project(job).all, isSource)
	return slices.DeleteFunc(py.imports.Dependents(job, files, paths), func(file string) bool { return !testFile.MatchString(file) })
}

var importStatement = regexp.MustCompile(`(?m)^[ \t]*(?:from[ \t]+(\S+)[ \t]+)?import[ \t]+(\([^)]*|.*)`)
