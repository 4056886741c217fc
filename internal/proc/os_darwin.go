package proc

import "syscall"

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
