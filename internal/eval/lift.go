package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/stats"
)

// Bundle is how much the skills helped one subject.
type Bundle struct {
	Subject string `json:"agent"`
	// Mean is the plain mean of the skills' normalized Δloss, or nil if none has a result.
	Mean *float64 `json:"bundle_mean"`
	// Skills is how many it is the mean of.
	Skills    int             `json:"bundle_n"`
	Interval  *stats.Interval `json:"bundle_interval"`
	Bootstrap *stats.Interval `json:"bundle_bootstrap"`
	PerSkill  []SkillLift     `json:"per_skill"`
	Broken    []string        `json:"broken_skills"`
	// LowerBound is set when a baseline may have had help, so that the true lift may be greater.
	LowerBound bool `json:"lower_bound"`
}

// SkillLift is the mean over one skill's scenarios.
type SkillLift struct {
	Name       string   `json:"name"`
	Delta      *float64 `json:"delta_loss"`
	Normalized *float64 `json:"delta_normalized"`
	// Interval is of Normalized: over the scenarios, or over the runs if there is only one.
	Interval  *stats.Interval `json:"interval"`
	Broken    bool            `json:"broken"`
	Scenarios []ScenarioLift  `json:"scenarios"`
	// worst and best bound Normalized, whatever the runs without a result would have given.
	worst, best float64
}

// ScenarioLift has the loss, in violated items, of each arm.
type ScenarioLift struct {
	Name  string     `json:"name"`
	Items int        `json:"items"`
	Red   stats.Mean `json:"red_loss"`
	Green stats.Mean `json:"green_loss"`
	// Missing counts the runs without a result.
	Missing     int        `json:"missing"`
	PassMark    float64    `json:"pass_mark,omitempty"`
	MetPassMark *bool      `json:"met_pass_mark,omitempty"`
	PerItem     []ItemLift `json:"per_item"`
}

// ItemLift is how often one item was violated in each arm.
type ItemLift struct {
	Title string     `json:"title"`
	Red   stats.Rate `json:"red_violated"`
	Green stats.Rate `json:"green_violated"`
}

func (s scorer) lift() {
	r := s.report
	for subject := range s.Subjects {
		r.Bundles = append(r.Bundles, s.bundle(subject))
	}
	r.Bundle = &r.Bundles[0]
	for _, other := range r.Bundles[1:] {
		var differences []float64
		for i, skill := range other.PerSkill {
			if first := r.PerSkill[i].Normalized; first != nil && skill.Normalized != nil {
				differences = append(differences, *skill.Normalized-*first)
			}
		}
		r.Comparisons = append(r.Comparisons, Comparison{What: "normalized lift", A: other.Subject, B: r.Subject, Test: "paired-t", Difference: stats.MeanOf(differences)})
	}
}

func (s scorer) bundle(subject int) Bundle {
	b := Bundle{Subject: s.Subjects[subject].Name, Broken: []string{}}
	var groups []string
	members := map[string][]int{}
	for c := range s.Cases {
		group := s.Cases[c].Group
		if members[group] == nil {
			groups = append(groups, group)
		}
		members[group] = append(members[group], c)
		if why := s.contamination(c, subject); why != "" {
			b.LowerBound = true
			s.note("The lift of %s is a lower bound, as its baseline may be contaminated: %s.", b.Subject, why)
		}
	}
	var values []float64
	var worst, best float64
	for _, group := range groups {
		skill := s.skillLift(group, members[group], subject)
		b.PerSkill = append(b.PerSkill, skill)
		worst += skill.worst / float64(len(groups))
		best += skill.best / float64(len(groups))
		if skill.Normalized != nil {
			values = append(values, *skill.Normalized)
		}
		if skill.Broken {
			b.Broken = append(b.Broken, skill.Name)
		}
	}
	mean := stats.MeanOf(values)
	b.Skills, b.Interval, b.Bootstrap = mean.N, mean.Interval, stats.Bootstrap(values)
	if len(groups) == 1 {
		b.Interval = b.PerSkill[0].Interval
	}
	gate := Gate{b.Subject, "bundle mean", Inconclusive, "no skill has a result in both arms"}
	if mean.N > 0 {
		b.Mean, mean.Interval = &mean.Value, b.Interval
		gate.Status = s.decide(worst, best, b.Interval, s.Threshold)
		gate.Detail = fmt.Sprintf("%s, against %.4g", mean, s.Threshold)
	}
	if mean.N > 0 && best-worst > slack {
		gate.Detail += fmt.Sprintf("; runs without a result leave it between %.3f and %.3f", worst, best)
	}
	if gate.Status == Pass && mean.N < len(groups) {
		gate.Status = Inconclusive
	}
	s.report.Gates = append(s.report.Gates, gate)
	if s.Strict && len(b.Broken) > 0 {
		s.report.Gates = append(s.report.Gates, Gate{b.Subject, "no broken skill", Fail, strings.Join(b.Broken, ", ")})
	}
	return b
}

