// Package workflows carries the loop's decisions out durably.
package workflows

import (
	"cmp"

	"go.temporal.io/sdk/workflow"

	"github.com/dualring/dualring/activities"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/record"
)

// RunInput is a run at any point: its start, a checkpoint, or the end of an earlier history.
type RunInput struct {
	Run   string     `json:"run"`
	State loop.State `json:"state"`
	// Decision, if set, is applied first.
	Decision *loop.Decision `json:"decision,omitempty"`
	// Order is set for a run on a fleet, and Host names the queue of the worker that has it.
	Order *record.Order `json:"order,omitempty"`
	Host  string        `json:"host,omitempty"`
}

type run struct {
	desk
	fleet
	// latest is the last thing worth telling, which titles the action that it led to.
	latest string
	early  earlyAnswer
}

// earlyAnswer is a snapshot that came with a coder's turn, and the action that it is for.
type earlyAnswer struct {
	seq      int
	snapshot *loop.Snapshotted
}

// Run takes one task through the loop. It stays open while the run is suspended, unless it belongs
// to a plan, which then takes the person's decision for it.
func Run(ctx workflow.Context, in RunInput) (plan.Outcome, error) {
	if err := requireRules(ctx, in); err != nil {
		return plan.Outcome{}, err
	}
	s := &in.State
	s.Migrate() // a worker of older rules may have written the input
	r := &run{desk: newDesk(in.Run, s, in.Decision), fleet: fleet{order: in.Order, host: in.Host}}
	ctx, err := r.listen(ctx, func(decision loop.Decision) error { return decision.Check(s) })
	if err = cmp.Or(err, r.enlist(ctx)); err != nil {
		return plan.Outcome{}, err
	}
	for !r.over() || !r.quiet(ctx) {
		if r.quiet(ctx) && workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			return plan.Outcome{}, workflow.NewContinueAsNewError(ctx, Run, RunInput{Run: r.id, State: *s, Order: r.order, Host: r.host})
		}
		if err := r.advance(ctx); err != nil {
			return plan.Outcome{}, err
		}
	}
	if s.Rules.Part != "" {
		var a *activities.Activities
		err = start(ctx, "Stop the task's services", a.Release, r.id).Get(ctx, nil)
	}
	return outcomeOf(s), cmp.Or(err, r.label(ctx))
}

func (r *run) over() bool {
	return r.state.Next == loop.End || r.state.Next == loop.Await && r.state.Rules.Part != ""
}

func outcomeOf(s *loop.State) plan.Outcome {
	outcome := plan.Outcome{Totals: plan.TotalsOf(s), Seq: s.Seq, Stop: *s.Stop, Limits: s.Rules.Limits, Wip: s.Wip, Hash: s.Draft}
	if s.Stop.Cause == loop.Converged {
		outcome.Branch, outcome.Result = s.Branch, plan.Point{Commit: s.Branch.Commit, Tree: s.Trees.Shipped}
	}
	return outcome
}

// advance carries out the pending action, until it is answered or a decision replaces it.
func (r *run) advance(ctx workflow.Context) error {
	seq := r.state.Seq
	apply := func(decision loop.Decision) error { return r.step(ctx, decision) }
	if len(r.inbox) > 0 {
		return r.decide(apply)
	}
	if r.over() {
		return workflow.Await(ctx, func() bool { return len(r.inbox) > 0 || r.quiet(ctx) })
	}
	if err := r.label(ctx); err != nil {
		return err
	}
	acting, abandon := workflow.WithCancel(ctx)
	defer abandon()
	var event loop.Event
	if !r.state.AtRest() {
		workflow.Go(acting, func(ctx workflow.Context) { event = r.perform(ctx) })
	}
	for r.state.Seq == seq {
		if err := workflow.Await(ctx, func() bool { return event != nil || len(r.inbox) > 0 }); err != nil {
			return err
		}
		if event != nil {
			return r.step(ctx, event)
		}
		if err := r.decide(apply); err != nil {
			return err
		}
	}
	return nil
}

// step applies an event, and publishes what it changed.
func (r *run) step(ctx workflow.Context, event loop.Event) error {
	s := r.state
	seq := s.Seq
	notes := loop.Step(s, event, workflow.Now(ctx))
	if len(notes) == 0 && (s.Next == loop.Judge || s.Next == loop.Freeze) {
		return nil // nothing that a reader sees has changed, and this is the path between turns
	}
	for _, note := range notes {
		if note.Kind != loop.NoteTurn && note.Kind != loop.NoteBaseline {
			r.latest = note.Text
		}
	}
	if r.order != nil {
		return r.publishOnHost(ctx, r.report(ctx, seq, notes))
	}
	return publishHere(ctx, r.report(ctx, seq, notes))
}
