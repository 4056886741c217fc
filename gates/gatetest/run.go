package gatetest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/environ"
	"github.com/dualring/dualring/internal/testenv"
)

// Run is a run on a new repository, for tests that need more than the corpus's directives.
// Its Options may be changed until the first Judge.
type Run struct {
	gates.Options
	t      *testing.T
	repo   *Repo
	build  func(gates.Options) *gates.Runner
	runner *gates.Runner
}

// NewRun commits the files. The user's checkout is the Origin.
func NewRun(t *testing.T, build func(gates.Options) *gates.Runner, files Files) *Run {
	t.Helper()
	repo := NewRepo(t, files)
	return &Run{Options: repo.Options(t, gates.Settings{Detect: true, TDD: true}), t: t, repo: repo, build: build}
}

// Judge judges the base with the files written and the paths removed, and describes the report.
func (r *Run) Judge(files Files, removed ...string) string {
	r.t.Helper()
	if r.runner == nil {
		r.runner = r.build(r.Options)
	}
	report, err := r.runner.Judge(r.t.Context(), gates.Request{Tree: r.repo.Tree(r.t, r.Base, files, removed...)})
	require.NoError(r.t, err)
	return Describe(report)
}

// Green is how the description of a green report starts.
const Green = "tier 6,"

// InCheckout runs a script in the user's checkout, which must succeed.
func (r *Run) InCheckout(script string) string {
	r.t.Helper()
	out, ok := Shell(r.t, r.Origin, script)
	require.True(r.t, ok, out)
	return out
}

// AddPrograms puts scripts first on the PATH of the gates.
func (r *Run) AddPrograms(scripts Files) {
	dir := r.t.TempDir()
	Write(r.t, dir, scripts)
	r.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

// OnlyPrograms leaves nothing on the PATH of the gates but these programs.
func (r *Run) OnlyPrograms(names ...string) {
	dir := r.t.TempDir()
	for _, name := range names {
		require.NoError(r.t, os.Symlink(testenv.Need(r.t, name), filepath.Join(dir, name)))
	}
	r.Setenv("PATH", dir)
}

// Setenv sets a variable of the shell that started the run.
func (r *Run) Setenv(name, value string) {
	r.Env = environ.With(r.Env, name+"="+value)
}

// Checks builds runners that have only these repository-wide checks, and a command that stands in for tests.
func Checks(checks ...lang.Check) func(gates.Options) *gates.Runner {
	return func(opts gates.Options) *gates.Runner {
		opts.Settings.TDD, opts.Settings.Commands = false, []gates.Command{{Name: "nothing", Run: "true"}}
		return gates.New(opts, nil, checks...)
	}
}

// Starters are the settings that a survey offers to a repository of the files.
func Starters(t *testing.T, build func(gates.Options) *gates.Runner, files Files) Files {
	t.Helper()
	survey, err := build(NewRun(t, build, files).Options).Survey(t.Context())
	require.NoError(t, err)
	starters := Files{}
	for _, gate := range survey.Gates {
		if gate.Starter != nil {
			starters[gate.Starter.Path] = gate.Starter.Content
		}
	}
	return starters
}
