package e2e

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/testenv"
)

var fleetRuns = flag.Int("fleet-runs", 6, "how many runs TestFleetOnPostgreSQL starts")

// fleetFiles has each turn say which worker took it, and wait if the test has asked for that.
const fleetFiles = `
-- play/green --
echo "$WORKER" >> "$calls/workers"
[ $DUALRING_STEP = 1 ] && echo first > first.txt && exit 0
touch "$WORK/calls/at-$WORKER"
while [ -e "$WORK/calls/hold-$WORKER" ]; do sleep 0.05; done
echo right $WORKER > answer.txt
echo 'A turn on the fleet.'
`

// withRemote makes the sample a bare repository that workers are allowed, and returns its URL.
func (w *world) withRemote() string {
	w.sh("sh sample.sh text; git clone -q --bare repo remote.git")
	url := "file://" + w.path("remote.git")
	w.env = append(w.env, "DUALRING_FLEET_REPOSITORIES="+url)
	return url
}

// on returns the world as a host with a state directory of its own sees it.
func (w *world) on(host string) *world {
	return &world{w.t, w.work, append(slices.Clone(w.env), "DUALRING_HOME="+w.path("state-"+host), "WORKER="+host)}
}

func (w *world) joinOwnCluster() (cluster *world) {
	cluster = newWorld(w.t, "")
	cluster.env = append(cluster.env, "DUALRING_ENGINE_IDLE=20m")
	address, token := cluster.engineEnv()
	w.env = append(w.env, "TEMPORAL_ADDRESS="+address, "TEMPORAL_TLS=false", "TEMPORAL_API_KEY="+token)
	return cluster
}

func get(t *testing.T, url string) (status int, body string) {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestFleetSteeringAndDrain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fleetFiles+"-- play/review.1 --\nverdict blueprint-defect blocker 'unclear'\n-- v2.md --\n## Acceptance Criteria\n- AC-1: It is quite right.\n")
	url := w.withRemote()
	w.joinOwnCluster()
	waiting := w.runText("r", "--fleet", "--repo", url, "--detach")
	waiting.ends(0)
	require.Contains(t, waiting.stderr.String(), "No worker is polling")
	require.NoError(t, disk.Remove(w.path("state")), "nothing depends on the starter's machine")

	w.sh("touch calls/hold-a")
	monitor := "127.0.0.1:" + freePort(t)
	first := w.on("a").start("worker", "--listen", monitor, "--slots", "1")
	w.await("calls/at-a")
	_, metrics := get(t, "http://"+monitor+"/metrics")
	require.Contains(t, metrics, "dualring_runs 1")
	require.Contains(t, metrics, `dualring_activity_seconds_count{activity="CoderTurn",result="ok"} 1`)
	require.NoError(t, first.Process.Signal(syscall.SIGTERM))
	require.Eventually(t, func() bool {
		status, _ := get(t, "http://"+monitor+"/readyz")
		return status == http.StatusServiceUnavailable
	}, patience, 20*time.Millisecond)
	w.on("b").start("worker")
	w.sh("rm calls/hold-a")
	first.ends(0)

	// A machine that has never seen the run finds it through the cluster, and steers it.
	elsewhere := w.on("reader")
	require.Equal(t, record.Suspended, elsewhere.start("watch", "r", "--json").ends(3).Outcome)
	require.Equal(t, "a\na\n", w.read("calls/r/workers"), "the drained turn is not taken again")
	require.Equal(t, "right a", w.sh("git -C remote.git show dualring/r-wip:answer.txt"))
	rec := elsewhere.start("resume", "r", "--blueprint", w.path("v2.md"), "--json").ends(0)
	require.Equal(t, "v2", rec.BlueprintVersion)
	require.Equal(t, "dualring/r", w.sh("git -C remote.git branch --list 'dualring/*' --format='%(refname:short)'"))
	require.Contains(t, elsewhere.sh("dualring logs r"), "A turn on the fleet.")
	require.Contains(t, w.on("other").sh("unset TEMPORAL_ADDRESS; dualring diff r --repo "+url), "+right b")
	require.NotContains(t, w.sh("git -C remote.git log -p refs/dualring/r/record"), "agent.sh", "a worker's settings stay with it")
	elsewhere.start("resume", "r", "--note", "once more", "--max-steps", "6").ends(1)

	w.sh("git clone -q --bare repo other.git")
	refused := w.runText("no", "--fleet", "--repo", "file://"+w.path("other.git"))
	refused.ends(2)
	require.Contains(t, refused.stderr.String(), "does not allow the repository")

	w.sh("rm calls/at-b; touch calls/hold-b")
	w.runText("c", "--fleet", "--repo", url, "--detach").ends(0)
	w.await("calls/at-b")
	require.Equal(t, "cancelled", w.start("cancel", "c", "--json").ends(0).Status)
	require.Equal(t, "first", w.sh("git -C remote.git show dualring/c-wip:first.txt"))
}

func TestAHostThatComesBackIsFenced(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fleetFiles)
	url := w.withRemote()
	w.joinOwnCluster()
	w.sh("touch calls/hold-a")
	frozen := w.on("a").start("worker")
	run := w.runText("r", "--fleet", "--repo", url)
	w.await("calls/at-a")
	require.NoError(t, frozen.Process.Signal(syscall.SIGSTOP))
	w.on("b").start("worker")
	require.Equal(t, 3, run.ends(0).Steps.Total)
	require.Equal(t, "first\nright b", w.sh("git -C remote.git show dualring/r:first.txt dualring/r:answer.txt"))

	refs := w.sh("git -C remote.git for-each-ref")
	w.sh("rm calls/hold-a")
	require.NoError(t, frozen.Process.Signal(syscall.SIGCONT))
	require.NoError(t, frozen.Process.Signal(syscall.SIGTERM))
	frozen.ends(0)
	require.Equal(t, refs, w.sh("git -C remote.git for-each-ref"))
}

