package proc

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// termGrace is how long a child has to end after SIGTERM.
const termGrace = time.Second

// Local runs children from this process, each in a session of its own, so that none can prompt on the
// terminal. It ends a child's process group, but not a descendant that left it: that takes a Supervisor.
type Local struct{}

// Run implements Runner.
func (Local) Run(ctx context.Context, spec Spec) (Result, error) {
	return run(ctx, spec, host{start: (*exec.Cmd).Start, sweep: func(int) {}}.execute)
}

// host is the process in which children are started.
type host struct {
	start func(*exec.Cmd) error
	// sweep ends what the child with this id left behind outside its process group.
	sweep func(pid int)
}

func (h host) execute(ctx context.Context, l launch, files stdio) (int, error) {
	var kept *spool
	if l.Spool != "" {
		var err error
		if kept, err = startSpool(l, &files); err != nil {
			files.close()
			return 0, err
		}
	}
	var (
		end  ending
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		end, err = h.runOnThread(ctx, l, files)
	}()
	<-done
	if end.pid != 0 {
		_ = syscall.Kill(-end.pid, syscall.SIGKILL)
		h.sweep(end.pid)
	}
	if kept != nil {
		err = errors.Join(err, kept.finish(end.exitCode, end.byItself))
	}
	return end.exitCode, err
}

type ending struct {
	pid, exitCode int
	byItself      bool
}

// runOnThread keeps its thread for the child's whole life, as the child is killed when that thread ends.
func (h host) runOnThread(ctx context.Context, l launch, files stdio) (ending, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd := &exec.Cmd{
		Path: l.Path, Args: l.Argv, Dir: l.Dir, Env: l.Env,
		Stdin: files[0], Stdout: files[1], Stderr: files[2], SysProcAttr: childAttributes(),
	}
	err := h.start(cmd)
	files.close()
	if err != nil {
		return ending{}, err
	}
	pid := cmd.Process.Pid
	exited := make(chan struct{})
	spared := context.AfterFunc(ctx, func() { terminate(pid, exited) })
	err = cmd.Wait()
	close(exited)
	end := ending{pid: pid, byItself: spared()}
	if cmd.ProcessState == nil {
		return ending{pid: pid}, err
	}
	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	end.exitCode = status.ExitStatus()
	if status.Signaled() {
		end.exitCode, end.byItself = 128+int(status.Signal()), false
	}
	return end, nil
}

func terminate(group int, exited <-chan struct{}) {
	_ = syscall.Kill(-group, syscall.SIGTERM)
	select {
	case <-exited:
	case <-time.After(termGrace):
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
}
