package proc

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// supervisorFlag makes a process the supervisor.
const supervisorFlag = "--dualring-supervisor"

var errSupervisorEnded = errors.New("the supervisor of child processes has ended")

// Supervisor runs children through a second process, which outlives this one just long enough to end them
// and all of their descendants. It is safe for concurrent use.
//
// Each job is a socket of its own, sent over the control socket with the child's files. On it go a launch
// and then notices, and back comes an outcome.
type Supervisor struct {
	control *net.UnixConn
	pid     int
	// gone is closed when the process and all that it started have ended.
	gone chan struct{}
}

type notice int

const (
	inputWritten notice = iota + 1
	stopChild
)

type outcome struct {
	ExitCode int
	Error    string
}

// StartSupervisor starts this program again, as a supervisor, and does not wait for it. No child starts until
// the supervisor holds the lock, which it keeps until its last descendant is gone.
func StartSupervisor(lockPath string) (*Supervisor, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if lockPath, err = filepath.Abs(lockPath); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(lockPath), 0o700); err != nil {
		return nil, err
	}
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }()
	family := newFamily()
	cmd := &exec.Cmd{
		Path: self, Args: []string{self, supervisorFlag, lockPath, strconv.FormatUint(uint64(family), 10)},
		Dir: "/", ExtraFiles: []*os.File{theirs},
		// Out of the terminal's reach, so that Ctrl-C does not end it before its work is done.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the supervisor: %w", err), control.Close())
	}
	s := &Supervisor{control: control, pid: cmd.Process.Pid, gone: make(chan struct{})}
	go func() {
		defer close(s.gone)
		if cmd.Wait() != nil {
			family.kill()
		}
	}()
	return s, nil
}

// Ready waits until the supervisor holds the lock. From then on no child of an earlier supervisor is running,
// and its spools are final: call it before ReadSpool, and before reading a workspace.
func (s *Supervisor) Ready(ctx context.Context) error {
	_, err := s.call(ctx, launch{}, nil, func(func(notice)) {})
	if ctx.Err() != nil {
		return cancelled(ctx)
	}
	return err
}

// Close ends every child that is still running, and returns when the lock is free.
func (s *Supervisor) Close() error {
	_ = s.control.Close()
	<-s.gone
	return nil
}

// Run implements Runner.
func (s *Supervisor) Run(ctx context.Context, spec Spec) (Result, error) {
	return run(ctx, spec, s.execute)
}

func (s *Supervisor) execute(ctx context.Context, l launch, streams *streams) (int, error) {
	defer streams.child.close()
	var fds []int
	for _, f := range streams.child {
		fds = append(fds, int(f.Fd())) // Fd also makes the file blocking, as programs expect
	}
	// The supervisor holds the input open until told that it is whole. Otherwise, if we died, a child could
	// take half of a prompt for all of it.
	if raw, err := streams.input.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { fds = append(fds, int(fd)) })
	}
	return s.call(ctx, l, fds, func(tell func(notice)) {
		streams.child.close()
		go streams.endInput(ctx, func() { tell(inputWritten) })
	})
}

// call runs one job. It calls sent once the supervisor has the files.
func (s *Supervisor) call(ctx context.Context, l launch, fds []int, sent func(tell func(notice))) (int, error) {
	job, theirs, err := socketPair()
	if err != nil {
		return 0, err
	}
	defer func() { _ = job.Close() }()
	_, _, err = s.control.WriteMsgUnix([]byte{0}, unix.UnixRights(append([]int{int(theirs.Fd())}, fds...)...), nil)
	_ = theirs.Close()
	if err != nil {
		return 0, fmt.Errorf("%w: %w", errSupervisorEnded, err)
	}
	var mu sync.Mutex
	encoder := gob.NewEncoder(job)
	// A failure to send shows as a failure to receive.
	_ = encoder.Encode(l)
	tell := func(n notice) {
		mu.Lock()
		defer mu.Unlock()
		_ = encoder.Encode(n)
	}
	sent(tell)
	defer context.AfterFunc(ctx, func() { tell(stopChild) })()

	var out outcome
	if err := gob.NewDecoder(job).Decode(&out); err != nil {
		select {
		case <-s.gone:
		case <-ctx.Done():
		}
		return 0, errSupervisorEnded
	}
	if out.Error != "" {
		return out.ExitCode, errors.New(out.Error)
	}
	return out.ExitCode, nil
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	// No child may start before both ends are marked as not for inheriting.
	syscall.ForkLock.RLock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs = os.NewFile(uintptr(fds[1]), "socket")
	if ours, err = unixConn(fds[0]); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// unixConn takes over a socket's descriptor.
func unixConn(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer func() { _ = file.Close() }()
	conn, err := net.FileConn(file)
	if socket, ok := conn.(*net.UnixConn); ok {
		return socket, nil
	}
	return nil, errors.Join(errors.New("not a Unix socket"), err)
}
