package proc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var ctx = context.Background()

func TestMain(m *testing.M) {
	if script := os.Getenv(workerScript); script != "" {
		actAsWorker(script)
	}
	os.Exit(m.Run())
}

func supervise(t testing.TB, dir string) *Supervisor {
	t.Helper()
	s, err := StartSupervisor(filepath.Join(dir, "lock"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// eachRunner holds both runners to one contract.
func eachRunner(t *testing.T, test func(t *testing.T, r Runner)) {
	t.Parallel()
	t.Run("local", func(t *testing.T) { test(t, Local{}) })
	t.Run("supervisor", func(t *testing.T) { test(t, supervise(t, t.TempDir())) })
}

func shell(script string) []string { return []string{"sh", "-c", script} }

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	require.Eventually(t, done, time.Minute, 5*time.Millisecond, what)
}

// pidIn waits for a process to write its id to a file.
func pidIn(t *testing.T, dir, name string) (pid int) {
	t.Helper()
	eventually(t, name+" is written", func() bool {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	})
	return pid
}

func running(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}

func TestStreamsAndExitCodes(t *testing.T) {
	eachRunner(t, func(t *testing.T, r Runner) {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "tool"), []byte("#!/bin/sh\n/bin/cat; echo \"$A$HOME\" >&2; echo $1; exit 3\n"), 0o755))
		input := strings.Repeat("x", 1<<20)
		var out bytes.Buffer
		result, err := r.Run(ctx, Spec{
			Argv: []string{"tool", "\xff"}, Env: []string{"PATH=" + dir, "A=1"}, Stdin: strings.NewReader(input), Stdout: &out, Stderr: &out,
		})
		require.NoError(t, err)
		assert.Equal(t, 3, result.ExitCode)
		assert.True(t, out.String() == input+"1\n\xff\n", "the output is whole and in order")

		result, err = r.Run(ctx, Spec{Argv: shell("cat; kill -9 $$")})
		require.NoError(t, err)
		assert.Equal(t, 137, result.ExitCode)

		_, err = r.Run(ctx, Spec{Argv: []string{"tool"}, Dir: dir, Env: []string{"PATH=."}})
		assert.ErrorIs(t, err, exec.ErrNotFound)
		_, err = r.Run(ctx, Spec{Argv: []string{dir}})
		assert.ErrorContains(t, err, "permission denied")
		_, err = r.Run(ctx, Spec{})
		assert.ErrorIs(t, err, errNoCommand)
	})
}

type writerFunc func(p []byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }

func TestAFailedWriterIsAnError(t *testing.T) {
	eachRunner(t, func(t *testing.T, r Runner) {
		full := errors.New("disk full")
		fail := writerFunc(func([]byte) error { return full })
		_, err := r.Run(ctx, Spec{Argv: shell("head -c 1000000 /dev/zero"), Stdout: fail, Stderr: fail})
		assert.ErrorIs(t, err, full)
	})
}

func TestLeftoversAndOpenInputDoNotHoldUpTheJob(t *testing.T) {
	eachRunner(t, func(t *testing.T, r Runner) {
		dir := t.TempDir()
		endless, w := io.Pipe()
		defer func() { _ = w.Close() }()
		var out strings.Builder
		_, err := r.Run(ctx, Spec{Argv: shell("sleep 600 & echo $! > left; echo done"), Dir: dir, Stdin: endless, Stdout: &out})
		require.NoError(t, err)
		assert.Equal(t, "done\n", out.String())
		left := pidIn(t, dir, "left")
		eventually(t, "the leftover ends", func() bool { return !running(left) })
	})
}

func TestWatchdogsAndCancellation(t *testing.T) {
	eachRunner(t, func(t *testing.T, r Runner) {
		result, err := r.Run(ctx, Spec{Argv: shell("trap '' TERM; while :; do echo; sleep 0.01; done"), Timeout: 300 * time.Millisecond, Idle: time.Hour})
		require.NoError(t, err)
		assert.Equal(t, []bool{true, false}, []bool{result.TimedOut, result.Stalled})

		result, err = r.Run(ctx, Spec{Argv: shell(`printf '{"half'; sleep 600`), Timeout: time.Hour, Idle: 100 * time.Millisecond})
		require.NoError(t, err)
		assert.Equal(t, []bool{false, true}, []bool{result.TimedOut, result.Stalled})

		why := errors.New("capped")
		job, cancel := context.WithCancelCause(ctx)
		spool := filepath.Join(t.TempDir(), "spool")
		_, err = r.Run(job, Spec{
			Argv: shell("trap 'exit 0' TERM; echo up; while :; do sleep 0.01; done"), Spool: spool,
			Stdout: writerFunc(func([]byte) error { cancel(why); return nil }),
		})
		assert.ErrorIs(t, err, context.Canceled)
		assert.ErrorIs(t, err, why)
		assert.Equal(t, spooled{output: "up\n"}, readSpool(t, spool), "a child that was stopped has not finished")
	})
}

type spooled struct {
	output   string
	exitCode int
	finished bool
}

func readSpool(t *testing.T, path string) spooled {
	t.Helper()
	output, code, finished, err := ReadSpool(path)
	require.NoError(t, err)
	text, err := io.ReadAll(output)
	require.NoError(t, errors.Join(err, output.Close()))
	return spooled{string(text), code, finished}
}

func TestSpool(t *testing.T) {
	eachRunner(t, func(t *testing.T, r Runner) {
		path := filepath.Join(t.TempDir(), "new", "spool")
		var out strings.Builder
		_, err := r.Run(ctx, Spec{
			Argv: shell(`printf "$MY_TOKEN $ODD"; printf '!' >&2; exit 4`), Env: []string{"MY_TOKEN=first-value", "ODD=second-value"},
			Secrets: []string{"second-value"}, Spool: path, Stdout: &out, Stderr: &out,
		})
		require.NoError(t, err)
		assert.Contains(t, []string{"first-value second-value!", "!first-value second-value"}, out.String())
		assert.Equal(t, spooled{"[REDACTED] [REDACTED]", 4, true}, readSpool(t, path))

		require.NoError(t, os.WriteFile(path+exitSuffix, nil, 0o600))
		_, _, _, err = ReadSpool(path)
		assert.ErrorContains(t, err, "is damaged")
		require.NoError(t, errors.Join(RemoveSpool(path), RemoveSpool(path)))
		_, _, _, err = ReadSpool(path)
		assert.ErrorIs(t, err, fs.ErrNotExist)
	})
}

func TestManyJobsAtOnce(t *testing.T) {
	eachRunner(t, func(t *testing.T, r Runner) {
		var jobs sync.WaitGroup
		for i := range 50 {
			jobs.Go(func() {
				var out strings.Builder
				result, err := r.Run(ctx, Spec{Argv: shell("cat; sleep 600 & exit " + strconv.Itoa(i)), Stdin: strings.NewReader(strconv.Itoa(i)), Stdout: &out})
				assert.NoError(t, err)
				assert.Equal(t, i, result.ExitCode)
				assert.Equal(t, strconv.Itoa(i), out.String())
			})
		}
		jobs.Wait()
	})
}

func BenchmarkRun(b *testing.B) {
	for name, r := range map[string]Runner{"local": Local{}, "supervisor": supervise(b, b.TempDir())} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := r.Run(ctx, Spec{Argv: []string{"true"}})
				require.NoError(b, err)
			}
		})
	}
}
