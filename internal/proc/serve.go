package proc

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/dualring/dualring/internal/startup"
)

// lastChance is how long children outlive their worker, so that one which is just ending is spooled.
const lastChance = 100 * time.Millisecond

// controlFD is the first of a child's extra files.
const controlFD = 3

// family is a random number that marks all descendants of one supervisor.
type family uint32

const firstFamily = 1 << 30

func newFamily() family { return firstFamily + rand.N[family](firstFamily-1) } //nolint:gosec // no secret

func parseFamily(text string) (family, bool) {
	n, err := strconv.ParseUint(text, 10, 31)
	return family(n), err == nil && n >= firstFamily
}

// Any program that links this package can be the supervisor. It becomes that here, and not in main, to save the
// time and memory of initialising packages that it does not use.
func init() {
	if len(os.Args) != 4 || os.Args[1] != supervisorFlag {
		return
	}
	control, err := unixConn(controlFD)
	f, ok := parseFamily(os.Args[3])
	if err != nil || !ok {
		fmt.Fprintln(os.Stderr, supervisorFlag, "is for dualring's own use")
		os.Exit(2)
	}
	startup.Done()
	serve(control, os.Args[2], f)
	os.Exit(0)
}

// server is the supervisor's own side.
type server struct {
	host host
	// locked is closed when the lock is held, or lockErr says why it is not.
	locked  chan struct{}
	lockErr error
}

func serve(control *net.UnixConn, lockPath string, f family) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		<-signals
		_ = control.Close()
	}()

	ctx, abandon := context.WithCancelCause(context.Background())
	s := &server{locked: make(chan struct{})}
	lock := flock.New(lockPath)
	go func() {
		defer close(s.locked)
		if s.lockErr = takeOver(ctx, lock, f); s.lockErr == nil {
			s.host, s.lockErr = newReaper(f)
		}
	}()

	var jobs sync.WaitGroup
	for {
		fds, err := receive(control)
		if err != nil {
			break
		}
		jobs.Go(func() { s.serveJob(ctx, fds) })
	}
	time.AfterFunc(lastChance, func() { abandon(errSupervisorEnded) })
	jobs.Wait()
	abandon(errSupervisorEnded)
	if <-s.locked; s.lockErr == nil {
		s.host.sweep(0)
		_ = os.Truncate(lockPath, 0)
	}
	_ = lock.Unlock()
}

// takeOver waits for the lock. A family still named in it is that of a supervisor which was killed together
// with its worker, so that nobody has ended its descendants.
func takeOver(ctx context.Context, lock *flock.Flock, f family) error {
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	text, err := os.ReadFile(lock.Path())
	if err != nil {
		return err
	}
	if orphans, ok := parseFamily(string(text)); ok {
		orphans.kill()
	}
	return os.WriteFile(lock.Path(), strconv.AppendUint(nil, uint64(f), 10), 0o600)
}

// receive returns a job's socket, followed by its child's three files and the other end of its input.
func receive(control *net.UnixConn) ([]int, error) {
	const maxFiles, fdSize = 5, 4
	rights := make([]byte, unix.CmsgSpace(maxFiles*fdSize))
	_, n, _, _, err := control.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:n])
	if err != nil || len(messages) == 0 {
		return nil, errors.Join(net.ErrClosed, err)
	}
	return unix.ParseUnixRights(&messages[0])
}

func (s *server) serveJob(ctx context.Context, fds []int) {
	var files [4]*os.File
	for i, fd := range fds[1:] {
		files[i] = os.NewFile(uintptr(fd), "stream")
	}
	child, input := stdio(files[:3]), files[3]
	defer func() {
		child.close()
		_ = input.Close()
	}()
	job, err := unixConn(fds[0])
	if err != nil {
		return
	}
	defer func() { _ = job.Close() }()
	decoder := gob.NewDecoder(job)
	var l launch
	if decoder.Decode(&l) != nil {
		return
	}
	jobCtx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for n := notice(0); decoder.Decode(&n) == nil; {
			if n == inputWritten {
				_ = input.Close()
			} else {
				stop()
			}
		}
	}()

	var out outcome
	out.ExitCode, err = s.execute(jobCtx, l, child)
	if err == nil && ctx.Err() != nil {
		err = errSupervisorEnded
	}
	if err != nil {
		out.Error = err.Error()
	}
	_ = gob.NewEncoder(job).Encode(out)
}

func (s *server) execute(ctx context.Context, l launch, files stdio) (int, error) {
	select {
	case <-ctx.Done():
		return 128 + int(syscall.SIGTERM), nil
	case <-s.locked:
	}
	if s.lockErr != nil || l.Path == "" { // Ready sends a launch of nothing
		return 0, s.lockErr
	}
	return s.host.execute(ctx, l, files)
}
