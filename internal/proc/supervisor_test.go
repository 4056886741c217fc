package proc

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/testenv"
)

// workerScript makes the test binary a worker that runs one script in its folder, and prints the result.
const workerScript = "PROC_TEST_WORKER"

func actAsWorker(script string) {
	s, err := StartSupervisor("lock")
	if err != nil {
		panic(err)
	}
	if err := s.Ready(ctx); err != nil {
		panic(err)
	}
	_ = os.WriteFile("supervisor", []byte(strconv.Itoa(s.pid)), 0o600)
	limit, _ := time.ParseDuration(os.Getenv("LIMIT"))
	result, err := s.Run(ctx, Spec{Argv: shell(script), Stdin: os.Stdin, Spool: "spool", Timeout: limit, Idle: limit})
	if err != nil {
		panic(err)
	}
	_ = json.NewEncoder(os.Stdout).Encode(result)
	os.Exit(0)
}

type worker struct {
	*exec.Cmd
	stdin  io.WriteCloser
	stdout strings.Builder
}

func startWorker(t *testing.T, script string, env ...string) *worker {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	w := &worker{Cmd: exec.Command(self)}
	w.Dir, w.Env, w.Stdout = t.TempDir(), append(append(os.Environ(), workerScript+"="+script), env...), &w.stdout
	w.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	w.stdin, err = w.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, w.Start())
	t.Cleanup(func() { _, _ = w.Process.Kill(), w.Wait() })
	return w
}

// daemon starts a grandchild that leaves the session, clears its environment and ignores SIGTERM.
func daemon(t *testing.T, name string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can follow a process that leaves its session")
	}
	testenv.Need(t, "setsid")
	return `(setsid env -i sh -c 'trap "" TERM; setsid sleep 600 & echo $! > ` + name + `; wait' &); ` +
		`until test -s ` + name + `; do sleep 0.01; done; `
}

func TestAJobsEndKillsItsOwnDescendantsOnly(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := supervise(t, dir)
	script := daemon(t, "long") + "sleep 600"
	longJob := make(chan error)
	go func() {
		_, err := s.Run(ctx, Spec{Argv: shell(script), Dir: dir})
		longJob <- err
	}()
	long := pidIn(t, dir, "long")

	_, err := s.Run(ctx, Spec{Argv: shell(daemon(t, "short")), Dir: dir})
	require.NoError(t, err)
	assert.False(t, running(pidIn(t, dir, "short")))
	assert.True(t, running(long))

	require.NoError(t, s.Close())
	assert.False(t, running(long))
	assert.ErrorContains(t, <-longJob, errSupervisorEnded.Error())
	_, err = s.Run(ctx, Spec{Argv: []string{"true"}})
	assert.ErrorIs(t, err, errSupervisorEnded)
}

func TestNeverTwoWriters(t *testing.T) {
	t.Parallel()
	for name, kill := range map[string]func(worker, supervisor int){
		"worker killed": func(worker, _ int) { _ = syscall.Kill(worker, syscall.SIGKILL) },
		"ctrl-c":        func(worker, _ int) { _ = syscall.Kill(-worker, syscall.SIGINT) },
		"both killed": func(worker, supervisor int) {
			_ = syscall.Kill(worker, syscall.SIGSTOP)
			_ = syscall.Kill(supervisor, syscall.SIGKILL)
			_ = syscall.Kill(worker, syscall.SIGKILL)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := startWorker(t, "trap '' TERM; echo $$ > child; "+daemon(t, "daemon")+"sleep 600")
			child, grandchild := pidIn(t, w.Dir, "child"), pidIn(t, w.Dir, "daemon")

			next := supervise(t, w.Dir)
			impatient, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
			defer cancel()
			_, err := next.Run(impatient, Spec{Argv: shell("touch second-writer"), Dir: w.Dir})
			require.ErrorIs(t, err, context.DeadlineExceeded)

			kill(w.Process.Pid, pidIn(t, w.Dir, "supervisor"))
			require.NoError(t, next.Ready(ctx))
			assert.False(t, running(child))
			assert.False(t, running(grandchild))
			assert.NoFileExists(t, filepath.Join(w.Dir, "second-writer"))
			assert.False(t, readSpool(t, filepath.Join(w.Dir, "spool")).finished)
		})
	}
}

func TestKillingTheSupervisorEndsItsChildren(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := supervise(t, dir)
	kill := writerFunc(func([]byte) error { return syscall.Kill(s.pid, syscall.SIGKILL) })
	_, err := s.Run(ctx, Spec{Argv: shell(daemon(t, "daemon") + "echo $$ > child; echo up; sleep 600"), Dir: dir, Stdout: kill})
	require.ErrorIs(t, err, errSupervisorEnded)
	assert.False(t, running(pidIn(t, dir, "child")))
	assert.False(t, running(pidIn(t, dir, "daemon")))
}

func TestASpoolIsFinishedWithoutTheWorker(t *testing.T) {
	t.Parallel()
	w := startWorker(t, "echo $$ > child; until test -e go; do sleep 0.01; done; echo answer; exit 5")
	child := pidIn(t, w.Dir, "child")
	require.NoError(t, w.Process.Signal(syscall.SIGSTOP))
	require.NoError(t, os.WriteFile(filepath.Join(w.Dir, "go"), nil, 0o600))
	eventually(t, "the child ends", func() bool { return !running(child) })
	require.NoError(t, w.Process.Kill())
	require.NoError(t, supervise(t, w.Dir).Ready(ctx))
	assert.Equal(t, spooled{"answer\n", 5, true}, readSpool(t, filepath.Join(w.Dir, "spool")))
}

func TestHalfAPromptIsNeverAnswered(t *testing.T) {
	t.Parallel()
	w := startWorker(t, "echo $$ > child; while read -r line; do :; done; echo answer")
	pidIn(t, w.Dir, "child")
	require.NoError(t, w.Process.Kill())
	require.NoError(t, supervise(t, w.Dir).Ready(ctx))
	assert.Equal(t, spooled{}, readSpool(t, filepath.Join(w.Dir, "spool")))
}

func TestAStoppedWorkerTripsNoWatchdog(t *testing.T) {
	t.Parallel()
	const limit = 4 * time.Second
	w := startWorker(t, "echo $$ > child; read -r line", "LIMIT="+limit.String())
	pidIn(t, w.Dir, "child")
	require.NoError(t, w.Process.Signal(syscall.SIGSTOP))
	time.Sleep(limit + 200*time.Millisecond)
	require.NoError(t, w.Process.Signal(syscall.SIGCONT))
	_, err := io.WriteString(w.stdin, "go on\n")
	require.NoError(t, err)
	require.NoError(t, w.Wait())
	var result Result
	require.NoError(t, json.Unmarshal([]byte(w.stdout.String()), &result))
	assert.Equal(t, Result{Elapsed: result.Elapsed}, result)
}
