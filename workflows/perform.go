package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/dualring/dualring/activities"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
)

// perform does the pending action, and returns what became of it.
func (r *run) perform(ctx workflow.Context) loop.Event {
	if r.state.Next == loop.Wait {
		// Only a cancellation ends it early, and then nobody takes the event.
		_ = workflow.NewTimerWithOptions(ctx, r.state.WaitUntil.Sub(workflow.Now(ctx)), workflow.TimerOptions{Summary: "Wait for the provider"}).Get(ctx, nil)
		return loop.Waited{}
	}
	if early := r.early; early.snapshot != nil && early.seq == r.state.Seq && r.state.Next == loop.Snapshot {
		return *early.snapshot
	}
	var event loop.Event
	err := r.onHost(ctx, func(ctx workflow.Context) (err error) {
		event, err = r.act(ctx)
		return err
	})
	if err == nil {
		return event
	}
	fault := faulted(err)
	if ctx.Err() == nil && r.state.Next.CallsAgent() {
		fault.Spent = r.spentSoFar(ctx)
	}
	return fault
}

// spentSoFar is what the pending action's agents have used, as far as that can still be read.
func (r *run) spentSoFar(ctx workflow.Context) loop.Spent {
	var a *activities.Activities
	var halted loop.Halted
	in := activities.HaltInput{Ref: activities.Ref{Run: r.id, Seq: r.state.Seq}, Interrupted: r.state.Seq}
	// The fault to report is the first one.
	_ = r.onHost(ctx, func(ctx workflow.Context) error {
		return start(ctx, "Count what was spent", a.Halt, in).Get(ctx, &halted)
	})
	return halted.Spent
}

func (r *run) act(ctx workflow.Context) (loop.Event, error) {
	var a *activities.Activities
	s := r.state
	ref := activities.Ref{Run: r.id, Seq: s.Seq}
	switch s.Next {
	case loop.Prepare:
		return execute[loop.Prepared](ctx, "Run the gates on the base", a.Baseline, ref)
	case loop.Plan:
		in := activities.PlanInput{Terms: r.terms(1), Guidance: s.Memory.Guidance, Complaint: s.Retry.Complaint}
		return execute[loop.Planned](ctx, "Write the blueprint", a.Plan, in)
	case loop.Permit, loop.Revise:
		in := activities.ReviseInput{Terms: r.terms(1), Goal: activities.GoalOf(s)}
		in.Petition, in.Tree = s.Petition()
		return execute[loop.Revised](ctx, r.because("Ask the planner for the blueprint's next version"), a.Revise, in)
	case loop.Freeze:
		in := activities.FreezeInput{Ref: ref, Hash: s.Draft, Earlier: s.Contract, Frozen: s.Trees.Frozen, Mapping: s.Mapping}
		return execute[loop.Frozen](ctx, "Freeze the blueprint", a.Freeze, in)
	case loop.Code:
		return r.code(ctx)
	case loop.Snapshot:
		return execute[loop.Snapshotted](ctx, "Keep the coder's files", a.Snapshot, activities.SnapshotInput{Ref: ref, Step: s.Steps.Total(), AfterTurn: s.Then == loop.Judge && s.Stop == nil})
	case loop.Judge:
		return execute[loop.Judged](ctx, "Judge tree "+s.Trees.Current.Short(), a.Gates, r.judgeInput())
	case loop.Confirm:
		var confirmed loop.Confirmed
		err := r.startCleanRoom(ctx).Get(ctx, &confirmed)
		return confirmed, err
	case loop.Ask:
		return r.askPanel(ctx)
	case loop.Restore:
		in := activities.RestoreInput{Ref: ref, From: s.Trees.Current, To: s.Trees.Restore}
		return execute[loop.Restored](ctx, r.because("Go back to tree "+in.To.Short()), a.Restore, in)
	case loop.Halt:
		return execute[loop.Halted](ctx, "Stop the agent", a.Halt, activities.HaltInput{Ref: ref, Interrupted: s.Interrupted})
	case loop.Deliver:
		return execute[loop.Delivered](ctx, r.because(fmt.Sprintf("Deliver the branch (%s)", s.Stop.Cause)), a.Deliver, activities.DeliverInput{
			Ref: ref, Goal: activities.GoalOf(s), Trees: s.Trees, Stop: *s.Stop, Branch: s.Branch, Wip: s.Wip, Guidance: s.Memory.Guidance,
			Message: s.Words.Commit, FromTask: s.Contract.FromTask, Refactor: s.Proof == loop.ProofClaimed,
		})
	}
	return nil, fmt.Errorf("the action %q is unknown", s.Next)
}

