package record_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/tree"
)

func TestOnlyAnOldCheckpointThatIsAboutToConvergeIsMigrated(t *testing.T) {
	converged, suspended := &loop.Stop{Cause: loop.Converged}, &loop.Stop{Cause: loop.Suspended}
	read := func(version int, state loop.State) loop.State {
		dir := t.TempDir()
		require.NoError(t, record.WriteJSON(filepath.Join(dir, "state.json"), record.Checkpoint{FormatVersion: version, State: state}))
		checkpoint, err := record.ReadCheckpoint(dir)
		require.NoError(t, err)
		return checkpoint.State
	}
	delivering := loop.State{Seq: 7, Next: loop.Deliver, Stop: converged, Trees: loop.Trees{Passed: "a"}}
	require.Equal(t, loop.State{Seq: 8, Next: loop.Snapshot, Then: loop.Deliver, Trees: delivering.Trees}, read(1, delivering))
	delivering.Trees.Clean = []tree.ID{"a"}
	require.Equal(t, delivering, read(2, delivering))
	for _, state := range []loop.State{
		{Seq: 7, Next: loop.End, Stop: converged},
		{Seq: 7, Next: loop.Await, Stop: suspended},
		{Seq: 7, Next: loop.Deliver, Stop: suspended},
		{Seq: 7, Next: loop.Code},
	} {
		require.Equal(t, state, read(1, state))
	}
}
