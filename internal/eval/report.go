package eval

import (
	"fmt"
	"slices"

	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/stats"
)

// Report is a board's results, as people and their scripts read them.
type Report struct {
	FormatVersion int    `json:"format_version"`
	ID            string `json:"board_id"`
	Suite         string `json:"suite"`
	Kind          Kind   `json:"kind"`
	Verdict       Status `json:"verdict"`
	// Stopped says why the board has not finished.
	Stopped   string    `json:"stopped,omitempty"`
	Runs      int       `json:"runs"`
	Threshold float64   `json:"threshold"`
	Subjects  []Subject `json:"agents"`
	Judges    []Subject `json:"judges,omitempty"`
	Trials    Tally     `json:"trials"`
	// Usage is what this board spent, on trials and on judges.
	Usage spend.Usage `json:"usage"`
	Gates []Gate      `json:"gates"`
	Notes []string    `json:"notes"`
	// Problems are the trials and judgings that count neither way.
	Problems    []Problem    `json:"errors"`
	Comparisons []Comparison `json:"comparisons"`
	Inputs      []Input      `json:"inputs"`

	// Bundle is the first subject's lift, and Bundles every subject's.
	*Bundle
	Bundles     []Bundle     `json:"bundles,omitempty"`
	Agreement   []Agreement  `json:"judge_agreement,omitempty"`
	Compliance  []Compliance `json:"compliance,omitempty"`
	Performance []ArmResult  `json:"autonomy,omitempty"`
}

// Tally counts trials. Errors are among those that finished.
type Tally struct {
	Planned  int `json:"planned"`
	Finished int `json:"finished"`
	Errors   int `json:"errors"`
}

// Gate is one demand on a board.
type Gate struct {
	Subject string `json:"agent"`
	Name    string `json:"name"`
	Status  Status `json:"status"`
	Detail  string `json:"detail"`
}

// Problem is one error.
type Problem struct {
	Trial string `json:"trial"`
	Error string `json:"error"`
}

// Input says exactly what a case was.
type Input struct {
	Case   string `json:"case"`
	Prompt string `json:"prompt_hash"`
	Skill  string `json:"skill_hash,omitempty"`
	Rubric string `json:"rubric_hash,omitempty"`
}

// Comparison is A against B on the same cases.
type Comparison struct {
	What string `json:"what"`
	A    string `json:"a"`
	B    string `json:"b"`
	// Test is fisher, mcnemar or paired-t.
	Test string `json:"test"`
	// Difference is A less B, averaged over the cases.
	Difference stats.Mean `json:"difference"`
	P          *float64   `json:"p,omitempty"`
}

// scorer holds what every kind of scoring reads, and the report that it fills.
type scorer struct {
	*Suite
	Results
	report *Report
}

