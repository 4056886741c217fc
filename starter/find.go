package starter

import (
	"context"
	"errors"
	"fmt"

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
