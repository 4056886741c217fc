package starter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/internal/board"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/view"
	"github.com/dualring/dualring/internal/workspace"
)

// runCommandFor makes a command about one run, which is the repository's latest unless it is named.
func (a *app) runCommandFor(name, short, exampleFlags string, do func(context.Context, *record.Run) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " [ID]", Short: short, Long: short + ". With no ID, it is the repository's latest run.",
		Example: fmt.Sprintf("  dualring %s\n  dualring %[1]s csv-export-1a2b%s", name, exampleFlags),
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := a.findRun(cmd.Context(), args)
			if err != nil {
				return err
			}
			return do(cmd.Context(), run)
		},
	}
}

// findRun also brings a fleet run's files up to date, and finds one that was started elsewhere.
func (a *app) findRun(ctx context.Context, args []string) (*record.Run, error) {
	run, err := a.findStored(ctx, args)
	switch {
	case errors.Is(err, record.ErrNoRun) && len(args) > 0:
		return a.adopt(ctx, args[0], err)
	case err == nil && run.Spec.Fleet != nil:
		if err = a.pull(ctx, run); errors.Is(err, errRemoteAway) && ctx.Err() == nil {
			a.say("This is run %s as it was last seen, as %s", run.Spec.ID, view.OneLine(err.Error(), 600))
			err = nil
		}
	}
	return run, err
}

func (a *app) findStored(ctx context.Context, args []string) (*record.Run, error) {
	if len(args) > 0 && board.Exists(a.store, args[0]) {
		return nil, fmt.Errorf("%s is an eval's board, not a run: \"dualring eval --id %[1]s\" continues or shows it", args[0])
	}
	if len(args) > 0 {
		return a.store.Open(args[0])
	}
	repo, err := workspace.Discover(ctx, a.repo)
	if err != nil {
		return nil, errors.New("name a run, as this folder is no repository; \"dualring list\" shows them")
	}
	for id, err := range a.store.Newest(repo.Root) {
		if err != nil {
			return nil, err
		}
		return a.store.Open(id)
	}
	return nil, errors.New("this repository has no runs yet: start one with \"dualring run\"")
}

func (a *app) completeRuns(cmd *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	summaries, _ := a.summaries(a.repoRoot(cmd.Context()), defaultListed)
	var completions []cobra.Completion
	for _, summary := range summaries {
		completions = append(completions, cobra.CompletionWithDesc(summary.RunID, summary.Status))
	}
	return completions, cobra.ShellCompDirectiveNoFileComp
}

// repoRoot is "" outside a repository.
func (a *app) repoRoot(ctx context.Context) string {
	if repo, err := workspace.Discover(ctx, a.repo); err == nil {
		return repo.Root
	}
	return ""
}

func (a *app) show(run *record.Run, how func(record.Record) error) error {
	rec, err := run.Record()
	if err != nil {
		return err
	}
	return how(rec)
}

func (a *app) printStatus(rec record.Record) error {
	return a.print(rec, func(w io.Writer) { view.Ending(w, rec) })
}

func (a *app) statusCommand() *cobra.Command {
	return a.runCommandFor("status", "Say how a run stands", " --json", func(ctx context.Context, run *record.Run) error {
		a.sayIfUnmanned(ctx, run)
		return a.show(run, a.printStatus)
	})
}

func (a *app) recordCommand() *cobra.Command {
	return a.runCommandFor("record", "Print a run's record as JSON", " | jq .outcome", func(_ context.Context, run *record.Run) error {
		return a.show(run, func(rec record.Record) error { return a.printJSON(rec) })
	})
}

func (a *app) watchCommand() *cobra.Command {
	return a.runCommandFor("watch", "Follow a run until it stops", "", func(ctx context.Context, run *record.Run) error {
		if run.Spec.Fleet != nil {
			return a.seeOnFleet(ctx, run, driveOptions{watch: true})
		}
		follower, err := newFollower(run, view.For(a.Err, run, ""), true)
		if err != nil {
			return err
		}
		follower.abandoned = func() bool { return !run.Live() }
		// A live run that is at rest is about to move or to be left, so only its worker's end counts.
		if _, err := follower.untilRest(ctx, math.MaxInt); err != nil {
			return err
		}
		return a.show(run, a.end)
	})
}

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
		if summaries = append(summaries, summary); len(summaries) == limit {
			break
		}
	}
	return summaries, nil
}
