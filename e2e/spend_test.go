package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/modelserver"
)

func TestAFaultAfterACallKeepsItsSpend(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
-- play/plan --
touch "$calls/started"
until [ -e "$WORK/go" ]; do sleep 0.02; done
cat "$WORK/text.blueprint.md"
echo '{"usage": {"cost_usd": 2}}'
-- play/green --
echo right > answer.txt
`)
	w.sh("sh sample.sh text")
	run := w.start("run", "make it right", "--id", "r", "--json")
	w.await("calls/r/started")
	w.sh("rm -rf state/runs/r/blueprints; touch state/runs/r/blueprints go")
	rec := run.ends(3)
	require.Contains(t, rec.Diagnosis, "could not run the planner")
	require.InDelta(t, 2, rec.Budget.CostUsed, 1e-9)

	w.sh("rm state/runs/r/blueprints")
	w.start("resume").ends(0)
}

func TestAUsageLimitIsWaitedOutThroughARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
-- play/green.1 --
until [ -e "$WORK/calls/reset" ]; do touch "$calls/asking"; sleep 0.02; done
echo "usage limit reached, resets $(cat "$WORK/calls/reset")" >&2
exit 1
-- play/green.2 --
echo right $DUALRING_STEP > answer.txt
`)
	w.sh("sh sample.sh text")
	run := w.runText("r")
	w.await("calls/r/asking")
	reset := time.Now().Add(8 * time.Second).Truncate(time.Second).In(time.FixedZone("", 5*3600+1800))
	w.sh("echo " + reset.Format(time.RFC3339) + " > reset.new; mv reset.new calls/reset")
	require.Eventually(t, func() bool { return strings.Contains(w.read("state/runs/r/journal.jsonl"), "rate-limited") }, patience, 20*time.Millisecond)
	run.kill()

	require.Equal(t, 2, w.start("resume", "--json").ends(0).Steps.Total)
	require.Equal(t, "right 1", w.sh("git -C repo show dualring/r:answer.txt"))
	retried, err := os.Stat(w.path("calls/r/green.2"))
	require.NoError(t, err)
	require.False(t, retried.ModTime().Before(reset.Add(-time.Second)), "the coder was called before the limit reset")
}

// The scripted model never ends its turn, so only the cap can.
func TestACapStopsClaudeCodeInMidTurn(t *testing.T) {
	t.Parallel()
	for flag, limit := range map[string]string{"--max-cost": "0.02", "--max-tokens": "5000"} {
		w := newWorld(t, "")
		w.sh("sh sample.sh text")
		w.withCLIs(func(modelserver.Turn) modelserver.Step { return modelserver.Shell("echo more >> answer.txt") }, "claude")
		rec := w.runText("r", flag, limit).ends(1)
		require.EqualValues(t, "resource-capped", rec.Assessment.TerminalCause)
		require.Contains(t, rec.Diagnosis, flag)
		require.Zero(t, rec.Steps.Total)
		require.Contains(t, w.sh("git -C repo show dualring/r-wip:answer.txt"), "more")
	}
}
