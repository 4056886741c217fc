package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/testenv"
)

// releaseCommit is the oldest release whose runs must go on.
const releaseCommit = "cfb6232"

// buildRelease keeps the binary in the user's cache, as it never changes.
var buildRelease = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	path := filepath.Join(cache, "dualring-test", releaseCommit, "dualring")
	if err != nil || disk.Exists(path) {
		return path, err
	}
	build := exec.Command("sh", "-ec", `mkdir -p "${2%/*}"; source=$(mktemp -d "$2.XXXXXX"); trap 'rm -rf "$source"' EXIT
		git -C .. archive "$1" | tar -x -C "$source"
		CGO_ENABLED=0 go build -C "$source" -buildvcs=false -ldflags='-s -w' -o built ./cmd/dualring
		mv "$source/built" "$2"`, "sh", releaseCommit, path)
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// released starts a command of the released binary.
func (w *world) released(args ...string) *process {
	w.t.Helper()
	if exec.Command("git", "cat-file", "-e", releaseCommit+"^{commit}").Run() != nil {
		testenv.Missing(w.t, "this checkout lacks the commit "+releaseCommit)
	}
	path, err := buildRelease()
	require.NoError(w.t, err)
	return w.startProgram(path, args...)
}

func (w *world) runReleased(id string, flags ...string) *process {
	w.t.Helper()
	return w.released(append([]string{"run", "--blueprint", w.path("text.blueprint.md"), "--id", id}, flags...)...)
}

// upgradeFiles has a run's first turn get the answer wrong and its next put it right, though that one
// hangs if the test has asked for it. The first review suspends the runs whose names say so.
const upgradeFiles = `
-- play/green --
echo $n > "turn-$DUALRING_RUN.txt"
[ $n = 1 ] && echo wrong > answer.txt && exit 0
case $DUALRING_RUN in eval-*) name=trial ;; *) name=$DUALRING_RUN ;; esac
mv "$WORK/calls/hold-$name" "$WORK/calls/held-$name" 2>/dev/null && sleep 600
echo right > answer.txt
-- play/review.1 --
case $DUALRING_RUN in suspended*) verdict blueprint-defect blocker unclear ;; *) verdict pass ;; esac
-- play/plan --
cat "$WORK/text.blueprint.md"
-- plan.md --
# Two
### Task 1: First
### Task 2: Second
Depends on: 1
-- held/check.sh --
grep -qx right answer.txt
-- board.yaml --
kind: autonomy
fixture: samples/text
blueprint: text.blueprint.md
held_out: held
verify: sh check.sh
`

// calls counts a run's calls of the planner, the coder and the reviewer.
func (w *world) calls(id string) string {
	return w.sh("cd calls/" + id + "; for role in plan green review; do echo $role $(cat $role 2>/dev/null || echo 0); done | xargs")
}

// interrupt kills a command in the next turn of a run that can hang.
func (w *world) interrupt(id string, start func() *process) {
	w.t.Helper()
	w.sh("touch calls/hold-" + id)
	p := start()
	w.await("calls/held-" + id)
	p.kill()
}

// opens reads a run in each way that a person can, and expects it to have that status.
func (w *world) opens(id, status string) {
	w.t.Helper()
	require.Contains(w.t, w.sh("cd repo; dualring status "+id), status)
	require.Equal(w.t, status, w.start("record", id).ends(0).Status, id)
	w.sh(fmt.Sprintf(`cd repo; dualring report %s --out "$WORK/%[1]s.html"`, id))
	require.Contains(w.t, w.read(id+".html"), id)
}

func (w *world) latestHistory(id string) []*history.HistoryEvent {
	all := w.histories(id)
	return all[len(all)-1].GetEvents()
}

// replacesHistories returns a check that these workflows have since moved to histories that record the rules.
func (w *world) replacesHistories(ids ...string) (check func()) {
	marked := func(id string) bool {
		return slices.ContainsFunc(w.latestHistory(id), func(event *history.HistoryEvent) bool {
			return event.GetMarkerRecordedEventAttributes().GetMarkerName() == "Version"
		})
	}
	execution := func(id string) string {
		return w.latestHistory(id)[0].GetWorkflowExecutionStartedEventAttributes().GetOriginalExecutionRunId()
	}
	before := map[string]string{}
	for _, id := range ids {
		require.False(w.t, marked(id), id)
		before[id] = execution(id)
	}
	return func() {
		for _, id := range ids {
			require.NotEqual(w.t, before[id], execution(id), id)
			require.True(w.t, marked(id), id)
		}
	}
}

