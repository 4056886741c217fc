package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plural"
)

// maxStuckInARow is how many tasks may get stuck, with none finishing between, before no more start.
const maxStuckInARow = 3

// Launch asks for a task's current run to be started or continued.
type Launch struct {
	Index int        `json:"index"`
	Task  Task       `json:"task"`
	Rules loop.Rules `json:"rules"`
}

// Landing asks for the plan's branch to be moved to a commit.
type Landing struct {
	// Index is the task that lands, or -1 when the branch is only made for a plan that is stopping.
	Index     int    `json:"index"`
	Commit    string `json:"commit"`
	Converged bool   `json:"converged,omitempty"`
	// Spare are the task's own branches, which the plan's then makes needless.
	Spare []loop.Branch `json:"spare,omitempty"`
}

// Outcome is how a task's run came to rest.
type Outcome struct {
	Totals
	Seq    int         `json:"seq"`
	Stop   loop.Stop   `json:"stop"`
	Limits loop.Limits `json:"limits"`
	Result Point       `json:"result,omitzero"`
	Branch loop.Branch `json:"branch,omitzero"`
	Wip    loop.Branch `json:"wip,omitzero"`
	// Hash and Tasks are what the split wrote.
	Hash  string `json:"hash,omitempty"`
	Tasks []Task `json:"tasks,omitempty"`
}

// Machine is a State while events are applied to it. Notes collects what is worth telling.
type Machine struct {
	*State
	ID    string
	Now   time.Time
	Notes []loop.Note
}

func (m *Machine) tell(note loop.Note) {
	note.Step = m.Run.Steps.Total()
	m.Run.Told++
	m.Notes = append(m.Notes, note)
}

func (m *Machine) say(format string, args ...any) {
	m.tell(loop.Note{Kind: loop.NoteTask, Text: fmt.Sprintf(format, args...)})
}

// Recover puts back the tasks of a checkpoint whose runs are no longer in flight.
func (s *State) Recover() {
	for i := range s.Tasks {
		if task := &s.Tasks[i]; task.Status == Running {
			task.Status, task.Allotted = Waiting, Amounts{}
		}
	}
}

// Advance says what to do now. A landing must be carried out before Advance is called again.
func (m *Machine) Advance() ([]Launch, *Landing) {
	if m.Run.AtRest() {
		return nil, nil
	}
	var starting []Launch
	if merging := slices.ContainsFunc(m.Tasks, func(t Task) bool { return t.Status == Running && t.Part == loop.PartMerge }); !merging {
		// Results join the tip one at a time, each only on a tree that the gates have passed.
		for i, task := range m.Tasks {
			if task.Status == Ready && task.From == m.Tip {
				return nil, &Landing{Index: i, Commit: task.Result.Commit, Converged: task.Part == loop.PartWhole, Spare: task.Branches}
			}
		}
		if i := slices.IndexFunc(m.Tasks, func(t Task) bool { return t.Status == Ready || t.Status == Waiting && t.Part == loop.PartMerge }); i >= 0 {
			starting = append(starting, Launch{Index: i})
		}
	}
	slots := m.Parallel
	for i := range m.Tasks {
		if m.Tasks[i].Status == Running && m.Tasks[i].Part != loop.PartMerge {
			slots--
		}
	}
	for i := range m.Tasks {
		if task := &m.Tasks[i]; slots > 0 && task.Status == Waiting && task.Part != loop.PartMerge && m.unblocked(task) && m.StuckInARow < maxStuckInARow {
			starting = append(starting, Launch{Index: i})
			slots--
		}
	}
	share, affordable := m.allot(len(starting))
	switch {
	case !m.Cancelled && affordable > 0:
		for i := range starting[:affordable] {
			m.launch(&starting[i], share)
		}
		return starting[:affordable], nil
	case m.count(Running) > 0:
		return nil, nil
	}
	return nil, m.stop(len(starting) > 0)
}

func (m *Machine) launch(launch *Launch, share Amounts) {
	task := &m.Tasks[launch.Index]
	switch {
	case task.Status == Ready:
		task.Part = loop.PartMerge
		task.Merges++
		task.Seq = 0
		task.Earlier, task.Spent = task.Earlier.Plus(task.Spent), Totals{}
		task.Ancestor, task.From = task.From, m.Tip
		m.say("%s is being merged, as run %s", task.Name(), task.Run(m.ID))
	case task.From == Point{}:
		task.From = m.Tip
		m.say("%s starts, as run %s: %s", task.Name(), task.Run(m.ID), task.Title)
	}
	task.Status, task.Stop = Running, nil
	launch.Rules = m.Run.Rules
	launch.Rules.Part, launch.Rules.Limits = task.Part, m.promise(task, share)
	launch.Task, task.Pending = *task, loop.Decision{}
}

