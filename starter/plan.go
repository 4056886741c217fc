package starter

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/secret"
)

// givenPlan is a valid plan from a person.
type givenPlan struct {
	// document is the plan as it is stored, without secrets.
	document *plan.Document
	// blueprints has an entry for each task, which is nil where the planner is to write one.
	blueprints []*givenBlueprint
}

func readPlan(path, text string, redactor *secret.Redactor) (*givenPlan, error) {
	written, err := plan.Parse([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid plan:\n%w", path, err)
	}
	stored, err := plan.Parse([]byte(redactor.String(text)))
	if err != nil || len(stored.Tasks) != len(written.Tasks) {
		return nil, fmt.Errorf("%s is another plan once secrets are redacted from it: take them out of its headings and dependencies", path)
	}
	given := &givenPlan{stored, make([]*givenBlueprint, len(written.Tasks))}
	// Paths count as they were written: a password such as "postgres" may well be part of one.
	for i, task := range written.Tasks {
		if task.Blueprint == "" {
			continue
		}
		file := task.Blueprint
		if beside := filepath.Join(filepath.Dir(path), file); !filepath.IsAbs(file) {
			if _, err := os.Stat(beside); err == nil {
				file = beside
			}
		}
		if given.blueprints[i], err = readBlueprint(file); err != nil {
			return nil, fmt.Errorf("%s, task %d: %w", path, task.Number, err)
		}
	}
	return given, nil
}

func (o runOptions) isPlan() bool { return o.plan != "" || o.split }

// startPlan turns a new run's checkpoint into a plan's.
func (d *draft) startPlan(ctx context.Context, checkpoint *record.Checkpoint) error {
	base, err := d.repo.Resolve(ctx, d.spec.Base)
	if err != nil {
		return err
	}
	rules := checkpoint.State.Rules
	taskLimits := rules.Limits
	rules.Limits, rules.Approve = d.caps.Over(loop.Limits{}), false
	state := plan.Start(rules, taskLimits, plan.Point{Commit: base.ID, Tree: base.Tree}, d.parallel)
	state.Run.Wip = checkpoint.State.Wip
	checkpoint.Plan, checkpoint.State = &state, state.Run
	return nil
}

func (g *givenPlan) store(run *record.Run, checkpoint *record.Checkpoint) error {
	hash, err := run.SaveBlueprint(run.Spec.Task)
	tasks := plan.Tasks(g.document)
	for i, given := range g.blueprints {
		if given != nil && err == nil {
			tasks[i].Blueprint, err = given.store(run)
		}
	}
	checkpoint.Plan.SetTasks(hash, tasks)
	checkpoint.State = checkpoint.Plan.Run
	return err
}

func (a *app) announcePlan(p *plan.State) {
	a.say("Each task stops at %s, and up to %d run at once.", describeCaps(p.TaskLimits), p.Parallel)
	if p.Hash == "" {
		a.say("The planner will write the tasks. With the most that it may write, %d, the plan would stop at %s.", plan.MaxTasks, describeCaps(p.Most(plan.MaxTasks+2)))
		return
	}
	a.say("With its %s and the review of the whole, the plan spends at most %s.", plural.Count(len(p.Tasks)-1, "task"), describeCaps(p.Most(len(p.Tasks))))
}
