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
	return run(ctx, spec, func(ctx context.Context, l launch, s *streams) (int, error) {
		go s.endInput(ctx, func() {})
		return host{start: (*exec.Cmd).Start, sweep: func(int) {}}.execute(ctx, l, s.child)
	})
}

// host is the process in which children are started.
type host struct {
	start func(*exec.Cmd) error
	// sweep ends what the child with this id left behind outside its process group.
	sweep func(pid int)
}

func (h host) execute(ctx context.Context, l launch, files stdio) (_ int, err error) {
	var kept *spool
	if l.Spool != "" {
		if kept, err = startSpool(l, &files); err != nil {
			files.close()
			return 0, err
		}
	}
	var end ending
	// A child is confined like the thread that starts it, and is killed when that thread ends.
	onOwnThread(func() (reusable bool) {
		end, err = h.startAndWait(ctx, l, files)
		return l.Sandbox == nil
	})
	if end.pid != 0 {
		_ = syscall.Kill(-end.pid, syscall.SIGKILL)
		h.sweep(end.pid)
	}
	if kept != nil {
		err = errors.Join(err, kept.finish(end.exitCode, end.byItself))
	}
	return end.exitCode, err
}

// onOwnThread runs do on a thread that nothing else uses, and that ends with it unless it is reusable.
func onOwnThread(do func() (reusable bool)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if onMainThread() { // which cannot be ended, and stands for the whole process
			onOwnThread(do)
		} else if !do() {
			return
		}
		runtime.UnlockOSThread()
	}()
	<-done
}

type ending struct {
	pid, exitCode int
	byItself      bool
}

func (h host) startAndWait(ctx context.Context, l launch, files stdio) (ending, error) {
	cmd := &exec.Cmd{
		Path: l.Path, Args: l.Argv, Dir: l.Dir, Env: l.Env,
		Stdin: files[0], Stdout: files[1], Stderr: files[2], SysProcAttr: childAttributes(),
	}
	var err error
	if l.Sandbox != nil {
		err = l.Sandbox.Confine(cmd)
	}
	if err == nil {
		err = h.start(cmd)
	}
	files.close()
	if err != nil {
		return ending{}, err
	}
	pid := cmd.Process.Pid
	exited := make(chan struct{})
	spared := context.AfterFunc(ctx, func() { terminate(pid, exited, context.Cause(ctx)) })
	err = cmd.Wait()
	close(exited)
	end := ending{pid: pid, byItself: spared()}
	if cmd.ProcessState == nil {
		return ending{pid: pid}, err
	}
	end.exitCode = cmd.ProcessState.ExitCode()
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		end.exitCode, end.byItself = 128+int(status.Signal()), false
	}
	return end, nil
}

func terminate(group int, exited <-chan struct{}, cause error) {
	if !errors.Is(cause, errSupervisorEnded) {
		_ = syscall.Kill(-group, syscall.SIGTERM)
		select {
		case <-exited:
			return
		case <-time.After(termGrace):
		}
	}
	_ = syscall.Kill(-group, syscall.SIGKILL)
}
