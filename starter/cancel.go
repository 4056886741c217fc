package starter

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/view"
)

func (a *app) cancelCommand() *cobra.Command {
	return a.runCommandFor("cancel", "End a run, and keep its work on a branch", "", func(ctx context.Context, run *record.Run) error {
		if err := a.cancel(ctx, run); err != nil {
			return err
		}
		return a.show(run, a.printStatus)
	})
}

// cancel goes round until the run has ended, as its worker may come or go meanwhile.
func (a *app) cancel(ctx context.Context, run *record.Run) error {
	if err := standsAlone(run); err != nil {
		return err
	}
	decision := loop.Decision{Cancel: true}
	for {
		checkpoint, err := run.Checkpoint()
		if err != nil || checkpoint.State.Next == loop.End {
			return err
		}
		if _, err = a.drive(ctx, run, driveOptions{decision: &decision}); !errors.Is(err, record.ErrLive) {
			return err
		}
		if err := a.tell(ctx, run, decision); err != nil && !errors.Is(err, errWorkerGone) && ctx.Err() == nil {
			if checkpoint, _ := run.Checkpoint(); checkpoint.State.Next != loop.End {
				return err
			}
		}
		follower, err := newFollower(run, view.Lines{Out: io.Discard}, false)
		if err != nil {
			return err
		}
		follower.abandoned = func() bool { return !run.Live() }
		if _, err := follower.untilRest(ctx, restAfter(&checkpoint.State)); err != nil {
			return err
		}
	}
}

var errWorkerGone = errors.New("the run's worker has just stopped: try again")

// tell hands a decision to a run whose worker is another process.
func (a *app) tell(ctx context.Context, run *record.Run, decision loop.Decision) error {
	if err := sameCluster(run); err != nil {
		return err
	}
	ctx, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	connection, closeConnection, err := a.connect(ctx, run.LogPath(), halt)
	if err != nil {
		return err
	}
	defer closeConnection()
	go func() {
		for ctx.Err() == nil && run.Live() {
			time.Sleep(lookEvery)
		}
		halt(errWorkerGone)
	}()
	s := steering{Connection: connection, run: run}
	// A worker that has only just started may not have opened the workflow yet.
	for err = s.decide(ctx, decision); cluster.IsNotFound(err) && ctx.Err() == nil; err = s.decide(ctx, decision) {
		time.Sleep(lookEvery)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
