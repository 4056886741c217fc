package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/internal/board"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/view"
	"github.com/dualring/dualring/internal/workspace"
)

type cleanOptions struct {
	all, force, dryRun bool
	olderThan          time.Duration
	// named runs may be removed although they could be resumed.
	named bool
}

type cleaned struct {
	RunID   string `json:"run_id"`
	Removed bool   `json:"removed"`
	// Reason says why a run is kept.
	Reason string `json:"reason,omitempty"`
}

func (a *app) cleanCommand() *cobra.Command {
	var o cleanOptions
	cmd := &cobra.Command{
		Use: "clean [ID...]", Short: "Remove runs that have ended, and keep their branches",
		Long: `Clean removes the records, transcripts, snapshots and workspaces of this repository's converged and
cancelled runs, or of the runs that are named. It keeps any run that holds the only copy of its
work, unless --force says otherwise, and never deletes a branch.`,
		Example: "  dualring clean --older-than 168h\n  dualring clean csv-export-1a2b --force", ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, ids []string) error { return a.clean(cmd.Context(), ids, o) },
	}
	f := cmd.Flags()
	f.BoolVar(&o.all, "all", false, "look at the runs of every repository")
	f.BoolVar(&o.force, "force", false, "remove a run even if its work is nowhere else")
	f.BoolVar(&o.dryRun, "dry-run", false, "only say what would be removed")
	f.DurationVar(&o.olderThan, "older-than", 0, "keep runs that changed more recently than this")
	return cmd
}

func (a *app) clean(ctx context.Context, ids []string, o cleanOptions) error {
	o.named = len(ids) > 0
	if !o.named {
		root := ""
		if !o.all {
			root = a.repoRoot(ctx)
			if root == "" {
				return errors.New("this folder is no repository: name the runs, or pass --all")
			}
		}
		for id, err := range a.store.Newest(root) {
			if err != nil {
				return err
			}
			ids = append(ids, id)
		}
	}
	results := []cleaned{}
	var code error
	for _, id := range ids {
		result := cleaned{RunID: id, Removed: true}
		if err := a.cleanRun(ctx, id, o); errors.Is(err, record.ErrNoRun) {
			return err
		} else if err != nil {
			result.Removed, result.Reason = false, err.Error()
			if o.named {
				code = exitFailed
			}
		}
		results = append(results, result)
	}
	verb := "would remove"
	if !o.dryRun {
		verb = "removed"
		a.store.SweepScratch()
		_ = disk.Remove(a.store.ScratchCaches())
	}
	return errors.Join(code, a.print(results, func(w io.Writer) {
		for _, result := range results {
			if result.Removed {
				view.Printf(w, "%s %s\n", verb, result.RunID)
			} else {
				view.Printf(w, "kept %s: %s\n", result.RunID, result.Reason)
			}
		}
	}))
}

// cleanRun removes a run, or says why not.
func (a *app) cleanRun(ctx context.Context, id string, o cleanOptions) error {
	if board.Exists(a.store, id) {
		return a.cleanBoard(ctx, id, o)
	}
	run, err := a.store.Open(id)
	if err != nil {
		if errors.Is(err, record.ErrNoRun) || !o.force || !o.named {
			return err
		}
		run = a.store.Unread(id)
	}
	if err := standsAlone(run); err != nil {
		return err
	}
	unlock, err := run.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	checkpoint, err := run.Checkpoint()
	switch {
	case err != nil && (!o.force || !o.named):
		return err
	case time.Since(checkpoint.At) < o.olderThan:
		return errors.New("it is recent")
	case !o.force:
		if err := a.allWorkIsElsewhere(ctx, run, &checkpoint, o.named); err != nil {
			return err
		}
	}
	if o.dryRun {
		return nil
	}
	return a.discard(ctx, run)
}

// allWorkIsElsewhere also looks at a plan's unfinished tasks. A fleet run's work is on its remote.
func (a *app) allWorkIsElsewhere(ctx context.Context, run *record.Run, checkpoint *record.Checkpoint, named bool) error {
	if run.Spec.Fleet != nil {
		return nil
	}
	err := a.workIsElsewhere(ctx, run, &checkpoint.State, named)
	if err != nil || checkpoint.Plan == nil {
		return err
	}
	for _, task := range checkpoint.Plan.Tasks {
		part, err := run.Part(&task)
		if task.Status == plan.Done || errors.Is(err, record.ErrNoRun) {
			continue
		} else if err != nil {
			return err
		}
		own, err := part.Checkpoint()
		if err = cmp.Or(err, a.workIsElsewhere(ctx, part, &own.State, true)); err != nil {
			return fmt.Errorf("%s: %w", task.Name(), err)
		}
	}
	return nil
}

