package starter

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/view"
)

func (a *app) blueprintCommand() *cobra.Command {
	cmd := parentCommand("blueprint", "Work with blueprints")
	cmd.Example = "  dualring blueprint check task.blueprint.md"
	cmd.AddCommand(&cobra.Command{
		Use: "check FILE", Short: "Parse and validate a blueprint", Args: cobra.ExactArgs(1),
		Example: "  dualring blueprint check task.blueprint.md",
		RunE: func(_ *cobra.Command, args []string) error {
			given, err := readBlueprint(args[0])
			if err != nil {
				return err
			}
			return a.print(given.parsed, func(w io.Writer) { showBlueprint(w, args[0], given.parsed) })
		},
	}, &cobra.Command{
		Use: "show [ID]", Short: "Print a run's blueprint", Args: cobra.MaximumNArgs(1),
		Example: "  dualring blueprint show csv-export-1a2b > next.md", ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := a.findRun(cmd.Context(), args)
			if err != nil {
				return err
			}
			hash, text, err := latestBlueprint(run)
			if err != nil {
				return err
			}
			return a.print(shownBlueprint{hash, text}, func(w io.Writer) { view.Printf(w, "%s", text) })
		},
	})
	return cmd
}

type shownBlueprint struct {
	Hash string `json:"hash"`
	Text string `json:"text"`
}

// parentCommand refuses a subcommand that it does not have, where cobra would print help and succeed.
func parentCommand(name, short string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		_ = cmd.Help()
		return exitUsage
	}}
}

func showBlueprint(w io.Writer, name string, b *blueprint.Blueprint) {
	criteria := fmt.Sprintf("%d criteria", len(b.Criteria))
	if len(b.Criteria) == 1 {
		criteria = "1 criterion"
	}
	view.Printf(w, "%s is valid: %s, kind %s, %s, %s, %s.\n", name, b.Version, b.Kind,
		plural.Count(len(b.UseCases), "use case"), plural.Count(len(b.Requirements), "requirement"), criteria)
	for _, item := range b.Criteria {
		tests := strings.Join(b.Tests[item.ID], ", ")
		if tests == "" {
			tests = "(no test yet)"
		}
		view.Printf(w, "  %s -> %s\n", item.ID, tests)
	}
	for _, change := range b.TestChanges {
		view.Printf(w, "  may change: %s\n", change.Pattern)
	}
	if len(b.Scope) > 0 {
		view.Printf(w, "  scope: %s\n", strings.Join(b.Scope, ", "))
	}
	if b.CoverageFloor > 0 {
		view.Printf(w, "  line coverage floor: %v%%\n", b.CoverageFloor)
	}
}
