package record

import (
	"errors"
	"fmt"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
)

// PlanTask is one task of a plan.
type PlanTask struct {
	Number    int         `json:"number"`
	Title     string      `json:"title"`
	Status    plan.Status `json:"status"`
	DependsOn []int       `json:"depends_on"`
	// Runs are the ids of the task's own run and of its merges, each of which has a record.
	Runs      []string `json:"runs"`
	Steps     int      `json:"steps"`
	CostUsed  float64  `json:"cost_used"`
	Diagnosis string   `json:"diagnosis"`
}

// Part opens the current run of a plan's task.
func (r *Run) Part(task *plan.Task) (*Run, error) { return r.store.Open(task.Run(r.Spec.ID)) }

// Parts opens the runs of a plan's task that have been started.
func (r *Run) Parts(task *plan.Task) ([]*Run, error) {
	var runs []*Run
	for _, id := range task.Runs(r.Spec.ID) {
		if run, err := r.store.Open(id); err == nil {
			runs = append(runs, run)
		} else if !errors.Is(err, ErrNoRun) {
			return nil, err
		}
	}
	return runs, nil
}

// addTasks completes a plan's record from those of its runs, which are ahead of the plan's own account.
func (r *Run) addTasks(rec *Record, checkpoint *Checkpoint) error {
	var sum plan.Totals
	defences := Assessment{ContextRotDefended: true, ErrorCompoundingDefended: true, GoalDriftDefended: true}
	coded := 0
	for i := range checkpoint.Plan.Tasks {
		task := &checkpoint.Plan.Tasks[i]
		line := PlanTask{Number: task.Number, Title: task.Title, Status: task.Status, DependsOn: orEmpty(task.Needs), Runs: []string{}}
		if task.Stop != nil {
			line.Diagnosis = task.Stop.Diagnosis
		}
		runs, err := r.Parts(task)
		for _, run := range runs {
			own, ownErr := run.Checkpoint()
			part, partErr := run.Record()
			if err = errors.Join(ownErr, partErr); err != nil {
				break
			}
			sum = sum.Plus(plan.TotalsOf(&own.State))
			line.Runs, line.Steps, line.CostUsed = append(line.Runs, run.Spec.ID), line.Steps+part.Steps.Total, line.CostUsed+part.Budget.CostUsed
			rec.absorb(&part, task.Part == loop.PartWhole)
			if a := part.Assessment; part.Steps.Inner > 0 {
				coded++
				defences.ContextRotDefended = defences.ContextRotDefended && a.ContextRotDefended
				defences.ErrorCompoundingDefended = defences.ErrorCompoundingDefended && a.ErrorCompoundingDefended
				defences.GoalDriftDefended = defences.GoalDriftDefended && a.GoalDriftDefended
			}
		}
		if err != nil {
			return err
		}
		if task.Number > 0 {
			rec.Tasks = append(rec.Tasks, line)
		}
	}
	sum.Into(&checkpoint.State)
	rec.Summary, rec.Tree = r.Summary(*checkpoint), checkpoint.Plan.Tip.Tree
	if coded == 0 {
		defences = Assessment{}
	}
	evidence := fmt.Sprintf("true if it held in each of the plan's %s with a coder turn: see their records", loop.Count(coded, "run"))
	defences.Evidence = Evidence{evidence, evidence, evidence}
	rec.Assessment = defences.conclude(rec, &checkpoint.State)
	return nil
}

func (r *Record) absorb(part *Record, whole bool) {
	r.BreakersFired, r.Rollbacks = append(r.BreakersFired, part.BreakersFired...), append(r.Rollbacks, part.Rollbacks...)
	if whole {
		r.BlueprintVersion, r.Blueprints, r.Kind, r.Proof, r.Criteria = part.BlueprintVersion, part.Blueprints, part.Kind, part.Proof, part.Criteria
		r.OuterVerdicts, r.Gates, r.Verification = part.OuterVerdicts, part.Gates, part.Verification
	}
}
