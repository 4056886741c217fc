package python

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/internal/disk"
)

//go:embed assets/environment.py
var environmentScript string

// programs are the tools that may come from the environment whose packages are borrowed.
var programs = []string{"ruff", "black", "isort", "flake8", "pylint", "mypy", "pyright", "lint-imports", "pip-audit"}

// project is a Python project in a checkout, with its virtual environment.
type project struct {
	script.Tools
	layout
	// home is the project that holds the environment.
	home string
}

func (py *Python) project(job lang.Job) project {
	p := project{Tools: script.Tools{Job: job}, layout: py.layouts.Of(job.Diff.To, survey)}
	p.home = cmp.Or(p.homes[job.Project], job.Project)
	p.Tools = script.Tools{
		Job: job, Bins: []string{filepath.Join(p.venv(), "bin")},
		Unset: []string{"VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONHOME", "PYTHONOPTIMIZE", "PYTHONINSPECT", "PYTHONPYCACHEPREFIX", "PYTEST_ADDOPTS", "PYTEST_PLUGINS", "FORCE_COLOR"},
		Env:   []string{"PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_NO_INPUT=1", "PYTHONIOENCODING=utf-8"},
	}
	return p
}

// venvDir gives a folder of dualring's, and the way from it to the environment. A fresh clone has no .venv unless its
// own tools make one, and some linters would read all of it, so the clean room's is elsewhere.
func (p project) venvDir() (root, dir string) {
	dir = path.Join(p.home, ".venv")
	if p.Clean && p.manager() == "" && !disk.Exists(p.Abs(dir)) {
		return p.Scratch, path.Join("python", dir)
	}
	return p.Root, dir
}

func (p project) venv() string { return filepath.Join(p.venvDir()) }

// noteFile is in the environment, and says how set-up fell short.
const noteFile = "dualring-notes"

func (p project) notes() string {
	root, dir := p.venvDir()
	notes, _ := lang.Job{Root: root}.ReadFile(path.Join(dir, noteFile))
	return string(notes)
}

// manager is "uv" or "poetry", if the project uses one.
func (p project) manager() string {
	switch {
	case p.Diff.To.Has(path.Join(p.home, "uv.lock")):
		return "uv"
	case p.Diff.To.Has(path.Join(p.Project, "poetry.lock")) || readPyproject(p.Diff.To, p.Project).Tool.Poetry != nil:
		return "poetry"
	}
	return ""
}

func (p project) python() string { return filepath.Join(p.venv(), "bin", "python") }

// roots are the absolute folders from which the code of the project and its workspace is imported.
func (p project) roots() []string {
	var roots []string
	for _, dir := range p.all {
		if p.homes[dir] == p.home {
			for _, root := range p.imported[dir] {
				roots = append(roots, p.Abs(root))
			}
		}
	}
	return roots
}

// open gives the project an environment, if the user's own set-up commands made none, and lists its files.
func (py *Python) open(ctx context.Context, job lang.Job) (project, []string, error) {
	p := py.project(job)
	py.preparing.Lock()
	defer py.preparing.Unlock()
	if _, err := os.Stat(p.python()); err != nil {
		if err := p.borrow(ctx, "create"); err != nil {
			return p, nil, err
		}
	}
	return p, script.Owned(job, p.all, isSource), nil
}

// helper runs a command of assets/environment.py, which sees no module of the tree.
func (p project) helper(ctx context.Context, python string, args ...string) (script.Answer, error) {
	answer, err := p.AskWith(ctx, lang.Command{
		Argv: append([]string{python, "-E", "-B", "-"}, args...), Stdin: strings.NewReader(environmentScript),
	})
	if err == nil && answer.ExitCode != 0 {
		err = answer.Failure()
	}
	return answer, err
}

