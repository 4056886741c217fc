package starter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/workspace"
)

// weighDirt tells the person of changes that the run would not see, and offers to include them.
func (a *app) weighDirt(ctx context.Context, d *draft) error {
	dirty, err := d.repo.Dirty(ctx)
	if err != nil {
		return err
	}
	dirty = slices.DeleteFunc(dirty, func(path string) bool { return slices.Contains(d.spec.Pinned, path) })
	for _, input := range []string{d.plan, d.taskFile, d.config, d.holdout} {
		if rel, inside := within(d.repo.Root, input); inside {
			dirty = slices.DeleteFunc(dirty, func(path string) bool { return path == rel || strings.HasPrefix(path, rel+"/") })
		}
	}
	d.includeDirty = d.includeDirty && len(dirty) > 0
	if len(dirty) == 0 || d.includeDirty || d.base != "HEAD" {
		return nil
	}
	changes := fmt.Sprintf("The checkout has uncommitted changes to %s (%s)", plural.Count(len(dirty), "file"), strings.Join(dirty[:min(len(dirty), 3)], ", "))
	if a.attended() && !d.yes {
		answer, err := a.ask(ctx, changes+". Include them in the run? [y/N] ")
		d.includeDirty = strings.HasPrefix(answer, "y")
		if err != nil || d.includeDirty {
			return err
		}
	}
	d.notice("%s. The run starts from the last commit, without them; --include-dirty brings them in.", changes)
	return nil
}

// commitDirt makes the uncommitted changes a commit on the run's own branch, and the run's base.
func (a *app) commitDirt(ctx context.Context, d *draft) (loop.Branch, error) {
	scratch := d.spec
	scratch.ID = record.ScratchID(d.spec.UID)
	defer func() { _ = a.store.Remove(scratch.ID) }()
	ws, err := site.OpenWorkspace(ctx, a.store, scratch)
	if err != nil {
		return loop.Branch{}, err
	}
	defer func() { _ = ws.Close() }()
	checkout, err := ws.SnapshotCheckout(ctx)
	if err != nil {
		return loop.Branch{}, err
	}
	branch := record.WipBranch(d.spec.ID)
	delivered, err := ws.Deliver(ctx, workspace.Delivery{Branch: branch, Commits: []workspace.NewCommit{
		{Tree: checkout, Message: "wip: changes that were uncommitted when run " + d.spec.ID + " began\n"},
	}})
	d.spec.Base = delivered.Commit
	d.notice("The uncommitted changes are the first commit on the run's branch.")
	return loop.Branch{Name: branch, Commit: delivered.Commit}, err
}
