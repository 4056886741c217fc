package workflows_test

import (
	"compress/gzip"
	"errors"
	"log/slog"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/workflows"
)

func saved(t *testing.T, path string) *history.History {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	require.NoError(t, err)
	events, err := client.HistoryFromJSON(text, client.HistoryJSONOptions{})
	require.NoError(t, err)
	return events
}

func replay(events *history.History) error {
	replayer := worker.NewWorkflowReplayer()
	workflows.Register(replayer)
	return replayer.ReplayWorkflowHistory(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), events)
}

func TestAHistoryOfThePresentRulesReplays(t *testing.T) {
	require.NoError(t, replay(saved(t, "testdata/present.json.gz")),
		"the rules have changed: raise loop.RulesVersion and regenerate the history with\n\tgo test ./e2e -run TestRecordAHistory -save-history")
}

func TestAHistoryOfOlderRulesIsRecognised(t *testing.T) {
	require.ErrorContains(t, replay(saved(t, "testdata/outdated.json.gz")), `removed support of version -1. for "rules"`)
}

func TestAFleetLeavesAHistoryOfNewerRulesAlone(t *testing.T) {
	newer := saved(t, "testdata/present.json.gz")
	input, inputErr := converter.GetDefaultDataConverter().ToPayloads(workflows.RunInput{Order: &record.Order{}})
	version, versionErr := converter.GetDefaultDataConverter().ToPayloads(loop.RulesVersion + 1)
	require.NoError(t, errors.Join(inputErr, versionErr))
	newer.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().Input = input
	for _, event := range newer.GetEvents() {
		if marker := event.GetMarkerRecordedEventAttributes(); marker.GetMarkerName() == "Version" {
			marker.Details["version"] = version
		}
	}
	require.ErrorContains(t, replay(newer), "too old to support version")
}
