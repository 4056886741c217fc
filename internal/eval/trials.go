package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Arm is one of the conditions under which a case is tried.
type Arm string

// The arms. A control's is made from its prompt.
const (
	// Skilled is a conformance trial.
	Skilled Arm = "skill"
	// Red lacks the skill, and Green has it.
	Red   Arm = "red"
	Green Arm = "green"
	// Loop is a whole dualring run, and Bare one call of the same agent.
	Loop Arm = "loop"
	Bare Arm = "bare"
)

// controlArm is the arm of an oracle's control. Oracles with the same control share it.
func controlArm(o Oracle) Arm { return Arm(controlPrefix + Hash(o.Control)[:8]) }

const controlPrefix = "control-"

// IsControl reports whether the arm is some oracle's control.
func (a Arm) IsControl() bool { return strings.HasPrefix(string(a), controlPrefix) }

// Trial is one try of one case, by position in the suite.
type Trial struct {
	Case, Subject int
	Arm           Arm
	// Run counts from 1.
	Run int
}

// MaxTrials is the most that one board takes.
const MaxTrials = 20_000

// Trials lists what the suite calls for. Runs go round the cases, and the arms take turns to go
// first, so that neither a drifting provider nor an early stop favours one.
func (s *Suite) Trials() (trials []Trial) {
	for run := 1; run <= max(s.Runs, s.ControlRuns) && len(trials) <= MaxTrials; run++ {
		for c := range s.Cases {
			arms := s.arms(&s.Cases[c], run)
			if (run+c)%2 == 0 {
				slices.Reverse(arms)
			}
			for subject := range s.Subjects {
				for _, arm := range arms {
					trials = append(trials, Trial{c, subject, arm, run})
				}
			}
		}
	}
	return trials
}

func (s *Suite) arms(c *Case, run int) (arms []Arm) {
	if run <= s.Runs {
		arms = map[Kind][]Arm{Conformance: {Skilled}, Lift: {Red, Green}, Autonomy: {Loop, Bare}}[s.Kind]
	}
	for _, oracle := range c.Oracles {
		if arm := controlArm(oracle); run <= s.ControlRuns && oracle.Control != "" && !slices.Contains(arms, arm) {
			arms = append(arms, arm)
		}
	}
	return arms
}

// Request is what a trial asks for, without any skill.
func (s *Suite) Request(t Trial) string {
	c := &s.Cases[t.Case]
	for _, oracle := range c.Oracles {
		if t.Arm == controlArm(oracle) {
			return oracle.Control
		}
	}
	if c.Task.Blueprint != "" && t.Arm == Bare {
		return strings.TrimSpace(c.Prompt + "\n\n" + c.Task.Blueprint)
	}
	return c.Prompt
}

// Prompt is all that a trial's subject is told.
func (s *Suite) Prompt(t Trial) string {
	if t.Arm == Skilled || t.Arm == Green {
		return s.Cases[t.Case].SkillText() + "\n\n---\n\n" + s.Request(t) + "\n"
	}
	return s.Request(t) + "\n"
}

// Title names a trial for people.
func (s *Suite) Title(t Trial) string {
	return fmt.Sprintf("%s, %s, %s %d", s.Cases[t.Case].Name, s.Subjects[t.Subject].Name, t.Arm, t.Run)
}

// Judging is one judge's look at one trial.
type Judging struct {
	Trial
	Judge int
}

// Judgings lists what the judges are asked, in an order that the seed shuffles.
func (s *Suite) Judgings(seed string) (judgings []Judging) {
	order := map[Judging]string{}
	for _, trial := range s.Trials() {
		if !s.judged(trial) {
			continue
		}
		for judge := range s.Judges {
			j := Judging{trial, judge}
			judgings = append(judgings, j)
			order[j] = Hash(seed, fmt.Sprint(j))
		}
	}
	slices.SortFunc(judgings, func(a, b Judging) int { return cmp.Compare(order[a], order[b]) })
	return judgings
}

func (s *Suite) judged(t Trial) bool {
	c := &s.Cases[t.Case]
	judged := len(c.Rubric.Items) > 0
	for _, oracle := range c.Oracles {
		if t.Arm == Skilled || t.Arm == controlArm(oracle) {
			oracle.Check.walk(func(check *Check) { judged = judged || check.Judge != "" })
		}
	}
	return judged
}
