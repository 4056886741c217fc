package workflows

import (
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/dualring/dualring/activities"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
)

const (
	// hostPatience is how long a run waits for its host to take an activity, before it moves.
	hostPatience = 15 * time.Second
	// reclaimAfter is the pause when no worker would take a run that is under way.
	reclaimAfter = 30 * time.Second
	// remotePatience is the longest pause of a new run whose git server fails, which is about half of all that it waits.
	remotePatience = 2 * time.Minute
)

// TroubleMemo says why a fleet run is held up, when that is what keeps it from saying so on its remote.
const TroubleMemo = "trouble"

// fleet is which host has a run's workspace. A local run has no order, and needs none of this.
type fleet struct {
	order    *record.Order
	host     string
	claiming bool
	trouble  string
}

// enlist has a worker take a new fleet run, and choose its agents. If it refuses, nothing has begun.
func (r *run) enlist(ctx workflow.Context) error {
	if r.order == nil || r.state.Seq > 0 {
		return nil
	}
	// Until a worker has it there is nothing to keep, so a cancellation simply ends the workflow.
	claiming, giveUp := workflow.WithCancel(ctx)
	workflow.Go(claiming, func(ctx workflow.Context) {
		if workflow.Await(ctx, r.cancelledEarly) == nil {
			giveUp()
		}
	})
	claimed, err := r.claim(claiming)
	for pause := time.Second; hasType(err, activities.RemoteType) && pause < remotePatience; pause *= 2 {
		if err = workflow.Sleep(claiming, pause); err == nil {
			claimed, err = r.claim(claiming)
		}
	}
	giveUp()
	if temporal.IsCanceledError(err) {
		r.decided, r.inbox = r.decided+len(r.inbox), nil
		_ = workflow.Await(ctx, func() bool { return workflow.AllHandlersFinished(ctx) })
	}
	if err != nil {
		return err
	}
	*r.state = claimed.State
	return nil
}

func (r *run) cancelledEarly() bool {
	return r.state.Seq == 0 && len(r.inbox) > 0 && r.inbox[len(r.inbox)-1].Cancel
}

func (r *run) claim(ctx workflow.Context) (activities.Claimed, error) {
	var a *activities.Activities
	var claimed activities.Claimed
	r.claiming = true
	err := start(ctx, "Find a worker", a.Claim, *r.order).Get(ctx, &claimed)
	r.claiming = false
	if err == nil {
		r.host, r.order.Base = claimed.Host, claimed.Base
	}
	r.tellTrouble(ctx, err)
	return claimed, err
}

func (f *fleet) tellTrouble(ctx workflow.Context, err error) {
	trouble := ""
	if err != nil && !temporal.IsCanceledError(err) {
		trouble = faulted(err).Message
	}
	if trouble != f.trouble {
		f.trouble = trouble
		_ = workflow.UpsertMemo(ctx, map[string]any{TroubleMemo: trouble})
	}
}

// onHost does something where the run's workspace is. If that host is lost or leaving, another
// rebuilds the workspace from the remote, and it is done again there.
func (r *run) onHost(ctx workflow.Context, do func(workflow.Context) error) error {
	if r.order == nil {
		return do(ctx)
	}
	for ctx.Err() == nil {
		if err := workflow.Await(ctx, func() bool { return !r.claiming }); err != nil {
			return err
		}
		if r.host == "" {
			if _, err := r.claim(ctx); err != nil {
				_ = workflow.Sleep(ctx, reclaimAfter)
			}
			continue
		}
		host := r.host
		err := do(workflow.WithValue(ctx, hostKey{}, host))
		if !moved(err) {
			return err
		}
		if r.host == host {
			r.host = ""
		}
	}
	return ctx.Err()
}

// hostKey marks a context whose activities go to one host.
type hostKey struct{}

func moved(err error) bool {
	var late *temporal.TimeoutError
	return errors.As(err, &late) && late.TimeoutType() == enums.TIMEOUT_TYPE_SCHEDULE_TO_START || hasType(err, activities.MovedType)
}

func hasType(err error, name string) bool {
	refusal, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && refusal.Type() == name
}

// publishOnHost pushes a report to the remote. A run at rest, or waiting, gives up its host's slot.
func (r *run) publishOnHost(ctx workflow.Context, report activities.PublishInput) error {
	var a *activities.Activities
	for pause := time.Second; ; pause = min(2*pause, reclaimAfter) {
		err := r.onHost(ctx, func(ctx workflow.Context) error { return start(ctx, "", a.Push, report).Get(ctx, nil) })
		if r.tellTrouble(ctx, err); err == nil {
			break
		}
		// The host's disk failed, or the server refuses what it holds, so the run goes on from the last push.
		r.host = ""
		if err := workflow.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	if r.state.AtRest() || r.state.Next == loop.Wait {
		r.host = ""
	}
	return nil
}
