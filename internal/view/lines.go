package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
)

const lineWidth = 200

// Lines shows a run as plain lines, one after another.
type Lines struct {
	Out io.Writer
	// Prefix tells runs apart when several share the output.
	Prefix string
}

func (l Lines) line(at time.Time, text string) {
	stamp := strings.Repeat(" ", len(time.TimeOnly))
	if !at.IsZero() {
		stamp = at.Local().Format(time.TimeOnly)
	}
	Printf(l.Out, "%s%s  %s\n", l.Prefix, stamp, text)
}

// Entry shows what one event added to the journal.
func (l Lines) Entry(entry record.Entry) {
	for _, note := range entry.Notes {
		l.line(entry.At, OneLine(note.Text, 4*lineWidth))
		for _, f := range note.Findings[:min(len(note.Findings), 3)] {
			l.line(time.Time{}, fmt.Sprintf("  %s: %s", f.Severity, OneLine(f.String(), lineWidth)))
		}
	}
}

// State says what a run has begun to do, if that takes a while.
func (l Lines) State(checkpoint record.Checkpoint) {
	if doing := activityOf(&checkpoint.State); doing != "" {
		l.line(checkpoint.At, doing)
	}
}

// Event shows a tool that an agent uses.
func (l Lines) Event(event agent.Event) {
	if event.Kind == agent.ToolCall {
		l.line(time.Time{}, "  "+OneLine(ToolUse(event), lineWidth))
	}
}

// ToolUse is a tool call in a few words.
func ToolUse(event agent.Event) string {
	return strings.TrimSpace(event.Tool + " " + cmp.Or(strings.Join(event.Paths, " "), event.Text))
}

// activityOf is the pending action in a few words, or "" if it is over in a moment.
func activityOf(s *loop.State) string {
	step := s.Steps.Total() + 1
	switch s.Next {
	case loop.Prepare:
		return "running the gates on the base"
	case loop.Plan:
		return "the planner is writing the blueprint"
	case loop.Permit:
		return "the planner is ruling on test changes"
	case loop.Revise:
		return "the planner is weighing the note"
	case loop.Code:
		return fmt.Sprintf("step %d: %s turn by %s", step, s.Phase, s.Rules.Coder.Name)
	case loop.Ask:
		var names []string
		for _, seat := range s.Outer.Panel {
			if !seat.Done {
				names = append(names, seat.Name)
			}
		}
		return fmt.Sprintf("step %d: %s by %s", step, s.Outer.Purpose, strings.Join(names, " and "))
	case loop.Wait:
		return "waiting until " + s.WaitUntil.Local().Format("Mon 15:04:05 MST")
	}
	return ""
}

// Refresh does nothing: lines stay as they are.
func (Lines) Refresh() {}

// Clear does nothing either.
func (Lines) Clear() {}
