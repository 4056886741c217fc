package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/dualring/dualring/activities"
	"github.com/dualring/dualring/internal/board"
	"github.com/dualring/dualring/internal/spend"
)

// Span is the jobs of one stage that are still to be started.
type Span struct {
	Stage board.Stage `json:"stage"`
	Next  int         `json:"next"`
	Count int         `json:"count"`
}

// EvalInput is a board at its start, or at the end of an earlier history.
type EvalInput struct {
	Spans []Span `json:"spans"`
	// Jobs is how many run at once.
	Jobs int `json:"jobs"`
}

// EvalResult is how a board's workflow ended.
type EvalResult struct {
	// Stopped is why jobs are left. Another workflow can take them up.
	Stopped *spend.Failure `json:"stopped,omitempty"`
}

// jobsPerHistory keeps a history short enough to replay at once after a crash.
const jobsPerHistory = 200

// Eval runs a board's canaries, then its trials, then its judges.
func Eval(ctx workflow.Context, in EvalInput) (EvalResult, error) {
	var result EvalResult
	started, running := 0, 0
	historyFull := func() bool { return started >= jobsPerHistory || workflow.GetInfo(ctx).GetContinueAsNewSuggested() }
	for len(in.Spans) > 0 && result.Stopped == nil {
		if historyFull() {
			return result, workflow.NewContinueAsNewError(ctx, Eval, in)
		}
		span := &in.Spans[0]
		for ; span.Next < span.Count && result.Stopped == nil && !historyFull(); span.Next++ {
			job := board.Job{Stage: span.Stage, Index: span.Next}
			title := fmt.Sprintf("%s %d of %d", span.Stage, span.Next+1, span.Count)
			started, running = started+1, running+1
			workflow.Go(ctx, func(ctx workflow.Context) {
				stopped := finishJob(ctx, title, job, func() bool { return result.Stopped != nil })
				if running--; result.Stopped == nil {
					result.Stopped = stopped
				}
			})
			if err := workflow.Await(ctx, func() bool { return running < in.Jobs }); err != nil {
				return result, err
			}
		}
		if err := workflow.Await(ctx, func() bool { return running == 0 }); err != nil {
			return result, err
		}
		if span.Next >= span.Count {
			in.Spans = in.Spans[1:]
		}
	}
	return result, nil
}

// maxWaits is how often one job waits for its provider before the board stops.
const maxWaits = 6

// finishJob waits out a provider's troubles, and returns why the board must stop, if it must.
func finishJob(ctx workflow.Context, title string, job board.Job, stopping func() bool) *spend.Failure {
	var e *activities.Evals
	activity := map[board.Stage]any{board.Canary: e.Canary, board.Trial: e.Trial, board.Judge: e.Judge}[job.Stage]
	for try := 0; !stopping(); try++ {
		var result activities.EvalResult
		if err := start(ctx, title, activity, activities.EvalInput{Job: job, Try: try}).Get(ctx, &result); err != nil {
			return &spend.Failure{Class: spend.Fatal, Message: faulted(err).Message}
		}
		setback := result.Setback
		if setback == nil || try == maxWaits || setback.Class != spend.RateLimited && setback.Class != spend.Transient {
			return setback
		}
		pause := max(10*time.Second<<try, setback.ResetAt.Sub(workflow.Now(ctx)))
		// Only a cancellation ends it with an error, and then the next activity fails too.
		_, _ = workflow.AwaitWithOptions(ctx, workflow.AwaitOptions{Timeout: pause, TimerOptions: workflow.TimerOptions{Summary: "Wait for the provider"}}, stopping)
	}
	return nil
}
