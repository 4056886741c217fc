package starter

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/tree"
	"github.com/dualring/dualring/internal/view"
	"github.com/dualring/dualring/internal/workspace"
)

type checkOptions struct {
	base, blueprint, holdout, config, sarif string
	allow                                   []string
}

type checkResult struct {
	Passed   bool                 `json:"passed"`
	Base     string               `json:"base"`
	Tree     tree.ID              `json:"tree"`
	Gates    []finding.GateResult `json:"gates"`
	Criteria map[string]bool      `json:"criteria,omitempty"`
	// NotVerified names what no gate vouches for, besides the gates that did not run.
	NotVerified []string `json:"not_verified,omitempty"`
	// TestChanges lists the files in which the base's tests changed, and NeedPermission those that --allow would let through.
	TestChanges    []string `json:"test_changes,omitempty"`
	NeedPermission []string `json:"need_permission,omitempty"`
}

func (a *app) checkCommand() *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use: "check", Short: "Run the gates alone, on the working tree", Args: cobra.NoArgs,
		Long: `Check judges the working tree, uncommitted and new files included, against the point where it left
--base. It calls no agent and writes nothing in the repository. An edit of one of the base's tests passes
if the test, as it was, still passes and loses nothing. Any other needs --allow, or a line under
"Test Changes" in a blueprint.`,
		Example: "  dualring check\n  dualring check --base origin/main --sarif dualring.sarif",
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := a.check(cmd.Context(), o)
			if err != nil {
				return err
			}
			return a.reportCheck(result, o.sarif, repeatFlags(cmd.Flags()))
		},
	}
	f := cmd.Flags()
	f.StringVar(&o.base, "base", "HEAD", "the branch or commit to judge against")
	f.StringVar(&o.blueprint, "blueprint", "", "also hold the change to this blueprint")
	f.StringArrayVar(&o.allow, "allow", nil, allowUsage)
	f.StringVar(&o.holdout, "holdout", "", "a folder of more tests to lay over the tree")
	f.StringVar(&o.config, "config", "", "a settings file that wins over the user's and the repository's")
	f.StringVar(&o.sarif, "sarif", "", "also write the findings to this file as SARIF")
	return cmd
}

func (a *app) check(ctx context.Context, o checkOptions) (checkResult, error) {
	request := gates.Request{Mode: gates.Green, AllowEmpty: true}
	if o.blueprint != "" {
		given, err := readBlueprint(o.blueprint)
		if err != nil {
			return checkResult{}, err
		}
		request.Blueprint = given.parsed
	}
	spec, err := a.checkSpec(ctx, o)
	if err != nil {
		return checkResult{}, err
	}
	if request.Allowed, err = allowed(spec.Repo, o.allow); err != nil {
		return checkResult{}, err
	}
	var result checkResult
	err = a.withSite(ctx, spec, func(s *site.Site) error {
		if request.Tree, err = s.Workspace.SnapshotCheckout(ctx); err != nil {
			return err
		}
		request.Frozen = s.Workspace.BaseTree()
		report, err := s.Gates.Confirm(ctx, request, func() bool { return false })
		if err != nil || report.Broken != "" {
			return cmp.Or(err, fmt.Errorf("the gates cannot judge here: %s", s.Redactor.String(report.Broken)))
		}
		for _, note := range s.Workspace.Notes() {
			a.say("%s", note)
		}
		result = checkResult{
			Passed: report.Tier == finding.TierGreen, Base: spec.Base, Tree: request.Tree, Gates: record.Listed(s.Scrub(report.Results)),
			Criteria: report.Criteria, NotVerified: s.ScrubPhrases(report.Gaps), TestChanges: report.TestChanges, NeedPermission: report.NeedLeave,
		}
		return nil
	})
	return result, err
}

func (a *app) checkSpec(ctx context.Context, o checkOptions) (record.Spec, error) {
	repo, err := workspace.Discover(ctx, a.repo)
	if err != nil {
		return record.Spec{}, err
	}
	base, err := repo.MergeBase(ctx, o.base, "HEAD")
	if err != nil {
		return record.Spec{}, err
	}
	settings, notice, err := settingsSource{repo: repo, commit: base.ID, explicit: o.config}.load(ctx)
	if notice != "" {
		a.say("%s", notice)
	}
	if err = cmp.Or(err, requireSandbox(settings)); err != nil {
		return record.Spec{}, err
	}
	spec := record.Spec{Repo: repo.Root, Subdir: repo.Subdir, Base: base.ID, BaseBranch: repo.BranchOf(ctx, o.base), Settings: settings}
	spec.Holdout, err = checkHoldout(ctx, repo, base.ID, o.holdout)
	return spec, err
}

func (a *app) reportCheck(result checkResult, sarifPath string, flags []string) error {
	if sarifPath != "" {
		var sarif bytes.Buffer
		if err := cmp.Or(gates.WriteSARIF(&sarif, result.Gates), os.WriteFile(sarifPath, sarif.Bytes(), 0o666)); err != nil {
			return fmt.Errorf("cannot write the SARIF file: %w", err)
		}
	}
	err := a.print(result, func(w io.Writer) {
		if len(result.TestChanges) > 0 {
			view.Printf(w, "Changed tests: %s\n\n", strings.Join(result.TestChanges, ", "))
		}
		view.Gates(w, result.Gates)
		for _, gap := range result.NotVerified {
			view.Printf(w, "Not verified: %s\n", gap)
		}
		view.Printf(w, "\n%s against %.10s.\n", map[bool]string{true: "Passed", false: "Failed"}[result.Passed], result.Base)
		if len(result.NeedPermission) > 0 {
			var again strings.Builder
			for _, flag := range flags {
				again.WriteString(record.ShellWord(flag) + " ")
			}
			view.Printf(w, "If that change is meant: dualring check %s%s\n", again.String(), record.AllowFlags(result.NeedPermission))
		}
	})
	if err == nil && !result.Passed {
		return exitFailed
	}
	return err
}