// borrow lets the environment see the snapshot's code, and the installed packages of the user's Python,
// but none of its editable installs, which lead into their checkout. The clean room gets only the declared packages.
func (p project) borrow(ctx context.Context, mode string) error {
	donor := "python3"
	for dir := range script.Upward(p.Project) {
		for _, name := range []string{".venv", "venv"} {
			python := filepath.Join(p.Origin, dir, name, "bin", "python")
			if _, err := os.Stat(python); err == nil && p.Origin != "" && donor == "python3" {
				donor = python
			}
		}
	}
	p.Bins = nil
	lent := strings.Join(programs, " ")
	if p.Clean {
		mode, lent = "isolate", strings.Join(p.declared(), "\n")
	}
	_, err := p.helper(ctx, donor, append([]string{mode, p.venv(), p.Origin, lent}, p.roots()...)...)
	return err
}

// Activate implements lang.Activator.
func (py *Python) Activate(job lang.Job) map[string][]string {
	p := py.project(job)
	if job.Clean { // where no other copy of the code is installed
		return map[string][]string{"PATH": p.Bins}
	}
	return map[string][]string{"PATH": p.Bins, "PYTHONPATH": p.roots()}
}

// Install implements lang.Installer.
func (py *Python) Install(ctx context.Context, job lang.Job) error {
	py.preparing.Lock()
	defer py.preparing.Unlock()
	p := py.project(job)
	notes, err := p.installLocked(ctx)
	if errors.Is(err, errUnmanaged) {
		var more []string
		more, err = p.installWithPip(ctx)
		notes = append(notes, more...)
	}
	if err != nil {
		return err
	}
	outer, dir := p.venvDir()
	root, err := os.OpenRoot(outer)
	if err != nil {
		return err
	}
	return errors.Join(root.WriteFile(path.Join(dir, noteFile), []byte(strings.Join(notes, "\n")), 0o644), root.Close())
}

var errUnmanaged = errors.New("no package manager has set the project up")

// installLocked installs with uv or Poetry, if the project uses one.
func (p project) installLocked(ctx context.Context) (notes []string, err error) {
	manifest := readPyproject(p.Diff.To, p.Project)
	var argv []string
	switch p.manager() {
	case "uv":
		// A lock that was stale on the base is not the change's fault.
		lock := "--frozen"
		if slices.Contains(p.Diff.Paths(), path.Join(p.Project, "pyproject.toml")) {
			lock = "--locked"
		}
		argv = []string{"uv", "sync", lock, "--inexact", "--compile-bytecode", "--link-mode=copy"}
		for _, group := range keysFor(forDevelopment, manifest.Groups) {
			argv = append(argv, "--group="+group)
		}
		for _, extra := range keysFor(forDevelopment, manifest.Project.Extras) {
			argv = append(argv, "--extra="+extra)
		}
	case "poetry":
		argv = append([]string{"poetry", "install", "--no-interaction"}, extras(p.Diff.To, p.Project)...)
	default:
		return nil, errUnmanaged
	}
	p.Bins = nil
	p.Env = append(p.Env, "UV_PROJECT_ENVIRONMENT="+p.venv(), "UV_HTTP_RETRIES=1",
		"POETRY_VIRTUALENVS_CREATE=true", "POETRY_VIRTUALENVS_IN_PROJECT=true", "POETRY_KEYRING_ENABLED=false",
		"VIRTUALENV_OVERRIDE_APP_DATA="+filepath.Join(p.Scratch, "virtualenv")) // its usual place is outside the sandbox
	defer p.tidy("poetry.lock", "*.egg-info", "src/*.egg-info")()
	answer, err := p.Must(ctx, argv...)
	if err == nil && p.Clean && argv[0] == "uv" && p.installedAltered(ctx) {
		answer, err = p.Must(ctx, append(argv, "--reinstall", "--no-cache")...)
	}
	switch {
	case err == nil:
		return nil, p.borrow(ctx, "complete")
	case answer.Offline():
		return []string{argv[0] + " has no network, so installed packages were used, whatever the lock file says."}, errUnmanaged
	case err.Error() == script.Missing(argv[0]).Reason:
		return []string{argv[0] + " is not installed, so pip and installed packages were used, whatever the lock file says."}, errUnmanaged
	}
	return nil, err
}