// Score makes the report of a board that may not have finished.
func (s *Suite) Score(results Results) *Report {
	r := &Report{
		FormatVersion: 1, Suite: s.Name, Kind: s.Kind, Runs: s.Runs, Threshold: s.Threshold, Subjects: slices.Clone(s.Subjects), Judges: s.Judges,
		Gates: []Gate{}, Notes: []string{}, Problems: []Problem{}, Comparisons: []Comparison{},
	}
	sc := scorer{s, results, r}
	complete := sc.tally()
	map[Kind]func(){Conformance: sc.conformance, Lift: sc.lift, Autonomy: sc.autonomy}[s.Kind]()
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
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.report.Notes, text) {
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

// compare pairs two sides' rates by case.
func compare(what, a, b string, ofA, ofB []stats.Rate) (c Comparison, paired bool) {
	c = Comparison{What: what, A: a, B: b, Test: "mcnemar"}
	var differences []float64
	var pairs stats.Agreement
	var last int
	for i := range ofA {
		if ofA[i].N == 0 || ofB[i].N == 0 {
			continue
		}
		differences, last = append(differences, *ofA[i].Value-*ofB[i].Value), i
		if pairs.Add(ofA[i].K > 0, ofB[i].K > 0); ofA[i].N > 1 || ofB[i].N > 1 {
			c.Test = "paired-t"
		}
	}
	switch c.Difference = stats.MeanOf(differences); {
	case len(differences) == 1:
		// Repeats of one case are not pairs.
		c.Test, c.P = "fisher", new(stats.Fisher(ofA[last], ofB[last]))
	case c.Test == "mcnemar":
		// A t interval of binary results is too narrow, and would contradict the exact test.
		c.P, c.Difference.Interval = new(stats.McNemar(pairs.OnlyFirst, pairs.OnlySecond)), nil
	}
	return c, len(differences) > 0
}

func (s scorer) compare(what, a, b string, ofA, ofB []stats.Rate) {
	if c, paired := compare(what, a, b, ofA, ofB); paired {
		s.report.Comparisons = append(s.report.Comparisons, c)
	}
}

// PassK is pass@k and pass^k, computed for each case that has k results, and then averaged.
type PassK struct {
	K     int     `json:"k"`
	Cases int     `json:"cases"`
	Any   float64 `json:"pass_at_k"`
	All   float64 `json:"pass_hat_k"`
}

func (s scorer) passK(rates ...stats.Rate) []PassK {
	all := []PassK{}
	for _, k := range slices.Compact(slices.Sorted(slices.Values([]int{1, 2, 3, 5, 10, s.Runs}))) {
		var some, every []float64
		for _, rate := range rates {
			if chance, defined := stats.PassAt(rate.N, rate.K, k); defined {
				some = append(some, chance)
				chance, _ = stats.PassAll(rate.N, rate.K, k)
				every = append(every, chance)
			}
		}
		if len(some) > 0 {
			all = append(all, PassK{k, len(some), stats.MeanOf(some).Value, stats.MeanOf(every).Value})
		}
	}
	return all
}

// Agreement is how two judges marked one arm's items, where a mark is a violation.
type Agreement struct {
	Arm string `json:"arm"`
	stats.Agreement
	Observed float64  `json:"agreement"`
	Kappa    *float64 `json:"kappa"`
}

// marks is a judge's, or nil if there are none.
func (s scorer) marks(t Trial, judge int) []Mark {
	if verdict := s.Verdicts[Judging{t, judge}]; verdict != nil && s.Facts[t] != nil && s.Facts[t].Error == "" {
		return verdict.Marks
	}
	return nil
}

func (s scorer) judging() {
	if len(s.Judges) == 0 {
		return
	}
	s.note("The judge saw one answer at a time, shuffled, with no label and no skill. An answer's wording can still reveal its arm.")
	if slices.ContainsFunc(s.Subjects, func(subject Subject) bool { return !subject.Scripted && subject.Family == s.Judges[0].Family }) {
		s.note("The judge is of the same model family as an agent that it scored, and may favour it: name another with --judge.")
	}
	counts := map[Arm]*stats.Agreement{Red: {}, Green: {}, Skilled: {}, "all": {}}
	unquoted := 0
	for _, trial := range s.Trials() {
		second := s.marks(trial, 1)
		for i, mark := range s.marks(trial, 0) {
			unquoted += count(mark.Unquoted)
			if second != nil && counts[trial.Arm] != nil {
				counts[trial.Arm].Add(mark.Violated(), second[i].Violated())
				counts["all"].Add(mark.Violated(), second[i].Violated())
			}
		}
	}
	if unquoted > 0 {
		s.note("%d of the judge's quotations are not in the answers that they are about.", unquoted)
	}
	for _, arm := range []Arm{Red, Green, "all"} {
		if c := *counts[arm]; c.Total() > 0 {
			s.report.Agreement = append(s.report.Agreement, Agreement{string(arm), c, float64(c.Both+c.Neither) / float64(c.Total()), c.Kappa()})
		}
	}
}
