package starter

import (
	"bufio"
	"context"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/view"
)

// loggedCall is an agent call as logs prints it.
type loggedCall struct {
	Role   string        `json:"role"`
	Prompt string        `json:"prompt,omitempty"`
	Events []agent.Event `json:"events"`
}

// logged is one action: the calls that it made, and then what the loop made of it.
type logged struct {
	Calls []loggedCall `json:"calls"`
	record.Entry
}

func (a *app) logsCommand() *cobra.Command {
	var prompts bool
	var step int
	cmd := a.runCommandFor("logs", "Show what a run's agents did, and what came of it", " --step 3 --prompts", func(_ context.Context, run *record.Run) error {
		checkpoint, err := run.Checkpoint()
		if err != nil {
			return err
		}
		journal, err := run.Journal()
		if err != nil {
			return err
		}
		if checkpoint.Plan != nil {
			defer a.say("Each task has logs of its own, as in \"dualring logs %s\".", checkpoint.Plan.Tasks[0].Runs(run.Spec.ID)[0])
		} else if run.Spec.Fleet == nil {
			defer a.say("The gates' full logs are in %s", run.GatesDir())
		}
		actions := readLogs(run, checkpoint, journal, step, prompts)
		if a.json {
			return a.printJSON(slices.AppendSeq([]logged{}, actions))
		}
		out := bufio.NewWriter(a.Out)
		for action := range actions {
			showCalls(out, action.Calls)
			view.Lines{Out: out}.Entry(action.Entry)
		}
		return out.Flush()
	})
	cmd.Flags().BoolVar(&prompts, "prompts", false, "also show what each agent was told")
	cmd.Flags().IntVar(&step, "step", 0, "show only this step")
	return cmd
}

// readLogs yields one action at a time, as a run's transcripts may not fit in memory together.
func readLogs(run *record.Run, checkpoint record.Checkpoint, journal []record.Entry, step int, prompts bool) iter.Seq[logged] {
	return func(yield func(logged) bool) {
		seq := 0
		for _, entry := range append(journal, record.Entry{Seq: checkpoint.State.Seq, At: checkpoint.At}) {
			// A part of a review leaves no entry of its own, so its calls go with the next.
			first := seq + 1
			seq = max(seq, entry.Seq)
			at := checkpoint.State.Steps.Total() + 1
			if len(entry.Notes) > 0 {
				at = entry.Notes[0].Step
			}
			if step > 0 && at != step {
				continue
			}
			action := logged{Calls: []loggedCall{}, Entry: entry}
			for ; first <= seq; first++ {
				for _, call := range run.Calls(first) {
					action.Calls = append(action.Calls, readCall(call, prompts))
				}
			}
			if len(action.Calls)+len(entry.Notes) > 0 && !yield(action) {
				return
			}
		}
	}
}

func readCall(call record.Call, prompts bool) loggedCall {
	read := loggedCall{Role: call.Role, Events: []agent.Event{}}
	if prompts {
		text, _ := os.ReadFile(call.PromptPath())
		read.Prompt = string(text)
	}
	for _, attempt := range call.Attempts() {
		for event, err := range agent.Events(attempt) {
			if err == nil && event.Kind != agent.UsageSoFar {
				read.Events = append(read.Events, event)
			}
		}
	}
	return read
}

func showCalls(w io.Writer, calls []loggedCall) {
	quote := func(mark, text string) {
		for line := range strings.Lines(strings.TrimSpace(text)) {
			view.Printf(w, "          %s %s\n", mark, strings.TrimRight(line, "\n"))
		}
	}
	for _, call := range calls {
		quote(call.Role+" <", call.Prompt)
		for _, event := range call.Events {
			switch event.Kind {
			case agent.Text:
				quote(call.Role+" >", event.Text)
			case agent.ToolCall:
				quote(call.Role+" $", view.ToolUse(event))
			default:
				quote(call.Role+" =", view.OneLine(event.Text, 200))
			}
		}
	}
}
