package engine

import (
	"context"
	"errors"
	"os"
	"syscall"
)

// These locks are on open files, because the endpoint is read through the descriptor that was probed,
// and they block in the kernel, so that a waiter wakes at once.
const (
	shared    = syscall.LOCK_SH
	exclusive = syscall.LOCK_EX
)

func (e *Engine) openLock(name string) (*os.File, error) {
	if err := os.MkdirAll(e.dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(e.path(name), os.O_RDWR|os.O_CREATE, 0o600)
}

// lock waits for the named lock, which closing the file releases.
func (e *Engine) lock(ctx context.Context, name string, how int) (*os.File, error) {
	file, err := e.openLock(name)
	if err != nil {
		return nil, err
	}
	if err := waitLock(ctx, file, how); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func waitLock(ctx context.Context, file *os.File, how int) error {
	done := make(chan error, 1)
	go func() { done <- flock(file, how) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func tryLock(file *os.File, how int) (bool, error) {
	err := flock(file, how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// flock keeps the descriptor alive while it waits, so that closing the file meanwhile is safe.
func flock(file *os.File, how int) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var locked error
	err = raw.Control(func(fd uintptr) {
		for locked = syscall.EINTR; errors.Is(locked, syscall.EINTR); {
			locked = syscall.Flock(int(fd), how)
		}
	})
	return errors.Join(err, locked)
}
