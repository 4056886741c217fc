// Package scoreboard shows an eval's report: as a table, as JUnit, and as a page with plots.
package scoreboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/stats"
)

// sheet is a table that the terminal and the page both show.
type sheet struct {
	Title  string
	Header []string
	Rows   [][]string
	// Detail is left to the page.
	Detail bool
}

func (s *sheet) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = fmt.Sprint(cell)
	}
	s.Rows = append(s.Rows, row)
}

func newSheet(title, header string) *sheet {
	return &sheet{Title: title, Header: strings.Split(header, ", ")}
}

func detail(title, header string) *sheet {
	s := newSheet(title, header)
	s.Detail = true
	return s
}

func when(applies bool, remark string) string {
	if applies {
		return remark
	}
	return ""
}

func number(value *float64) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf("%.3f", *value)
}

func span(interval *stats.Interval) string {
	if interval == nil {
		return "-"
	}
	return fmt.Sprintf("[%.3f, %.3f]", interval.Low, interval.High)
}

// sheets lists what a report has to show, without the empty ones.
func sheets(r *eval.Report) (filled []*sheet) {
	passK := newSheet("Repeated tries", "of, k, pass@k, pass^k, cases")
	addPassK := func(of string, values []eval.PassK) {
		for _, v := range values {
			if v.K > 1 {
				passK.add(of, v.K, number(&v.Any), number(&v.All), v.Cases)
			}
		}
	}
	passK.Detail = r.Kind == eval.Conformance
	all := slices.Concat(complianceSheets(r, addPassK), liftSheets(r), autonomySheets(r, addPassK))
	comparisons := newSheet("Comparisons", "of, A, B, A less B, test, p")
	for _, c := range r.Comparisons {
		comparisons.add(c.What, c.A, c.B, c.Difference, c.Test, number(c.P))
	}
	agreement := newSheet("The two judges, on what is violated", "arm, both, first only, second only, neither, agreement, kappa")
	for _, a := range r.Agreement {
		agreement.add(a.Arm, a.Both, a.OnlyFirst, a.OnlySecond, a.Neither, number(&a.Observed), number(a.Kappa))
	}
	gates := newSheet("Gates", "agent, gate, status, measured")
	gates.Detail = r.Kind == eval.Conformance
	for _, g := range r.Gates {
		gates.add(g.Subject, g.Name, g.Status, g.Detail)
	}
	for _, s := range slices.Concat(all, []*sheet{passK, comparisons, agreement, gates}, provenance(r)) {
		if len(s.Rows) > 0 {
			filled = append(filled, s)
		}
	}
	return filled
}

func complianceSheets(r *eval.Report, addPassK func(string, []eval.PassK)) (all []*sheet) {
	quotes := detail("What each oracle checks", "case, oracle, the skill says")
	for _, c := range r.Compliance {
		s := newSheet(c.Case+", by "+c.Subject, "#, oracle, complied, errors, control, status, why")
		for i, o := range c.Oracles {
			rate := o.Rate.String()
			if !o.Valid {
				rate = fmt.Sprintf("(%d/%d)", o.K, o.N)
			}
			s.add(i+1, o.Name, rate, o.Errors, fmt.Sprintf("%d/%d", o.Control.K, o.Control.N), o.Status, o.Why)
			if c.Subject == r.Subjects[0].Name {
				quotes.add(c.Case, o.Name, o.Quote)
			}
		}
		s.add("", "every valid oracle", c.All, "", "", "", "")
		all = append(all, s)
		addPassK(s.Title, c.PassK)
	}
	return append(all, quotes)
}

