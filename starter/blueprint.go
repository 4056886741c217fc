package starter

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/markdown"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/record"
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
	})
	return cmd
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

// givenBlueprint is a valid blueprint as a person wrote it, with any secrets still in it.
type givenBlueprint struct {
	path   string
	text   string
	parsed *blueprint.Blueprint
	design []byte
}

// readDocument reads just enough of a file for the parser to tell that it is too large.
func readDocument(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, markdown.MaxSize+1))
}

func readBlueprint(path string) (*givenBlueprint, error) {
	saved, err := readDocument(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the blueprint: %w", err)
	}
	return parseBlueprint(path, saved)
}

func parseBlueprint(path string, saved []byte) (*givenBlueprint, error) {
	parsed, err := blueprint.Parse(saved)
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid blueprint:\n%w", path, err)
	}
	text, err := markdown.Decode(saved)
	return &givenBlueprint{path: path, text: text, parsed: parsed}, err
}

const maxDesign = 50 << 20

// findDesign reads the design reference, from the repository's root or from beside the blueprint.
func (g *givenBlueprint) findDesign(root string) error {
	ref := g.parsed.VisualRef
	if ref == "" || g.parsed.VisualIsAddress() {
		return nil
	}
	// A blueprint may come with a cloned repository, so it cannot reach for files elsewhere.
	for _, dir := range []string{root, filepath.Dir(g.path)} {
		file, err := os.OpenInRoot(dir, ref)
		if err != nil {
			continue
		}
		g.design, err = io.ReadAll(io.LimitReader(file, maxDesign+1))
		_ = file.Close()
		if err == nil && len(g.design) <= maxDesign {
			return nil
		}
	}
	return fmt.Errorf("the blueprint's visual_ref %q must be a file of up to %d MB, in the repository or beside the blueprint", ref, maxDesign>>20)
}

func (g *givenBlueprint) store(run *record.Run) (hash string, err error) {
	if hash, err = run.SaveBlueprint(redactorOf(run).String(g.text)); err != nil || g.design == nil {
		return hash, err
	}
	return hash, record.WriteFile(run.DesignPath(hash), g.design)
}

// revise stores a file as the run's next blueprint.
func revise(run *record.Run, path string) (hash string, err error) {
	given, err := readBlueprint(path)
	if err != nil {
		return "", err
	}
	if err := given.findDesign(run.Spec.Repo); err != nil {
		return "", err
	}
	return given.store(run)
}
