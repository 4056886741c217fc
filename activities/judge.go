package activities

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/internal/awake"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/tree"
)

// Baseline makes the workspace, and runs the gates on the base before anything is spent.
func (a *Activities) Baseline(ctx context.Context, ref Ref) (loop.Prepared, error) {
	return once(ctx, a, ref, "baseline", func(ctx context.Context, s *session) (loop.Prepared, error) {
		watch := awake.Start()
		defer watch.Stop()
		ws := s.site.Workspace
		if err := ws.EnsureAgentDir(ctx); err != nil {
			return loop.Prepared{}, err
		}
		baseline, err := s.site.Gates.Baseline(ctx)
		if err != nil {
			return loop.Prepared{}, err
		}
		results := s.site.Scrub(baseline.Results)
		prepared := loop.Prepared{
			Spent: loop.Spent{Worked: watch.Elapsed()}, Base: ws.BaseTree(), Broken: s.clip(baseline.Broken),
			Summary: s.clip(strings.Join(append([]string{describeBaseline(results)}, ws.Notes()...), " ")),
		}
		if err := s.seed(ctx, &prepared); err != nil {
			return prepared, err
		}
		return prepared, s.run.SaveJudgment(record.BaselineKey, record.Judgment{Gates: results})
	})
}

func describeBaseline(results []finding.GateResult) string {
	var passed, failed []string
	for _, result := range results {
		switch {
		case result.Status == finding.Passed:
			passed = append(passed, result.Gate)
		case result.Status == finding.Failed && len(result.Findings) > 0:
			failed = append(failed, fmt.Sprintf("%s (%s, first %s)", result.Gate, plural.Count(len(result.Findings), "finding"), finding.Clip(result.Findings[0].String(), 160)))
		}
	}
	var sentences []string
	if len(passed) > 0 {
		sentences = append(sentences, "Passing on the base: "+strings.Join(passed, ", ")+".")
	}
	if len(failed) > 0 {
		sentences = append(sentences, "Already failing: "+strings.Join(failed, "; ")+".")
	}
	if len(sentences) == 0 {
		return "No gate had anything to judge on the base."
	}
	return strings.Join(sentences, " ")
}

// Standard is what a tree is judged by.
type Standard struct {
	Goal     Goal       `json:"goal"`
	Mode     gates.Mode `json:"mode"`
	Frozen   tree.ID    `json:"frozen"`
	Within   tree.ID    `json:"within,omitempty"`
	Reopened bool       `json:"reopened,omitempty"`
	// WeakTestsStand is a person's ruling.
	WeakTestsStand bool `json:"weak_tests_stand,omitempty"`
}

// StandardOf is the standard for the run's present phase.
func StandardOf(s *loop.State) Standard {
	standard := Standard{Goal: GoalOf(s), Mode: gates.Green, Frozen: s.Trees.Frozen, WeakTestsStand: s.WeakTestsStand}
	switch {
	case s.Phase == loop.PhaseRed:
		standard.Mode, standard.Reopened = gates.Red, s.Reopened
	case s.Proof == loop.ProofQuick:
		standard.Mode = gates.Quick
	}
	if s.Phase == loop.PhaseRefactor {
		standard.Within = s.Trees.Passed
	}
	return standard
}

// GoalOf is the run's frozen goal.
func GoalOf(s *loop.State) Goal { return Goal{s.Contract.Hash, s.Contract.Version, s.Mapping} }

func (s *session) gateRequest(standard Standard, parsed *blueprint.Blueprint) gates.Request {
	pinned := slices.Clone(s.run.Spec.Pinned)
	if parsed.VisualRef != "" && !parsed.VisualIsAddress() {
		pinned = append(pinned, path.Clean(parsed.VisualRef))
	}
	whole := s.run.Spec.Role() == loop.PartWhole
	var origin tree.ID
	if whole {
		origin = s.origin()
		// The base already holds the work, so no test could fail first, and no change is needed.
		parsed.Kind = blueprint.Refactor
	}
	return gates.Request{
		AllowEmpty: whole, Mode: standard.Mode, Frozen: standard.Frozen, Within: standard.Within, Reopened: standard.Reopened,
		Blueprint: parsed, Pinned: pinned, Origin: origin,
	}
}

// JudgeInput asks for the gates' judgment of a snapshot.
type JudgeInput struct {
	Ref
	Tree     tree.ID  `json:"tree"`
	Standard Standard `json:"standard"`
	// Deferred failures go last, so that those shown are the ones that the coder is to aim at.
	Deferred []string `json:"deferred,omitempty"`
}

