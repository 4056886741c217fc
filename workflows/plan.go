package workflows

import (
	"cmp"

	"go.temporal.io/sdk/workflow"

	"github.com/dualring/dualring/activities"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
)

// PlanInput is a plan at a point where none of its tasks is running.
type PlanInput struct {
	Run      string         `json:"run"`
	State    loop.State     `json:"state"`
	Plan     plan.State     `json:"plan"`
	Decision *loop.Decision `json:"decision,omitempty"`
}

type finished struct {
	index   int
	outcome plan.Outcome
}

type coordinator struct {
	desk
	plan    *plan.State
	running int
	// finished holds the outcomes not yet applied.
	finished []finished
	// cancelTasks has every running task end, and deliver what it has.
	cancelTasks workflow.CancelFunc
}

// Plan runs each of a plan's tasks as a child workflow, and merges their results one at a time.
func Plan(ctx workflow.Context, in PlanInput) (plan.Outcome, error) {
	markRules(ctx, loop.RulesVersion)
	in.Plan.Run = in.State
	c := &coordinator{desk: newDesk(in.Run, &in.Plan.Run, in.Decision), plan: &in.Plan}
	ctx, err := c.listen(ctx, c.plan.Check)
	if err != nil {
		return plan.Outcome{}, err
	}
	if in.Plan.Cancelled || in.Decision != nil && in.Decision.Cancel {
		c.cancelOrphans(ctx)
	} else {
		in.Plan.Recover()
	}
	var tasks workflow.Context
	tasks, c.cancelTasks = workflow.WithCancel(ctx)
	for c.state.Next != loop.End || !c.quiet(ctx) {
		if c.running == 0 && c.quiet(ctx) && workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			return plan.Outcome{}, workflow.NewContinueAsNewError(ctx, Plan, PlanInput{Run: c.id, State: *c.state, Plan: *c.plan})
		}
		if err := c.advance(ctx, tasks); err != nil {
			return plan.Outcome{}, err
		}
	}
	return outcomeOf(c.state), c.label(ctx)
}

// apply changes the plan, and publishes the change.
func (c *coordinator) apply(ctx workflow.Context, change func(*plan.Machine)) error {
	m := plan.Machine{State: c.plan, ID: c.id, Now: workflow.Now(ctx)}
	seq := c.state.Seq
	change(&m)
	report := c.report(ctx, seq, m.Notes)
	report.Checkpoint.Plan = c.plan
	return cmp.Or(publishHere(ctx, report), c.label(ctx))
}

func (c *coordinator) advance(ctx, tasks workflow.Context) error {
	switch {
	case len(c.finished) > 0:
		next := c.finished[0]
		c.finished, c.running = c.finished[1:], c.running-1
		return c.apply(ctx, func(m *plan.Machine) { m.Finished(next.index, next.outcome) })
	case len(c.inbox) > 0:
		return c.decide(func(decision loop.Decision) error {
			return c.apply(ctx, func(m *plan.Machine) {
				if m.Decide(decision); m.Cancelled {
					c.cancelTasks()
				}
			})
		})
	}
	var launches []plan.Launch
	var landing *plan.Landing
	if err := c.apply(ctx, func(m *plan.Machine) { launches, landing = m.Advance() }); err != nil {
		return err
	}
	if landing != nil {
		return c.land(ctx, *landing)
	}
	for _, launch := range launches {
		c.launch(tasks, launch)
	}
	return workflow.Await(ctx, func() bool {
		return len(c.finished)+len(c.inbox) > 0 || c.state.Next == loop.End && c.quiet(ctx)
	})
}

func (c *coordinator) launch(ctx workflow.Context, launch plan.Launch) {
	c.running++
	workflow.Go(ctx, func(ctx workflow.Context) {
		outcome, err := c.runTask(ctx, launch)
		if err != nil {
			outcome = plan.Outcome{Stop: loop.Stop{Cause: loop.Suspended, Reason: loop.ReasonEnvironment, Diagnosis: faulted(err).Message}}
		}
		c.finished = append(c.finished, finished{launch.Index, outcome})
	})
}

// cancelOrphans has the tasks that an earlier history left running end, and deliver what they have.
func (c *coordinator) cancelOrphans(ctx workflow.Context) {
	for i, task := range c.plan.Tasks {
		if task.Status == plan.Running {
			rules := c.state.Rules
			rules.Part, rules.Limits, task.Pending = task.Part, c.plan.LimitsOf(&task), loop.Decision{Cancel: true}
			c.launch(ctx, plan.Launch{Index: i, Task: task, Rules: rules})
		}
	}
}

func (c *coordinator) land(ctx workflow.Context, landing plan.Landing) error {
	var a *activities.Activities
	c.state.Seq++
	in := activities.LandInput{Ref: activities.Ref{Run: c.id, Seq: c.state.Seq}, Landing: landing, Branch: c.state.Branch, Wip: c.state.Wip}
	var delivered loop.Delivered
	if err := start(ctx, "Move the plan's branch", a.Land, in).Get(ctx, &delivered); err != nil {
		return c.apply(ctx, func(m *plan.Machine) { m.Faulted(faulted(err).Message) })
	}
	return c.apply(ctx, func(m *plan.Machine) { m.Landed(landing, delivered) })
}

func (c *coordinator) runTask(ctx workflow.Context, launch plan.Launch) (plan.Outcome, error) {
	var a *activities.Activities
	var outcome plan.Outcome
	task := &launch.Task
	in := RunInput{Run: task.Run(c.id)}
	open := activities.OpenTaskInput{Plan: c.id, Hash: c.plan.Hash, Base: c.plan.Base, Launch: launch, Guidance: c.state.Memory.Guidance, Skipped: c.plan.Skipped()}
	if err := start(ctx, "Open "+task.Name(), a.OpenTask, open).Get(ctx, &in.State); err != nil {
		return outcome, err
	}
	// A run that cannot take this stays as it is, and so comes straight back.
	in.Decision = &task.Pending
	in.Decision.Continue, in.Decision.Unattended, in.Decision.Limits = true, true, &launch.Rules.Limits
	child := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: in.Run, WorkflowTaskTimeout: workflow.GetInfo(ctx).WorkflowTaskTimeout, WaitForCancellation: true,
		StaticSummary: Summary(task.Name() + ": " + task.Title), TypedSearchAttributes: workflow.GetTypedSearchAttributes(ctx),
	})
	if err := workflow.ExecuteChildWorkflow(child, Run, in).Get(child, &outcome); err != nil || task.Part != loop.PartSplit || outcome.Stop.Cause != loop.Converged {
		return outcome, err
	}
	read := activities.ReadSplitInput{Plan: c.id, Run: in.Run, Hash: outcome.Hash}
	err := start(ctx, "Read the plan", a.ReadSplit, read).Get(ctx, &outcome.Tasks)
	return outcome, err
}
