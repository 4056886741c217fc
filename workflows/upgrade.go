package workflows

import (
	"math"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/dualring/dualring/activities"
	"github.com/dualring/dualring/internal/loop"
)

// RulesChange is the change id under which a history records its loop.RulesVersion.
const RulesChange = "rules"

// UpgradingType is the type of the error that turns a decision away until the run has its new history.
const UpgradingType = "Upgrading"

// markRules records the present rules in a new history, and reports whether the history has them. One
// with rules older than oldest, or newer than these, fails its task, and so is left as it is.
func markRules(ctx workflow.Context, oldest workflow.Version) (present bool) {
	return workflow.GetVersion(ctx, RulesChange, oldest, loop.RulesVersion) == loop.RulesVersion
}

// requireRules returns the error with which a fleet run leaves a history of older rules. The SDK replays
// no further once a workflow has returned, so the rest of that history is never compared with this code.
// A local run's old history has been terminated before its worker polls.
func requireRules(ctx workflow.Context, in RunInput) error {
	if in.Order == nil {
		markRules(ctx, loop.RulesVersion)
		return nil
	}
	if markRules(ctx, workflow.DefaultVersion) {
		return nil
	}
	if err := inviteDecisions(ctx); err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, Upgrade, in)
}

// inviteDecisions tells a client that the workflow is not behind its record. A query cannot end a
// history, so a suspended run is upgraded only by the decision that the client sends next.
func inviteDecisions(ctx workflow.Context) error {
	return workflow.SetQueryHandler(ctx, SeqQuery, func() (int, error) { return math.MaxInt, nil })
}

// Upgrade leads a fleet run from a history of older rules, whose input it takes, to a new one that
// starts from the checkpoint on the remote. It has no version of its own, so its commands must not change.
func Upgrade(ctx workflow.Context, old RunInput) error {
	if err := inviteDecisions(ctx); err != nil {
		return err
	}
	err := workflow.SetUpdateHandlerWithOptions(ctx, DecideUpdate, func(workflow.Context, loop.Decision) error { return nil },
		workflow.UpdateHandlerOptions{Validator: func(loop.Decision) error {
			return temporal.NewApplicationError("the run is moving to a new history", UpgradingType)
		}})
	if err != nil {
		return err
	}
	stored, err := (&fleet{order: old.Order}).recall(ctx)
	if err != nil {
		return err
	}
	in := RunInput{Run: old.Run, State: stored.State, Order: &stored.Order}
	if in.State.Seq == old.State.Seq && in.State.Told == old.State.Told {
		// The old history pushed nothing, so the decision that it began with is still to be applied.
		in.Decision = old.Decision
	}
	return workflow.NewContinueAsNewError(ctx, Run, in)
}

// recall reads the run from its remote, and waits out a git server that is away.
func (f *fleet) recall(ctx workflow.Context) (stored activities.Recalled, err error) {
	var a *activities.Activities
	for {
		err = start(ctx, "Read the checkpoint", a.Recall, *f.order).Get(ctx, &stored)
		if f.tellTrouble(ctx, err); !hasType(err, activities.RemoteType) {
			return stored, err
		}
		if err := workflow.Sleep(ctx, reclaimAfter); err != nil {
			return stored, err
		}
	}
}
