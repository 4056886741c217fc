package starter

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"

	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/view"
)

func (a *app) seeOnFleet(ctx context.Context, run *record.Run, o driveOptions) error {
	rec, err := a.driveFleet(ctx, run, o)
	switch {
	case ctx.Err() != nil:
		a.say("The fleet goes on with run %s: \"dualring watch %[1]s\" follows it, and \"dualring cancel %[1]s\" ends it.", run.Spec.ID)
		return exitInterrupted
	case err != nil:
		return err
	case o.detach:
		return a.printStatus(rec)
	}
	return a.end(rec)
}

// driveFleet steers a run that workers elsewhere carry out, and follows it through its remote.
func (a *app) driveFleet(ctx context.Context, run *record.Run, o driveOptions) (record.Record, error) {
	checkpoint, err := run.Checkpoint()
	if err != nil || o.watch && checkpoint.State.AtRest() {
		rec, recErr := run.Record()
		return rec, cmp.Or(err, recErr)
	}
	follower, err := newFollower(run, view.For(a.Err, run, o.prefix), o.fresh || o.watch)
	if err = cmp.Or(err, sameCluster(run)); err != nil {
		return record.Record{}, err
	}
	connection, closeConnection, err := a.connect(ctx, run.LogPath(), func(error) {})
	if err != nil {
		return record.Record{}, a.dropIfFresh(run, o, err)
	}
	defer closeConnection()
	s := steering{Connection: connection, run: run}
	if !o.fresh {
		described, err := connection.DescribeWorkflowExecution(ctx, run.Spec.ID, "")
		if err != nil && !cluster.IsNotFound(err) {
			return record.Record{}, err
		}
		s.open = described.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING
	}
	manned, watch := a.manned(ctx, &s), lookout{app: a, steering: &s, clear: follower.show.Clear}
	if s.open {
		// A decision waits behind whatever holds the run up, so that is told first.
		_ = watch.check(ctx)
	}
	if o.decision != nil && o.decision.Cancel && checkpoint.State.Seq == 0 && !manned {
		// No worker has seen it, so there is no work to keep, and nobody to answer an update.
		_ = connection.TerminateWorkflow(ctx, run.Spec.ID, "", "a person cancelled it")
		err = cancelledUnclaimed(run, checkpoint)
		o.detach = true
	} else if !o.watch {
		err = s.steer(ctx, &checkpoint, o.decision)
	}
	if err == nil && !o.detach {
		follower.pull = watch.pull
		_, err = follower.untilRest(ctx, restAfter(&checkpoint.State))
	}
	if err != nil {
		return record.Record{}, a.dropIfFresh(run, o, err)
	}
	return run.Record()
}

// dropIfFresh forgets a new run that the fleet never began.
func (a *app) dropIfFresh(run *record.Run, o driveOptions, cause error) error {
	if checkpoint, err := run.Checkpoint(); err == nil && o.fresh && checkpoint.State.Seq == 0 && !errors.Is(cause, context.Canceled) {
		_ = a.remove(run)
	}
	return cause
}

// recentPoll is a little longer than a worker's long poll, after which the server still lists one that has gone.
const recentPoll = 75 * time.Second

// manned reports whether any worker polls the run's queue, and tells the person if none does.
func (a *app) manned(ctx context.Context, s *steering) bool {
	queue := s.run.Spec.Queue()
	described, err := s.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	for _, poller := range described.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < recentPoll {
			return true
		}
	}
	if err == nil {
		a.say("No worker is polling the queue %s, so run %s waits until \"dualring worker\" is started on this cluster.", queue, s.run.Spec.ID)
	}
	return err != nil
}

// sayIfUnmanned explains a fleet run that is going nowhere.
func (a *app) sayIfUnmanned(ctx context.Context, run *record.Run) {
	if checkpoint, err := run.Checkpoint(); run.Spec.Fleet == nil || err != nil || checkpoint.State.AtRest() || sameCluster(run) != nil {
		return
	}
	if connection, closeConnection, err := a.connect(ctx, run.LogPath(), func(error) {}); err == nil {
		defer closeConnection()
		s := steering{Connection: connection, run: run}
		a.manned(ctx, &s)
		watch := lookout{app: a, steering: &s, clear: func() {}}
		if err := watch.check(ctx); err != nil {
			a.say("%v", err)
		}
	}
}