// contamination says why a baseline may not be clean, or nothing.
func (s scorer) contamination(c, subject int) string {
	switch {
	case s.Ambient:
		return "the suite lets instruction files load"
	case s.Subjects[subject].Kind == "command" && !s.Subjects[subject].Scripted:
		return "dualring cannot tell what instructions a command agent loads"
	}
	for run := 1; run <= s.Runs; run++ {
		facts := s.Facts[Trial{c, subject, Red, run}]
		if facts != nil && facts.Exposed != "" {
			return facts.Exposed
		}
		if facts != nil && slices.ContainsFunc(facts.Events, func(e Event) bool {
			return !e.Failed && matches(`\b(?:SKILL|AGENTS|CLAUDE|GEMINI)\.md\b`, e.Command+" "+strings.Join(e.Paths, " "))
		}) {
			return "it looked at an instruction file in " + facts.Case
		}
	}
	return s.Cases[c].Contaminated
}

func (s scorer) skillLift(group string, cases []int, subject int) SkillLift {
	skill := SkillLift{Name: group}
	var deltas, normalized, worst, best []float64
	for _, c := range cases {
		one := s.scenarioLift(Trial{Case: c, Subject: subject})
		skill.Scenarios = append(skill.Scenarios, one)
		items, runs := float64(one.Items), float64(s.Runs)
		known := (one.Red.Value*float64(one.Red.N) - one.Green.Value*float64(one.Green.N)) / items
		worst = append(worst, (known-float64(s.Runs-one.Green.N))/runs)
		best = append(best, (known+float64(s.Runs-one.Red.N))/runs)
		if one.Red.N == 0 || one.Green.N == 0 {
			continue
		}
		deltas = append(deltas, one.Red.Value-one.Green.Value)
		normalized = append(normalized, (one.Red.Value-one.Green.Value)/items)
		if interval := stats.Difference(one.Red, one.Green); interval != nil {
			skill.Interval = &stats.Interval{Low: interval.Low / items, High: interval.High / items}
		}
	}
	skill.worst, skill.best = stats.MeanOf(worst).Value, stats.MeanOf(best).Value
	if mean := stats.MeanOf(normalized); mean.N > 0 {
		skill.Delta = new(stats.MeanOf(deltas).Value)
		skill.Normalized = &mean.Value
		skill.Interval = cmp.Or(mean.Interval, skill.Interval)
		skill.Broken = *skill.Delta <= slack
	}
	return skill
}

func (s scorer) scenarioLift(t Trial) ScenarioLift {
	c := &s.Cases[t.Case]
	items := c.Rubric.Items
	arm := func(arm Arm) (loss stats.Mean, violated []int) {
		var losses []float64
		violated = make([]int, len(items))
		for t.Arm, t.Run = arm, 1; t.Run <= s.Runs; t.Run++ {
			marks, lost := s.marks(t, 0), 0
			for i, mark := range marks {
				violated[i] += count(mark.violated())
				lost += count(mark.violated())
			}
			if marks != nil {
				losses = append(losses, float64(lost))
			}
		}
		return stats.MeanOf(losses), violated
	}
	red, redItems := arm(Red)
	green, greenItems := arm(Green)
	result := ScenarioLift{Name: c.Name, Items: len(items), Red: red, Green: green, Missing: 2*s.Runs - red.N - green.N, PassMark: c.Rubric.PassMark}
	if result.PassMark > 0 && red.N > 0 && green.N > 0 {
		result.MetPassMark = new(red.Value-green.Value >= result.PassMark-slack)
	}
	for i, item := range items {
		title, _, _ := strings.Cut(item, "\n")
		if m := compiled(`^(?:\*\*|__)(.+?)(?:\*\*|__)`).FindStringSubmatch(title); m != nil {
			title = m[1]
		}
		result.PerItem = append(result.PerItem, ItemLift{title, stats.Wilson(redItems[i], red.N), stats.Wilson(greenItems[i], green.N)})
	}
	return result
}
