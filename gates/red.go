package gates

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/tree"
)

// proveRed looks for a mapped test that fails by running: on the tree, or else without its product code.
func (j *judgment) proveRed(ctx context.Context) error {
	if failing := j.proof(j.trial); len(failing) > 0 && !j.req.Reopened && !j.unnamed {
		j.report.RedTree, j.report.Failing = j.req.Tree, failing
		j.book.add(note{gate: gateRed, tier: finding.TierTests, required: true, coverage: []string{"Failing without the change: " + plural.Count(len(failing), "test") + "."}})
		return nil
	}
	// Once product work exists, new tests may name what it added, and no stub can stand in.
	return j.proveWithoutChange(ctx, j.req.Reopened)
}

func (j *judgment) proveQuick(ctx context.Context) error {
	if j.req.Mode != Quick || !j.needsFailingTest() {
		return nil
	}
	return j.proveWithoutChange(ctx, true)
}

// proof lists how the tests fail that could prove the work: the mapped ones, and in a quick run any new one.
func (j *judgment) proof(t trial) []finding.Finding {
	tests := newRoster(t.tests())
	var candidates []lang.Test
	for _, name := range j.mappedNames() {
		found := tests.named(name)
		if top, _, isSubtest := strings.Cut(name, "/"); len(found) == 0 && isSubtest {
			found = tests.named(top) // it failed before it got there
		}
		candidates = append(candidates, found...)
	}
	if j.req.Mode == Quick || len(j.plan.Tests) == 0 {
		withChange := newRoster(j.trial.tests())
		candidates = append(candidates, slices.DeleteFunc(t.tests(), func(test lang.Test) bool {
			if j.req.Mode == Quick {
				return withChange.status(test) != lang.Passed || j.isOld(test) && !j.sinceBase.Touched(test.File)
			}
			return j.base.roster.has(test) && (test.Gate != gateStandIn || !j.unnamed)
		})...)
	}
	return tests.failures(candidates)
}

// proveWithoutChange runs the tree's tests on the frozen product code.
func (j *judgment) proveWithoutChange(ctx context.Context, mayNotCompile bool) error {
	started := time.Now()
	s, t, err := j.testWithoutChange(ctx)
	if err != nil {
		return err
	}
	n := note{gate: gateRed, tier: finding.TierTests, required: true, took: time.Since(started)}
	failing, uncompiled := j.proof(t), j.newCompileErrors(t)
	switch {
	case len(uncompiled) > 0 && !mayNotCompile:
		for _, f := range uncompiled {
			f.Rule, f.Detail = "red-needs-stubs", "the tests pass with your product code, and do not compile without it: "+f.Detail
			f.Suggestion = "Take the implementation out for now. Leave bare signatures, so that the tests compile and fail."
			n.findings = append(n.findings, f)
		}
	case len(failing) > 0:
		n.coverage = []string{"Failing without the change: " + plural.Count(len(failing), "test") + "."}
		if j.unnamed {
			n.coverage = []string{failing[0].Test + " fails without the change. Which test fails, and whether it even builds, is not known."}
		}
	case len(uncompiled) > 0:
		failing = uncompiled
		n.coverage = []string{"The tests do not compile without the change, as they use what it adds. They were not seen to fail by running."}
	default:
		n.findings = []finding.Finding{blocker("no-failing-test", "", "no new or mapped test fails without the change, so none proves it",
			"Write a test that asserts the new behaviour, and fails on the code as it was.")}
	}
	j.report.RedTree, j.report.Failing = s.diff.To.ID, failing
	j.book.add(n)
	return nil
}

// newCompileErrors are those of suites that compile with the change.
func (j *judgment) newCompileErrors(t trial) []finding.Finding {
	var found []finding.Finding
	for _, problem := range t.problems(lang.RuleCompile) {
		if !j.failsAnyway(problem) {
			found = append(found, problem.Finding)
		}
	}
	return found
}

// testWithoutChange leaves the manifests as they were, since the fix may be there, unless the tests need them.
func (j *judgment) testWithoutChange(ctx context.Context) (*site, trial, error) {
	diff, err := j.runner.diff(ctx, j.req.Frozen, j.req.Tree)
	if err != nil {
		return nil, nil, err
	}
	var testSide, manifests []tree.Edit
	for _, file := range diff.Paths() {
		if role, _ := j.runner.roles.Of(file); role.TestSide() {
			testSide = append(testSide, tree.Edit{Path: file, From: j.req.Tree})
		} else if role == lang.Manifest || role == lang.Unclaimed && j.unnamed { // a build script may list the tests
			manifests = append(manifests, tree.Edit{Path: file, From: j.req.Tree})
		}
	}
	if len(testSide) == len(diff.Changes) {
		return j.site, j.trial, nil
	}
	s, t, err := j.testVariant(ctx, testSide)
	if err == nil && len(manifests) > 0 && (len(j.newCompileErrors(t)) > 0 || j.unnamed && len(j.proof(t)) == 0) {
		return j.testVariant(ctx, append(testSide, manifests...))
	}
	return s, t, err
}

func (j *judgment) testVariant(ctx context.Context, edits []tree.Edit) (*site, trial, error) {
	s, err := j.variant(ctx, j.req.Frozen, edits)
	if err != nil {
		return nil, nil, err
	}
	sources, _, err := s.split(ctx, j.watchedPaths())
	if err != nil {
		return nil, nil, err
	}
	t, err := s.try(ctx, sources, lang.TestOptions{})
	return s, t, err
}
