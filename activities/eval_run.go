package activities

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/dualring/dualring/internal/board"
	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/trial"
	"github.com/dualring/dualring/internal/workspace"
)

// wholeRun takes a task through the loop, and then grades the tree that the run ended with.
func (e *Evals) wholeRun(ctx context.Context, job board.Job, facts *eval.Facts) (*trial.Copy, error) {
	b := e.host.Board
	c := &b.Suite.Cases[b.Trials[job.Index].Case]
	run, err := e.findRun(ctx, job, c)
	if err != nil {
		return nil, err
	}
	state, err := e.seeThrough(ctx, job, run)
	if err != nil {
		return nil, err
	}
	stop := state.Stop
	facts.RunID, facts.Outcome, facts.Answer = run.Spec.ID, string(stop.Cause), stop.Diagnosis
	facts.Steps, facts.Usage, facts.Seconds = state.Steps.Total(), state.Usage, state.Worked.Seconds()
	// None of these says whether the loop could have done the task.
	if stop.Cause == loop.Refused || stop.Cause == loop.ResourceCapped || stop.Cause == loop.Manual || stop.Reason == loop.ReasonAgent || stop.Reason == loop.ReasonEnvironment {
		facts.Error = clip(e.redactor, "run "+run.Spec.ID+": "+cmp.Or(stop.Diagnosis, string(stop.Cause)))
	}
	copied, err := e.ground.OpenRun(ctx, c, job, run)
	if err != nil {
		return nil, err
	}
	base := copied.Workspace.BaseTree()
	return copied, copied.Grade(ctx, facts, base, cmp.Or(record.ShownTree(state), base))
}

func (e *Evals) findRun(ctx context.Context, job board.Job, c *eval.Case) (*record.Run, error) {
	b := e.host.Board
	run, err := b.Store.Open(b.RunID(job.Index))
	if !errors.Is(err, record.ErrNoRun) {
		return run, err
	}
	if e.ledger.enter(job, spend.Usage{}) {
		return nil, overBudget()
	}
	source, commit, err := trial.Freeze(ctx, b, c.Start)
	if err == nil {
		err = workspace.Excerpt(ctx, source, commit, b.RepoDir(job.Index), true)
	}
	if err != nil {
		return nil, err
	}
	if run, err = e.host.StartRun(ctx, job.Index, b.RepoDir(job.Index)); err != nil && ctx.Err() == nil {
		err = &trial.Broken{Why: "the run cannot start: " + err.Error()}
	}
	return run, err
}

func overBudget() error {
	return setback{&spend.Failure{Class: spend.Capped, Message: errCapped.Error()}}
}

// over reports whether a run has a result. Its caps on cost and tokens are the board's, which a person can raise.
func over(state *loop.State) bool {
	return state.AtRest() && (state.Stop.Cause != loop.ResourceCapped || state.Stop.Reason == "time")
}

// spendingEvery is how often a run's spending is entered in the ledger.
const spendingEvery = 100 * time.Millisecond

// seeThrough drives a run until it is at rest, and pauses it if the board's budget runs out first.
func (e *Evals) seeThrough(ctx context.Context, job board.Job, run *record.Run) (*loop.State, error) {
	look := func() (state *loop.State, exhausted bool, err error) {
		checkpoint, err := run.Checkpoint()
		return &checkpoint.State, e.ledger.enter(job, checkpoint.State.Usage), err
	}
	state, exhausted, err := look()
	// A run that was paused while stopping at its old cap must come to rest there before it can go on.
	for round := 0; round < 2 && err == nil && ctx.Err() == nil && !over(state) && !exhausted; round++ {
		driving, pause := context.WithCancel(ctx)
		go func() {
			defer pause()
			for spent := false; !spent && driving.Err() == nil; _, spent, _ = look() {
				time.Sleep(spendingEvery)
			}
		}()
		err = e.host.DriveRun(driving, run)
		pause()
		if err == nil {
			state, exhausted, err = look()
		}
	}
	if err != nil || over(state) {
		return state, err
	}
	return state, errors.Join(cmp.Or(ctx.Err(), overBudget()), e.host.Board.SaveUnfinished(job, state.Usage))
}
