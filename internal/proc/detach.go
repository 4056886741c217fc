package proc

import (
	"os"
	"os/exec"
	"syscall"
)

// Detach starts a program that outlives us and our terminal, writing to log. The channel is closed
// if it ends while we still run.
func Detach(log *os.File, argv ...string) (ended <-chan struct{}, err error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(done)
	}()
	return done, nil
}
