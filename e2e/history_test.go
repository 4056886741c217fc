package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"log/slog"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
)

// engineEnv is what makes this world's engine an outside cluster for another.
func (w *world) engineEnv() (address, token string) {
	var status struct {
		Address string `json:"address"`
	}
	var access struct {
		Token string `json:"admin_token"`
	}
	require.NoError(w.t, json.Unmarshal([]byte(w.sh("dualring engine start --json")), &status))
	require.NoError(w.t, json.Unmarshal([]byte(w.read("state/engine/access.json")), &access))
	return status.Address, access.Token
}

// histories returns a run's last workflow and those that it continued, oldest first.
func (w *world) histories(id string) []*history.History {
	address, token := w.engineEnv()
	c, err := client.Dial(client.Options{
		HostPort: address, Credentials: client.NewAPIKeyStaticCredentials(token),
		ConnectionOptions: client.ConnectionOptions{TLSDisabled: true}, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	require.NoError(w.t, err)
	defer c.Close()
	var all []*history.History
	for execution := ""; len(all) == 0 || execution != ""; {
		one := &history.History{}
		for events := c.GetWorkflowHistory(w.t.Context(), id, execution, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			require.NoError(w.t, err)
			one.Events = append(one.Events, event)
		}
		all = append([]*history.History{one}, all...)
		execution = one.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId()
	}
	return all
}

func TestOutsideCluster(t *testing.T) {
	t.Parallel()
	cluster, w := newWorld(t, ""), newWorld(t, "-- play/green --\necho right > answer.txt\n")
	cluster.env = append(cluster.env, "DUALRING_ENGINE_IDLE=10m")
	address, token := cluster.engineEnv()
	w.sh("sh sample.sh text")
	local := w.env
	w.env = append(w.env, "TEMPORAL_ADDRESS="+address, "TEMPORAL_TLS=false")
	refused := w.runText("r")
	refused.ends(2)
	require.Contains(t, refused.stderr.String(), "cannot use the Temporal cluster")

	w.env = append(w.env, "TEMPORAL_API_KEY="+token)
	w.runText("r", "--max-steps", "1").ends(1)
	require.NotEmpty(t, cluster.histories("r"))
	require.NoDirExists(t, w.path("state/engine"))

	outside := w.env
	w.env = local
	lost := w.start("resume", "r", "--max-steps", "9")
	lost.ends(2)
	require.Contains(t, lost.stderr.String(), "set TEMPORAL_ADDRESS="+address)
	w.env = outside
	w.start("resume", "r", "--max-steps", "9").ends(0)
}

var saveHistory = flag.Bool("save-history", false, "have TestRecordAHistory write the history that the workflows' test replays")

func TestRecordAHistory(t *testing.T) {
	t.Parallel()
	w := newWorld(t, story+"-- play/green.1 --\nexit 1\n-- play/review.1 --\nverdict blueprint-defect blocker 'unclear'\n")
	w.env = append(w.env, "DUALRING_CHALLENGERS=rival")
	w.sh(`sh sample.sh text; for p in plan green escalation review challenge refactor; do cp files/play play/$p; done`)
	w.start("run", "correct the answer", "--id", "r").ends(3)
	w.start("resume", "--note", "it is clear enough").ends(0)
	histories := w.histories("r")
	require.Len(t, histories, 1, "a suspended run's workflow stays open")
	var activities []string
	for _, event := range histories[0].GetEvents() {
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			activities = append(activities, scheduled.GetActivityType().GetName())
		}
	}
	require.Subset(t, activities, []string{"Baseline", "Plan", "Freeze", "CoderTurn", "Snapshot", "Gates", "Escalation", "Review", "Challenge", "Deliver"})
	if *saveHistory {
		text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(histories[0])
		require.NoError(t, err)
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, err = packer.Write(text)
		require.NoError(t, errors.Join(err, packer.Close()))
		require.NoError(t, os.WriteFile("../workflows/testdata/present.json.gz", packed.Bytes(), 0o644))
	}
}
