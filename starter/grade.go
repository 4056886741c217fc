package starter

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/cast"
	"github.com/dualring/dualring/internal/maturity"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/view"
)

func (a *app) gradeCommand() *cobra.Command {
	var explicit string
	cmd := &cobra.Command{
		Use: "grade", Short: "Say where this repository's set-up stands, and what would raise it", Args: cobra.NoArgs,
		Example: "  dualring grade",
		RunE: func(cmd *cobra.Command, _ []string) error {
			setup, err := a.setupToGrade(cmd.Context(), explicit)
			if err != nil {
				return err
			}
			grade := maturity.Assess(setup)
			return a.print(grade, func(w io.Writer) { showGrade(w, grade) })
		},
	}
	cmd.Flags().StringVar(&explicit, "config", "", "a settings file that wins over the user's and the repository's")
	return cmd
}

func (a *app) setupToGrade(ctx context.Context, explicit string) (maturity.Setup, error) {
	spec, err := a.checkSpec(ctx, checkOptions{base: "HEAD", config: explicit})
	if err != nil {
		return maturity.Setup{}, err
	}
	settings := spec.Settings
	// A machine with no agent can still grade its settings.
	roles, _ := cast.Fill(settings, os.Environ())
	setup := maturity.Setup{Mutation: settings.Gates.Mutation, Rules: roles.Rules(settings)}
	var languages []string
	err = a.withSite(ctx, spec, func(s *site.Site) error {
		baseline, err := s.Gates.Baseline(ctx)
		languages = baseline.Languages
		return err
	})
	if err != nil {
		return setup, err
	}
	setup.HasGates = len(languages)+len(settings.Gates.Commands) > 0
	setup.HasTests = len(languages) > 0 || slices.ContainsFunc(settings.Gates.Commands, func(c config.Command) bool { return c.JUnit != "" })
	for id, err := range a.store.Newest(spec.Repo) {
		if err != nil {
			return setup, err
		}
		if run, err := a.store.Open(id); err == nil {
			addEvidence(&setup, run)
		}
	}
	return setup, nil
}

func addEvidence(setup *maturity.Setup, run *record.Run) {
	rec, err := run.Record()
	if err != nil {
		return
	}
	setup.HeldOut = setup.HeldOut || rec.Verification.HeldOutTests
	setup.Person = setup.Person || rec.Verification.Person
	if len(rec.Assessment.CaveatsAddressed) > 0 && (setup.Probe == nil || setup.Probe.MaybeScripted) {
		coder, _ := cast.Spec(run.Spec.Settings, rec.Coder.Name)
		setup.Probe = &maturity.Probe{RunID: rec.RunID, Steps: rec.Steps.Total, Coder: rec.Coder.Name, MaybeScripted: coder.Kind == "command"}
	}
}

func showGrade(w io.Writer, grade maturity.Grade) {
	switch {
	case grade.ProvenL4:
		view.Printf(w, "Proven L4: %s, and run %s held for %d steps.\n", grade.Meaning, grade.Probe.RunID, grade.Probe.Steps)
	case grade.L4Architecture:
		view.Printf(w, "L4 architecture, not yet proven: %s.\n", grade.Meaning)
	default:
		view.Printf(w, "%s: %s.\n", grade.Level, grade.Meaning)
	}
	view.Printf(w, "\nRed lines\n")
	for _, line := range grade.RedLines {
		view.Printf(w, "  %s %-17s %s\n", onOff(line.On), line.Name, line.Detail)
	}
	v := grade.Verification
	view.Printf(w, "\nIndependent verification, a separate axis: %s\n", v.Status)
	view.Printf(w, "  %s another model family\n  %s held-out tests\n  %s mutation testing\n  %s a person's ruling\n",
		onOff(v.OtherFamily), onOff(v.HeldOutTests), onOff(v.Mutation), onOff(v.Person))
	if len(grade.Raise) > 0 {
		view.Printf(w, "\nTo raise it\n")
	}
	for _, advice := range grade.Raise {
		view.Printf(w, "  - %s\n", advice)
	}
}

func onOff(on bool) string {
	if on {
		return "on "
	}
	return "off"
}
