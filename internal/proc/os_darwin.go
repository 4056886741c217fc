package proc

import (
	"os/exec"
	"syscall"
)

// macOS has no subreaper and no signal on a parent's death. Only a child's process group can be ended.

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func onMainThread() bool { return false }

func newReaper(family) (host, error) { return host{start: (*exec.Cmd).Start, sweep: func(int) {}}, nil }

func (family) kill() {}
