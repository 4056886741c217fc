package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
)

const (
	bold, faint        = "1", "2"
	red, green, yellow = "31", "32", "33"
)

func (l *live) paint(style, text string) string {
	if !l.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (l *live) panel(width int) []string {
	s := &l.checkpoint.State
	doing := cmp.Or(activityOf(s), s.Next.Describe())
	switch {
	case s.Next == loop.Wait:
		doing += fmt.Sprintf(", %s from now", max(time.Until(s.WaitUntil), 0).Round(time.Second))
	case l.checkpoint.Plan != nil:
		doing = l.checkpoint.Plan.Progress()
	default:
		l.turn.Worked = time.Since(l.checkpoint.At)
		doing += ", " + l.turn.Worked.Round(time.Second).String()
	}
	lines := []string{l.paint(faint, strings.Repeat("─", width)), l.paint(bold, OneLine(fmt.Sprintf("%s · %s · %s", l.run.Spec.ID, s.Phase, doing), width))}
	if l.activity != "" {
		lines = append(lines, "  "+l.paint(faint, OneLine(l.activity, width-2)))
	}
	return slices.Concat(lines, l.tasks(width), l.criteria(width), l.gates(width), l.budgets(width))
}

const mostRows = 8

func (l *live) tasks(width int) []string {
	var lines []string
	for _, task := range l.running[:min(len(l.running), mostRows)] {
		lines = append(lines, "  "+OneLine(task, width-2))
	}
	return lines
}

func (l *live) criteria(width int) []string {
	var lines []string
	for i, c := range l.progress.Criteria {
		if i == mostRows {
			return append(lines, l.paint(faint, fmt.Sprintf("  and %d more", len(l.progress.Criteria)-i)))
		}
		mark := l.paint(faint, "·")
		switch {
		case c.TestsPassed != nil && !*c.TestsPassed, c.Status == loop.Missing, c.Status == loop.Partial:
			mark = l.paint(red, "✗")
		case c.TestsPassed != nil || c.Status == loop.Satisfied:
			mark = l.paint(green, "✓")
		}
		lines = append(lines, "  "+mark+" "+OneLine(c.ID+" "+c.Text, width-4))
	}
	return lines
}

func (l *live) gates(width int) []string {
	var lines []string
	used := width
	for _, gate := range l.progress.Gates {
		style, mark := faint, "·"
		switch gate.Status {
		case finding.Passed:
			style, mark = green, "✓"
		case finding.Failed:
			style, mark = red, "✗"
		}
		name := OneLine(gate.Gate, 24)
		used += len(name) + 4
		if used > width {
			lines = append(lines, "")
			used = len(name) + 4
		}
		lines[len(lines)-1] += "  " + l.paint(style, mark) + " " + name
	}
	return lines
}

func (l *live) budgets(width int) []string {
	s := l.checkpoint.State
	s.Usage = s.Usage.Plus(l.turn.Usage)
	s.Worked += l.turn.Worked
	columns := 2
	if width >= 150 {
		columns = 4
	} else if width < 74 {
		columns = 1
	}
	const barWidth = 8
	var lines []string
	for i, gauge := range s.Gauges() {
		if gauge.Name == "cost" && s.Usage.CostUnknown {
			gauge.Text = "≥ " + gauge.Text
		}
		style, full := green, min(int(gauge.Share*barWidth+0.5), barWidth)
		if gauge.Share >= 0.8 {
			style = yellow
		}
		if i%columns == 0 {
			lines = append(lines, "")
		}
		bar := l.paint(style, strings.Repeat("█", full)) + l.paint(faint, strings.Repeat("░", barWidth-full))
		lines[len(lines)-1] += fmt.Sprintf("  %-6s %s %-*s", gauge.Name, bar, width/columns-barWidth-10, gauge.Text)
	}
	return lines
}
