package view

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/spend"
)

// Display is somewhere to show a run as it goes.
type Display interface {
	Entry(record.Entry)
	// State is called when the pending action changes.
	State(record.Checkpoint)
	Event(agent.Event)
	// Refresh is called after each look at the run, and Clear before anything else is printed.
	Refresh()
	Clear()
}

// For returns the live view where out is a terminal that can draw it, and plain lines elsewhere.
func For(out *os.File, run *record.Run, prefix string) Display {
	lines := Lines{Out: out, Prefix: prefix}
	if prefix != "" || !term.IsTerminal(int(out.Fd())) || os.Getenv("TERM") == "dumb" {
		return lines
	}
	return &live{lines: lines, out: out, run: run, colour: os.Getenv("NO_COLOR") == ""}
}

// live keeps a panel below the run's story. It reads no keys and takes no screen over, so Ctrl-C
// and the scrollback work as ever.
type live struct {
	lines  Lines
	out    *os.File
	run    *record.Run
	colour bool

	checkpoint record.Checkpoint
	rec        record.Record
	readAt     time.Time
	activity   string
	turn       loop.Spent
	drawn      int
}

func (l *live) Entry(entry record.Entry) {
	l.Clear()
	l.lines.Entry(entry)
}

func (l *live) State(checkpoint record.Checkpoint) {
	l.checkpoint, l.activity, l.turn, l.readAt = checkpoint, "", loop.Spent{}, time.Time{}
}

func (l *live) Event(event agent.Event) {
	switch event.Kind {
	case agent.ToolCall:
		l.activity = ToolUse(event)
	case agent.Text:
		l.activity = event.Text
	case agent.UsageSoFar:
		l.turn.Usage = event.Usage
	}
}

func (l *live) Clear() { l.draw(nil) }

func (l *live) Refresh() {
	// A plan's tasks move without its own state changing.
	if l.readAt.IsZero() || l.checkpoint.Plan != nil && time.Since(l.readAt) > time.Second {
		l.rec, _ = l.run.Record()
		if now, err := l.run.Checkpoint(); err == nil && now.Plan != nil {
			l.checkpoint = now
		}
		l.readAt = time.Now()
	}
	width, height, err := term.GetSize(int(l.out.Fd()))
	if err != nil || width < 30 || height < 8 {
		return
	}
	panel := l.panel(width - 1)
	l.draw(panel[:min(len(panel), height-2)])
}

// draw replaces the panel in one write. Wrapping is off meanwhile, so that a wide character costs no line.
func (l *live) draw(panel []string) {
	if l.drawn+len(panel) == 0 {
		return
	}
	var frame strings.Builder
	if l.drawn > 0 {
		fmt.Fprintf(&frame, "\r\x1b[%dA", l.drawn)
	}
	frame.WriteString("\x1b[?7l")
	for _, line := range panel {
		frame.WriteString("\x1b[2K" + line + "\n")
	}
	_, _ = l.out.WriteString(frame.String() + "\x1b[J\x1b[?7h")
	l.drawn = len(panel)
}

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
	doing := cmp.Or(Doing(s), s.Next.Describe())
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
	if l.checkpoint.Plan == nil {
		return nil
	}
	var lines []string
	for _, task := range l.checkpoint.Plan.Tasks {
		if task.Status != plan.Running || len(lines) == mostRows {
			continue
		}
		if part, err := l.run.Part(&task); err == nil {
			own, _ := part.Checkpoint()
			lines = append(lines, "  "+OneLine(fmt.Sprintf("%s: %s · %s", task.Name(), cmp.Or(Doing(&own.State), own.State.Next.Describe()), task.Title), width-2))
		}
	}
	return lines
}

func (l *live) criteria(width int) []string {
	var lines []string
	for i, c := range l.rec.Criteria {
		if i == mostRows {
			return append(lines, l.paint(faint, fmt.Sprintf("  and %d more", len(l.rec.Criteria)-i)))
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
	for _, gate := range l.rec.Gates {
		style, mark := faint, "·"
		switch gate.Status {
		case finding.Passed:
			style, mark = green, "✓"
		case finding.Failed:
			style, mark = red, "✗"
		}
		name := OneLine(gate.Gate, 24)
		if used += len(name) + 4; used > width {
			lines, used = append(lines, ""), len(name)+4
		}
		lines[len(lines)-1] += "  " + l.paint(style, mark) + " " + name
	}
	return lines
}

func (l *live) budgets(width int) []string {
	s := l.checkpoint.State
	if l.checkpoint.Plan != nil {
		b := l.rec.Budget
		s.Steps, s.Worked = l.rec.Steps.Steps, time.Duration(b.TimeUsed*float64(time.Second))
		s.Usage = spend.Usage{InputTokens: b.TokenUsed, CostUSD: b.CostUsed, NotionalUSD: b.CostNotional, CostUnknown: !b.CostComplete}
	}
	s.Usage, s.Worked = s.Usage.Plus(l.turn.Usage), s.Worked+l.turn.Worked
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
