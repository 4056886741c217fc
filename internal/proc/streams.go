package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"reflect"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// stdio is a child's standard input, output and error. The last two may be one file.
type stdio [3]*os.File

func (s stdio) close() {
	for _, f := range s {
		_ = f.Close()
	}
}

// streams connects a spec's reader and writers to the files that its child gets.
type streams struct {
	child stdio
	input *os.File
	// fed is closed once the input has been written whole.
	fed   chan struct{}
	pumps []*pump
}

func openStreams(spec Spec, onOutput func()) (_ *streams, err error) {
	s := &streams{fed: make(chan struct{})}
	defer func() {
		if err != nil {
			s.child.close()
			_ = s.finish()
		}
	}()
	if s.child[0], err = s.feed(spec.Stdin); err != nil {
		return nil, err
	}
	for i, w := range []io.Writer{spec.Stdout, spec.Stderr} {
		// One pipe keeps the order of the two, but a spool must get standard output alone.
		shared := i == 1 && sameWriter(spec.Stdout, spec.Stderr)
		if shared && spec.Spool == "" {
			s.child[2] = s.child[1]
			break
		}
		to := &sink{to: w, onWrite: onOutput}
		if shared {
			to = s.pumps[0].to.(*sink)
		}
		var p *pump
		if p, s.child[i+1], err = startPump(to); err != nil {
			return nil, err
		}
		s.pumps = append(s.pumps, p)
	}
	return s, nil
}

func sameWriter(a, b io.Writer) bool {
	return (a == nil || reflect.ValueOf(a).Comparable()) && a == b
}

// feed never waits for its reader, which may block for ever.
func (s *streams) feed(from io.Reader) (*os.File, error) {
	if from == nil {
		close(s.fed)
		return os.Open(os.DevNull)
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.input = w
	go func() {
		_, _ = io.Copy(w, from) // a child need not read all of its input
		close(s.fed)
	}()
	return r, nil
}

// endInput closes the child's input once it is written, and then calls then.
func (s *streams) endInput(ctx context.Context, then func()) {
	select {
	case <-s.fed:
		_ = s.input.Close()
		then()
	case <-ctx.Done():
	}
}

// finish delivers the rest of the output, once the child is gone.
func (s *streams) finish() error {
	_ = s.input.Close()
	var errs []error
	for _, p := range s.pumps {
		errs = append(errs, p.finish())
	}
	return errors.Join(errs...)
}

// sink is a caller's writer, which may be nil or shared by two pumps.
type sink struct {
	mu      sync.Mutex
	to      io.Writer
	onWrite func()
}

func (s *sink) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onWrite()
	if s.to == nil {
		return len(p), nil
	}
	return s.to.Write(p)
}

// pump copies a pipe to a writer. After a failed write it only drains, so that the child never blocks.
type pump struct {
	from *os.File
	to   io.Writer
	done chan struct{}
	err  error
}

// maxPipe is the most that a pipe can hold.
const maxPipe = 1 << 20

// startPump returns the pump and the end of its pipe to write to.
func startPump(to io.Writer) (*pump, *os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	p := &pump{from: r, to: to, done: make(chan struct{})}
	go p.copy()
	return p, w, nil
}

func (p *pump) copy() {
	defer close(p.done)
	buf := make([]byte, 32<<10)
	for {
		n, err := p.from.Read(buf)
		p.write(buf[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			p.drain(buf)
		}
		if err != nil {
			return
		}
	}
}

// drain takes what the pipe holds without waiting for its end, which a stray process could put off for ever.
func (p *pump) drain(buf []byte) {
	conn, err := p.from.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Control(func(fd uintptr) {
		for left := maxPipe; left > 0; {
			n, _ := unix.Read(int(fd), buf)
			if n <= 0 {
				return
			}
			p.write(buf[:n])
			left -= n
		}
	})
}

func (p *pump) write(b []byte) {
	if len(b) > 0 && p.err == nil {
		_, p.err = p.to.Write(b)
	}
}

func (p *pump) finish() error {
	_ = p.from.SetReadDeadline(time.Unix(1, 0))
	<-p.done
	_ = p.from.Close()
	return p.err
}