// Gates judges a snapshot. The whole judgment goes to a file, and its gist to the loop.
func (a *Activities) Gates(ctx context.Context, in JudgeInput) (loop.Judged, error) {
	return once(ctx, a, in.Ref, "gates", func(ctx context.Context, s *session) (loop.Judged, error) {
		watch := awake.Start()
		defer watch.Stop()
		parsed, _, err := s.goal(in.Standard.Goal)
		if err != nil {
			return loop.Judged{}, err
		}
		request := s.gateRequest(in.Standard, parsed)
		request.Tree = in.Tree
		report, err := s.site.Gates.Judge(ctx, request)
		if err != nil {
			return loop.Judged{}, err
		}
		if in.Standard.WeakTestsStand {
			letWeakTestsStand(&report)
		}
		if err := errors.Join(s.blockSubmoduleEdits(ctx, &report), s.blockConflicts(ctx, in.Tree, &report)); err != nil {
			return loop.Judged{}, err
		}
		results := s.site.Scrub(report.Results)
		judged := gist(results, in.Deferred)
		judged.Score = loop.Score{Tier: report.Tier, Blockers: len(blockersOf(report.Results))}
		judged.Partial = judged.Partial || judged.Score.Blockers > len(blockersOf(results))
		judged.Tree, judged.RedTree, judged.ReopenRed, judged.Broken = in.Tree, report.RedTree, report.ReopenRed, s.clip(report.Broken)
		if report.Tier == finding.TierGreen {
			judged.Findings = s.site.ScrubFindings(report.Failing, loop.MaxFindings)
		}
		s.name(report.RedTree)
		judged.Worked = watch.Elapsed()
		return judged, s.run.SaveJudgment(in.Tree, record.Judgment{
			Gates: results, Criteria: report.Criteria, TestChanges: report.TestChanges, HeldOut: report.HeldOut, Mutated: report.Mutated,
		})
	})
}

// letWeakTestsStand makes warnings of the tests that notice no planted fault. Mutation is the last
// gate to run, so a tree with no other blocker has passed all the rest.
func letWeakTestsStand(report *gates.Report) {
	blockers := blockersOf(report.Results)
	if len(blockers) == 0 || slices.ContainsFunc(blockers, func(f finding.Finding) bool { return f.Rule != "test-kills-nothing" }) {
		return
	}
	report.Tier, report.ReopenRed = finding.TierGreen, false
	for i := range report.Results {
		result := &report.Results[i]
		if len(finding.Blockers(result.Findings)) == 0 {
			continue
		}
		result.Status, result.Coverage = finding.Passed, append(result.Coverage, "A person ruled that a test which notices no planted fault may stand.")
		for j := range result.Findings {
			result.Findings[j].Severity = finding.Warning
		}
	}
}

// blockSubmoduleEdits keeps a run from converging without edits that no snapshot can hold.
func (s *session) blockSubmoduleEdits(ctx context.Context, report *gates.Report) error {
	edited, err := s.site.Workspace.SubmoduleEdits(ctx)
	var found []finding.Finding
	for _, file := range edited {
		found = append(found, finding.Finding{
			Gate: "submodules", Severity: finding.Blocker, Rule: "submodule-edit", File: file,
			Detail:     "This file belongs to a submodule, so a change to it cannot be judged or delivered.",
			Suggestion: "Undo it, or answer that you are blocked if the task needs it.",
		})
	}
	block(report, found)
	return err
}

// block turns a report red for what the gates themselves cannot see.
func block(report *gates.Report, found []finding.Finding) {
	if len(found) > 0 {
		result := finding.GateResult{Gate: found[0].Gate, Status: finding.Failed, Required: true, Findings: found}
		report.Tier, report.Results = finding.TierIntegrity, append([]finding.GateResult{result}, report.Results...)
	}
}

func blockersOf(results []finding.GateResult) []finding.Finding {
	var blockers []finding.Finding
	for _, result := range results {
		blockers = append(blockers, finding.Blockers(result.Findings)...)
	}
	return blockers
}

const (
	maxFingerprints = 100
	maxSubjects     = 1000
)

func gist(results []finding.GateResult, deferred []string) loop.Judged {
	var aimed, aside []finding.Finding
	for _, blocker := range blockersOf(results) {
		if slices.Contains(deferred, blocker.Subject()) {
			aside = append(aside, blocker)
		} else {
			aimed = append(aimed, blocker)
		}
	}
	blockers := slices.Concat(aimed, aside)
	judged := loop.Judged{Findings: blockers[:min(len(blockers), loop.MaxFindings)]}
	for _, blocker := range aimed[:min(len(aimed), maxFingerprints)] {
		if fingerprint := blocker.Fingerprint(); !slices.Contains(judged.Fingerprints, fingerprint) {
			judged.Fingerprints = append(judged.Fingerprints, fingerprint)
		}
	}
	for _, blocker := range blockers {
		switch subject := blocker.Subject(); {
		case slices.Contains(judged.Subjects, subject):
		case len(judged.Subjects) == maxSubjects:
			judged.Partial = true
		default:
			judged.Subjects = append(judged.Subjects, subject)
		}
	}
	return judged
}
