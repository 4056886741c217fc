package sandbox_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/sandbox"
	"github.com/dualring/dualring/internal/testenv"
)

// scratch makes a folder of files, each of which holds its own name unless "=" gives it content.
func scratch(t testing.TB, names ...string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, name := range names {
		name, content, given := strings.Cut(name, "=")
		if !given {
			content = name
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
	}
	return root
}

func runners(t testing.TB) map[string]proc.Runner {
	t.Helper()
	if err := sandbox.Available(); err != nil {
		testenv.Missing(t, err.Error())
	}
	s, err := proc.StartSupervisor(filepath.Join(t.TempDir(), "lock"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return map[string]proc.Runner{"local": proc.Local{}, "supervisor": s}
}

func sh(t testing.TB, r proc.Runner, dir, script string, env ...string) (output string, ok bool) {
	t.Helper()
	var out strings.Builder
	result, err := r.Run(context.Background(), proc.Spec{Argv: []string{"sh", "-ec", script}, Dir: dir, Env: env, Stdout: &out, Stderr: &out})
	require.NoError(t, err)
	return out.String(), result.ExitCode == 0
}

func TestWhatAChildMayTouch(t *testing.T) {
	t.Parallel()
	for name, r := range runners(t) {
		t.Run(name, func(t *testing.T) {
			root := scratch(t, "home/.gitconfig", "home/dotfiles/ssh/id", "home/dotfiles/vimrc", "home/.aws/credentials", "home/.codex/auth.json", "repo/main.go",
				"state/token", "state/other/work/f", "state/run/work/f", "state/run/review/f", "open/f", "open/sub/f", "open/frozen/f", "open/holdout/f")
			at := func(name string) string { return filepath.Join(root, name) }
			require.NoError(t, os.Symlink("dotfiles/ssh", at("home/.ssh")))
			require.NoError(t, os.Symlink(".aws", at("home/shortcut")))
			policy := sandbox.Default(at("home"), nil).With(sandbox.Policy{
				Write: []string{at("state/run/work"), at("open"), at("absent")},
				Read:  []string{at("state/run/review"), at("open/frozen"), at("open/not-yet")},
				Hide:  []string{at("state"), at("open/holdout")},
			})
			confined := proc.Confined(r, &policy)

			for _, allowed := range []string{
				"cat home/.gitconfig home/dotfiles/vimrc repo/main.go state/run/review/f open/frozen/f",
				"ls / . home state/run open",
				"cd state/run/work; echo x > f; mkdir -p a/b; mv f a/b/; ln a/b/f hard; ln -s hard soft; mkfifo p; rm -r a",
				"echo x > open/f; echo x > open/sub/new",
				"echo x > /dev/null; echo x > /dev/stderr; head -c 1 /dev/urandom; sleep 600 & kill $!",
			} {
				out, ok := sh(t, confined, root, allowed)
				assert.True(t, ok, "%s\n%s", allowed, out)
			}
			for _, refused := range []string{
				"cat home/.ssh/id", "cat home/dotfiles/ssh/id", "cat home/shortcut/credentials", "cat home/.codex/auth.json",
				"cat state/token", "cat state/other/work/f", "cat open/holdout/f",
				"echo x > repo/main.go", "touch repo/new", "rm repo/main.go", "echo x >> home/.gitconfig", "echo x > state/run/review/f",
				"echo x > open/frozen/f", "mkdir open/not-yet", "mv open/holdout open/sub/", "ln repo/main.go state/run/work/link",
			} {
				out, ok := sh(t, confined, root, refused)
				assert.False(t, ok, refused)
				assert.Regexp(t, "denied|not permitted|cross-device", out, refused)
			}
			// The runner itself, and its next child, are as free as before.
			require.NoError(t, os.WriteFile(at("repo/main.go"), nil, 0o644))
			out, ok := sh(t, r, root, "cat state/token; touch repo/new")
			assert.True(t, ok, out)

			out, _ = sh(t, confined, root, "cat "+at("state/token"))
			assert.Regexp(t, `state/token".*sandbox\.read`, sandbox.Explain(out, &policy))
		})
	}
}

func TestAChildCannotReadItsRunnersEnvironment(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /proc")
	}
	for name, r := range runners(t) {
		// Every thread is tried, as the one that started the child is in the child's own sandbox.
		script := fmt.Sprintf(`cat /proc/self/environ > /dev/null
			for file in /proc/%d/task/*/environ /proc/$PPID/task/*/environ; do
				if test -n "$(head -c 1 $file 2> /dev/null)"; then echo read; else echo refused; fi
			done | sort -u`, os.Getpid())
		out, ok := sh(t, proc.Confined(r, &sandbox.Policy{Write: []string{os.DevNull}}), "/", script)
		assert.True(t, ok, name)
		assert.Equal(t, "refused\n", out, name)
	}
}

func TestAChildCanBeAllowedToStopAService(t *testing.T) {
	t.Parallel()
	r := runners(t)["supervisor"]
	service := exec.Command("sleep", "600")
	require.NoError(t, service.Start())
	t.Cleanup(func() { _ = service.Process.Kill() })
	policy := sandbox.Policy{SignalOthers: true}.With(sandbox.Policy{})
	out, ok := sh(t, proc.Confined(r, &policy), "/", fmt.Sprint("kill ", service.Process.Pid))
	require.True(t, ok, out)
	assert.ErrorContains(t, service.Wait(), "terminated")
}

func TestBuildsWorkInside(t *testing.T) {
	t.Parallel()
	r := runners(t)["supervisor"]
	for tool, script := range map[string]string{
		"go":      "go test ./...",
		"python3": "python3 -m venv --without-pip .venv; .venv/bin/python -c 'import multiprocessing, pty, tempfile; multiprocessing.Lock(); pty.openpty(); tempfile.mkstemp()'",
		"npm":     "cd dep; npm pack; cd ..; npm install --offline --no-audit ./dep/dep-1.0.0.tgz; npm test",
		"git":     "git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm x",
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, tool)
			root := scratch(t, "home/.ssh/id", "state/token", "state/tmp/.keep",
				"state/work/go.mod=module m", "state/work/m_test.go=package m\nimport \"testing\"\nfunc TestM(t *testing.T) { t.TempDir() }",
				`state/work/package.json={"scripts": {"test": "node -e \"require('dep')\""}}`,
				`state/work/dep/package.json={"name": "dep", "version": "1.0.0"}`, "state/work/dep/index.js=")
			// A cold Go cache would make this test take a minute.
			goCache, err := exec.Command("go", "env", "GOCACHE").Output()
			require.NoError(t, err)
			env := []string{
				"PATH=" + os.Getenv("PATH"), "HOME=" + root + "/home", "TMPDIR=" + root + "/state/tmp",
				"GOCACHE=" + strings.TrimSpace(string(goCache)), "CGO_ENABLED=0", "npm_config_update_notifier=false",
			}
			policy := sandbox.Default(root+"/home", env).With(sandbox.Policy{Hide: []string{root + "/state"}, Write: []string{root + "/state/work", root + "/state/tmp"}})
			out, ok := sh(t, proc.Confined(r, &policy), root+"/state/work", script, env...)
			assert.True(t, ok, out)
		})
	}
}

func BenchmarkConfinedChild(b *testing.B) {
	home, err := os.UserHomeDir()
	require.NoError(b, err)
	policy := sandbox.Default(home, nil)
	r := proc.Confined(runners(b)["supervisor"], &policy)
	for b.Loop() {
		sh(b, r, "/", ":")
	}
}
