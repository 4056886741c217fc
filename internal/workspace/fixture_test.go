package workspace

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/tree"
)

var ctx = context.Background()

// TestMain keeps the developer's own git settings out of the tests.
func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "GIT_") || name == "EMAIL" {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1", "XDG_CONFIG_HOME": os.DevNull} {
		_ = os.Setenv(name, value)
	}
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

type files map[string]string

// sh runs a script in dir, and returns what it printed.
func sh(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", script, out, &stderr)
	return strings.TrimSpace(string(out))
}

func write(t testing.TB, dir string, content files) {
	t.Helper()
	for name, text := range content {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}

// onDisk returns the files under dir, outside any .git.
func onDisk(t testing.TB, dir string) files {
	t.Helper()
	found := files{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == ".git" && d.IsDir() {
			return fs.SkipDir
		}
		if err == nil && d.Type().IsRegular() && d.Name() != ".git" {
			found[name] = readIfThere(filepath.Join(dir, name))
		}
		return err
	}))
	return found
}

// fingerprint covers every byte under dir, .git included.
func fingerprint(t testing.TB, dir string) files {
	t.Helper()
	sums := files{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			sums[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(readIfThere(filepath.Join(dir, name)))))
		}
		return err
	}))
	return sums
}

// tempDir has a space, an accent and a quote in its name, so that every test covers them.
func tempDir(t testing.TB) string {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	dir := filepath.Join(parent, "Zoë's project")
	require.NoError(t, os.Mkdir(dir, 0o755))
	return dir
}

const (
	identify  = "git config user.name Tester; git config user.email tester@example.com; "
	commitAll = "git add -A; git commit -qm commit; "
)

func newRepo(t testing.TB, content files) string {
	t.Helper()
	dir := tempDir(t)
	write(t, dir, content)
	sh(t, dir, "git init -q -b main --template=; git config gc.auto 0; git config maintenance.auto false; "+identify+commitAll)
	return dir
}

func options(t testing.TB, repo string, copies ...string) Options {
	t.Helper()
	return Options{RepoRoot: repo, Base: sh(t, repo, "git rev-parse HEAD"), Dir: filepath.Join(tempDir(t), "run"), Copy: copies}
}

// fixture is an open workspace whose methods fail the test on an error.
type fixture struct {
	*Workspace
	t testing.TB
}

func openWith(t testing.TB, opts Options) fixture {
	t.Helper()
	w, err := Open(ctx, opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	return fixture{w, t}
}

func open(t testing.TB, repo string, copies ...string) fixture {
	t.Helper()
	return openWith(t, options(t, repo, copies...))
}

// turn plays an agent's turn, and returns its snapshot.
func (f fixture) turn(script string) tree.ID {
	f.t.Helper()
	require.NoError(f.t, f.EnsureAgentDir(ctx))
	sh(f.t, f.AgentDir(), script)
	id, err := f.Snapshot(ctx, "turn 1")
	require.NoError(f.t, err)
	return id
}

func (f fixture) checkout(id tree.ID) string {
	f.t.Helper()
	dir, err := f.Checkout(ctx, "gates", id)
	require.NoError(f.t, err)
	return dir
}

func (f fixture) content(id tree.ID) files {
	f.t.Helper()
	names, err := f.Files(ctx, id)
	require.NoError(f.t, err)
	found := files{}
	for _, name := range names {
		data, err := f.Read(ctx, id, name)
		require.NoError(f.t, err)
		found[name] = string(data)
	}
	return found
}

// kept returns the trees that have a ref under a prefix.
func (f fixture) kept(prefix string) (ids []tree.ID) {
	f.t.Helper()
	for id := range strings.FieldsSeq(sh(f.t, f.StoreDir(), "git --git-dir=. for-each-ref --format='%(objectname)' refs/"+prefix)) {
		ids = append(ids, tree.ID(id))
	}
	return ids
}

func delivery(id tree.ID) Delivery {
	return Delivery{Branch: "dualring/run", Commits: []NewCommit{{Tree: id, Message: "Do the work"}}}
}

func (f fixture) deliver(id tree.ID) Delivered {
	f.t.Helper()
	done, err := f.Deliver(ctx, delivery(id))
	require.NoError(f.t, err)
	return done
}