// tidy returns a function that removes what an installer has left in the project's folder since.
func (p project) tidy(patterns ...string) func() {
	dir := p.Abs(p.Project)
	list := func() (found []string) {
		for _, pattern := range patterns {
			matches, _ := fs.Glob(os.DirFS(dir), pattern)
			found = append(found, matches...)
		}
		return found
	}
	before := list()
	return func() {
		for _, name := range list() {
			if !slices.Contains(before, name) {
				script.RemoveInside(p.Root, path.Join(p.Project, name))
			}
		}
	}
}

// installWithPip installs what the borrowed packages leave wanting. Without a network it does without the
// tools for development, since one that is needed will say so, and without building the project.
func (p project) installWithPip(ctx context.Context) (notes []string, err error) {
	if err := p.borrow(ctx, "create"); err != nil {
		return nil, err
	}
	manifest := readPyproject(p.Diff.To, p.Project)
	var members []string
	for _, dir := range p.all {
		if p.homes[dir] == p.home {
			members = append(members, packageName(readPyproject(p.Diff.To, dir).Project.Name))
		}
	}
	needed := slices.DeleteFunc(manifest.Project.Dependencies, func(requirement string) bool { return slices.Contains(members, packageName(requirement)) })
	neededFiles, _ := p.requirementFiles(forTests)
	for _, name := range neededFiles {
		needed = append(needed, "--requirement="+name)
	}
	defer p.tidy("*.egg-info", "src/*.egg-info", "build")()
	if _, err := p.pip(ctx, needed...); err != nil {
		return nil, err
	}
	if notes, err = p.installForDevelopment(ctx, manifest); err != nil {
		return nil, err
	}
	if manifest.BuildSystem == nil && !p.Diff.To.Has(path.Join(p.Project, "setup.py")) {
		return notes, nil
	}
	// Its metadata, scripts and compiled parts come only from a build.
	itself := []string{"--editable=."}
	if manifest.Project.Name != "" { // else only the build knows its dependencies
		itself = append(itself, "--no-deps")
	}
	if _, err = p.pip(ctx, append(itself, "--no-build-isolation")...); err != nil {
		var answer script.Answer
		if answer, err = p.pip(ctx, itself...); err != nil && answer.Offline() {
			return append(notes, "There is no network, so the project was not built: its code is imported from its source folders."), nil
		}
	}
	return notes, err
}

// installForDevelopment does without what only linters or tox ask for, if that cannot be had with the rest. Projects often keep it apart.
func (p project) installForDevelopment(ctx context.Context, manifest pyproject) (notes []string, err error) {
	list := func(purpose *regexp.Regexp) []string {
		requirements := manifest.development(purpose)
		_, files := p.requirementFiles(purpose)
		for _, name := range files {
			requirements = append(requirements, "--requirement="+name)
		}
		if p.Clean {
			requirements = append(requirements, p.runner()...)
		}
		return requirements
	}
	all, fewer := append(list(forDevelopment), toxDependencies(p.Diff.To, p.Project)...), list(forTests)
	answer, err := p.pip(ctx, all...)
	if err != nil && !answer.Offline() && len(fewer) < len(all) {
		notes = []string{"The requirements for linting, typing and tox could not be installed."}
		answer, err = p.pip(ctx, fewer...)
	}
	if err != nil && answer.Offline() {
		return []string{"There is no network, so not all of the development dependencies are installed."}, nil
	}
	return notes, err
}

// requirementFiles lists the project's lists of requirements, from its folder: its own, and those for a purpose.
func (p project) requirementFiles(purpose *regexp.Regexp) (needed, development []string) {
	for _, file := range script.Owned(p.Job, p.all, requirements.MatchString) {
		switch name := script.Relative(p.Project, file); {
		case name == "requirements.txt":
			needed = append(needed, name)
		case path.Ext(name) == ".txt" && strings.Count(name, "/") < 2 && purpose.MatchString(strings.Replace(name, "/", "-", 1)):
			development = append(development, name)
		}
	}
	return needed, development
}

func (p project) pip(ctx context.Context, args ...string) (script.Answer, error) {
	if len(args) == 0 {
		return script.Answer{}, nil
	}
	answer, err := p.helper(ctx, p.python(), append([]string{"pip", "install", "--retries=1"}, args...)...)
	if answer.Program = "pip"; answer.ExitCode > 0 {
		err = answer.Failure()
	}
	return answer, err
}