func (r *run) code(ctx workflow.Context) (loop.Event, error) {
	var a *activities.Activities
	s := r.state
	in := activities.CodeInput{Terms: r.terms(1), Brief: s.Brief(), Standard: activities.StandardOf(s)}
	title := r.because(fmt.Sprintf("Step %d: %s turn by %s", in.Step, s.Phase, s.Rules.Coder.Name))
	var turn activities.Turn
	err := start(ctx, title, a.CoderTurn, in).Get(ctx, &turn)
	r.early = earlyAnswer{in.Seq + 1, turn.Snapshot}
	return turn.Coded, err
}

func (r *run) judgeInput() activities.JudgeInput {
	s := r.state
	return activities.JudgeInput{
		Ref: activities.Ref{Run: r.id, Seq: s.Seq}, Tree: s.Trees.Current, Standard: activities.StandardOf(s), Deferred: s.Inner.Deferred,
		Shipped: s.Trees.Current == s.Trees.Shipped,
	}
}

func (r *run) startCleanRoom(ctx workflow.Context) workflow.Future {
	var a *activities.Activities
	return start(ctx, "Try tree "+r.state.Trees.Current.Short()+" in a clean room", a.CleanRoom, r.judgeInput())
}

func (r *run) because(title string) string {
	if r.latest == "" {
		return title
	}
	return title + " ← " + finding.Clip(r.latest, 70)
}

func (r *run) terms(calls int) activities.Terms {
	s := r.state
	return activities.Terms{
		Ref: activities.Ref{Run: r.id, Seq: s.Seq}, Step: s.Steps.Total() + 1,
		Allowance: s.Allowance(calls), Turn: s.Rules.Limits.Turn, Idle: s.Rules.Limits.Idle,
	}
}

// askPanel asks every open seat at once, and the clean room too if it is due.
func (r *run) askPanel(ctx workflow.Context) (loop.Event, error) {
	var a *activities.Activities
	s := r.state
	activity := a.Review
	switch s.Outer.Purpose {
	case loop.PurposeEscalation:
		activity = a.Escalation
	case loop.PurposeChallenge:
		activity = a.Challenge
	}
	var asked []workflow.Future
	for i, seat := range s.Outer.Panel {
		if seat.Done {
			continue
		}
		in := activities.ReviewInput{
			Terms: r.terms(len(s.Outer.Panel)), Goal: activities.GoalOf(s), Tree: s.Trees.Current,
			Seat: i, Agent: seat.Name, Part: seat.Part, Question: s.Question(i),
		}
		if s.Trees.Current == s.Trees.Green {
			in.Formatted = s.Trees.Formatted
		}
		asked = append(asked, start(ctx, r.because(fmt.Sprintf("Step %d: %s by %s", in.Step, s.Outer.Purpose, seat.Name)), activity, in))
	}
	reviewed := loop.Reviewed{Answers: make([]loop.Answer, len(asked))}
	var first error
	if s.NeedsCleanRoom() {
		// A fault here must not cost the review. The clean room is asked again before anything converges.
		if room := new(loop.Confirmed); r.startCleanRoom(ctx).Get(ctx, room) == nil {
			reviewed.CleanRoom = room
		}
	}
	for i, future := range asked {
		// Every seat is waited for, so that a fault in one leaves no agent running and uncounted.
		first = cmp.Or(first, future.Get(ctx, &reviewed.Answers[i]))
	}
	return reviewed, first
}

// start schedules an activity. The activity keeps its own time limits and its work outlives any one
// attempt, so an attempt that times out costs nothing, and is retried without end.
func start(ctx workflow.Context, title string, activity, input any) workflow.Future {
	options := workflow.ActivityOptions{
		Summary:             Summary(title),
		StartToCloseTimeout: 30 * 24 * time.Hour,
		HeartbeatTimeout:    5 * activities.HeartbeatEvery,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 10 * time.Millisecond, MaximumInterval: 250 * time.Millisecond},
	}
	if host, ok := ctx.Value(hostKey{}).(string); ok {
		options.TaskQueue, options.ScheduleToStartTimeout = host, hostPatience
	}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), activity, input)
}

func execute[E loop.Event](ctx workflow.Context, title string, activity, input any) (loop.Event, error) {
	var event E
	err := start(ctx, title, activity, input).Get(ctx, &event)
	return event, err
}

func faulted(err error) loop.Faulted {
	var cause *temporal.ApplicationError
	if errors.As(err, &cause) {
		return loop.Faulted{Message: cause.Message()}
	}
	return loop.Faulted{Message: err.Error()}
}