// temporalOnPostgres starts Temporal's own server on a real database, with the script that the compose file uses.
func (w *world) temporalOnPostgres() {
	port, _ := w.postgres()
	testenv.Need(w.t, "curl")
	for name, path := range map[string]string{"temporal-server": "server", "temporal-sql-tool": "tools/sql"} {
		output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", w.path("bin/"+name), "go.temporal.io/server/cmd/"+path).CombinedOutput()
		require.NoError(w.t, err, "%s", output)
	}
	frontend, web := freePort(w.t), freePort(w.t)
	server := exec.Command("../deploy/temporal.sh")
	server.Env = []string{
		"PATH=" + w.path("bin") + ":" + os.Getenv("PATH"), "TMPDIR=" + w.work, "POSTGRES_SEEDS=127.0.0.1", "POSTGRES_USER=test", "DB_PORT=" + port,
		"FRONTEND_GRPC_PORT=" + frontend, "FRONTEND_HTTP_PORT=" + web, "SQL_MAX_CONNS=8", "SQL_VIS_MAX_CONNS=2", "FRONTEND_MEMBERSHIP_PORT=" + freePort(w.t),
	}
	for _, service := range []string{"HISTORY", "MATCHING", "WORKER"} {
		server.Env = append(server.Env, service+"_GRPC_PORT="+freePort(w.t), service+"_MEMBERSHIP_PORT="+freePort(w.t))
	}
	require.NoError(w.t, server.Start())
	w.t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	require.Eventually(w.t, func() bool {
		status, _ := get(w.t, "http://127.0.0.1:"+web+"/api/v1/namespaces/default/task-queues/any")
		return status == http.StatusOK
	}, patience, 200*time.Millisecond)
	w.env = append(w.env, "TEMPORAL_ADDRESS=127.0.0.1:"+frontend)
}

func TestFleetOnPostgreSQL(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fleetFiles)
	url := w.withRemote()
	w.temporalOnPostgres()
	w.sh("touch calls/hold-a calls/hold-b calls/hold-c")
	doomed := w.on("a").start("worker")
	w.on("b").start("worker")
	w.on("c").start("worker")
	var runs []*process
	for i := range *fleetRuns {
		runs = append(runs, w.runText(fmt.Sprint("r", i), "--fleet", "--repo", url))
	}
	w.await("calls/at-a")
	doomed.kill()
	require.NoError(t, disk.Remove(w.path("state-a")))
	w.sh("rm calls/hold-*")
	moved := 0
	for _, run := range runs {
		rec := run.ends(0)
		require.Equal(t, 3, rec.Steps.Total)
		require.Regexp(t, "^first\nright [bc]$", w.sh(fmt.Sprintf("git -C remote.git show %s:first.txt %[1]s:answer.txt", rec.Branch)))
		if strings.HasPrefix(w.read("calls/"+rec.RunID+"/workers"), "a") {
			moved++
		}
	}
	require.Positive(t, moved)
	t.Logf("%d runs converged, %d of them after moving", len(runs), moved)
}

func TestAFleetOutlastsItsRemoteAndItsQueue(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fleetFiles+"-- refuse --\n#!/bin/sh\necho pushes are frozen; exit 1\n")
	url := w.withRemote()
	w.joinOwnCluster()
	said := func(text, command string) {
		require.Eventually(t, func() bool { return strings.Contains(w.sh(command+" 2>&1"), text) }, patience, 200*time.Millisecond, text)
	}

	// The remote is away when a worker first comes for the run, and while someone follows it.
	w.runText("r", "--fleet", "--repo", url, "--detach").ends(0)
	w.sh("touch calls/hold-a; mv remote.git away.git")
	watcher := w.start("watch", "r")
	host := w.on("a").start("worker", "--slots", "1")
	said("held up, and keeps trying: cannot clone", "dualring status r")
	w.sh("mv away.git remote.git")
	w.await("calls/at-a")

	w.runText("queued", "--fleet", "--repo", url, "--detach").ends(0)
	require.Contains(t, w.sh("dualring status queued"), "waits for a worker with a free slot")
	require.Equal(t, "cancelled", w.start("cancel", "queued", "--json").ends(0).Status)

	w.runText("next", "--fleet", "--repo", url, "--detach").ends(0)
	w.sh("rm calls/hold-a")
	watcher.ends(0)
	said("2", "dualring list --all | awk '/converged/ { n++ } END { print n }'")

	w.sh("rm calls/at-a; touch calls/hold-a")
	w.runText("refused", "--fleet", "--repo", url, "--detach").ends(0)
	w.await("calls/at-a")
	w.sh("mkdir -p remote.git/hooks; cp refuse remote.git/hooks/pre-receive; rm calls/hold-a")
	said("pushes are frozen", "dualring status refused")
	host.kill()
	require.NotContains(t, host.stderr.String(), "no free slot")
}

func TestAWorkersKeyStaysOffTheRemote(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "-- play/green.1 --\nenv > debug.txt\n-- play/green --\necho right > answer.txt\n")
	url := w.withRemote()
	w.joinOwnCluster()
	host := w.on("a")
	host.env = append(host.env, "MISTRAL_API_KEY=a-dummy-key-of-the-workers")
	host.start("worker")
	require.Contains(t, w.runText("r", "--fleet", "--repo", url).ends(3).Diagnosis, "MISTRAL_API_KEY")
	w.start("resume", "r").ends(0)
	require.NotContains(t, w.sh("git -C remote.git cat-file --batch-all-objects --batch"), "a-dummy-key")
}