func liftSheets(r *eval.Report) (all []*sheet) {
	for _, b := range r.Bundles {
		s := newSheet("Lift for "+b.Subject, "skill, items, red loss, green loss, Δloss, normalized, interval, remark")
		items := detail("Violations by item, for "+b.Subject, "scenario, item, red, green")
		for _, skill := range b.PerSkill {
			remark := when(skill.Broken, "broken")
			if len(skill.Scenarios) > 1 {
				s.add(skill.Name, "", "", "", number(skill.Delta), number(skill.Normalized), span(skill.Interval), remark)
			}
			for _, one := range skill.Scenarios {
				loss := func(m stats.Mean) string { return fmt.Sprintf("%.2f (n=%d)", m.Value, m.N) }
				if one.MetPassMark != nil && !*one.MetPassMark {
					remark = cmp.Or(remark, fmt.Sprintf("under its pass mark of %g", one.PassMark))
				}
				if len(skill.Scenarios) > 1 {
					s.add("· "+one.Name, one.Items, loss(one.Red), loss(one.Green), "", "", "", "")
				} else {
					s.add(skill.Name, one.Items, loss(one.Red), loss(one.Green), number(skill.Delta), number(skill.Normalized), span(skill.Interval), remark)
				}
				for _, item := range one.PerItem {
					items.add(one.Name, item.Title, item.Red, item.Green)
				}
			}
		}
		s.add("bundle of "+plural.Count(b.Skills, "skill"), "", "", "", "", number(b.Mean), span(b.Interval), when(b.LowerBound, "lower bound"))
		all = append(all, s, items)
	}
	return all
}

func autonomySheets(r *eval.Report, addPassK func(string, []eval.PassK)) []*sheet {
	arms := newSheet("Autonomy", "agent, arm, handed over, solved, handed over but wrong, errors")
	costs := newSheet("For each task", "agent, arm, steps, tokens, dollars")
	tasks := detail("Tasks", "task, agent, arm, handed over, solved, wrong, runs")
	for _, arm := range r.Performance {
		arms.add(arm.Subject, arm.Arm, arm.Claimed, arm.Solved, arm.Wrong, arm.Errors)
		costs.add(arm.Subject, arm.Arm, arm.Steps, fmt.Sprintf("%.0f", arm.Tokens.Value), spend.Usage{CostUSD: arm.Cost.Value, CostUnknown: !arm.CostComplete}.Cost())
		addPassK(fmt.Sprintf("%s, %s", arm.Subject, arm.Arm), arm.PassK)
		for _, task := range arm.Tasks {
			of := func(rate stats.Rate) string { return fmt.Sprintf("%d/%d", rate.K, rate.N) }
			tasks.add(task.Name, arm.Subject, arm.Arm, of(task.Claimed), of(task.Solved), of(task.Wrong), strings.Join(task.RunIDs, " "))
		}
	}
	return []*sheet{arms, costs, tasks}
}

func provenance(r *eval.Report) []*sheet {
	errors := detail("Errors, which count neither way", "trial, error")
	for _, p := range r.Problems {
		errors.add(p.Trial, p.Error)
	}
	agents := detail("Agents", "role, name, kind, family, model, version")
	for _, s := range r.Subjects {
		agents.add("subject", s.Name, s.Kind, s.Family, s.Model, s.Version)
	}
	for _, s := range r.Judges {
		agents.add("judge", s.Name, s.Kind, s.Family, s.Model, s.Version)
	}
	inputs := detail("Hashes", "case, prompt, skill, rubric")
	for _, input := range r.Inputs {
		inputs.add(input.Case, input.Prompt, input.Skill, input.Rubric)
	}
	return []*sheet{errors, agents, inputs}
}

// summary is the report in a sentence.
func summary(r *eval.Report) string {
	return fmt.Sprintf("%d of %s finished, with %s. Spent: %d tokens, %s. Intervals are at 95%%.",
		r.Trials.Finished, plural.Count(r.Trials.Planned, "trial"), plural.Count(len(r.Problems), "error"), r.Usage.Tokens(), r.Usage.Cost())
}

// remarks is what a reader must know beside the numbers.
func remarks(r *eval.Report) (all []string) {
	if r.Stopped != "" {
		all = append(all, r.Stopped)
	}
	for _, b := range r.Bundles {
		if len(b.Broken) > 0 {
			all = append(all, fmt.Sprintf("Broken for %s, which does no better with them: %s.", b.Subject, strings.Join(b.Broken, ", ")))
		}
	}
	return append(all, r.Notes...)
}
