package gates

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/dualring/dualring/gates/integrity"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// variant enters a tree made of another with edits.
func (j *judgment) variant(ctx context.Context, from tree.ID, edits []tree.Edit) (*site, error) {
	id := from
	if len(edits) > 0 {
		var err error
		if id, err = j.runner.opts.Trees.Compose(ctx, from, edits); err != nil {
			return nil, err
		}
	}
	s, err := j.runner.site(ctx, id, j.base)
	if err != nil {
		return nil, err
	}
	if err := s.enter(ctx); err != nil {
		return nil, err
	}
	return s, j.resetServices(ctx)
}

// testFrozen runs the frozen tests as they were frozen, without the test code that was added later.
func (j *judgment) testFrozen(ctx context.Context) error {
	if err := j.testWithout(ctx, j.sinceFrozen); err != nil || j.book.blocked() {
		return err
	}
	// What RED added to an old test is frozen with it, but must not have disarmed it.
	if j.req.Frozen != j.runner.opts.Base && len(j.sinceBase.Extended) > 0 {
		return j.testWithout(ctx, j.sinceBase)
	}
	return nil
}

func (j *judgment) testWithout(ctx context.Context, verdict integrity.Verdict) error {
	undo := verdict.Undo
	if len(undo) == 0 {
		return nil
	}
	started := time.Now()
	frozen, err := j.runner.anchor(ctx, undo[0].From)
	if err != nil {
		return err
	}
	var paths []string
	forCommands, modified := false, false
	for _, edit := range undo {
		paths = append(paths, edit.Path)
		role, language := j.runner.roles.Of(edit.Path)
		if _, owned := j.site.owner(language, edit.Path); !owned && (role != lang.Fixture || len(j.site.projects) == 0) {
			forCommands, modified = true, modified || frozen.Has(edit.Path)
		}
	}
	if len(j.trial) == 0 && !modified {
		return nil
	}
	s, err := j.variant(ctx, j.req.Tree, undo)
	if err != nil {
		return err
	}
	sources, _, err := s.split(ctx, paths)
	if err != nil {
		return err
	}
	sources = slices.DeleteFunc(sources, func(src source) bool { return src.command != nil && !forCommands })
	t, err := j.test(ctx, s, sources, lang.TestOptions{})
	if err != nil {
		return err
	}
	n := j.judgeUnaided(t, verdict)
	if modified {
		var commands ledger
		if err := s.runCommands(ctx, &commands); err != nil {
			return err
		}
		for _, result := range commands.results(s.clean) {
			for _, f := range finding.Blockers(result.Findings) {
				n.findings = append(n.findings, unaided(f))
			}
		}
	}
	n.took = time.Since(started)
	j.book.add(n)
	return nil
}

// judgeUnaided finds the tests that pass in the tree, but not without its later test code.
func (j *judgment) judgeUnaided(t trial, verdict integrity.Verdict) note {
	n := note{gate: gateFrozen, tier: finding.TierTests, required: true, coverage: []string{
		"The frozen tests were also run as they were frozen, without the test code and data added since.",
	}}
	aided, alone := newRoster(j.trial.tests()), newRoster(t.tests())
	// A test that does not pass in the tree either, or has moved and never did, has had no help.
	helped := func(test lang.Test) bool {
		return aided.status(test) == lang.Passed || !aided.has(test) && (!j.base.roster.has(test) || j.base.roster.status(test) == lang.Passed)
	}
	for _, b := range t {
		if b.notRun != "" {
			n.notRun = b.notRun
		}
		broken := map[string]bool{}
		for _, problem := range b.Problems {
			i := slices.IndexFunc(b.Tests, func(test lang.Test) bool { return test.Suite == problem.Suite && helped(test) })
			if problem.Finding.Severity != finding.Blocker || i < 0 || j.failsAnyway(problem) {
				continue
			}
			broken[problem.Suite] = true
			f, dir := unaided(problem.Finding), path.Dir(b.Tests[i].File)
			if problem.Finding.Rule == lang.RuleCompile && (verdict.Reshaped[dir] || problem.Outgrown) && !j.addsHook() {
				f.Severity = finding.Warning
				f.Suggestion = "Tests have moved or changed with leave, or a test double has gained a method. Check that nothing else that was added helps the frozen tests."
			}
			n.findings = append(n.findings, f)
		}
		for _, test := range b.Tests {
			switch {
			case !helped(test) || j.leave().Test(test) || test.Status == lang.Passed || broken[test.Suite]:
			case alone.failsItself(test):
				n.findings = append(n.findings, unaided(failure(test)))
			case test.Status != lang.Failed && aided.status(test) == lang.Passed:
				n.findings = append(n.findings, unaided(about(test, "", "the test does not run", "")))
			}
		}
	}
	return n
}

// failsAnyway reports whether the tree's own run has the problem too, which then is an old one.
func (j *judgment) failsAnyway(problem lang.Problem) bool {
	return slices.ContainsFunc(j.trial.problems(problem.Finding.Rule), func(p lang.Problem) bool { return p.Suite == problem.Suite })
}

// addsHook reports whether the change adds test code that runs around other tests.
func (j *judgment) addsHook() bool {
	scan := j.book.entries[gateScan]
	return scan != nil && slices.ContainsFunc(scan.Findings, func(f finding.Finding) bool { return f.Rule == lang.RuleTestHook })
}

const ruleUnaided = "needs-later-test-code"

func unaided(f finding.Finding) finding.Finding {
	f.Rule, f.Detail = ruleUnaided, "without the test code added since the freeze: "+f.Detail
	f.Suggestion = "Make the product code pass the frozen tests by itself, and remove the test code that helps them."
	return f
}
