package gates

import (
	"context"
	"reflect"
	"slices"
	"strings"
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
	if j.req.Frozen != j.runner.opts.Base && len(j.sinceBase.Edited)+len(finding.Blockers(j.sinceBase.Findings)) > 0 {
		return j.testWithout(ctx, j.sinceBase)
	}
	return nil
}

func (j *judgment) testWithout(ctx context.Context, verdict integrity.Verdict) error {
	started := time.Now()
	run, err := j.runFrozen(ctx, verdict)
	if err != nil || run.site == nil {
		return err
	}
	n := note{gate: gateFrozen, tier: finding.TierTests, required: true, findings: run.failures, notRun: run.notRun}
	if len(run.failures) == 0 { // or else a refit may yet have made them compile
		n.findings = run.uncompiled
	}
	if run.forCommands && len(run.uncompiled) == 0 {
		var commands ledger
		if err := run.site.runCommands(ctx, &commands); err != nil {
			return err
		}
		for _, result := range commands.results(run.site.clean) {
			for _, f := range finding.Blockers(result.Findings) {
				n.findings = append(n.findings, unaided(f))
			}
		}
	}
	switch {
	case len(run.uncompiled) > 0 || run.notRun != "":
		n.coverage = []string{"Not all frozen tests could be run as they were frozen."}
	case run.refitted:
		n.findings = append(n.findings, verdict.Parted...)
		n.coverage = []string{"The frozen tests were run with their frozen text, where they now are. Of later test code they had only " +
			"new members of test doubles, changes that the blueprint allows, and what those need."}
	default:
		n.coverage = []string{"The frozen tests were also run as they were frozen, without the test code and data added since."}
	}
	n.took = time.Since(started)
	j.book.add(n)
	return nil
}

// runFrozen puts the frozen files back. If they cannot be, or do not compile, it refits them instead.
func (j *judgment) runFrozen(ctx context.Context, verdict integrity.Verdict) (run unaidedRun, err error) {
	var tried []tree.Edit
	if !verdict.NeedsRefit {
		if tried = verdict.Undo; len(tried) == 0 {
			return run, nil
		}
		if run, err = j.runUnaided(ctx, verdict, tried); err != nil || !run.onlyUncompiled() {
			return run, err
		}
	}
	// A compiler may name only one of the methods that a test double lacks, so it may take several attempts.
	for complaints := ""; ; {
		for _, f := range run.uncompiled {
			complaints += f.Detail + "\n"
		}
		edits, err := verdict.Refit(ctx, complaints)
		switch {
		case err != nil:
			return run, err
		case len(edits) == 0 && len(j.trial) > 0: // the tree's own run was of nothing else
			return unaidedRun{site: j.site, refitted: true}, nil
		case reflect.DeepEqual(edits, tried):
			return run, nil
		}
		run, err = j.runUnaided(ctx, verdict, edits)
		if tried, run.refitted = edits, true; err != nil || !run.onlyUncompiled() {
			return run, err
		}
	}
}

// unaidedRun is one run of the frozen tests without later test code.
type unaidedRun struct {
	// site is nil if there was nothing to run.
	site *site
	// forCommands is whether a frozen file was put back that only a command gate can run.
	forCommands          bool
	refitted             bool
	failures, uncompiled []finding.Finding
	notRun               string
}

func (r unaidedRun) onlyUncompiled() bool { return len(r.uncompiled) > 0 && len(r.failures) == 0 }

func (j *judgment) runUnaided(ctx context.Context, verdict integrity.Verdict, edits []tree.Edit) (run unaidedRun, err error) {
	// A build script that is no test file may list the new ones, so a stand-in's are left where they are.
	edits = slices.DeleteFunc(slices.Clone(edits), func(edit tree.Edit) bool {
		return edit.From != "" && !verdict.Froze(edit.Path) && j.site.onlyStandInRuns(edit.Path)
	})
	var paths []string
	unowned := false
	for _, edit := range edits {
		paths = append(paths, edit.Path)
		role, language := j.runner.roles.Of(edit.Path)
		if _, owned := j.site.owner(language, edit.Path); !owned && (role != lang.Fixture || len(j.site.projects) == 0) {
			unowned, run.forCommands = true, run.forCommands || edit.From == "" || verdict.Froze(edit.Path)
		}
	}
	if len(edits) == 0 || len(j.trial) == 0 && !run.forCommands {
		return run, nil
	}
	if run.site, err = j.variant(ctx, j.req.Tree, edits); err != nil {
		return run, err
	}
	sources, _, err := run.site.split(ctx, paths)
	if err != nil {
		return run, err
	}
	sources = slices.DeleteFunc(sources, func(src source) bool { return src.command != nil && !unowned })
	t, err := j.test(ctx, run.site, sources, lang.TestOptions{})
	if err != nil {
		return run, err
	}
	j.judgeUnaided(t, &run)
	if len(run.failures)+len(run.uncompiled) == 0 && run.notRun == "" {
		run.failures = j.vanished(t, verdict, paths)
	}
	return run, nil
}

