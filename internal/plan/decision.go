package plan

import (
	"errors"
	"fmt"

	"github.com/dualring/dualring/internal/loop"
)

// Addressee is the task that a blueprint or a ruling is for: the one named, or else the only one stuck.
func (s *State) Addressee(d loop.Decision) (*Task, error) {
	task := s.Task(d.Task)
	for i := range s.Tasks {
		if d.Task == 0 && s.Tasks[i].Status == Stuck && s.count(Stuck) == 1 {
			task = &s.Tasks[i]
		}
	}
	switch {
	case task == nil && d.Task != 0:
		return nil, fmt.Errorf("it has no task %d", d.Task)
	case task == nil:
		return nil, errors.New("it is a plan: say which stuck task that is for, with --task N")
	case task.Status != Stuck:
		return nil, fmt.Errorf("%s is %s, not stuck", task.Name(), task.Status)
	case d.Rule != "" && !task.Stop.Reason.TakesRuling():
		return nil, fmt.Errorf("%s has no stalemate to rule on", task.Name())
	}
	return task, nil
}

func forOneTask(d loop.Decision) bool { return d.Task != 0 || d.Blueprint != "" || d.Rule != "" }

// Check says why the plan cannot take a decision.
func (s *State) Check(d loop.Decision) error {
	whole := loop.Decision{Cancel: d.Cancel, Continue: d.Continue, Note: d.Note, Limits: d.Limits}
	if d.Task != 0 {
		whole.Limits = nil
	}
	if err := whole.Check(&s.Run); err != nil || d.Cancel {
		return err
	}
	if skipped := s.Task(d.Skip); d.Skip != 0 && skipped == nil {
		return fmt.Errorf("it has no task %d", d.Skip)
	} else if skipped != nil && skipped.Status != Stuck && skipped.Status != Waiting {
		return fmt.Errorf("task %d is %s, and cannot be skipped", d.Skip, skipped.Status)
	}
	if forOneTask(d) {
		_, err := s.Addressee(d)
		return err
	}
	return nil
}

// Decide applies a person's decision.
func (m *Machine) Decide(d loop.Decision) {
	if m.Check(d) != nil {
		return
	}
	if d.Cancel {
		m.Cancelled = true
		m.tell(loop.Note{Kind: loop.NotePerson, Text: "a person cancelled the plan", Decision: &d})
		m.reopen()
		return
	}
	if text := d.Describe(&m.Run); text != "" {
		m.tell(loop.Note{Kind: loop.NotePerson, Text: text, Decision: &d})
	}
	if forOneTask(d) {
		task, _ := m.Addressee(d)
		task.Status, task.Pending = Waiting, loop.Decision{Note: d.Note, Blueprint: d.Blueprint, Rule: d.Rule, Settings: d.Settings}
	}
	if d.Limits != nil && d.Task != 0 {
		m.Task(d.Task).Limits = d.Limits
	} else if d.Limits != nil {
		m.Run.Rules.Limits = *d.Limits
		// The split and the review of the whole have no number by which to raise their caps.
		for i := range m.Tasks {
			if task := &m.Tasks[i]; task.Number == 0 && task.Status == Stuck {
				task.Limits = new(m.atLeastTheWhole(m.LimitsOf(task)))
			}
		}
	}
	if task := m.Task(d.Skip); task != nil {
		task.Status, task.Stop = Skipped, nil
	}
	if d.Note != "" && !forOneTask(d) {
		m.Run.Memory.Guide(d.Note)
	}
	if d.Continue && m.Run.AtRest() {
		m.resume(d)
	}
}

func (m *Machine) atLeastTheWhole(limits loop.Limits) loop.Limits {
	caps, whole := capsOf(limits), capsOf(m.Run.Rules.Limits)
	for i := range caps {
		caps[i] = max(caps[i], whole[i])
	}
	return caps.into(limits)
}

// resume tries the stuck tasks again, unless the decision was about one task alone.
func (m *Machine) resume(d loop.Decision) {
	followUp := m.Run.Stop.Cause == loop.Converged
	for i := range m.Tasks {
		switch task := &m.Tasks[i]; {
		case task.Status == Stuck && !forOneTask(d) && (d.Skip == 0 || d.Note != ""):
			task.Status, task.Pending = Waiting, loop.Decision{Note: d.Note, Settings: d.Settings}
		case task.Part == loop.PartWhole && followUp:
			task.Status, task.Pending, task.From = Waiting, loop.Decision{Note: d.Note}, m.Tip
		}
	}
	m.StuckInARow = 0
	m.reopen()
}

func (m *Machine) reopen() {
	m.Run.Stop, m.Run.Next = nil, loop.Coordinate
	m.Run.Seq++
}