func (a *app) workIsElsewhere(ctx context.Context, run *record.Run, s *loop.State, named bool) error {
	switch {
	case !s.AtRest() || s.Stop == nil:
		return errors.New("it is paused: resume or cancel it first, or pass --force")
	case s.Stop.Cause == loop.Refused || s.Trees.Base == "" && s.Wip.Name == "" && s.Branch.Name == "":
		return nil
	case !named && s.Stop.Cause != loop.Converged && s.Stop.Cause != loop.Manual:
		return errors.New("it can still be resumed: name it to remove it")
	case run.Spec.Repo == a.store.CloneDir(run.Spec.UID):
		return fmt.Errorf("its branch is in dualring's own clone, %s: push it, and pass --force", run.Spec.Repo)
	}
	branch := cmp.Or(s.Wip, s.Branch)
	repo := &workspace.Repo{Root: run.Spec.Repo}
	holds := func(ref string) bool {
		ancestor, err := repo.MergeBase(ctx, branch.Commit, ref)
		return err == nil && ancestor.ID == branch.Commit
	}
	if branch.Name == "" || !holds("refs/heads/"+branch.Name) && !holds("HEAD") {
		return errors.New("its branch is gone and not merged, so this may be the only copy of its work: pass --force")
	}
	if s.Trees.Base == "" {
		return nil // a plan has no folder of its own
	}
	ws, err := site.OpenWorkspace(ctx, a.store, run.Spec)
	if err != nil {
		return err
	}
	defer func() { _ = ws.Close() }()
	if now, err := ws.Snapshot(ctx, "clean"); err != nil || now != s.Trees.Current {
		return cmp.Or(err, fmt.Errorf("%s has edits that are on no branch: pass --force to lose them", ws.AgentDir()))
	}
	if kept, err := ws.KeptIgnored(ctx, s.Trees.Current); err != nil || len(kept) > 0 {
		return cmp.Or(err, fmt.Errorf("it holds the only copy of %s, which git ignores: pass --force to lose that", strings.Join(slices.Sorted(maps.Keys(kept)), ", ")))
	}
	return nil
}

// discard removes all that is stored of a run. A workflow that it leaves open has no worker, and does nothing.
func (a *app) discard(ctx context.Context, run *record.Run) error {
	if checkpoint, err := run.Checkpoint(); err == nil && checkpoint.State.Next != loop.End && run.Spec.Fleet == nil && sameCluster(run) == nil {
		if connection, closeConnection, err := a.connect(ctx, run.LogPath(), func(error) {}); err == nil {
			if open, _ := connection.TakeOver(ctx, run.Spec.ID, run.Spec.Queue()); open {
				_ = connection.TerminateWorkflow(ctx, run.Spec.ID, "", "the run was cleaned")
			}
			closeConnection()
		}
	}
	return a.remove(run)
}

func (a *app) remove(run *record.Run) error {
	if run.Spec.UID != "" {
		if err := disk.Remove(a.store.CloneDir(run.Spec.UID)); err != nil {
			return err
		}
	}
	return a.store.Remove(run.Spec.ID)
}

// cleanBoard removes a board that was named, with the runs that it made.
func (a *app) cleanBoard(ctx context.Context, id string, o cleanOptions) error {
	b, err := board.Open(a.store, id)
	if err != nil && !o.force {
		return err
	} else if err != nil {
		b = board.Unread(a.store, id)
	}
	unlock, err := b.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if b.Verdict == "" && !o.force {
		return errors.New("it is unfinished: resume it first, or pass --force")
	}
	if o.dryRun {
		return nil
	}
	for i := range b.Trials {
		if run, err := a.store.Open(b.RunID(i)); err == nil {
			if err := a.discard(ctx, run); err != nil {
				return err
			}
		}
	}
	return b.Remove()
}
