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

// The search attributes by which runs can be filtered, on a cluster that has them.
var (
	RepoAttribute    = temporal.NewSearchAttributeKeyKeyword("DualringRepo")
	PhaseAttribute   = temporal.NewSearchAttributeKeyKeyword("DualringPhase")
	OutcomeAttribute = temporal.NewSearchAttributeKeyKeyword("DualringOutcome")
)

// desk is where a run or a plan meets people: it takes their decisions, and tells them how things stand.
type desk struct {
	id    string
	state *loop.State
	// inbox holds decisions not yet applied, and decided counts those that were.
	inbox   []loop.Decision
	decided int
}

func newDesk(id string, state *loop.State, first *loop.Decision) desk {
	d := desk{id: id, state: state}
	if first != nil {
		d.inbox = append(d.inbox, *first)
	}
	return d
}

func (d *desk) quiet(ctx workflow.Context) bool {
	return len(d.inbox) == 0 && workflow.AllHandlersFinished(ctx)
}

// listen takes people's decisions. It returns a context that outlives a cancellation by Temporal,
// which counts as a decision to cancel, so that the work is still delivered.
func (d *desk) listen(ctx workflow.Context, check func(loop.Decision) error) (workflow.Context, error) {
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	workflow.Go(lasting, func(waiting workflow.Context) {
		ctx.Done().Receive(waiting, nil)
		d.inbox = append(d.inbox, loop.Decision{Cancel: true})
	})
	if err := workflow.SetQueryHandler(ctx, SeqQuery, func() (int, error) { return d.state.Seq, nil }); err != nil {
		return nil, err
	}
	return lasting, workflow.SetUpdateHandlerWithOptions(lasting, DecideUpdate,
		func(ctx workflow.Context, decision loop.Decision) (int, error) {
			d.inbox = append(d.inbox, decision)
			turn := d.decided + len(d.inbox)
			err := workflow.Await(ctx, func() bool { return d.decided >= turn })
			return d.state.Seq, err
		},
		workflow.UpdateHandlerOptions{Validator: check})
}

// decide hands the oldest decision to apply, and answers its sender once that has returned.
func (d *desk) decide(apply func(loop.Decision) error) error {
	err := apply(d.inbox[0])
	d.inbox = d.inbox[1:]
	d.decided++
	return err
}

// report is what readers are to see after the action seq has led to these notes.
func (d *desk) report(ctx workflow.Context, seq int, notes []loop.Note) activities.PublishInput {
	s, now := d.state, workflow.Now(ctx)
	return activities.PublishInput{
		Run: d.id, Checkpoint: record.Checkpoint{At: now, State: *s},
		Entry: record.Entry{Before: s.Told - len(notes), Seq: seq, At: now, Notes: notes, Usage: s.Usage, Worked: s.Worked},
	}
}

// publishHere writes a report on the worker that runs the workflow, which is a local run's only one.
func publishHere(ctx workflow.Context, report activities.PublishInput) error {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: time.Minute,
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: 5 * time.Second},
	})
	var a *activities.Activities
	return workflow.ExecuteLocalActivity(ctx, a.Publish, report).Get(ctx, nil)
}

// label keeps the run's page and search attributes in the Temporal UI up to date. A workflow that
// was started without the attributes is on a cluster that lacks them.
func (d *desk) label(ctx workflow.Context) error {
	s := d.state
	details := fmt.Sprintf("Phase **%s**, next: %s.\n\n", s.Phase, s.Next.Describe())
	for _, gauge := range s.Gauges() {
		details += fmt.Sprintf("- %s: %s\n", gauge.Name, gauge.Text)
	}
	if s.Stop != nil {
		details += "\n" + Summary(s.Stop.Diagnosis)
	}
	workflow.SetCurrentDetails(ctx, details)

	have := workflow.GetTypedSearchAttributes(ctx)
	phase, _ := have.GetKeyword(PhaseAttribute)
	outcome, _ := have.GetKeyword(OutcomeAttribute)
	if !have.ContainsKey(RepoAttribute) || phase == string(s.Phase) && outcome == string(record.OutcomeOf(s)) {
		return nil
	}
	return workflow.UpsertTypedSearchAttributes(ctx, PhaseAttribute.ValueSet(string(s.Phase)), OutcomeAttribute.ValueSet(string(record.OutcomeOf(s))))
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
