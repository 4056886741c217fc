package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/prompt"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/workspace"
)

// OpenTaskInput asks for the state of a task's current run.
type OpenTaskInput struct {
	Plan   string      `json:"plan"`
	Hash   string      `json:"hash,omitempty"`
	Base   plan.Point  `json:"base"`
	Launch plan.Launch `json:"launch"`
	// Guidance is a person's notes on the whole plan, and Skipped the tasks that they dropped.
	Guidance []string `json:"guidance,omitempty"`
	Skipped  []int    `json:"skipped,omitempty"`
}

// OpenTask makes the run that a launch asks for, unless it is there, and returns its state.
func (a *Activities) OpenTask(_ context.Context, in OpenTaskInput) (loop.State, error) {
	run, err := a.host.Store.Open(in.Launch.Task.Run(in.Plan))
	if errors.Is(err, record.ErrNoRun) {
		run, err = a.createTask(in)
	}
	if err != nil {
		return loop.State{}, fault(err.Error())
	}
	if run.Spec.Part == nil || run.Spec.Part.Plan != in.Plan {
		return loop.State{}, fault(record.Taken(run.Spec.ID).Error())
	}
	checkpoint, err := run.Checkpoint()
	if err != nil {
		return loop.State{}, fault(err.Error())
	}
	return checkpoint.State, nil
}

func (a *Activities) createTask(in OpenTaskInput) (*record.Run, error) {
	parent, err := a.host.Store.Open(in.Plan)
	if err != nil {
		return nil, err
	}
	task := &in.Launch.Task
	spec := parent.Spec
	spec.ID = task.Run(in.Plan)
	spec.Base = task.From.Commit
	spec.Started = time.Now().UTC()
	spec.Notices = nil
	spec.UID += spec.ID
	spec.Part = &record.Part{Plan: in.Plan, Role: task.Part, Number: task.Number}
	state := loop.Start(in.Launch.Rules, task.Blueprint)
	state.Memory.Guidance = in.Guidance
	// source holds the blueprint that the run starts with, if it has one.
	source := parent
	// inline is the blueprint that the plan's own text has for the run.
	var inline string
	document, split, err := readPlan(parent, in.Hash)
	if err != nil {
		return nil, err
	}
	switch task.Part {
	case loop.PartWhole:
		spec.Part.Origin, inline = in.Base.Tree, document.Inline
		if split && len(document.Tasks) == 1 {
			inline = cmp.Or(inline, document.Tasks[0].Inline)
		}
		if len(in.Skipped) > 0 {
			inline = ""
			spec.Task += fmt.Sprintf("\n\nA person has dropped the plan's tasks %v: ask for nothing that only they would have done.", in.Skipped)
		}
	case loop.PartTask:
		request := prompt.PlanTask{Plan: document, Task: document.Task(task.Number)}
		if inline = request.Task.Inline; split {
			request.Request = parent.Spec.Task
		}
		if spec.Task, err = request.Render(); err != nil {
			return nil, err
		}
	case loop.PartMerge:
		if source, err = a.host.Store.Open(task.Runs(in.Plan)[task.Merges-1]); err != nil {
			return nil, err
		}
		before, err := source.Checkpoint()
		if err != nil {
			return nil, err
		}
		spec.Task, spec.Part.Ancestor, spec.Part.Theirs = source.Spec.Task, task.Ancestor.Tree, task.Result.Tree
		state.Draft, state.Delegated = before.State.Contract.Hash, before.State.Delegated
		state.Mapping, state.Words = before.State.Mapping, before.State.Words
		state.Memory.Guidance = before.State.Memory.Guidance
	}
	return a.host.Store.Create(spec, func(run *record.Run) error {
		err := copyBlueprint(source, run, state.Draft)
		// A note may have changed the goal since the split wrote its blueprints.
		if state.Draft == "" && inline != "" && (!split || len(in.Guidance) == 0) {
			state.Delegated = split
			state.Draft, err = run.SaveBlueprint(inline)
		}
		return cmp.Or(err, run.SaveCheckpoint(record.Checkpoint{At: spec.Started, State: state}))
	})
}

// readPlan returns the plan with that hash, which is empty before the split, and whether the planner wrote it.
func readPlan(parent *record.Run, hash string) (document *plan.Document, split bool, err error) {
	if hash == "" {
		return &plan.Document{}, true, nil
	}
	text, err := parent.Blueprint(hash)
	if err != nil {
		return nil, false, err
	}
	document, err = plan.Parse([]byte(text))
	return document, text != parent.Spec.Task, err
}

func copyBlueprint(from, to *record.Run, hash string) error {
	if hash == "" {
		return nil
	}
	text, err := from.Blueprint(hash)
	if err != nil {
		return err
	}
	if _, err := to.SaveBlueprint(text); err != nil {
		return err
	}
	return copyDesign(from.DesignPath(hash), to.DesignPath(hash))
}

// copyDesign copies the design reference that came with a blueprint, if one did.
func copyDesign(from, to string) error {
	design, err := os.ReadFile(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return record.WriteFile(to, design)
}

// ReadSplitInput names the plan that a split's run wrote.
type ReadSplitInput struct {
	Plan string `json:"plan"`
	Run  string `json:"run"`
	Hash string `json:"hash"`
}

// ReadSplit makes the planner's plan the plan's own.
func (a *Activities) ReadSplit(_ context.Context, in ReadSplitInput) ([]plan.Task, error) {
	parent, parentErr := a.host.Store.Open(in.Plan)
	split, splitErr := a.host.Store.Open(in.Run)
	if err := errors.Join(parentErr, splitErr); err != nil {
		return nil, fault(err.Error())
	}
	text, err := split.Blueprint(in.Hash)
	if err = cmp.Or(err, copyBlueprint(split, parent, in.Hash)); err != nil {
		return nil, fault(err.Error())
	}
	document, err := plan.Parse([]byte(text))
	if err != nil {
		return nil, fault(err.Error())
	}
	return plan.Tasks(document), nil
}

// LandInput asks for a plan's branch to be moved.
type LandInput struct {
	Ref
	Landing plan.Landing `json:"landing"`
	Branch  loop.Branch  `json:"branch,omitzero"`
	Wip     loop.Branch  `json:"wip,omitzero"`
}

// Land moves the plan's branch to a commit that one of its runs has made.
func (a *Activities) Land(ctx context.Context, in LandInput) (loop.Delivered, error) {
	return once(ctx, a, in.Ref, "land", func(ctx context.Context, s *session) (loop.Delivered, error) {
		delivery := workspace.Delivery{Parent: in.Landing.Commit, Branch: cmp.Or(in.Wip.Name, record.WipBranch(in.Run)), Replace: in.Wip.Commit}
		spare := in.Landing.Spare
		if in.Landing.Converged {
			delivery.Branch = cmp.Or(in.Branch.Name, record.Branch(in.Run))
			delivery.Replace = in.Branch.Commit
			spare = append(spare, in.Wip)
		}
		delivered, err := s.deliver(ctx, in.Seq, delivery)
		if err == nil {
			s.removeBranches(ctx, &delivered, spare...)
		}
		if err == nil && in.Landing.Converged {
			s.noteMoved(ctx, &delivered)
		}
		return delivered, err
	})
}