// judgeUnaided finds the tests that pass in the tree, but not without its later test code.
func (j *judgment) judgeUnaided(t trial, run *unaidedRun) {
	aided, alone := newRoster(j.trial.tests()), newRoster(t.tests())
	// A test that does not pass in the tree either, or has moved and never did, has had no help.
	helped := func(test lang.Test) bool {
		return aided.status(test) == lang.Passed || !aided.has(test) && (!j.base.roster.has(test) || j.base.roster.status(test) == lang.Passed)
	}
	for _, b := range t {
		if b.notRun != "" {
			run.notRun = b.notRun
		}
		broken := map[string]bool{}
		for _, problem := range b.Problems {
			// A suite that does not load may be unable to name its tests.
			inSuite := func(test lang.Test) bool { return test.Gate == b.gate && test.Suite == problem.Suite && helped(test) }
			if problem.Finding.Severity != finding.Blocker || j.failsAnyway(problem) ||
				!slices.ContainsFunc(b.Tests, inSuite) && !slices.ContainsFunc(aided.all, inSuite) {
				continue
			}
			broken[problem.Suite] = true
			if f := unaided(problem.Finding); problem.Finding.Rule == lang.RuleCompile {
				run.uncompiled = append(run.uncompiled, f)
			} else {
				run.failures = append(run.failures, f)
			}
		}
		for _, test := range b.Tests {
			switch {
			case !helped(test) || j.leave.Test(test) || test.Status == lang.Passed || broken[test.Suite]:
			case alone.failsItself(test):
				run.failures = append(run.failures, unaided(failure(test)))
			case test.Status != lang.Failed && aided.status(test) == lang.Passed:
				run.failures = append(run.failures, unaided(about(test, "", "the test does not run", "")))
			}
		}
	}
}

// vanished finds the frozen tests that are hidden from the runner, while a new namesake passes in their stead.
func (j *judgment) vanished(t trial, verdict integrity.Verdict, edited []string) []finding.Finding {
	reported := map[string]bool{}
	for _, test := range t.tests() {
		reported[test.Name] = true
	}
	var found []finding.Finding
	for _, test := range j.trial.with(lang.Passed) {
		_, language := j.runner.roles.Of(test.File)
		if p, owned := j.site.owner(language, test.File); owned && test.Gate == p.testGate() &&
			verdict.Frozen[test.Name] && !reported[test.Name] && slices.Contains(edited, test.File) && !j.leave.Test(test) {
			found = append(found, unaided(about(test, "", "the test does not run", "")))
		}
	}
	return found
}

// failsAnyway reports whether the tree's own run has the problem too, which then is an old one.
func (j *judgment) failsAnyway(problem lang.Problem) bool {
	return slices.ContainsFunc(j.trial.problems(problem.Finding.Rule), func(p lang.Problem) bool { return p.Suite == problem.Suite })
}

const ruleUnaided = "needs-later-test-code"

func unaided(f finding.Finding) finding.Finding {
	f.Rule, f.Detail = ruleUnaided, "as it was frozen, without the test code and data that came since: "+f.Detail
	f.Suggestion = "Make the product code pass the frozen tests as they were." + integrity.LeaveHint
	return f
}

// needLeave lists the changed files whose blockers permission would lift.
func (j *judgment) needLeave() (files []string) {
	changed := j.site.diff.Paths()
	for _, f := range Blockers(j.report.Results) {
		switch {
		case !strings.HasSuffix(f.Suggestion, integrity.LeaveHint):
		case f.Rule != ruleUnaided || slices.Contains(changed, f.File):
			files = append(files, f.File)
		default: // the test that fails is as it was, and its helpers or data are not
			files = append(files, slices.DeleteFunc(slices.Clone(changed), func(file string) bool {
				role, _ := j.runner.roles.Of(file)
				return !role.TestSide() || j.leave.File(file) || len(j.sinceBase.Edited) > 0 && !slices.Contains(j.sinceBase.Edited, file)
			})...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(files, func(file string) bool { return file == "" }))))
}
