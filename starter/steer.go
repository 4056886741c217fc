package starter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/workflows"
)

// taskTimeout is how long a workflow task that was open at a crash holds up the next worker.
const taskTimeout = 3 * time.Second

// repoMemo lets a fleet run be found from anywhere by its id.
const repoMemo = "repository"

// steering is the client's side of one run's workflow.
type steering struct {
	*cluster.Connection
	run *record.Run
	// open says whether the run has an open workflow.
	open bool
}

// takeOver readies a local run's workflow for this worker, or ends it if it was made under older rules.
func (s *steering) takeOver(ctx context.Context) error {
	spec := s.run.Spec
	open, err := s.TakeOver(ctx, spec.ID, spec.Queue())
	if err != nil || !open {
		return err
	}
	terminated, err := s.TerminateOutdated(ctx, spec.ID, workflows.RulesChange, loop.RulesVersion)
	s.open = !terminated
	return err
}

// steer gets the run moving, with a person's decision if there is one. A run that has no open
// workflow, because it ended or its history is gone or outdated, starts one from its checkpoint.
func (s *steering) steer(ctx context.Context, checkpoint *record.Checkpoint, decision *loop.Decision) error {
	id, state := s.run.Spec.ID, &checkpoint.State
	if s.open && state.AtRest() {
		if err := s.confirm(ctx, state); err != nil {
			return err
		}
	}
	switch {
	case !s.open && checkpoint.Plan != nil:
		return s.start(ctx, workflows.Plan, workflows.PlanInput{Run: id, State: *state, Plan: *checkpoint.Plan, Decision: decision})
	case !s.open:
		return s.start(ctx, workflows.Run, workflows.RunInput{Run: id, State: *state, Decision: decision, Order: s.run.Spec.Fleet})
	case decision != nil:
		return s.decide(ctx, *decision)
	}
	return nil
}

func (s *steering) start(ctx context.Context, workflow, in any) error {
	spec := s.run.Spec
	options := startOptions(spec.ID, spec.Queue(), spec.Title())
	if s.HasAttributes(ctx, workflows.RepoAttribute.GetName(), workflows.PhaseAttribute.GetName(), workflows.OutcomeAttribute.GetName()) {
		options.TypedSearchAttributes = temporal.NewSearchAttributes(workflows.RepoAttribute.ValueSet(finding.Clip(spec.Repo, 250)))
	}
	if spec.Fleet != nil {
		options.Memo, options.WorkflowTaskTimeout = map[string]any{repoMemo: spec.Repo}, 0
	}
	err := startWorkflow(ctx, s.Connection, options, workflow, in)
	s.open = err == nil
	return err
}

func startOptions(id, queue, title string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID: id, TaskQueue: queue, WorkflowTaskTimeout: taskTimeout,
		StaticSummary:                            workflows.Summary(title),
		WorkflowExecutionErrorWhenAlreadyStarted: true,
	}
}

func startWorkflow(ctx context.Context, s *cluster.Connection, options client.StartWorkflowOptions, workflow, in any) error {
	if s.Embedded() {
		// The state directory owns its engine's ids, so what is still open under this one was cleaned away.
		options.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING
	}
	err := persist(ctx, func() error {
		_, err := s.ExecuteWorkflow(ctx, options, workflow, in)
		return err
	})
	if temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return fmt.Errorf("the cluster already has an open run named %s: start again with another --id", options.ID)
	}
	return err
}

func (s *steering) decide(ctx context.Context, decision loop.Decision) error {
	options := client.UpdateWorkflowOptions{
		WorkflowID: s.run.Spec.ID, UpdateID: uuid.NewString(), UpdateName: workflows.DecideUpdate,
		Args: []any{decision}, WaitForStage: client.WorkflowUpdateStageCompleted,
	}
	return persist(ctx, func() error {
		handle, err := s.UpdateWorkflow(ctx, options)
		if err != nil {
			return err
		}
		err = handle.Get(ctx, nil)
		if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok && refusal.Type() == workflows.UpgradingType {
			return serviceerror.NewUnavailable(refusal.Message())
		}
		return err
	})
}

// confirm waits until the history holds a rest that has been published, which happens a moment before.
func (s *steering) confirm(ctx context.Context, state *loop.State) error {
	id := s.run.Spec.ID
	return persist(ctx, func() error {
		if state.Next == loop.End {
			s.open = false
			return s.GetWorkflow(ctx, id, "").Get(ctx, nil)
		}
		var seq int
		answer, err := s.QueryWorkflow(ctx, id, "", workflows.SeqQuery)
		if err == nil {
			err = answer.Get(&seq)
		}
		if err == nil && seq < state.Seq {
			return serviceerror.NewUnavailable("the workflow is behind its record")
		}
		return err
	})
}

// persist repeats a call that failed only because the server was away or busy.
func persist(ctx context.Context, call func() error) error {
	for {
		err := call()
		var unavailable *serviceerror.Unavailable
		var late *serviceerror.DeadlineExceeded
		var busy *serviceerror.ResourceExhausted
		var unanswered *client.WorkflowUpdateServiceTimeoutOrCanceledError
		if !errors.As(err, &unavailable) && !errors.As(err, &late) && !errors.As(err, &busy) && !errors.As(err, &unanswered) && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}
