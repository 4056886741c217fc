// Package gatetest runs the gates on real repositories, for tests. Its corpus suite is the same for every language.
package gatetest

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/tree"
	"github.com/dualring/dualring/internal/workspace"
)

// Files maps paths to contents.
type Files map[string]string

// Repo is a repository with one commit, and a workspace on it.
type Repo struct {
	*workspace.Workspace
	root, cache string
}

// NewRepo commits the files. Those that start with "#!" are executable.
func NewRepo(t testing.TB, files Files) *Repo {
	t.Helper()
	r := &Repo{root: t.TempDir(), cache: t.TempDir()}
	Write(t, r.root, files)
	out, ok := Shell(t, r.root, "export GIT_CONFIG_GLOBAL=/dev/null; git init -q && git add -A && "+
		"git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m base && git rev-parse HEAD")
	require.True(t, ok, out)
	var err error
	r.Workspace, err = workspace.Open(t.Context(), workspace.Options{
		RepoRoot: r.root, Base: strings.TrimSpace(out), Dir: filepath.Join(t.TempDir(), "workspace"),
	})
	require.NoError(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// Write puts the files into a folder.
func Write(t testing.TB, dir string, files Files) {
	t.Helper()
	for name, content := range files {
		file, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
		require.NoError(t, os.WriteFile(file, []byte(content), mode))
	}
}

// Shell runs a script, and returns its output and whether it succeeded.
func Shell(t testing.TB, dir, script string) (string, bool) {
	t.Helper()
	var out strings.Builder
	result, err := proc.Local{}.Run(t.Context(), proc.Spec{Argv: []string{"sh", "-c", script}, Dir: dir, Stdout: &out, Stderr: &out})
	require.NoError(t, err)
	return out.String(), result.ExitCode == 0
}

// Options are those of a new run. All runs of a Repo share one cache.
func (r *Repo) Options(t testing.TB, settings gates.Settings) gates.Options {
	return gates.Options{
		Trees: r.Workspace, Proc: proc.Local{}, Env: os.Environ(), Base: r.BaseTree(), Origin: r.root,
		Settings: settings, StateDir: t.TempDir(), CacheDir: r.cache, Scratch: t.TempDir(),
	}
}

// Tree returns the tree that another becomes with the files written and the paths removed.
func (r *Repo) Tree(t testing.TB, from tree.ID, files Files, removed ...string) tree.ID {
	t.Helper()
	var edits []tree.Edit
	for _, name := range slices.Sorted(maps.Keys(files)) {
		edits = append(edits, tree.Edit{Path: name, Content: []byte(files[name])})
	}
	const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
	for _, name := range removed {
		edits = append(edits, tree.Edit{Path: name, From: emptyTree})
	}
	id, err := r.Compose(t.Context(), from, edits)
	require.NoError(t, err)
	return id
}
