package record

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/forge"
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

// Demand is what a person declares of a task's difficulty. None of it is measured.
type Demand struct {
	CodebaseNovelty    string `json:"codebase_novelty"`
	RequirementClarity string `json:"requirement_clarity"`
	Difficulty         string `json:"difficulty"`
	Attended           bool   `json:"attended"`
	TargetHorizonSteps int    `json:"target_horizon_steps"`
}

// Spec is what a run was asked to do. It never changes.
type Spec struct {
	FormatVersion int    `json:"format_version"`
	ID            string `json:"id"`
	// UID tells this run from any other of the same id, on any machine.
	UID     string    `json:"uid"`
	Started time.Time `json:"started"`
	// Repo is the root of the user's repository, and Subdir the part of it that the run is about.
	Repo   string `json:"repo"`
	Subdir string `json:"subdir,omitempty"`
	Base   string `json:"base"`
	Task   string `json:"task"`
	// Holdout is the folder that held-out tests were copied from, which stays hidden too.
	Holdout string `json:"holdout,omitempty"`
	// Hidden is one more folder that children may not read: a worker's other held-out tests.
	Hidden string `json:"hidden,omitempty"`
	// Pinned are paths in the repository that must not change, such as the blueprint's copy.
	Pinned   []string        `json:"pinned,omitempty"`
	Demand   Demand          `json:"demand"`
	Settings config.Settings `json:"settings"`
	// Issue is the address that the task was read from, and PullRequest where --pr sends the branch.
	Issue       string        `json:"issue,omitempty"`
	PullRequest *forge.Target `json:"pull_request,omitempty"`
	// NotifyFrom is the file given with --config, if whom to notify must be read from it.
	NotifyFrom string `json:"notify_from,omitempty"`
	// Part is set for a run that belongs to a plan.
	Part *Part `json:"part,omitempty"`
	// Fleet is set for a run that workers elsewhere carry out.
	Fleet *Order `json:"fleet,omitempty"`
	// Cluster is the address of the Temporal cluster, or "" for the embedded engine.
	Cluster string `json:"cluster,omitempty"`
	// Notices are what the person was told at the start.
	Notices []string `json:"notices,omitempty"`
}

// Part is a run's place in a plan.
type Part struct {
	Plan   string    `json:"plan"`
	Role   loop.Part `json:"role"`
	Number int       `json:"number,omitempty"`
	// A merge brings what Theirs changed of Ancestor onto the base.
	Ancestor tree.ID `json:"ancestor,omitempty"`
	Theirs   tree.ID `json:"theirs,omitempty"`
	// Origin is the plan's base, for the review of the whole.
	Origin tree.ID `json:"origin,omitempty"`
}

// Role is the run's part in a plan, or "".
func (s Spec) Role() loop.Part {
	if s.Part == nil {
		return ""
	}
	return s.Part.Role
}

// Queue is the task queue of the run's own worker, or of its fleet.
func (s Spec) Queue() string {
	if s.Fleet != nil {
		return s.Fleet.Queue
	}
	return "dualring-" + s.UID
}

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

// DiffPath is where the diff from the base to a tree is kept for its reviewers.
func (r *Run) DiffPath(id tree.ID) string { return r.path("diffs", string(id)+".patch") }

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
func (r *Run) Checkpoint() (Checkpoint, error) {
	var checkpoint Checkpoint
	if err := readVersioned(r.path(checkpointFile), &checkpoint); err != nil {
		return checkpoint, err
	}
	if checkpoint.State.Next.Describe() == "" || checkpoint.State.Next == loop.End && checkpoint.State.Stop == nil {
		return checkpoint, damaged(r.path(checkpointFile), errors.New("it holds no state"))
	}
	if checkpoint.Plan != nil {
		checkpoint.Plan.Run = checkpoint.State
	}
	return checkpoint, nil
}

// SaveCheckpoint replaces the published state.
func (r *Run) SaveCheckpoint(checkpoint Checkpoint) error {
	checkpoint.FormatVersion = FormatVersion
	return WriteJSON(r.path(checkpointFile), checkpoint)
}

func hashOf(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// SaveBlueprint stores a blueprint's text under its hash.
func (r *Run) SaveBlueprint(text string) (hash string, err error) {
	hash = hashOf([]byte(text))
	return hash, WriteFile(r.BlueprintPath(hash), []byte(text))
}

// BlueprintPath is where the text with that hash is.
func (r *Run) BlueprintPath(hash string) string { return r.path("blueprints", hash+".md") }

// Blueprint returns the text with that hash, and no other.
func (r *Run) Blueprint(hash string) (string, error) {
	text, err := os.ReadFile(r.BlueprintPath(hash))
	if err == nil && hashOf(text) != hash {
		err = errors.New("it is not the text that was frozen")
	}
	if err != nil {
		return "", damaged(r.BlueprintPath(hash), err)
	}
	return string(text), nil
}

// Judgment is what the gates said of one tree.
type Judgment struct {
	Gates       []finding.GateResult `json:"gates"`
	Criteria    map[string]bool      `json:"criteria,omitempty"`
	TestChanges []string             `json:"test_changes,omitempty"`
	HeldOut     bool                 `json:"held_out,omitempty"`
	Mutated     bool                 `json:"mutated,omitempty"`
}

// BaselineKey stands for the baseline where a judgment's tree is asked for.
const BaselineKey tree.ID = "baseline"

// SaveJudgment replaces the judgment of a tree.
func (r *Run) SaveJudgment(id tree.ID, judgment Judgment) error {
	return WriteJSON(r.path("judgments", string(id)+".json"), judgment)
}

// Judgment returns the last judgment of a tree, which is empty if there was none.
func (r *Run) Judgment(id tree.ID) (Judgment, error) {
	return readIfThere[Judgment](r.path("judgments", string(id)+".json"))
}
