package starter

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/tree"
	"github.com/dualring/dualring/internal/view"
)

func (a *app) diffCommand() *cobra.Command {
	var step int
	cmd := a.runCommandFor("diff", "Show a run's change against its base", " --step 3 | git apply", func(ctx context.Context, run *record.Run) error {
		id, err := treeAt(run, step)
		if err != nil {
			return err
		}
		if !a.json && !isTerminal(a.Out) {
			return a.writeDiff(ctx, run, id, a.Out)
		}
		var diff strings.Builder
		if err := a.writeDiff(ctx, run, id, &diff); err != nil {
			return err
		}
		result := struct {
			Tree tree.ID `json:"tree"`
			Diff string  `json:"diff"`
		}{id, diff.String()}
		return a.print(result, func(w io.Writer) { view.Printf(w, "%s", result.Diff) })
	})
	cmd.Flags().IntVar(&step, "step", 0, "show the tree as it was at this step, even if it was rolled back")
	return cmd
}

// treeAt is the tree of a step, or with no step the one at the tip of the run's work.
func treeAt(run *record.Run, step int) (tree.ID, error) {
	checkpoint, err := run.Checkpoint()
	if err != nil {
		return "", err
	}
	if checkpoint.Plan != nil && step == 0 {
		return checkpoint.Plan.Tip.Tree, nil
	}
	if s := &checkpoint.State; step == 0 {
		if s.Stop == nil || s.Stop.Cause == loop.Converged {
			return s.Trees.Current, nil
		}
		best, unjudged := s.Trees.Unfinished()
		return cmp.Or(unjudged, best), nil
	}
	entries, err := run.Journal()
	for _, entry := range entries {
		for _, note := range entry.Notes {
			if note.Step == step && note.Tree != "" {
				return note.Tree, nil
			}
		}
	}
	return "", cmp.Or(err, fmt.Errorf("run %s has no judged tree at step %d", run.Spec.ID, step))
}

// writeDiff writes the change from a run's base to one of its trees, from wherever that is kept.
func (a *app) writeDiff(ctx context.Context, run *record.Run, id tree.ID, w io.Writer) error {
	checkpoint, err := run.Checkpoint()
	if err != nil || id == "" {
		return err
	}
	base := checkpoint.State.Trees.Base
	if run.Spec.Fleet != nil {
		return a.mirror(run.Spec.ID, run.Spec.Repo).Diff(ctx, base, id, w)
	}
	if p := checkpoint.Plan; p != nil {
		base = p.Base.Tree
		if p.TipRun == "" {
			return nil
		}
		if run, err = a.store.Open(p.TipRun); err != nil {
			return err
		}
	}
	ws, err := site.OpenWorkspace(ctx, a.store, run.Spec)
	if err != nil {
		return err
	}
	defer func() { _ = ws.Close() }()
	return ws.Diff(ctx, base, id, w)
}
