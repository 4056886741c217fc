package starter

import (
	"context"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/view"
)

func (a *app) show(run *record.Run, how func(record.Record) error) error {
	rec, err := run.Record()
	if err != nil {
		return err
	}
	return how(rec)
}

func (a *app) printStatus(rec record.Record) error {
	return a.print(rec, func(w io.Writer) { view.Ending(w, rec) })
}

func (a *app) statusCommand() *cobra.Command {
	return a.runCommandFor("status", "Say how a run stands", " --json", func(ctx context.Context, run *record.Run) error {
		a.sayIfUnmanned(ctx, run)
		return a.show(run, a.printStatus)
	})
}

func (a *app) recordCommand() *cobra.Command {
	return a.runCommandFor("record", "Print a run's record as JSON", " | jq .outcome", func(_ context.Context, run *record.Run) error {
		return a.show(run, func(rec record.Record) error { return a.printJSON(rec) })
	})
}

func (a *app) watchCommand() *cobra.Command {
	return a.runCommandFor("watch", "Follow a run until it stops", "", func(ctx context.Context, run *record.Run) error {
		if run.Spec.Fleet != nil {
			return a.seeOnFleet(ctx, run, driveOptions{watch: true})
		}
		follower, err := newFollower(run, view.For(a.Err, run, ""), true)
		if err != nil {
			return err
		}
		follower.abandoned = func() bool { return !run.Live() }
		// A live run that is at rest is about to move or to be left, so only its worker's end counts.
		if _, err := follower.untilRest(ctx, math.MaxInt); err != nil {
			return err
		}
		return a.show(run, a.end)
	})
}
