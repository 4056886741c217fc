package report

import (
	"fmt"
	"math"
	"strconv"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/page"
	"github.com/dualring/dualring/internal/record"
)

// mostPoints is as many as can be told apart. A longer run shows the highest of each stretch of steps.
const mostPoints = 120

// Plots are blockers and spend by step. A run of one step has none.
func (r *Report) Plots() []page.Lines {
	spend := r.plot("Tokens so far, by step", "%.0f", func(e record.Entry, _ loop.Note) (float64, bool) { return float64(e.Usage.Tokens()), true })
	if r.Budget.CostUsed > 0 {
		spend = r.plot("Cost so far in US dollars, by step", "$%.2f", func(e record.Entry, _ loop.Note) (float64, bool) { return e.Usage.CostUSD, true })
	} else if r.Budget.TokenUsed == 0 {
		spend = r.plot("Seconds worked so far, by step", "%.1f", func(e record.Entry, _ loop.Note) (float64, bool) { return e.Worked.Seconds(), true })
	}
	blockers := r.plot("Blockers, by step", "%.0f", func(_ record.Entry, note loop.Note) (float64, bool) {
		if note.Score != nil {
			return float64(note.Score.Blockers), true
		}
		return float64(len(finding.Blockers(note.Findings))), note.Verdict != nil && note.Verdict.Purpose != loop.PurposeEscalation
	})
	switch {
	case r.Steps.Total < 2:
		return nil
	case len(r.Tasks) > 0:
		return []page.Lines{spend}
	}
	return []page.Lines{blockers, spend}
}

func (r *Report) plot(title, format string, value func(record.Entry, loop.Note) (float64, bool)) page.Lines {
	stretch := (r.Steps.Total-1)/mostPoints + 1
	points := make([]page.Estimate, (max(r.Steps.Total, 1)-1)/stretch+1)
	plot := page.Lines{Title: title}
	for i := range points {
		step := strconv.Itoa(i*stretch + 1)
		plot.Columns = append(plot.Columns, step)
		points[i] = page.Estimate{Label: "step " + step, Missing: true}
	}
	top := 0.0
	for _, entry := range r.Journal {
		for _, note := range entry.Notes {
			if v, ok := value(entry, note); ok && note.Step > 0 && note.Step <= r.Steps.Total {
				p := &points[(note.Step-1)/stretch]
				v = max(v, p.Value)
				p.Value, p.Low, p.High, p.Missing, p.Text, top = v, v, v, false, fmt.Sprintf(format, v), max(top, v)
			}
		}
	}
	plot.Axis.Max = 4 * math.Ceil(max(top, 1)/4)
	if top > 0 && top < 1 {
		plot.Axis.Max = 1
	}
	plot.Series = []page.Series{{Name: title, Points: points}}
	return plot
}
