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
		var diff strings.Builder
		if id != "" {
			ws, err := site.OpenWorkspace(ctx, a.store, run.Spec)
			if err != nil {
				return err
			}
			defer func() { _ = ws.Close() }()
			if err := ws.Diff(ctx, ws.BaseTree(), id, &diff); err != nil {
				return err
			}
		}
		result := struct {
			Tree tree.ID `json:"tree"`
			Diff string  `json:"diff"`
		}{id, diff.String()}
		return a.print(result, func(w io.Writer) {
			if isTerminal(a.Out) {
				result.Diff = view.Inert(result.Diff)
			}
			_, _ = io.WriteString(w, result.Diff)
		})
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
