package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/testenv"
)

var (
	kills     = flag.Int("kills", 8, "how many times TestChaos kills the run or the engine, at least")
	chaosSeed = flag.Uint64("chaos-seed", 1, "the seed of TestChaos")
)

// story plans, fails, escalates, drifts, is rolled back, is challenged and refactors. What a call
// does depends only on its step, so that a call that is cut short is the same when made again.
const story = `
-- files/play --
echo $$ >> "$calls/pids"
sleep 0.03
case $DUALRING_PHASE.$DUALRING_STEP in
plan.*) cat "$WORK/text.blueprint.md" ;;
green.[123]) echo wrong $DUALRING_STEP > answer.txt ;;
escalation.4) answer=$(verdict rewrite blocker 'say right') ;;
green.5) echo right > answer.txt; echo drift > extra.txt ;;
review.6) answer=$(verdict intent-drift blocker 'no extras') ;;
green.7) echo right > answer.txt ;;
review.8) answer=$(verdict pass warning 'end with a full stop') ;;
refactor.10) echo right. > answer.txt ;;
review.*) answer=$(verdict pass) ;;
*) exit 1 ;;
esac
answer=${answer:-'{"note": 0}'}
echo "${answer%\}}, \"usage\": {\"input_tokens\": 10, \"output_tokens\": 1, \"cost_usd\": 0.25}}"
echo $DUALRING_PHASE.$DUALRING_STEP >> "$calls/finished"
`

// TestChaos kills the run, the engine or both at random moments. Every run must end as an undisturbed one does.
func TestChaos(t *testing.T) {
	t.Parallel()
	w := newWorld(t, story)
	w.env = append(w.env, "DUALRING_CHALLENGERS=rival")
	w.sh("sh sample.sh text; mkdir play; for p in plan green escalation review challenge refactor; do cp files/play play/$p; done")
	start := func(id string) *process { return w.start("run", "correct the answer", "--id", id, "--json") }
	began := time.Now()
	calm := start("calm").ends(0)
	span := time.Since(began)
	require.Equal(t, 12, calm.Steps.Total)

	random := rand.New(rand.NewPCG(*chaosSeed, 0))
	done, runs := 0, 0
	for ; done < *kills; runs++ {
		id := fmt.Sprintf("run%d", runs)
		run := start(id)
		w.await("state/runs/" + id)
		// The first kill may fall anywhere in the run, and the others soon after, in its recovery.
		for limit := span; ; limit = span / 3 {
			select {
			case <-run.done:
			case <-time.After(time.Duration(random.Int64N(int64(limit)))):
				victim := random.IntN(3)
				if victim != 0 {
					w.signalEngine(syscall.SIGKILL)
				}
				if victim != 1 {
					run.kill()
					run = w.start("resume", id, "--json")
				}
				if done++; random.IntN(6) > 0 {
					continue
				}
			}
			break
		}
		rec := run.ends(0)
		require.Equal(t, calm.Tree, rec.Tree, id)
		require.Equal(t, string(calm.Tree), w.sh("git -C repo rev-parse dualring/"+id+"^{tree}"))
		require.Equal(t, calm.Steps, rec.Steps, id)
		require.Len(t, rec.OuterVerdicts, len(calm.OuterVerdicts), id)
		require.Equal(t, w.read("calls/calm/finished"), w.read("calls/"+id+"/finished"), "%s repeated a finished call", id)
		require.InDelta(t, calm.Budget.CostUsed, rec.Budget.CostUsed, 1e-9, "%s miscounted its spend", id)
		for pid := range strings.FieldsSeq(w.read("calls/" + id + "/pids")) {
			testenv.WriteFile(t, w.path("pid"), pid)
			require.False(t, w.alive("pid"), "%s left process %s", id, pid)
		}
	}
	t.Logf("%d kills in %d runs", done, runs)
}
