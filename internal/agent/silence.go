package agent

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/dualring/dualring/internal/awake"
)

// silence is an HTTP transport whose context ends when no server has been heard from for too long.
type silence struct {
	ctx   context.Context // It is what the watch produces.
	stop  context.CancelFunc
	watch *awake.Watch
	last  atomic.Int64
}

func watchSilence(ctx context.Context, limit time.Duration) *silence {
	s := &silence{watch: awake.Start()}
	s.ctx, s.stop = context.WithCancel(ctx)
	context.AfterFunc(s.ctx, s.watch.Stop)
	if limit <= 0 {
		return s
	}
	go func() {
		defer s.stop()
		for left := limit; left > 0 && s.ctx.Err() == nil; left = limit + time.Duration(s.last.Load()) - s.watch.Elapsed() {
			select {
			case <-s.ctx.Done():
			case <-time.After(left):
			}
		}
	}()
	return s
}

func (s *silence) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(response.Body, s), response.Body}
	}
	return response, err
}

// Write notes that the server has said something.
func (s *silence) Write(p []byte) (int, error) {
	s.last.Store(int64(s.watch.Elapsed()))
	return len(p), nil
}
