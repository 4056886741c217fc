// Package workflows carries the loop's decisions out durably.
package workflows

import (
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/dualring/dualring/activities"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
)

// The names by which clients steer a run.
const (
	// DecideUpdate takes a loop.Decision, and returns the Seq of the action that follows it.
	DecideUpdate = "decide"
	// SeqQuery returns the pending action's Seq.
	SeqQuery = "seq"
)

// RunInput is a run at any point: its start, a checkpoint, or the end of an earlier history.
type RunInput struct {
	Run   string     `json:"run"`
	State loop.State `json:"state"`
	// Decision, if set, is applied first.
	Decision *loop.Decision `json:"decision,omitempty"`
}

// RunResult is how a run ended.
type RunResult struct {
	Stop   loop.Stop   `json:"stop"`
	Steps  loop.Steps  `json:"steps"`
	Branch loop.Branch `json:"branch,omitzero"`
	Wip    loop.Branch `json:"wip,omitzero"`
}

type run struct {
	id    string
	state *loop.State
	// inbox holds decisions not yet applied, and decided counts those that were.
	inbox   []loop.Decision
	decided int
	// latest is the last thing worth telling, which titles the action that it led to.
	latest string
}

// Run takes one task through the loop. It stays open while the run is suspended.
func Run(ctx workflow.Context, in RunInput) (RunResult, error) {
	r := &run{id: in.Run, state: &in.State}
	if in.Decision != nil {
		r.inbox = append(r.inbox, *in.Decision)
	}
	ctx, err := r.listen(ctx)
	if err != nil {
		return RunResult{}, err
	}
	for r.state.Next != loop.End || !r.quiet(ctx) {
		if r.quiet(ctx) && workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			return RunResult{}, workflow.NewContinueAsNewError(ctx, Run, RunInput{Run: r.id, State: *r.state})
		}
		if err := r.advance(ctx); err != nil {
			return RunResult{}, err
		}
	}
	return RunResult{Stop: *r.state.Stop, Steps: r.state.Steps, Branch: r.state.Branch, Wip: r.state.Wip}, nil
}

func (r *run) quiet(ctx workflow.Context) bool {
	return len(r.inbox) == 0 && workflow.AllHandlersFinished(ctx)
}

// listen takes people's decisions. It returns a context that outlives a cancellation by Temporal,
// which counts as a decision to cancel, so that the work is still delivered.
func (r *run) listen(ctx workflow.Context) (workflow.Context, error) {
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	workflow.Go(lasting, func(waiting workflow.Context) {
		ctx.Done().Receive(waiting, nil)
		r.inbox = append(r.inbox, loop.Decision{Cancel: true})
	})
	if err := workflow.SetQueryHandler(ctx, SeqQuery, func() (int, error) { return r.state.Seq, nil }); err != nil {
		return nil, err
	}
	return lasting, workflow.SetUpdateHandlerWithOptions(lasting, DecideUpdate,
		func(ctx workflow.Context, decision loop.Decision) (int, error) {
			r.inbox = append(r.inbox, decision)
			turn := r.decided + len(r.inbox)
			err := workflow.Await(ctx, func() bool { return r.decided >= turn })
			return r.state.Seq, err
		},
		workflow.UpdateHandlerOptions{Validator: func(decision loop.Decision) error { return decision.Check(r.state) }})
}

// advance carries out the pending action, until it is answered or a decision replaces it.
func (r *run) advance(ctx workflow.Context) error {
	seq := r.state.Seq
	if len(r.inbox) > 0 {
		return r.decide(ctx)
	}
	if r.state.Next == loop.End {
		return workflow.Await(ctx, func() bool { return len(r.inbox) > 0 || r.quiet(ctx) })
	}
	workflow.SetCurrentDetails(ctx, r.details())
	acting, abandon := workflow.WithCancel(ctx)
	defer abandon()
	var event loop.Event
	if !r.state.AtRest() {
		workflow.Go(acting, func(ctx workflow.Context) { event = r.perform(ctx) })
	}
	for r.state.Seq == seq {
		if err := workflow.Await(ctx, func() bool { return event != nil || len(r.inbox) > 0 }); err != nil {
			return err
		}
		if event != nil {
			return r.step(ctx, event)
		}
		if err := r.decide(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) decide(ctx workflow.Context) error {
	err := r.step(ctx, r.inbox[0])
	r.inbox = r.inbox[1:]
	r.decided++
	return err
}

// step applies an event, and publishes what it changed.
func (r *run) step(ctx workflow.Context, event loop.Event) error {
	s := r.state
	entry := record.Entry{Before: s.Told, Seq: s.Seq, At: workflow.Now(ctx)}
	entry.Notes = loop.Step(s, event, entry.At)
	entry.Usage, entry.Worked = s.Usage, s.Worked
	if len(entry.Notes) == 0 && (s.Next == loop.Judge || s.Next == loop.Freeze) {
		return nil // nothing that a reader sees has changed, and this is the path between turns
	}
	var lines []string
	for _, note := range entry.Notes {
		lines = append(lines, note.Text)
		if note.Kind != loop.NoteTurn && note.Kind != loop.NoteBaseline {
			r.latest = note.Text
		}
	}
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: time.Minute,
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: 5 * time.Second},
		Summary:             Summary(strings.Join(lines, "; ")),
	})
	var a *activities.Activities
	return workflow.ExecuteLocalActivity(ctx, a.Publish, activities.PublishInput{Run: r.id, State: s, Entry: entry}).Get(ctx, nil)
}

// details is shown at the top of the run's page in the Temporal UI.
func (r *run) details() string {
	s := r.state
	text := fmt.Sprintf("Phase **%s**, next: %s.\n\n", s.Phase, s.Next.Describe())
	for _, gauge := range s.Gauges() {
		text += fmt.Sprintf("- %s: %s\n", gauge.Name, gauge.Text)
	}
	if s.Stop != nil {
		text += "\n" + Summary(s.Stop.Diagnosis)
	}
	return text
}

// inert swaps out what the UI's Markdown would turn into links, images or markup.
var inert = strings.NewReplacer("<", "‹", ">", "›", "](", "] (", "://", ":∕∕", "\n", " ")

// Summary fits a line under the server's limit of 400 bytes, JSON escapes included.
func Summary(text string) string {
	return finding.Clip(strings.Map(func(r rune) rune {
		if r < ' ' || r == '&' || r == '\u2028' || r == '\u2029' || r == '\ufffd' {
			return ' '
		}
		return r
	}, inert.Replace(text)), 160)
}
