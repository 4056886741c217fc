package gates

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/dualring/dualring/internal/proc"
)

const (
	tailSize = 64 << 10
	// logLimit is how much of one command's output is logged, besides its end.
	logLimit = 32 << 20
)

// capture keeps the end of a command's output, and logs it from the first byte on: a silent command costs no file.
type capture struct {
	mu     sync.Mutex
	tail   proc.Tail
	open   func() (io.WriteCloser, error)
	log    io.WriteCloser
	logged int
	// overflow is the end of what did not fit the log.
	overflow *proc.Tail
	err      error
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	_, _ = c.tail.Write(p)
	c.mu.Unlock()
	return logOnly{c}.Write(p)
}

type logOnly struct{ *capture }

func (l logOnly) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.log == nil && l.open != nil && l.err == nil {
		l.log, l.err = l.open()
	}
	switch {
	case l.log == nil || l.err != nil:
	case l.overflow != nil:
		_, _ = l.overflow.Write(p)
	default:
		_, l.err = l.log.Write(p)
		if l.logged += len(p); l.logged > logLimit {
			l.overflow = &proc.Tail{Limit: 1 << 20}
		}
	}
	return len(p), nil
}

func (c *capture) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.log == nil {
		return c.err
	}
	if c.overflow != nil && c.err == nil {
		_, c.err = fmt.Fprintf(c.log, "\n[cut after %d MB; the end follows]\n%s", logLimit>>20, c.overflow)
	}
	return errors.Join(c.err, c.log.Close())
}
