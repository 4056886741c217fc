package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/testenv"
)

func (w *world) runText(id string, flags ...string) *process {
	w.t.Helper()
	return w.start(append([]string{"run", "--blueprint", w.path("text.blueprint.md"), "--id", id, "--json"}, flags...)...)
}

func (w *world) enginePID() int {
	var status struct {
		PID int `json:"pid"`
	}
	require.NoError(w.t, json.Unmarshal([]byte(w.sh("dualring engine status --json")), &status))
	return status.PID
}

// signalEngine signals this world's own engine, if it is up.
func (w *world) signalEngine(signal syscall.Signal) {
	if pid := w.enginePID(); pid > 0 {
		_ = syscall.Kill(pid, signal)
	}
}

// alive reports whether the process whose id is in a file still runs. A zombie does not.
func (w *world) alive(pidFile string) bool {
	pid, err := strconv.Atoi(strings.TrimSpace(w.read(pidFile)))
	require.NoError(w.t, err)
	if stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat"); err == nil {
		return !strings.Contains(string(stat), ") Z ")
	}
	return syscall.Kill(pid, 0) == nil
}

func TestKilledInMidTurn(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "setsid")
	w := newWorld(t, `
-- play/green.1 --
echo '{"usage": {"cost_usd": 1}}'
echo still wrong > answer.txt
-- play/green.2 --
echo half > half.txt
setsid sh -c 'trap "" TERM HUP; echo $$ > "$0.new"; mv "$0.new" "$0"; while :; do date >> noise.txt; sleep 0.01; done' "$calls/stray" &
sleep 600
-- play/green.3 --
rm -f noise.txt
sleep 0.2
echo right > answer.txt
echo '{"usage": {"cost_usd": 2}}'
`)
	w.sh("sh sample.sh text")
	run := w.runText("r")
	w.await("calls/r/stray")
	run.kill()
	require.Equal(t, "paused", w.start("status", "r", "--json").ends(0).Status)

	rec := w.start("resume", "--json").ends(0)
	require.False(t, w.alive("calls/r/stray"))
	require.Equal(t, 2, rec.Steps.Inner, "the interrupted turn counts once")
	require.InDelta(t, 3.0, rec.Budget.CostUsed, 1e-9)
	require.Equal(t, "answer.txt\nhalf.txt", w.sh("git -C repo diff --name-only main dualring/r"), "its edits are kept, and it had no second writer")
}

// gated is a turn that waits until the test lets it go.
const gated = `
-- play/green --
touch "$calls/working"
until [ -e "$calls/go" ]; do sleep 0.02; done
echo right > answer.txt
`

func TestEngineDiesInMidTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gated)
	w.sh("sh sample.sh text")
	run := w.runText("r")
	w.await("calls/r/working")
	w.signalEngine(syscall.SIGKILL)
	w.sh("touch calls/r/go")
	require.Equal(t, 2, run.ends(0).Steps.Total)
	require.Equal(t, "1\n", w.read("calls/r/green"))
}

func TestSleepCostsNoTurnAndNoTime(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gated)
	w.sh("sh sample.sh text")
	started := time.Now()
	run := w.runText("r")
	w.await("calls/r/working")
	engine := w.enginePID()
	const nap = 8 * time.Second // longer than the heartbeat's timeout
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGCONT} {
		require.NoError(t, syscall.Kill(engine, signal))
		require.NoError(t, run.Process.Signal(signal))
		if signal == syscall.SIGSTOP {
			time.Sleep(nap)
		}
	}
	time.Sleep(2 * time.Second) // for the server to give up on the attempt
	w.sh("touch calls/r/go")
	rec := run.ends(0)
	require.Equal(t, "1\n", w.read("calls/r/green"))
	require.Less(t, rec.Budget.TimeUsed, (time.Since(started) - nap + 2*time.Second).Seconds())
}

func TestVerdictsAreVoidWhenTheTreeChanges(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
-- play/green --
echo right $n > answer.txt
pwd > "$calls/dir"
-- play/review.1 --
touch "$calls/reviewing"
sleep 600
`)
	w.sh("sh sample.sh text")
	run := w.runText("r")
	w.await("calls/r/reviewing")
	run.kill()
	w.sh(`echo spoilt > "$(cat calls/r/dir)/answer.txt"`)
	require.Equal(t, 2, w.start("resume", "--json").ends(0).Steps.Inner)
	require.Equal(t, "right 2", w.sh("git -C repo show dualring/r:answer.txt"))
}

func TestResumeAll(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gated)
	w.sh("sh sample.sh text")
	for _, id := range []string{"a", "b"} {
		run := w.runText(id)
		w.await("calls/" + id + "/working")
		require.NoError(t, run.Process.Signal(os.Interrupt))
		require.Equal(t, record.NonTerminal, run.ends(130).Outcome)
		w.sh("touch calls/" + id + "/go")
	}
	w.start("resume", "--all").ends(0)
	require.Equal(t, "dualring/a\ndualring/b", w.sh("git -C repo branch --list 'dualring/*' --format='%(refname:short)'"))
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gated)
	w.sh("sh sample.sh text; mkdir state")
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", w.path("state")).CombinedOutput(); err != nil {
		testenv.Missing(t, "a small disk cannot be mounted: "+string(output))
	}
	t.Cleanup(func() {
		stopEngine(w.env)
		require.NoError(t, exec.Command("umount", "-l", w.path("state")).Run())
	})
	run := w.runText("r")
	w.await("calls/r/working")
	w.sh("cat /dev/zero > state/filler || true; touch calls/r/go")
	run.ends(2)
	require.Regexp(t, "(?s)(is full|no space left).*dualring resume r", run.stderr.String())

	w.sh("rm state/filler")
	resumed := w.start("resume", "--json")
	<-resumed.done
	if resumed.ProcessState.ExitCode() == 3 {
		// The fault reached the loop before the pause did, and a suspension takes its own resume.
		resumed = w.start("resume", "--json")
	}
	require.Equal(t, record.Converged, resumed.ends(0).Outcome)
}

func TestNohupOutlastsTheTerminal(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
-- play/green.1 --
touch "$calls/working"
until [ -e "$WORK/hung-up" ]; do sleep 0.05; done
echo right > answer.txt
`)
	w.sh("sh sample.sh text")
	run := w.startProgram("nohup", binary, "run", "--blueprint", w.path("text.blueprint.md"), "--id", "r", "--json")
	w.await("calls/r/working")
	require.NoError(t, run.Process.Signal(syscall.SIGHUP))
	w.sh("sleep 0.2; touch hung-up")
	require.Equal(t, record.Converged, run.ends(0).Outcome)
}
