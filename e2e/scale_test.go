package e2e

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"google.golang.org/protobuf/proto"

	"github.com/dualring/dualring/internal/loop"
)

func TestTwentyRunsInOneRepository(t *testing.T) {
	w := newWorld(t, "-- play/green --\necho right $DUALRING_RUN > answer.txt\n")
	w.sh("sh sample.sh text")
	var runs []*process
	for i := range 20 {
		runs = append(runs, w.runText(fmt.Sprintf("r%d", i)))
	}
	for _, run := range runs {
		rec := run.ends(0)
		require.Equal(t, "right "+rec.RunID, w.sh("git -C repo show "+rec.Branch+":answer.txt"))
	}
}

func TestHugeDiffLogAndLine(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
-- repo/dualring.yaml --
tdd: false
gates:
  commands:
    - name: loud
      run: |
        test -e big.txt || exit 1
        grep -q right answer.txt && exit 0
        yes 'a long line of a very long log, which goes on and on for five hundred megabytes' | head -c 500000000
        head -c 1000000 /dev/zero | tr '\0' x
        exit 1
-- play/green.1 --
seq -f 'this is line %09.0f of a five-megabyte change' 105000 > big.txt
head -c 1000000 /dev/zero | tr '\0' y | tee line.txt
-- play/green.2 --
echo right > answer.txt
`)
	w.sh("sh sample.sh text")
	run := w.runText("r")
	rec := run.ends(0)
	require.Equal(t, 3, rec.Steps.Total)
	parts := rec.OuterVerdicts[0].Parts
	require.Greater(t, parts, 25)
	require.Equal(t, "105000", w.sh("cat calls/r/review.* | grep -c '^+this is line'"), "no line is cut from the review")
	require.Less(t, len(w.read("calls/r/green.2")), 20<<10)
	if usage, ok := run.ProcessState.SysUsage().(*syscall.Rusage); ok && runtime.GOOS == "linux" {
		t.Logf("the worker's peak memory was %d MB", usage.Maxrss>>10)
		require.Less(t, usage.Maxrss, int64(300<<10))
	}
	for _, event := range w.histories("r")[0].GetEvents() {
		require.Less(t, proto.Size(event), 256<<10)
	}
}

// probe stalls into an escalation and a degrade, drifts once, and otherwise fixes one case a turn.
// It is long enough to fill one history.
const probe = `
-- repo/count --
360
-- play/green --
mkdir -p state
fixed=$(grep -lx ok state/* 2>/dev/null | wc -l)
if grep -q 'target is narrowed' "$prompt"; then
	for i in $(seq 345 352); do echo ok > state/$i; done
	touch "$calls/narrowed"
elif [ $fixed = 344 ] && [ ! -e "$calls/narrowed" ]; then
	:
else
	echo ok > state/$((fixed + 1))
fi
-- play/review.1 --
verdict intent-drift blocker 'not what was meant'
`

func TestProbeOfOverTwoHundredSteps(t *testing.T) {
	t.Parallel()
	w := newWorld(t, probe)
	w.sh("sh sample.sh cases")
	rec := w.start("probe", "--blueprint", w.path("cases.blueprint.md"), "--id", "p", "--max-steps", "600", "--json").ends(0)
	require.Greater(t, rec.Steps.Total, 200)
	var fired []loop.BreakerAction
	for _, breaker := range rec.BreakersFired {
		fired = append(fired, breaker.Action)
	}
	require.Equal(t, []loop.BreakerAction{loop.Escalate, loop.Escalate, loop.Degrade}, fired)
	require.Len(t, rec.Rollbacks, 1)
	require.Equal(t, "l4-evidenced", rec.Assessment.ProvisionalVerdict)
	require.Equal(t, []string{"caveat-2-unproven-at-scale"}, rec.Assessment.CaveatsAddressed)

	third, last := w.read("calls/p/green.3"), w.read(fmt.Sprintf("calls/p/green.%d", rec.Steps.Inner))
	require.LessOrEqual(t, 2*len(last), 3*len(third))
	require.Equal(t, "0", w.sh("cat calls/p/review.* calls/p/escalation.* | grep -c RAW-GATE-LOG || true"))
	first := w.histories("p")[0].GetEvents()
	require.Equal(t, enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW, first[len(first)-1].GetEventType())
	require.Regexp(t, "(?s)^Proven L4.*proves the machinery, not a model", w.sh("cd repo; dualring grade"))
}
