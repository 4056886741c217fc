package awake

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWatchCountsUntilStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := Start()
		time.Sleep(time.Minute + time.Millisecond)
		w.Stop()
		time.Sleep(time.Minute)
		w.Stop()
		assert.Equal(t, time.Minute+time.Millisecond, w.Elapsed())
	})
}

func TestWatchLeavesOutAGapBetweenTicks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := Start()
		defer w.Stop()
		w.last = w.last.Add(-8 * time.Hour)
		assert.Equal(t, maxGap, w.Elapsed())
	})
}

func TestWithTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := WithTimeout(t.Context(), time.Minute)
		defer cancel()
		<-ctx.Done()
		assert.Equal(t, time.Minute, time.Since(start))
		assert.Equal(t, context.DeadlineExceeded, context.Cause(ctx))

		ctx, cancel = WithTimeout(t.Context(), time.Minute)
		cancel()
		assert.Equal(t, context.Canceled, context.Cause(ctx))

		ctx, cancel = WithTimeout(t.Context(), 0)
		defer cancel()
		assert.Equal(t, context.DeadlineExceeded, context.Cause(ctx))
	})
}
