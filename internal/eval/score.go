package eval

import (
	"fmt"
	"slices"

	"github.com/dualring/dualring/internal/stats"
)

// scorer holds what every kind of scoring reads, and the report that it fills.
type scorer struct {
	*Suite
	Results
	report *Report
	noted  map[string]bool
}

// Score makes the report of a board that may not have finished.
func (s *Suite) Score(results Results) *Report {
	r := &Report{
		FormatVersion: 1, Suite: s.Name, Kind: s.Kind, Runs: s.Runs, Threshold: s.Threshold, Subjects: slices.Clone(s.Subjects), Judges: s.Judges,
		Gates: []Gate{}, Notes: []string{}, Problems: []Problem{}, Comparisons: []Comparison{},
	}
	sc := scorer{s, results, r, map[string]bool{}}
	complete := sc.tally()
	switch s.Kind {
	case Conformance:
		sc.conformance()
	case Lift:
		sc.lift()
	case Autonomy:
		sc.autonomy()
	}
	sc.judging()
	has := func(statuses ...Status) bool {
		return slices.ContainsFunc(r.Gates, func(g Gate) bool { return slices.Contains(statuses, g.Status) })
	}
	switch {
	case complete && has(Fail):
		r.Verdict = Fail
	case !complete || has(Inconclusive, Invalid) || len(r.Gates) == 0 && r.Trials.Errors > 0:
		r.Verdict = Inconclusive
	case len(r.Gates) == 0:
		r.Verdict = Ungraded
	default:
		r.Verdict = Pass
	}
	return r
}

func (s scorer) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !s.noted[text] {
		s.noted[text] = true
		s.report.Notes = append(s.report.Notes, text)
	}
}

func (s scorer) tally() (complete bool) {
	r := s.report
	for _, c := range s.Cases {
		input := Input{Case: c.Name, Prompt: Hash(c.Prompt)}
		if len(c.Skills) > 0 {
			input.Skill = Hash(c.SkillText())
		}
		if items := c.Items(); len(items) > 0 {
			input.Rubric = Hash(items...)
		}
		r.Inputs = append(r.Inputs, input)
	}
	complete = true
	for _, trial := range s.Trials() {
		r.Trials.Planned++
		facts := s.Facts[trial]
		if facts == nil {
			complete = false
			continue
		}
		r.Trials.Finished++
		if subject := &r.Subjects[trial.Subject]; subject.Model == "" {
			subject.Model = facts.Model
		}
		if facts.Exposed != "" && s.Kind != Lift {
			s.note("The agents could have seen how they are checked: %s.", facts.Exposed)
		}
		if facts.Error != "" {
			r.Trials.Errors++
			r.Problems = append(r.Problems, Problem{s.Title(trial), facts.Error})
		}
		for judge := 0; judge < len(s.Judges) && facts.Error == "" && s.judged(trial); judge++ {
			if verdict := s.Verdicts[Judging{trial, judge}]; verdict == nil {
				complete = false
			} else if verdict.Error != "" {
				r.Problems = append(r.Problems, Problem{s.Title(trial), verdict.Error})
			}
		}
	}
	if slices.ContainsFunc(slices.Concat(s.Subjects, s.Judges), func(subject Subject) bool { return subject.Scripted }) {
		s.note("This board has scripted agents, whose results say nothing of any model.")
	}
	return complete
}

// slack keeps a sum of fractions from missing the threshold that it equals.
const slack = 1e-9

// decide compares with a least value. worst and best are what the estimate would be if every trial
// with no result had gone one way. A strict suite also wants the interval on one side.
func (s scorer) decide(worst, best float64, interval *stats.Interval, least float64) Status {
	if s.Strict && interval == nil {
		return Inconclusive
	} else if s.Strict {
		worst, best = min(worst, interval.Low), max(best, interval.High)
	}
	switch {
	case worst >= least-slack:
		return Pass
	case best < least-slack:
		return Fail
	}
	return Inconclusive
}

// rateGate demands a rate, of which some trials are missing.
func (s scorer) rateGate(subject, name string, rate stats.Rate, missing int) Gate {
	all := float64(rate.N + missing)
	gate := Gate{subject, name, s.decide(float64(rate.K)/all, float64(rate.K+missing)/all, &rate.Interval, s.Threshold),
		fmt.Sprintf("%s, against %.4g%%", rate, s.Threshold*100)}
	if missing > 0 {
		gate.Detail += fmt.Sprintf("; %d without a result", missing)
	}
	if rate.N == 0 {
		gate.Status = Inconclusive
	}
	if gate.Status == Pass && rate.Low < s.Threshold {
		s.note("Some rates pass although their intervals reach below the threshold. More runs would tell; --strict passes only what the interval shows.")
	}
	return gate
}