// Finished takes the outcome of a launch.
func (m *Machine) Finished(index int, outcome Outcome) {
	task := &m.Tasks[index]
	moved := outcome.Seq != task.Seq
	task.Allotted = Amounts{}
	if outcome.Seq > 0 {
		task.Seq, task.Spent = outcome.Seq, outcome.Totals
	}
	var sum Totals
	for _, t := range m.Tasks {
		sum = sum.Plus(t.Earlier).Plus(t.Spent)
	}
	sum.Into(&m.Run)
	switch {
	case outcome.Stop.Cause == loop.Converged && task.Part == loop.PartSplit:
		task.Status = Done
		m.say("the planner split the task into %d", len(outcome.Tasks))
		m.SetTasks(outcome.Hash, outcome.Tasks)
	case outcome.Stop.Cause == loop.Converged, outcome.Stop.Reason == loop.ReasonEmpty:
		task.Status, task.Result, m.StuckInARow = Ready, cmp.Or(outcome.Result, task.From), 0
		if outcome.Branch.Name != "" {
			task.Branches = append(task.Branches, outcome.Branch)
		}
	case m.Cancelled:
		// A task that was cancelled before its run began reports a fault instead.
		task.Status = Stuck
		task.Stop = &loop.Stop{Cause: loop.Manual, Diagnosis: withWork("The plan was cancelled.", outcome.Wip)}
		m.say("%s is cancelled", task.Name())
	case moved && m.squeezed(task, outcome):
		task.Status = Waiting
	default:
		stop := outcome.Stop
		stop.Diagnosis, stop.Paths = withWork(finding.Clip(stop.Diagnosis, 600), outcome.Wip), nil
		task.Status, task.Stop = Stuck, &stop
		if moved {
			m.StuckInARow++
		}
		m.say("%s is stuck: %s", task.Name(), stop.Diagnosis)
	}
}

func withWork(diagnosis string, wip loop.Branch) string {
	if wip.Name == "" {
		return diagnosis
	}
	return strings.TrimRight(diagnosis, ". ") + ". Its work is on " + wip.Name + "."
}

// Landed takes the branch that a landing made.
func (m *Machine) Landed(landing Landing, delivered loop.Delivered) {
	m.Run.Wip = delivered.Branch
	if landing.Index < 0 {
		return
	}
	task := &m.Tasks[landing.Index]
	task.Status, task.Branches, m.Tip, m.TipRun = Done, nil, task.Result, task.Run(m.ID)
	m.say("%s", strings.Join(append([]string{fmt.Sprintf("%s is done, after %s, and is on %s",
		task.Name(), plural.Count(task.Earlier.Plus(task.Spent).Steps.Total(), "step"), delivered.Branch.Name)}, delivered.Notes...), "; "))
	if landing.Converged {
		m.Run.Branch, m.Run.Wip, m.Run.Moved = delivered.Branch, loop.Branch{}, delivered.Moved
		m.rest(loop.Stop{Cause: loop.Converged})
	}
}

// Faulted suspends a plan whose branch could not be moved. Its running tasks go on for as long as it has a worker.
func (m *Machine) Faulted(message string) {
	m.rest(loop.Stop{Cause: loop.Suspended, Reason: loop.ReasonEnvironment, Diagnosis: "dualring could not move the plan's branch: " + message})
}

// stop ends a plan in which nothing runs and nothing can start.
func (m *Machine) stop(outOfBudget bool) *Landing {
	var stuck []string
	var refusal *loop.Stop
	for _, task := range m.Tasks {
		if task.Status == Stuck {
			stuck = append(stuck, fmt.Sprintf("%s: %s", task.Name(), task.Stop.Diagnosis))
			if task.Stop.Cause == loop.Refused && m.Run.Steps.Total() == 0 && m.Tasks[0].Status != Done {
				refusal = task.Stop
			}
		}
	}
	switch {
	case refusal != nil && !m.Cancelled:
		m.rest(*refusal)
	case m.Run.Wip.Name == "":
		return &Landing{Index: -1, Commit: m.Tip.Commit}
	case m.Cancelled:
		m.rest(loop.Stop{Cause: loop.Manual, Diagnosis: "A person cancelled the plan. " + m.Progress() + m.elsewhere()})
	case outOfBudget:
		gauge := m.Run.Fullest()
		what := fmt.Sprintf("the whole plan's cap on %s is reached (%s)", gauge.Name, gauge.Text)
		m.fire(loop.HardTerminate, what)
		m.rest(loop.Stop{Cause: gauge.Cause(), Reason: loop.Reason(gauge.Name), Diagnosis: "The run stopped because " + what + ". " + m.Progress() + m.elsewhere()})
	default:
		what := ""
		if slices.ContainsFunc(m.Tasks, func(t Task) bool { return t.Number > 0 && t.Status == Waiting }) {
			what = " The rest wait for those that are stuck."
		}
		if m.StuckInARow >= maxStuckInARow {
			what = fmt.Sprintf(" %d got stuck in a row, so no more were started.", m.StuckInARow)
		}
		m.fire(loop.Suspend, plural.Count(len(stuck), "stuck task"))
		m.rest(loop.Stop{Cause: loop.Suspended, Reason: loop.ReasonTasks,
			Diagnosis: strings.Join(append([]string{m.Progress() + what}, stuck[:min(len(stuck), maxStuckInARow)]...), "\n")})
	}
	return nil
}

// elsewhere points to the work that the plan's branch lacks.
func (m *Machine) elsewhere() string {
	if !slices.ContainsFunc(m.Tasks, func(t Task) bool { return t.Number > 0 && t.Seq > 0 && !t.settled() }) {
		return ""
	}
	return fmt.Sprintf(" What the others wrote is on their own branches, dualring/%s.t*.", m.ID)
}

// Progress counts the plan's own tasks in a sentence.
func (s *State) Progress() string {
	done, all := 0, 0
	for _, task := range s.Tasks {
		if task.Number > 0 {
			all++
		}
		if task.Number > 0 && task.Status == Done {
			done++
		}
	}
	return fmt.Sprintf("%d of %s finished.", done, plural.Count(all, "task"))
}

func (m *Machine) fire(action loop.BreakerAction, reason string) {
	m.tell(loop.BreakerNote(action, reason, m.Run.Steps.Total(), m.Now))
}

func (m *Machine) rest(stop loop.Stop) {
	m.Run.Stop, m.Run.Next = &stop, loop.End
	if stop.Cause == loop.Suspended {
		m.Run.Next = loop.Await
	}
	m.Run.Seq++
}
