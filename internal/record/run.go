package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/tree"
)

const (
	specFile       = "spec.json"
	checkpointFile = "state.json"
	journalFile    = "journal.jsonl"
	lockFile       = "lock"
)

// Run is one run's folder.
type Run struct {
	Spec  Spec
	Dir   string
	store Store
}

func (r *Run) path(parts ...string) string {
	return filepath.Join(append([]string{r.Dir}, parts...)...)
}

// WorkDir holds the run's workspace.
func (r *Run) WorkDir() string { return r.store.WorkDir(r.Spec.ID) }

// GatesDir holds the gates' logs and what they remember.
func (r *Run) GatesDir() string { return r.path("gates") }

// HoldoutDir is where held-out tests are kept, if the run has any.
func (r *Run) HoldoutDir() string { return r.owner().path("holdout") }

// CopyHoldout freezes the run's held-out tests, if it has any.
func (r *Run) CopyHoldout() error {
	if r.Spec.Holdout == "" {
		return nil
	}
	if err := os.CopyFS(r.HoldoutDir(), os.DirFS(r.Spec.Holdout)); err != nil {
		return fmt.Errorf("cannot copy the held-out tests: %w", err)
	}
	return nil
}

// owner is the run whose worker works on this one: its plan, or itself.
func (r *Run) owner() *Run {
	if r.Spec.Part != nil {
		return r.store.Unread(r.Spec.Part.Plan)
	}
	return r
}

// DesignPath is where the design reference that came with a blueprint is kept.
func (r *Run) DesignPath(hash string) string { return r.path("design", hash) }

// DiffPath is where the diff between two trees is kept for its reviewers.
func (r *Run) DiffPath(from, to tree.ID) string {
	return r.path("diffs", string(from+"-"+to)+".patch")
}

// LogPath is the worker's own log.
func (r *Run) LogPath() string { return r.path("worker.log") }

// WritersLockPath is locked for as long as any child of the run's worker lives.
func (r *Run) WritersLockPath() string { return r.path(WritersLock) }

// ErrLive is the error for a run that another process is working on.
var ErrLive = errors.New("another process is working on it")

// Lock makes this process the run's only worker.
func (r *Run) Lock(ctx context.Context) (unlock func(), err error) {
	// Live takes the lock for an instant, so one refusal proves nothing.
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	lock := flock.New(r.path(lockFile))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrLive
	} else if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// Live reports whether a process is working on the run.
func (r *Run) Live() bool {
	lock := flock.New(r.owner().path(lockFile))
	defer func() { _ = lock.Close() }()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Checkpoint is the loop's state as it was last published.
type Checkpoint struct {
	FormatVersion int        `json:"format_version"`
	At            time.Time  `json:"at"`
	State         loop.State `json:"state"`
	// Plan is set for a plan, and its Run is State.
	Plan *plan.State `json:"plan,omitempty"`
}

// Check says why the run cannot take a decision.
func (c *Checkpoint) Check(decision loop.Decision) error {
	if c.Plan != nil {
		return c.Plan.Check(decision)
	}
	return decision.Check(&c.State)
}

// Checkpoint reads the last published state.
func (r *Run) Checkpoint() (Checkpoint, error) { return ReadCheckpoint(r.Dir) }

// ReadCheckpoint reads the checkpoint in a run's folder, migrated to the present format.
func ReadCheckpoint(dir string) (Checkpoint, error) {
	var checkpoint Checkpoint
	path := filepath.Join(dir, checkpointFile)
	if err := readVersioned(path, &checkpoint, &checkpoint.FormatVersion, checkpointVersion); err != nil {
		return checkpoint, err
	}
	if checkpoint.State.Next.Describe() == "" || checkpoint.State.Next == loop.End && checkpoint.State.Stop == nil {
		return checkpoint, damaged(path, errors.New("it holds no state"))
	}
	checkpoint.migrate()
	if checkpoint.Plan != nil {
		checkpoint.Plan.Run = checkpoint.State
	}
	return checkpoint, nil
}

// SaveCheckpoint replaces the published state.
func (r *Run) SaveCheckpoint(checkpoint Checkpoint) error {
	checkpoint.FormatVersion = checkpointVersion
	return WriteJSON(r.path(checkpointFile), checkpoint)
}

// Unstarted reports whether the run was refused at its baseline, so that its workspace holds nobody's work.
func (c *Checkpoint) Unstarted() bool {
	return c.Plan == nil && c.State.Next == loop.End && c.State.Trees.Base == ""
}
