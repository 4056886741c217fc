package starter

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/view"
)

const defaultListed = 30

func (a *app) listCommand() *cobra.Command {
	var all bool
	var limit int
	cmd := &cobra.Command{
		Use: "list", Short: "List this repository's runs, newest first", Args: cobra.NoArgs,
		Example: "  dualring list\n  dualring list --all --limit 0 --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			root := ""
			if !all {
				root = a.repoRoot(cmd.Context())
			}
			summaries, err := a.summaries(root, limit)
			if a.refresh(cmd.Context(), summaries) {
				summaries, err = a.summaries(root, limit)
			}
			if err != nil {
				return err
			}
			if limit > 0 && len(summaries) == limit {
				defer a.say("These are the newest %d; --limit 0 lists every run.", limit)
			}
			return a.print(summaries, func(w io.Writer) {
				if len(summaries) == 0 {
					view.Printf(w, "There are no runs yet.\n")
					if others, _ := a.summaries("", 1); len(others) > 0 {
						a.say("--all lists those of fleets and other repositories.")
					}
					return
				}
				view.List(w, summaries)
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list the runs of every repository")
	cmd.Flags().IntVar(&limit, "limit", defaultListed, "list at most this many, or all with 0")
	return cmd
}

// summaries describes the newest runs. One that cannot be read is listed as damaged, and hides no other.
func (a *app) summaries(root string, limit int) ([]record.Summary, error) {
	summaries := []record.Summary{}
	for id, err := range a.store.Newest(root) {
		if err != nil {
			return nil, err
		}
		summary := record.Summary{FormatVersion: record.FormatVersion, RunID: id, Outcome: record.NonTerminal, Status: "damaged"}
		if run, err := a.store.Open(id); err == nil {
			if checkpoint, err := run.Checkpoint(); err == nil {
				summary = run.Summary(checkpoint)
			}
		}
		summaries = append(summaries, summary)
		if len(summaries) == limit {
			break
		}
	}
	return summaries, nil
}

// refresh brings the listed fleet runs that have not ended up to date, and reports whether there were any.
func (a *app) refresh(ctx context.Context, summaries []record.Summary) (some bool) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	var group sync.WaitGroup
	defer group.Wait()
	turns := make(chan struct{}, 4)
	for _, summary := range summaries {
		if summary.Status != "running" && summary.Status != "suspended" {
			continue
		}
		if run, err := a.store.Open(summary.RunID); err == nil && run.Spec.Fleet != nil {
			some = true
			turns <- struct{}{}
			group.Go(func() {
				defer func() { <-turns }()
				if err := a.pull(ctx, run); err != nil {
					a.say("Run %s is listed as it was last seen: %s", run.Spec.ID, view.OneLine(err.Error(), 200))
				}
			})
		}
	}
	return some
}
