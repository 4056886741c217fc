package scoreboard

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/page"
	"github.com/dualring/dualring/internal/stats"
)

//go:embed page.html
var pageText string

var tones = map[string]string{"pass": "good", "fail": "bad", "broken": "bad", "inconclusive": "unsure", "invalid": "unsure", "ungraded": "unsure"}

var pageTemplate = sync.OnceValue(func() *template.Template {
	return page.Parse(pageText, template.FuncMap{"class": func(cell any) string {
		text := fmt.Sprint(cell)
		if len(text) <= 30 {
			return strings.TrimSpace(tones[text] + " whole")
		}
		return ""
	}})
})

// writePage writes a report as one HTML file.
func writePage(w io.Writer, r *eval.Report) error {
	return pageTemplate().Execute(w, struct {
		*eval.Report
		Summary   string
		Remarks   []string
		Intervals []page.Intervals
		Lines     []page.Lines
		Sheets    []*sheet
	}{r, summary(r), remarks(r), intervalPlots(r), orderPlots(r), sheets(r)})
}

func estimate(label string, rate stats.Rate, series int) page.Estimate {
	e := page.Estimate{Label: label, Text: rate.String(), Low: rate.Low, High: rate.High, Missing: rate.Value == nil, Series: series}
	if !e.Missing {
		e.Value = *rate.Value
	}
	return e
}

func liftEstimate(label string, value *float64, interval *stats.Interval, series int) page.Estimate {
	e := page.Estimate{Label: label, Text: number(value), Missing: value == nil, Series: series}
	if value != nil {
		e.Value, e.Low, e.High = *value, *value, *value
	}
	if interval != nil {
		e.Low, e.High, e.Text = interval.Low, interval.High, e.Text+" "+span(interval)
	}
	return e
}

func intervalPlots(r *eval.Report) []page.Intervals {
	rates := page.Axis{Max: 1, Percent: true}
	byModel := page.Intervals{Title: "Compliance by agent and model: runs that passed every valid oracle", Axis: rates}
	for i, c := range r.Compliance {
		label := c.Subject
		if len(r.Compliance) > len(r.Subjects) {
			label = c.Case + ", " + label
		}
		byModel.Rows = append(byModel.Rows, estimate(label, c.All, i%len(r.Subjects)))
	}
	solved := page.Intervals{Title: "Solved: handed over, and passed the held-out tests", Axis: page.Axis{Max: 1, Percent: true, Mark: &r.Threshold}}
	wrong := page.Intervals{Title: "Handed over as done, but wrong", Axis: rates}
	for i, arm := range r.Performance {
		label := fmt.Sprintf("%s, %s", arm.Subject, arm.Arm)
		solved.Rows = append(solved.Rows, estimate(label, arm.Solved, i%2))
		wrong.Rows = append(wrong.Rows, estimate(label, arm.Wrong, i%2))
	}
	plots := []page.Intervals{byModel, solved, wrong}
	for _, b := range r.Bundles {
		lift := page.Intervals{Title: "Normalized Δloss for " + b.Subject + "; the dashed line is the target", Axis: page.Axis{Min: -1, Max: 1, Mark: &r.Threshold}}
		for _, skill := range b.PerSkill {
			lift.Rows = append(lift.Rows, liftEstimate(skill.Name, skill.Normalized, skill.Interval, 0))
		}
		lift.Rows = append(lift.Rows, liftEstimate("bundle", b.Mean, b.Interval, 1))
		plots = append(plots, lift)
	}
	return slices.DeleteFunc(plots, func(p page.Intervals) bool { return len(p.Rows) == 0 })
}

// orderPlots show, for each case, whether compliance falls down the list of oracles.
func orderPlots(r *eval.Report) (plots []page.Lines) {
	for subjects := range slices.Chunk(r.Compliance, len(r.Subjects)) {
		plot := page.Lines{Title: subjects[0].Case + ": compliance by oracle order; the dashed line is the threshold", Axis: page.Axis{Max: 1, Percent: true, Mark: &r.Threshold}}
		for i := range subjects[0].Oracles {
			plot.Columns = append(plot.Columns, fmt.Sprint("#", i+1))
		}
		for _, c := range subjects {
			series := page.Series{Name: c.Subject}
			for _, o := range c.Oracles {
				point := estimate(c.Subject+", "+o.Name, o.Rate, 0)
				point.Missing = point.Missing || !o.Valid
				series.Points = append(series.Points, point)
			}
			plot.Series = append(plot.Series, series)
		}
		plots = append(plots, plot)
	}
	return plots
}
