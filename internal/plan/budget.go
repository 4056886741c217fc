package plan

import (
	"math"
	"time"

	"github.com/dualring/dualring/internal/loop"
)

// Totals is what runs have spent.
type Totals struct {
	Steps loop.Steps `json:"steps"`
	loop.Spent
}

// Plus returns the sum.
func (t Totals) Plus(u Totals) Totals {
	t.Steps = loop.Steps{Inner: t.Steps.Inner + u.Steps.Inner, Outer: t.Steps.Outer + u.Steps.Outer}
	t.Usage = t.Usage.Plus(u.Usage)
	t.Worked += u.Worked
	return t
}

// TotalsOf is what one run has spent.
func TotalsOf(s *loop.State) Totals {
	return Totals{s.Steps, loop.Spent{Usage: s.Usage, Worked: s.Worked}}
}

// Into makes the totals a run's own.
func (t Totals) Into(s *loop.State) { s.Steps, s.Usage, s.Worked = t.Steps, t.Usage, t.Worked }

// Amounts are steps, time, cost and tokens, in the order of a run's gauges.
type Amounts [4]float64

var capNames = [...]loop.Reason{"steps", "time", "cost", "tokens"}

// least is the smallest cap that a run is given, as zero would be no cap.
var least = Amounts{1, float64(time.Millisecond), 1e-6, 1}

func (t Totals) amounts(capNotional bool) Amounts {
	return Amounts{float64(t.Steps.Total()), float64(t.Worked), t.Usage.Billed(capNotional), float64(t.Usage.Tokens())}
}

func capsOf(l loop.Limits) Amounts {
	return Amounts{float64(l.Steps), float64(l.Time), l.Cost, float64(l.Tokens)}
}

func (a Amounts) into(l loop.Limits) loop.Limits {
	l.Steps, l.Time, l.Cost, l.Tokens = int(a[0]), time.Duration(a[1]), a[2], int64(a[3])
	return l
}

// allot shares what is neither spent nor promised under the whole plan's caps among runs that start
// together. It returns how many of them can have a share.
func (s *State) allot(runs int) (share Amounts, starting int) {
	caps := capsOf(s.Run.Rules.Limits)
	free := TotalsOf(&s.Run).amounts(s.Run.Rules.Limits.CapNotional)
	for i := range free {
		free[i] = caps[i] - free[i]
		for _, task := range s.Tasks {
			free[i] -= task.Allotted[i]
		}
		if caps[i] > 0 {
			runs = int(max(min(float64(runs), math.Floor(free[i]/least[i])), 0))
		}
	}
	for i := range share {
		if caps[i] > 0 && runs > 0 {
			share[i] = math.Floor(free[i]/least[i]/float64(runs)) * least[i]
		}
	}
	return share, runs
}

// LimitsOf is a task's own limits, which all of its runs share.
func (s *State) LimitsOf(task *Task) loop.Limits {
	if task.Limits != nil {
		return *task.Limits
	}
	return s.TaskLimits
}

// ownCaps is what the task's limits leave for its current run.
func (s *State) ownCaps(task *Task) Amounts {
	limits := s.LimitsOf(task)
	caps, earlier := capsOf(limits), task.Earlier.amounts(limits.CapNotional)
	for i := range caps {
		caps[i] = max(caps[i]-earlier[i], least[i])
	}
	return caps
}

// promise gives a task up to a share, and returns its run's limits.
func (s *State) promise(task *Task, share Amounts) loop.Limits {
	limits := s.LimitsOf(task)
	caps := s.ownCaps(task)
	limits.CapNotional = limits.CapNotional || s.Run.Rules.Limits.CapNotional
	spent := task.Spent.amounts(limits.CapNotional)
	for i := range caps {
		if share[i] > 0 {
			caps[i] = min(caps[i], spent[i]+share[i])
			task.Allotted[i] = max(caps[i]-spent[i], 0)
		}
	}
	return caps.into(limits)
}

// squeezed reports whether a run stopped at its share of the plan's caps, and not at the task's own.
func (s *State) squeezed(task *Task, outcome Outcome) bool {
	own, had := s.ownCaps(task), capsOf(outcome.Limits)
	for i, name := range capNames {
		if outcome.Stop.Reason == name && had[i] < own[i] {
			return true
		}
	}
	return false
}

// Most is the most that the plan can spend, given how many tasks it has.
func (s *State) Most(tasks int) loop.Limits {
	most, whole := capsOf(s.TaskLimits), capsOf(s.Run.Rules.Limits)
	for i := range most {
		most[i] *= float64(tasks)
		if whole[i] > 0 {
			most[i] = min(most[i], whole[i])
		}
	}
	return most.into(s.TaskLimits)
}
