package activities

import (
	"cmp"
	"context"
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
	"github.com/dualring/dualring/internal/site"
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
			Summary: s.clip(strings.Join(append([]string{describeBaseline(results) + describeCleanRoom(baseline)}, ws.Notes()...), " ")),
		}
		if err := s.seed(ctx, &prepared); err != nil {
			return prepared, err
		}
		return prepared, s.run.SaveJudgment(record.BaselineKey, record.Judgment{Gates: results, Gaps: s.site.ScrubPhrases(baseline.Gaps), Project: s.describeProject(ctx, baseline)})
	})
}

func describeCleanRoom(baseline gates.Baseline) (text string) {
	if len(baseline.Commands) > 0 {
		text = " The clean room runs " + strings.Join(baseline.Commands, ", ") + "."
	}
	return text + describeGaps(baseline.Gaps)
}

func describeGaps(gaps []string) string {
	if len(gaps) == 0 {
		return ""
	}
	return " Of the project's own commands: " + strings.Join(gaps, "; ") + "."
}

// describeOldFaults tells the coder where the base fails. How it fails is left out, as the work may have cured that.
func describeOldFaults(baseline record.Judgment) (text string) {
	for _, result := range baseline.Gates {
		if result.Status == finding.Failed && len(result.Findings) > 0 {
			text += fmt.Sprintf(" %s failed on the base, first in %s.", result.Gate, cmp.Or(result.Findings[0].File, "no one file"))
		}
	}
	return strings.TrimSpace(text + describeGaps(baseline.Gaps))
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
	// Refactor has the tree judged as one, whatever the blueprint's kind.
	Refactor bool `json:"refactor,omitempty"`
	// WeakTestsStand is a person's ruling.
	WeakTestsStand bool `json:"weak_tests_stand,omitempty"`
}

// StandardOf is the standard for the run's present phase.
func StandardOf(s *loop.State) Standard {
	standard := Standard{Goal: GoalOf(s), Mode: gates.Green, Frozen: s.Trees.Frozen, Refactor: s.Proof == loop.ProofClaimed, WeakTestsStand: s.WeakTestsStand}
	switch {
	case s.Phase == loop.PhaseRed:
		standard.Mode, standard.Reopened = gates.Red, s.Reopened
	case s.ProvesWithChange():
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
	if standard.Refactor {
		parsed.Kind = blueprint.Refactor
	}
	return gates.Request{
		AllowEmpty: whole, Mode: standard.Mode, Frozen: standard.Frozen, Within: standard.Within, Reopened: standard.Reopened,
		Blueprint: parsed, Pinned: pinned, Origin: origin, WeakTestsStand: standard.WeakTestsStand,
	}
}

// JudgeInput asks for the gates' judgment of a snapshot.
type JudgeInput struct {
	Ref
	Tree     tree.ID  `json:"tree"`
	Standard Standard `json:"standard"`
	// Deferred failures go last, so that those shown are the ones that the coder is to aim at.
	Deferred []string `json:"deferred,omitempty"`
	// Shipped is set for the tree that is on the run's branch, which keeps the judgment that it passed with.
	Shipped bool `json:"shipped,omitempty"`
}

// Gates judges a snapshot. The whole judgment goes to a file, and its gist to the loop.
func (a *Activities) Gates(ctx context.Context, in JudgeInput) (loop.Judged, error) {
	return once(ctx, a, in.Ref, "gates", func(ctx context.Context, s *session) (loop.Judged, error) {
		judged, err := s.judge(in, func(request gates.Request) (gates.Report, error) {
			request.Folder = site.CoderFolder{Workspace: s.site.Workspace}
			return s.site.Gates.Judge(ctx, request)
		})
		// The review cannot ask for this itself, as the clean room holds the gates while it runs.
		if err == nil && judged.Score.Tier == finding.TierGreen && in.Standard.Mode != gates.Red {
			judged.Formatted, err = s.site.Gates.StyleTree(ctx, s.origin(), in.Tree)
			s.name(judged.Formatted)
		}
		return judged, err
	})
}

// CleanRoom has the last word on a snapshot that the gates have passed. A review may be running beside it.
func (a *Activities) CleanRoom(ctx context.Context, in JudgeInput) (loop.Confirmed, error) {
	return once(ctx, a, in.Ref, "clean room", func(ctx context.Context, s *session) (loop.Confirmed, error) {
		judged, err := s.judge(in, func(request gates.Request) (gates.Report, error) {
			return s.site.Gates.Confirm(ctx, request, func() bool { return s.reviewing.Load() > 0 })
		})
		return loop.Confirmed(judged), err
	})
}

func (s *session) judge(in JudgeInput, ask func(gates.Request) (gates.Report, error)) (loop.Judged, error) {
	watch := awake.Start()
	defer watch.Stop()
	parsed, _, err := s.goal(in.Standard.Goal)
	if err != nil {
		return loop.Judged{}, err
	}
	request := s.gateRequest(in.Standard, parsed)
	request.Tree = in.Tree
	report, err := ask(request)
	if err != nil {
		return loop.Judged{}, err
	}
	results := s.site.Scrub(report.Results)
	judged := gist(results, in.Deferred)
	judged.Score = loop.Score{Tier: report.Tier, Blockers: len(gates.Blockers(report.Results))}
	judged.Partial = judged.Partial || judged.Score.Blockers > len(gates.Blockers(results))
	judged.Tree, judged.RedTree, judged.ReopenRed, judged.Broken = in.Tree, report.RedTree, report.ReopenRed, s.clip(report.Broken)
	if report.Tier == finding.TierGreen {
		judged.Findings, judged.Untested = s.site.ScrubFindings(report.Failing, loop.MaxFindings), report.Untested
	}
	s.name(report.RedTree)
	if judged.Worked = watch.Elapsed(); in.Shipped {
		return judged, nil
	}
	return judged, s.run.SaveJudgment(in.Tree, record.Judgment{
		Gates: results, Criteria: report.Criteria, TestChanges: report.TestChanges, HeldOut: report.HeldOut, Mutated: report.Mutated,
		Gaps: s.site.ScrubPhrases(report.Gaps),
	})
}

const (
	maxFingerprints = 100
	maxSubjects     = 1000
)

func gist(results []finding.GateResult, deferred []string) loop.Judged {
	var aimed, aside []finding.Finding
	for _, blocker := range gates.Blockers(results) {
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
