package record

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/forge"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/tree"
)

// Demand is what a person declares of a task's difficulty. None of it is measured.
type Demand struct {
	CodebaseNovelty    string `json:"codebase_novelty"`
	RequirementClarity string `json:"requirement_clarity"`
	Difficulty         string `json:"difficulty"`
	Attended           bool   `json:"attended"`
	TargetHorizonSteps int    `json:"target_horizon_steps"`
}

// Spec is what a run was asked to do. Only a person changes it, by Amend.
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
	// BaseBranch is the full name of the branch that Base was taken from, if it was from one.
	BaseBranch string `json:"base_branch,omitempty"`
	Task       string `json:"task"`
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

// Title is the task's first line.
func (s Spec) Title() string {
	first, _, _ := strings.Cut(strings.TrimSpace(s.Task), "\n")
	return finding.Unmarked(finding.Clip(strings.TrimSpace(strings.TrimLeft(first, "# ")), 200))
}

// Address is how resume names the run: a plan's own runs are steered through the plan.
func (s Spec) Address() string {
	switch {
	case s.Part == nil:
		return s.ID
	case s.Part.Number == 0:
		return s.Part.Plan
	}
	return fmt.Sprintf("%s --task %d", s.Part.Plan, s.Part.Number)
}

// SaveSpec stores the spec.
func (r *Run) SaveSpec() error { return WriteJSON(r.path(specFile), r.Spec) }

// Amend gives a run that nobody is working on, and the runs of its plan, the settings of another spec, and if asked its held-out tests.
func (r *Run) Amend(ctx context.Context, spec Spec, holdout bool) error {
	unlock, err := r.Lock(ctx)
	if err != nil {
		return fmt.Errorf("run %s: %w", r.Spec.ID, err)
	}
	defer unlock()
	if holdout {
		// The old ones stay until the new ones are whole.
		fresh := r.HoldoutDir() + ".new"
		if err := cmp.Or(disk.Remove(fresh), os.CopyFS(fresh, os.DirFS(spec.Holdout))); err != nil {
			return fmt.Errorf("cannot copy the held-out tests: %w", err)
		}
		if err := cmp.Or(disk.Remove(r.HoldoutDir()), os.Rename(fresh, r.HoldoutDir())); err != nil {
			return err
		}
	}
	// The workspace takes its copies when it is made.
	if checkpoint, err := r.Checkpoint(); err != nil {
		return err
	} else if checkpoint.Unstarted() {
		if err := disk.Remove(r.WorkDir(), r.GatesDir()); err != nil {
			return err
		}
	}
	runs := []*Run{r}
	for _, id := range r.store.partsOf(r.Spec.ID) {
		part, err := r.store.Open(id)
		if err != nil {
			return err
		}
		runs = append(runs, part)
	}
	for _, run := range runs {
		run.Spec.Settings, run.Spec.Holdout, run.Spec.NotifyFrom = spec.Settings, spec.Holdout, spec.NotifyFrom
		if err := run.SaveSpec(); err != nil {
			return err
		}
	}
	return nil
}
