package agent

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"
)

// liveOutput feeds a parser, and stops the program when the transcript's patience runs out.
type liveOutput struct {
	transcript *transcript
	parser     parser
	stop       func()

	mutex sync.Mutex
	timer *time.Timer
	// unfollow stops following the journal, after a last look at it.
	unfollow func()
}

// hesitant is a parser for which it is costly to tell whether the output is complete, so it is asked only after a silence.
type hesitant interface{ complete() bool }

func (o *liveOutput) Write(output []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.parser.take(output)
	if o.timer != nil {
		o.timer.Stop()
	}
	if o.transcript.patience > 0 {
		o.timer = time.AfterFunc(o.transcript.patience, o.afterSilence)
	}
	return len(output), nil
}

func (o *liveOutput) afterSilence() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if p, asks := o.parser.(hesitant); o.timer != nil && (!asks || p.complete()) {
		o.stop()
	}
}

// follow passes the journal to the transcript until the output is closed.
func (o *liveOutput) follow(j *journal) {
	stop := repeat(journalPeriod, func() error {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		o.transcript.journal.take(j.news())
		return nil
	})
	o.unfollow = func() { _ = stop() }
}

func (o *liveOutput) close() {
	if o.unfollow != nil {
		o.unfollow()
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.timer != nil {
		o.timer.Stop()
		o.timer = nil
	}
}

const journalPeriod = 200 * time.Millisecond

// journal is a file that a CLI appends to, under a name of its own choosing.
type journal struct {
	dir, pattern, name string
	offset             int64
}

// news returns what has been added since the last look. The journal is a courtesy: without it there is none.
func (j *journal) news() []byte {
	root, err := os.OpenRoot(j.dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	if j.name == "" {
		if names, _ := fs.Glob(root.FS(), j.pattern); len(names) > 0 {
			j.name = names[0]
		}
	}
	data := readRegular(root, j.name, j.offset, maxLine)
	j.offset += int64(len(data))
	return data
}

// openRegular opens a file in a folder that an agent controls, where a named pipe would block for ever.
func openRegular(root *os.Root, name string) (*os.File, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return file, nil
}

func readRegular(root *os.Root, name string, offset, limit int64) []byte {
	file, err := openRegular(root, name)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.NewSectionReader(file, offset, limit))
	return data
}

// repeat calls do at each period. Stopping calls it once more, and returns that last error.
func repeat(period time.Duration, do func() error) (stop func() error) {
	done, last := make(chan struct{}), make(chan error)
	go func() {
		for {
			select {
			case <-time.After(period):
				_ = do()
			case <-done:
				last <- do()
				return
			}
		}
	}()
	return func() error {
		close(done)
		return <-last
	}
}
