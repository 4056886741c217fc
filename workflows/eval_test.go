package workflows

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/dualring/dualring/activities"
	"github.com/dualring/dualring/internal/board"
	"github.com/dualring/dualring/internal/spend"
)

// runTrials runs a board of trials, one at a time, on a clock that skips waits.
func runTrials(count int, setback func(activities.EvalInput, time.Time) *spend.Failure) (env *testsuite.TestWorkflowEnvironment, asked int, waited time.Duration) {
	env = new(testsuite.WorkflowTestSuite).NewTestWorkflowEnvironment()
	env.SetTestTimeout(5 * time.Minute)
	start := env.Now()
	env.RegisterActivityWithOptions(func(_ context.Context, in activities.EvalInput) (activities.EvalResult, error) {
		asked++
		return activities.EvalResult{Setback: setback(in, start)}, nil
	}, activity.RegisterOptions{Name: "Trial"})
	env.ExecuteWorkflow(Eval, EvalInput{Jobs: 1, Spans: []Span{{Stage: board.Trial, Count: count}}})
	return env, asked, env.Now().Sub(start)
}

func TestABoardWaitsForARateLimitToReset(t *testing.T) {
	env, asked, waited := runTrials(2, func(in activities.EvalInput, start time.Time) *spend.Failure {
		if in.Index == 0 && in.Try == 0 {
			return &spend.Failure{Class: spend.RateLimited, ResetAt: start.Add(5 * time.Hour)}
		}
		return nil
	})
	var result EvalResult
	require.NoError(t, env.GetWorkflowResult(&result))
	require.Nil(t, result.Stopped)
	require.Equal(t, 3, asked)
	require.GreaterOrEqual(t, waited, 5*time.Hour)
}

func TestABoardStopsWhenAProviderStaysDown(t *testing.T) {
	env, asked, _ := runTrials(9, func(activities.EvalInput, time.Time) *spend.Failure { return &spend.Failure{Class: spend.Transient} })
	var result EvalResult
	require.NoError(t, env.GetWorkflowResult(&result))
	require.Equal(t, spend.Transient, result.Stopped.Class)
	require.Equal(t, maxWaits+1, asked)
}

func TestALongBoardContinuesAsNew(t *testing.T) {
	env, asked, _ := runTrials(500, func(activities.EvalInput, time.Time) *spend.Failure { return nil })
	var continued *workflow.ContinueAsNewError
	require.ErrorAs(t, env.GetWorkflowError(), &continued)
	var next EvalInput
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(continued.Input, &next))
	require.Equal(t, []Span{{board.Trial, asked, 500}}, next.Spans)
	require.Equal(t, jobsPerHistory, asked)
}
