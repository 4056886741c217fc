package plan

import (
	"fmt"
	"slices"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/tree"
)

// Status is where a task stands.
type Status string

// The statuses.
const (
	Waiting Status = "waiting"
	Running Status = "running"
	// Ready has converged, and waits for its turn to be merged.
	Ready   Status = "ready"
	Done    Status = "done"
	Stuck   Status = "stuck"
	Skipped Status = "skipped"
	// Cancelled is only shown, by StatusOf, and never stored.
	Cancelled Status = "cancelled"
)

// Point is a commit and its tree.
type Point struct {
	Commit string  `json:"commit"`
	Tree   tree.ID `json:"tree"`
}

// Task is all that a plan keeps of one task: the rest is in the task's own runs. The split and the
// review of the whole are tasks too, with the number zero.
type Task struct {
	Number int       `json:"number,omitempty"`
	Title  string    `json:"title"`
	Needs  []int     `json:"needs,omitempty"`
	Part   loop.Part `json:"part"`
	Status Status    `json:"status"`
	// Blueprint is the hash of the one that the plan supplies.
	Blueprint string `json:"blueprint,omitempty"`
	// Merges counts the runs that merged it. The latest run is the task's current one.
	Merges int `json:"merges,omitempty"`
	// From is where the current run started, and Seq how far it had got when it last stopped.
	From Point `json:"from,omitzero"`
	Seq  int   `json:"seq,omitempty"`
	// Ancestor is, for a merge, where the work in Result began.
	Ancestor Point `json:"ancestor,omitzero"`
	// Spent is the current run's, and Earlier that of the task's runs before it.
	Spent   Totals `json:"spent,omitzero"`
	Earlier Totals `json:"earlier,omitzero"`
	// Allotted is what the current run may add to Spent under the whole plan's caps.
	Allotted Amounts `json:"allotted,omitzero"`
	// Limits, if set, are a person's for this task.
	Limits *loop.Limits `json:"limits,omitempty"`
	// Pending is what a person has told it since it stopped.
	Pending loop.Decision `json:"pending,omitzero"`
	// Result is what it converged on, and Branches the branches that its runs have made.
	Result   Point         `json:"result,omitzero"`
	Branches []loop.Branch `json:"branches,omitempty"`
	// Stop is why it is stuck, in a line.
	Stop *loop.Stop `json:"stop,omitempty"`
}

// Name is how people know the task.
func (t *Task) Name() string {
	switch t.Part {
	case loop.PartSplit:
		return "the split into tasks"
	case loop.PartWhole:
		return "the review of the whole"
	}
	return fmt.Sprintf("task %d", t.Number)
}

// Runs lists the ids of the task's runs, given the plan's.
func (t *Task) Runs(plan string) []string {
	if t.Number == 0 {
		return []string{plan + "." + string(t.Part)}
	}
	ids := []string{fmt.Sprintf("%s.t%d", plan, t.Number)}
	for i := range t.Merges {
		ids = append(ids, fmt.Sprintf("%s.m%d", ids[0], i+1))
	}
	return ids
}

// Run is the id of the task's current run.
func (t *Task) Run(plan string) string { return t.Runs(plan)[t.Merges] }

func (t *Task) settled() bool { return t.Status == Done || t.Status == Skipped }

// State is a plan's progress. Run holds what a plan has in common with any run: its caps, which are
// the whole plan's, its spend, how it stopped, and its branches.
type State struct {
	Run loop.State `json:"-"`
	// Hash names the plan's text. It is "" until the split has written one.
	Hash  string `json:"hash,omitempty"`
	Tasks []Task `json:"tasks"`
	// TaskLimits apply to each task.
	TaskLimits loop.Limits `json:"task_limits"`
	Parallel   int         `json:"parallel"`
	Base       Point       `json:"base"`
	// Tip has every finished task, and TipRun is the run whose snapshots hold it.
	Tip         Point  `json:"tip"`
	TipRun      string `json:"tip_run,omitempty"`
	StuckInARow int    `json:"stuck_in_a_row,omitempty"`
	Cancelled   bool   `json:"cancelled,omitempty"`
}

// Start returns a plan that begins with the split, unless SetTasks is called first.
func Start(rules loop.Rules, taskLimits loop.Limits, base Point, parallel int) State {
	return State{
		Run:        loop.State{Rules: rules, Seq: 1, Next: loop.Coordinate, Phase: loop.PhasePlan},
		TaskLimits: taskLimits, Parallel: parallel, Base: base, Tip: base,
		Tasks: []Task{{Part: loop.PartSplit, Title: "Split the task", Status: Waiting}},
	}
}

// Tasks folds a document to what the plan keeps of it.
func Tasks(document *Document) []Task {
	var tasks []Task
	for _, section := range document.Tasks {
		tasks = append(tasks, Task{Number: section.Number, Title: finding.Clip(section.Title, 80), Needs: section.Needs, Part: loop.PartTask, Status: Waiting})
	}
	return tasks
}

// SetTasks gives the plan its tasks, and after them the review of the whole.
func (s *State) SetTasks(hash string, tasks []Task) {
	s.Hash, s.Run.Phase = hash, loop.PhaseGreen
	s.Tasks = slices.DeleteFunc(s.Tasks, func(t Task) bool { return t.Status != Done })
	s.Tasks = append(append(s.Tasks, tasks...), Task{Part: loop.PartWhole, Title: "Review the whole", Status: Waiting})
}

// Task returns the task with that number, or nil.
func (s *State) Task(number int) *Task {
	if i := slices.IndexFunc(s.Tasks, func(t Task) bool { return t.Number == number && number != 0 }); i >= 0 {
		return &s.Tasks[i]
	}
	return nil
}

func (s *State) count(status Status) int {
	n := 0
	for i := range s.Tasks {
		if s.Tasks[i].Status == status {
			n++
		}
	}
	return n
}

// unblocked reports whether all that a task waits for is settled.
func (s *State) unblocked(task *Task) bool {
	return !slices.ContainsFunc(s.Tasks, func(other Task) bool {
		needed := slices.Contains(task.Needs, other.Number) || task.Part == loop.PartWhole && other.Part != loop.PartWhole
		return needed && !other.settled()
	})
}

// Skipped lists the tasks that a person has dropped.
func (s *State) Skipped() []int {
	var numbers []int
	for _, task := range s.Tasks {
		if task.Status == Skipped {
			numbers = append(numbers, task.Number)
		}
	}
	return numbers
}

// StatusOf is a task's status as people are told it. One that was stuck before a cancellation stays so.
func (s *State) StatusOf(task *Task) Status {
	if s.Cancelled && (task.Status == Waiting || task.Status == Stuck && task.Stop.Cause == loop.Manual) {
		return Cancelled
	}
	return task.Status
}
