package agent

import (
	"sync"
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