func TestUpgradeOfOneMachine(t *testing.T) {
	t.Parallel()
	w := newWorld(t, upgradeFiles)
	w.sh("sh sample.sh text")
	w.runReleased("converged").ends(0)
	w.runReleased("suspended").ends(3)
	w.interrupt("killed", func() *process { return w.runReleased("killed") })
	w.interrupt("unwanted", func() *process { return w.runReleased("unwanted") })
	for _, id := range []string{"plan", "unwanted-plan"} {
		w.interrupt(id+".t2", func() *process { return w.released("run", "--plan", w.path("plan.md"), "--id", id) })
	}
	w.interrupt("trial", func() *process { return w.released("eval", w.path("board.yaml"), "--id", "board", "--jobs", "1") })
	trial := w.sh("ls state/runs | grep ^eval-")
	replaced := w.replacesHistories("converged", "suspended", "killed", "unwanted", "plan", "plan.t2", "unwanted-plan", "unwanted-plan.t2", trial)
	w.released("engine", "stop").ends(0)

	for id, status := range map[string]string{"converged": "converged", "suspended": "suspended", "killed": "paused", "plan": "paused", trial: "paused"} {
		w.opens(id, status)
	}
	w.start("resume", "converged", "--note", "once more").ends(0)
	w.start("resume", "suspended", "--note", "it is clear enough").ends(0)
	for id, task := range map[string]string{"unwanted": "unwanted", "unwanted-plan": "unwanted-plan.t2"} {
		w.start("cancel", id).ends(0)
		w.opens(task, "cancelled")
		require.Equal(t, "2", w.sh(fmt.Sprintf("git -C repo show dualring/%s-wip:turn-%[1]s.txt", task)), "the turn that was cut short is kept")
	}
	w.start("resume", "--all").ends(0)

	// Each has one more turn than before: the one that was killed, or the one that a note asked for.
	for id, calls := range map[string]string{
		"converged": "plan 0 green 3 review 2", "suspended": "plan 0 green 3 review 2", "killed": "plan 0 green 3 review 1",
		"plan.t2": "plan 1 green 3 review 1", trial: "plan 0 green 3 review 1",
	} {
		require.Equal(t, calls, w.calls(id), id)
		w.opens(id, "converged")
	}
	require.Equal(t, "plan 1 green 2 review 1", w.calls("plan.t1"))
	require.Equal(t, "plan 0 green 2 review 0", w.calls("unwanted"))
	w.opens("plan", "converged")
	board := w.start("resume", "board", "--json").report(0)
	require.Equal(t, "1/1 0/1", fractions(board.Performance[0].Solved, board.Performance[1].Solved))
	replaced()
}

func TestUpgradeOfAFleet(t *testing.T) {
	t.Parallel()
	w := newWorld(t, upgradeFiles)
	url := w.withRemote()
	cluster := w.joinOwnCluster()
	base := w.sh("git -C remote.git rev-parse main")
	old := w.on("a").released("worker", "--slots", "4")
	var runs []*process
	for _, id := range []string{"suspended", "suspended-unwanted", "noted", "queued"} {
		runs = append(runs, w.runReleased(id, "--fleet", "--repo", url))
	}
	for i, code := range []int{3, 3, 0, 0} {
		runs[i].ends(code)
	}
	old.kill()

	// The worker dies with its slots full: one run in its first history, and one in a history that began with
	// a note. A third has a note that it has not yet been able to push.
	old = w.on("a").released("worker", "--slots", "2")
	w.sh("touch calls/hold-killed calls/hold-noted")
	w.runReleased("killed", "--fleet", "--repo", url, "--base", "main", "--detach").ends(0)
	w.released("resume", "noted", "--note", "once more", "--detach").ends(0)
	w.await("calls/held-killed")
	w.await("calls/held-noted")
	w.released("resume", "queued", "--note", "once more", "--detach").ends(0)
	require.Eventually(t, func() bool {
		return slices.ContainsFunc(cluster.latestHistory("queued"), func(event *history.HistoryEvent) bool {
			return event.GetEventType() == enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED
		})
	}, patience, 50*time.Millisecond)
	old.kill()
	replaced := cluster.replacesHistories("suspended", "suspended-unwanted", "killed", "noted", "queued")
	w.sh("cd repo; git commit -q --allow-empty -m later; git push -q ../remote.git main")
	w.opens("suspended", "suspended")

	w.on("a").start("worker", "--slots", "4")
	require.Eventually(t, func() bool {
		return w.sh("for id in killed noted queued; do git -C remote.git show dualring/$id:turn-$id.txt 2>&1 || true; done | xargs -0") == "3\n4\n3"
	}, patience, 200*time.Millisecond, "no command is needed")
	require.Equal(t, base, w.sh("git -C remote.git rev-parse dualring/killed~1"), "the base stays where it was")

	// A machine that has never seen these runs finds them by their memo.
	require.Equal(t, record.Converged, w.on("reader").start("watch", "killed", "--json").ends(0).Outcome)
	w.start("resume", "suspended", "--note", "it is clear enough").ends(0)
	require.Equal(t, "cancelled", w.start("cancel", "suspended-unwanted", "--json").ends(0).Status)
	for id, calls := range map[string]string{
		"killed": "plan 0 green 3 review 1", "suspended": "plan 0 green 3 review 2", "noted": "plan 0 green 4 review 2", "queued": "plan 0 green 3 review 2",
	} {
		w.start("watch", id).ends(0)
		w.opens(id, "converged")
		require.Equal(t, calls, w.calls(id), id)
	}
	for _, id := range []string{"noted", "queued"} {
		require.Equal(t, 1, strings.Count(w.sh("git -C remote.git show refs/dualring/"+id+"/record:journal.jsonl"), "a person noted"), id)
	}
	require.Contains(t, cluster.latestHistory("killed")[0].GetWorkflowExecutionStartedEventAttributes().GetSearchAttributes().GetIndexedFields(), "DualringRepo")
	replaced()
}
