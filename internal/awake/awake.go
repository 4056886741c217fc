// Package awake measures the time for which this process was running. A stopped process or a sleeping
// machine must not use up a budget or trip a watchdog, and no system clock leaves out both.
package awake

import (
	"context"
	"sync"
	"time"
)

const (
	tick = 100 * time.Millisecond
	// maxGap is the most that one tick can count. A longer gap means that we were not running.
	maxGap = 3 * tick
)

// Watch is a stopwatch. It is safe for concurrent use.
type Watch struct {
	mu      sync.Mutex
	counted time.Duration
	last    time.Time
	timer   *time.Timer // nil once stopped
}

// Start returns a running stopwatch, which the caller must stop.
func Start() *Watch {
	w := &Watch{last: time.Now()}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(tick, w.onTick)
	return w
}

// Elapsed is the waking time since Start, up to Stop.
func (w *Watch) Elapsed() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count()
	return w.counted
}

// Stop freezes the stopwatch. It may be called more than once.
func (w *Watch) Stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count()
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
}

func (w *Watch) onTick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count()
	if w.timer != nil {
		w.timer.Reset(tick)
	}
}

func (w *Watch) count() {
	if w.timer == nil {
		return
	}
	now := time.Now()
	w.counted += min(now.Sub(w.last), maxGap)
	w.last = now
}

// WithTimeout returns a context that ends after d of waking time. Its context.Cause is then
// context.DeadlineExceeded, although its Err is context.Canceled.
func WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	if d <= 0 {
		cancel(context.DeadlineExceeded)
	}
	watch := Start()
	go func() {
		defer watch.Stop()
		for left := d; left > 0; left = d - watch.Elapsed() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(left):
			}
		}
		cancel(context.DeadlineExceeded)
	}()
	return ctx, func() { cancel(nil) }
}
