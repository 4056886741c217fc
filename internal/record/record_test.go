package record_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/record"
)

func create(t *testing.T, store record.Store, spec record.Spec, checkpoint record.Checkpoint) *record.Run {
	t.Helper()
	run, err := store.Create(spec, func(run *record.Run) error { return run.SaveCheckpoint(checkpoint) })
	require.NoError(t, err)
	return run
}

// reviewed is a run of the family acme, whose one criterion a reviewer of the given family found satisfied.
func reviewed(t *testing.T, family string) (*record.Run, loop.State) {
	t.Helper()
	state := loop.Start(loop.Rules{Coder: loop.Voice{Family: "acme"}}, "")
	run := create(t, record.Store{Home: t.TempDir()}, record.Spec{ID: "r"}, record.Checkpoint{State: state})
	hash, err := run.SaveBlueprint("## Acceptance Criteria\n- AC-1: It holds.\n")
	require.NoError(t, err)
	state.Contract.Hash, state.Trees.Judged = hash, "first"
	require.NoError(t, run.SaveCheckpoint(record.Checkpoint{State: state}))
	ruling := loop.Ruling{Purpose: loop.PurposeReview, Family: family, Criteria: []loop.Rating{{ID: "AC-1", Status: loop.Satisfied}}}
	require.NoError(t, run.Append(record.Entry{Notes: []loop.Note{{Tree: "first", Verdict: &ruling}}}))
	return run, state
}

func TestProgressReadsTheJournalOnce(t *testing.T) {
	run, state := reviewed(t, "acme")
	rec, err := run.Record()
	require.NoError(t, err)
	progress := record.Progress{Run: run}
	require.NoError(t, progress.Update(&state))
	require.Equal(t, rec.Criteria, progress.Criteria)

	path := filepath.Join(run.Dir, "journal.jsonl")
	journal, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, bytes.Replace(journal, []byte("AC-1"), []byte("AC-2"), 1), 0o600))
	require.NoError(t, progress.Update(&state))
	require.Equal(t, loop.Satisfied, progress.Criteria[0].Status)

	state.Trees.Judged = "second"
	require.NoError(t, progress.Update(&state))
	require.EqualValues(t, "not-reviewed", progress.Criteria[0].Status)
}

func TestAnUnknownFamilyIsNotASecondOne(t *testing.T) {
	for family, want := range map[string]bool{"acme": false, "rival": true, loop.UnknownFamily: false} {
		run, _ := reviewed(t, family)
		rec, err := run.Record()
		require.NoError(t, err)
		require.Equal(t, want, rec.Verification.OtherFamily, family)
	}
}

func TestRemovingAPlanRemovesItsTasksAndNoOtherRun(t *testing.T) {
	store := record.Store{Home: filepath.Join(t.TempDir(), "state [old]")}
	started := record.Checkpoint{State: loop.Start(loop.Rules{}, "")}
	create(t, store, record.Spec{ID: "p"}, record.Checkpoint{State: started.State, Plan: &plan.State{}})
	create(t, store, record.Spec{ID: "p.t1", Part: &record.Part{Plan: "p"}}, started)
	create(t, store, record.Spec{ID: "p.other"}, started)
	require.NoError(t, store.Remove("p"))
	left, err := os.ReadDir(filepath.Join(store.Home, "runs"))
	require.NoError(t, err)
	require.Len(t, left, 1)
	require.Equal(t, "p.other", left[0].Name())
}

func TestANewerFormatIsRefusedAsNewerAndNotAsDamaged(t *testing.T) {
	run, _ := reviewed(t, "acme")
	for text, want := range map[string]string{
		`{"format_version": 9, "at": 5, "state": []}`: "use a newer dualring",
		`{"format_version": 1, "at": 5, "state": []}`: "is damaged",
		`{}`: "has no format version",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(run.Dir, "state.json"), []byte(text), 0o600))
		_, err := run.Checkpoint()
		require.ErrorContains(t, err, want)
	}
}
