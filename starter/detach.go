package starter

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/record"
)

// detach leaves the run to a worker in the background.
func (a *app) detach(ctx context.Context, run *record.Run, flags ...string) error {
	rec, err := a.background(ctx, run, flags)
	if err != nil {
		return err
	}
	return a.printStatus(rec)
}

func (a *app) background(ctx context.Context, run *record.Run, flags []string) (record.Record, error) {
	if run.Live() {
		return record.Record{}, fmt.Errorf("run %s: %w", run.Spec.ID, record.ErrLive)
	}
	self, err := os.Executable()
	if err != nil {
		return record.Record{}, err
	}
	log, err := os.OpenFile(run.LogPath(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return record.Record{}, err
	}
	defer func() { _ = log.Close() }()
	ended, err := proc.Detach(log, append([]string{self, "resume", run.Spec.ID}, flags...)...)
	if err != nil {
		return record.Record{}, err
	}
	for !run.Live() {
		select {
		case <-ctx.Done():
			return record.Record{}, ctx.Err()
		case <-ended:
			rec, err := run.Record()
			if err == nil && rec.Status == "paused" {
				err = fmt.Errorf("the background worker stopped at once: see %s", run.LogPath())
			}
			return rec, err
		case <-time.After(10 * time.Millisecond):
		}
	}
	return run.Record()
}
