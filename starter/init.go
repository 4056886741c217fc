package starter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/view"
	"github.com/dualring/dualring/internal/workspace"
)

type initResult struct {
	gates.Survey
	Written []string `json:"written"`
	// Kept lists the files that were there already, and Offered the starter settings that were not asked for.
	Kept    []string `json:"kept"`
	Offered []string `json:"offered"`
	Install []string `json:"install"`
}

func (a *app) initCommand() *cobra.Command {
	var starters bool
	cmd := &cobra.Command{
		Use: "init", Short: "Show what was detected, and write a short dualring.yaml", Args: cobra.NoArgs,
		Long: `Init looks at the last commit, and writes a commented dualring.yaml. It offers starter settings for
architecture and advisory tools. It overwrites nothing, installs nothing and commits nothing.`,
		Example: "  dualring init\n  dualring init --starters",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.arm(cmd.Context(), starters) },
	}
	cmd.Flags().BoolVar(&starters, "starters", false, "also write every starter settings file that is on offer")
	return cmd
}

func (a *app) arm(ctx context.Context, allStarters bool) error {
	repo, err := workspace.Discover(ctx, a.repo)
	if err != nil {
		return err
	}
	settings, _, err := settingsSource{repo: repo}.load(ctx)
	if err == nil {
		err = requireSandbox(settings)
	}
	if err != nil {
		return err
	}
	result := initResult{Written: []string{}, Kept: []string{}, Offered: []string{}}
	if result.Survey, err = a.survey(ctx, repo, settings); err != nil {
		return err
	}
	result.Install = installCommands(result.Survey)
	if !a.json {
		view.Printf(a.Out, "Detected: %s.\n", detected(result.Projects))
		showSurvey(a.Out, result.Survey)
	}
	// A root keeps a link in the checkout from leading a write out of it.
	root, err := os.OpenRoot(repo.Root)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := result.write(root, lang.Starter{Path: nearestSettings(root, repo.Subdir), Content: firstSettings(result.Survey)}); err != nil {
		return err
	}
	if err := a.offerStarters(ctx, root, &result, allStarters); err != nil {
		return err
	}
	return a.print(result, result.show)
}

// nearestSettings is the file that counts in a folder, or else a new one there. A new one would hide any above it.
func nearestSettings(root *os.Root, subdir string) string {
	own := path.Join(subdir, config.FileName)
	for dir := range lang.Ancestors(own) {
		if _, err := root.Lstat(path.Join(dir, config.FileName)); err == nil {
			return path.Join(dir, config.FileName)
		}
	}
	return own
}

func (a *app) offerStarters(ctx context.Context, root *os.Root, result *initResult, all bool) error {
	for _, gate := range result.Gates {
		if gate.Starter == nil {
			continue
		}
		_, err := root.Lstat(gate.Starter.Path)
		wanted := all || err == nil // write reports a file that is there as kept
		if !wanted && a.attended() && !a.json {
			answer, err := a.ask(ctx, fmt.Sprintf("Write starter settings for %s to %s? [y/N] ", gate.Gate, gate.Starter.Path))
			if err != nil {
				return err
			}
			wanted = answer == "y" || answer == "yes"
		}
		if !wanted {
			result.Offered = append(result.Offered, gate.Starter.Path)
		} else if err := result.write(root, *gate.Starter); err != nil {
			return err
		}
	}
	return nil
}

// write creates a file, unless anything has its name.
func (r *initResult) write(root *os.Root, starter lang.Starter) error {
	if err := root.MkdirAll(path.Dir(starter.Path), 0o777); err != nil {
		return fmt.Errorf("cannot write %s: %w", starter.Path, err)
	}
	file, err := root.OpenFile(starter.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		r.Kept = append(r.Kept, starter.Path)
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot write %s: %w", starter.Path, err)
	}
	r.Written = append(r.Written, starter.Path)
	_, err = file.WriteString(starter.Content)
	return errors.Join(err, file.Close())
}

func (r initResult) show(w io.Writer) {
	view.Printf(w, "\n")
	for _, line := range []struct {
		format string
		files  []string
	}{
		{"Wrote %s. Runs read settings from the commit that they start at, so commit what you keep.\n", r.Written},
		{"Already there, and left alone: %s.\n", r.Kept},
		{"On offer with --starters: %s.\n", r.Offered},
	} {
		if len(line.files) > 0 {
			view.Printf(w, line.format, strings.Join(line.files, ", "))
		}
	}
	if err := obstacles(r.Survey); err != nil {
		view.Printf(w, "Before a run can start: %v.\n", err)
	}
}

func detected(projects []gates.Project) string {
	var parts []string
	for _, project := range projects {
		parts = append(parts, fmt.Sprintf("%s in %q", project.Language, project.Dir))
	}
	if len(parts) == 0 {
		return "no language with built-in gates"
	}
	return strings.Join(parts, ", ")
}

// firstSettings sets nothing, so that the user's own settings and later defaults still count.
func firstSettings(survey gates.Survey) string {
	need := "Nothing here is needed."
	if survey.Hopeless != "" {
		need = "A run needs a command gate that writes JUnit XML, or any command gate and tdd: false."
	}
	return fmt.Sprintf(`# Settings for dualring. Detected: %s.
# %s
# Remove the "# " before a setting to use it. Agents and the sandbox are set in your own config.yaml.

# tdd: true             # write failing tests first
# limits: {steps: 200, time: 2h}
# setup: ["make deps"]  # replaces the detected set-up of a new workspace
# copy: [.env]          # ignored files that the tests need
# services: {up: "docker compose up --wait", down: "docker compose down"}
# gates:
#   mutation: true      # plant faults in the changed lines, to measure the tests
#   clean_room: [make ci]   # replaces the detected commands that must pass in a fresh clone
#   commands:           # exit 0 passes, unless a junit or sarif report says otherwise
#     - {name: e2e, run: make e2e, junit: out/e2e.xml}
`, view.OneLine(detected(survey.Projects), 200), need)
}
