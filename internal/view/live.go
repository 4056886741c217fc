package view

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/record"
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
	progress   record.Progress
	// running has a line for each of a plan's tasks that is at work.
	running  []string
	readAt   time.Time
	activity string
	turn     loop.Spent
	drawn    int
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
		if l.checkpoint.Plan != nil {
			l.readTasks()
		} else {
			l.follow(l.run, &l.checkpoint.State)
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

func (l *live) follow(run *record.Run, s *loop.State) {
	if l.progress.Run == nil {
		l.progress.Run = run
	}
	_ = l.progress.Update(s) // The panel keeps what it had, and the run's ending reports a damaged file.
}

// readTasks adds what the running tasks have spent, of which a plan hears only when they stop.
// A plan's criteria and gates are those of its review of the whole.
func (l *live) readTasks() {
	if now, err := l.run.Checkpoint(); err == nil {
		l.checkpoint = now
	}
	var sum plan.Totals
	l.running = nil
	for _, task := range l.checkpoint.Plan.Tasks {
		if part, own, ok := l.atWork(&task); ok {
			task.Spent = plan.TotalsOf(own)
			l.running = append(l.running, fmt.Sprintf("%s: %s · %s", task.Name(), cmp.Or(activityOf(own), own.Next.Describe()), task.Title))
			if task.Part == loop.PartWhole {
				l.follow(part, own)
			}
		}
		sum = sum.Plus(task.Earlier).Plus(task.Spent)
	}
	sum.Into(&l.checkpoint.State)
}

func (l *live) atWork(task *plan.Task) (part *record.Run, own *loop.State, ok bool) {
	if task.Status != plan.Running {
		return nil, nil, false
	}
	part, err := l.run.Part(task)
	if err != nil {
		return nil, nil, false
	}
	checkpoint, err := part.Checkpoint()
	return part, &checkpoint.State, err == nil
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
