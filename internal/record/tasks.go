package record

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/plural"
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
	// Records are those of Runs, for a report.
	Records []Record `json:"-"`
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
	var help []Suggestion
	for i := range checkpoint.Plan.Tasks {
		task := &checkpoint.Plan.Tasks[i]
		line := PlanTask{Number: task.Number, Title: task.Title, Status: checkpoint.Plan.StatusOf(task), DependsOn: orEmpty(task.Needs), Runs: []string{}}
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
			line.Runs = append(line.Runs, run.Spec.ID)
			line.Steps += part.Steps.Total
			line.CostUsed += part.Budget.CostUsed
			line.Records = append(line.Records, part)
			if task.Status == plan.Done || task.Part == loop.PartWhole {
				rec.TestChanges = append(rec.TestChanges, part.TestChanges...)
			}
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
		if n := len(line.Records); n > 0 && task.Status == plan.Done {
			for _, account := range line.Records[n-1].CoderSays {
				account.Task = task.Number
				rec.CoderSays = append(rec.CoderSays, account)
			}
		}
		if task.Number > 0 {
			rec.Tasks = append(rec.Tasks, line)
		}
		if task.Status == plan.Stuck && help == nil {
			help = r.helpFor(line)
		}
	}
	if stop := checkpoint.State.Stop; stop != nil && stop.Reason == loop.ReasonTasks && help != nil {
		rec.Diagnosis, rec.Next = withNext(rec.Why(), help), help
	}
	rec.addTasksChecks()
	rec.TestChanges = slices.Compact(slices.Sorted(slices.Values(rec.TestChanges)))
	sum.Into(&checkpoint.State)
	rec.Summary, rec.Tree = r.Summary(*checkpoint), checkpoint.Plan.Tip.Tree
	if coded == 0 {
		defences = Assessment{}
	}
	evidence := fmt.Sprintf("true if it held in each of the plan's %s with a coder turn: see their records", plural.Count(coded, "run"))
	defences.Evidence = Evidence{evidence, evidence, evidence}
	rec.Assessment = defences.conclude(rec, &checkpoint.State)
	return nil
}

func (r *Record) absorb(part *Record, whole bool) {
	r.BreakersFired = append(r.BreakersFired, part.BreakersFired...)
	r.Rollbacks = append(r.Rollbacks, part.Rollbacks...)
	if part.Ignored != nil {
		r.ignoredByTasks = append(r.ignoredByTasks, *part.Ignored)
	}
	if whole {
		r.BlueprintVersion = part.BlueprintVersion
		r.Blueprints = part.Blueprints
		r.Kind, r.wholeBranch = part.Kind, part.Branch
		r.Proof = part.Proof
		r.Criteria = part.Criteria
		r.OuterVerdicts, r.Gates, r.Verification = part.OuterVerdicts, part.Gates, part.Verification
	}
}

// helpFor is what would move a stuck task.
func (r *Run) helpFor(task PlanTask) []Suggestion {
	help := []Suggestion{{"dualring resume " + r.Spec.ID, "try again"}}
	if n := len(task.Records); n > 0 {
		help = []Suggestion{task.Records[n-1].Next[0]}
	}
	if task.Number > 0 {
		help = append(help, Suggestion{fmt.Sprintf("dualring resume %s --skip-task %d", r.Spec.ID, task.Number), "go on without it"})
	}
	return help
}

const maxGaps = 60

// addTasksChecks tells what the review of the whole cannot, as it looks at no task's change alone.
func (r *Record) addTasksChecks() {
	mutated := 0
	for _, task := range r.Tasks {
		if task.Status != plan.Done {
			continue
		}
		for _, part := range task.Records {
			if part.Proof == loop.ProofNone {
				r.Proof = loop.ProofNone
			}
			if part.Verification.proofUnrun {
				r.Verification.gaps = append(r.Verification.gaps, fmt.Sprintf("task %d: no test was seen to fail without the change", task.Number))
			}
			for _, gap := range part.Verification.gaps {
				if !slices.Contains(r.Verification.gaps, gap) && len(r.Verification.gaps) < maxGaps {
					r.Verification.gaps = append(r.Verification.gaps, gap)
				}
			}
			for _, degraded := range part.Verification.Degraded {
				r.Verification.Degraded = append(r.Verification.Degraded, fmt.Sprintf("task %d: %s", task.Number, degraded))
			}
		}
		if slices.ContainsFunc(task.Records, func(part Record) bool { return part.Verification.Mutation }) {
			mutated++
		}
	}
	r.Verification.Mutation = gates.CreditTasks(r.Gates, mutated, len(r.Tasks)) || r.Verification.Mutation
}
