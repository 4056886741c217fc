package gates

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/integrity"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/plural"
)

type suiteID struct{ gate, suite string }

func suiteOf(test lang.Test) suiteID { return suiteID{test.Gate, test.Suite} }

// inventory judges a trial test by test, against the base and the blueprint.
type inventory struct {
	*judgment
	book   *ledger
	now    roster
	mapped map[lang.TestID]bool
	// excused are the suites whose missing tests need no finding: they have not run yet, or have a
	// blocker of their own. The empty suite stands for all of a gate.
	excused map[suiteID]bool
	// arrived holds, by name, the statuses of tests that are in a suite where the base lacks them.
	arrived map[string]lang.TestStatus
}

// takeInventory writes what is wrong with the tests so far into a ledger, and reports whether it blocks.
// The pending sources have not run.
func (j *judgment) takeInventory(book *ledger, pending []source) bool {
	v := inventory{
		judgment: j, book: book, now: newRoster(j.trial.tests()),
		mapped: map[lang.TestID]bool{}, excused: map[suiteID]bool{}, arrived: map[string]lang.TestStatus{},
	}
	for _, src := range pending {
		for _, suite := range src.suites {
			v.excused[suiteID{src.gate, suite}] = true
		}
		book.add(note{gate: src.gate, tier: finding.TierTests, required: true, coverage: []string{"Only the tests that the change can affect have run."}})
	}
	for _, name := range j.mappedNames() {
		for _, test := range v.now.named(name) {
			v.mapped[test.ID()] = true
		}
	}
	for _, test := range v.now.all {
		if !j.base.roster.has(test) {
			v.arrived[test.Name] = test.Status
		}
	}
	for _, b := range j.trial {
		v.judgeBatch(b)
	}
	j.trial.summarize(book)
	found := slices.Concat(v.missingTests(), v.judgeMapping())
	if len(pending) == 0 && len(found) == 0 && !book.blocked() && j.req.Mode != Red {
		found = v.judgeCount()
	}
	book.add(note{gate: gateInventory, tier: finding.TierTests, required: true, findings: found, coverage: v.coverage()})
	return book.blocked()
}

func (v *inventory) isExcused(test lang.Test) bool {
	return v.excused[suiteOf(test)] || v.excused[suiteID{gate: test.Gate}]
}

func (v *inventory) judgeBatch(b *batch) {
	n := b.note()
	if b.notRun != "" {
		v.excused[suiteID{gate: b.gate}] = true
	}
	if b.standIn != nil {
		v.book.gap("the tests of %s cannot be named, so only its exit code counted: no criterion is tied to a test, and one that no longer runs would not be missed", b.standIn.name())
	}
	var oldFailures []finding.Finding
	for _, problem := range b.Problems {
		f := problem.Finding
		if b.command == nil && v.isOldProblem(b.gate, problem) {
			unguarded := v.unguarded(b, problem)
			if len(unguarded) == 0 {
				oldFailures = append(oldFailures, finding.Blockers([]finding.Finding{f})...)
				continue
			}
			f.Detail = fmt.Sprintf("no test of %s can run, as on the base: %s", some(unguarded), f.Detail)
		}
		if n.findings = append(n.findings, f); f.Severity == finding.Blocker {
			v.excused[suiteID{b.gate, problem.Suite}] = true
		}
	}
	for _, test := range b.Tests {
		if !v.now.failsItself(test) {
			continue
		}
		switch {
		case v.req.Mode == Red && v.mayFailInRed(test):
		case b.command == nil && !v.mapped[test.ID()] && v.failedBefore(test) && (b.standIn == nil || !v.restsOn(b.standIn)):
			oldFailures = append(oldFailures, failure(test))
		default:
			n.findings = append(n.findings, failure(test))
			if test.Failure != nil && test.Failure.Rule != "" { // a crash keeps others from running
				v.excused[suiteOf(test)] = true
			}
		}
	}
	if len(oldFailures) > 0 {
		n.coverage = append(n.coverage, fmt.Sprintf("Not blocking, as the base has them too: %s.", plural.Count(len(oldFailures), "failing test")))
		v.book.gap("these fail on the base too, and guard nothing: %s", subjects(oldFailures))
	}
	for _, test := range b.Tests {
		if (test.Status == lang.Skipped || test.Status == lang.Unreported) && !v.isExcused(test) {
			n.findings = append(n.findings, v.judgeUnrun(test)...)
		}
	}
	v.book.add(n)
}

// restsOn reports whether a stand-in is all that could test some of the change, so that it must pass whatever it did on the base.
func (v *inventory) restsOn(in *standIn) bool {
	if slices.ContainsFunc(v.base.Tests, func(t lang.Test) bool { return t.Gate == gateStandIn && t.Suite == in.Dir && t.Status == lang.Passed }) {
		return false
	}
	return v.unnamed || slices.ContainsFunc(v.site.diff.Paths(), func(file string) bool {
		role, _ := v.runner.roles.Of(file)
		return role == lang.Product && lang.Within(in.Dir, file) && v.site.onlyStandInRuns(file)
	})
}

func (v *inventory) isOldProblem(gate string, problem lang.Problem) bool {
	if problem.Finding.Rule == lang.RuleCompile && v.site.touches(problem.Suite) {
		return false
	}
	return slices.ContainsFunc(v.base.Problems, func(old lang.Problem) bool {
		return old.Finding.Gate == gate && old.Suite == problem.Suite && old.Finding.Rule == problem.Finding.Rule
	})
}

// unguarded lists the changed code whose tests a problem keeps from running, all of them.
func (v *inventory) unguarded(b *batch, problem lang.Problem) []string {
	ran := map[string]bool{}
	for _, test := range b.Tests {
		ran[test.Suite] = ran[test.Suite] || test.Status == lang.Passed || test.Status == lang.Failed
	}
	_, splits := b.project.language.(lang.Splitter)
	narrower, relates := b.project.language.(lang.Narrower)
	return slices.DeleteFunc(v.site.changedCode(b.project), func(file string) bool {
		var guards []string
		if splits {
			guards = []string{path.Dir(file)}
		} else if relates {
			guards = narrower.Related(v.site.job(b.gate, b.project.dir), []string{file})
		}
		if len(guards) == 0 || problem.Suite == "" {
			guards = append(slices.Collect(maps.Keys(ran)), problem.Suite)
		}
		return problem.Finding.Severity != finding.Blocker || !slices.Contains(guards, problem.Suite) ||
			slices.ContainsFunc(guards, func(suite string) bool { return ran[suite] })
	})
}

func (v *inventory) failedBefore(test lang.Test) bool {
	before := v.base.roster
	if old, ok := before.byID[test.ID()]; ok {
		return before.failsItself(old)
	}
	return v.sinceBase.Moved[test.Top()] && slices.ContainsFunc(before.all, func(old lang.Test) bool {
		return old.Name == test.Name && before.failsItself(old)
	})
}

func (v *inventory) mayFailInRed(test lang.Test) bool {
	return v.req.Reopened || !v.isOld(test) || v.mapped[test.ID()] || v.leave.Test(test) || v.sinceBase.Touched(test.File)
}

// judgeUnrun judges a test that was skipped, or that the runner never reported.
func (v *inventory) judgeUnrun(test lang.Test) []finding.Finding {
	rule, what := "test-skipped", "was skipped"
	if test.Status == lang.Unreported {
		rule, what = "test-not-run", "is in the source, but never ran"
	}
	if test.Failure != nil && test.Failure.Text != "" {
		what += " (" + test.Failure.Text + ")"
	}
	const cure = "Make it run and pass. A test that does not run is no pass."
	before := v.base.roster.status(test)
	switch {
	case v.mapped[test.ID()] && (before != test.Status || !v.mapped[parentOf(test)]):
		return []finding.Finding{about(test, rule, "this test proves a criterion, and "+what, cure)}
	case before == lang.Passed && !v.leave.Test(test):
		return []finding.Finding{about(test, rule, "this test passed on the base, and now "+what, cure)}
	case before != "" || v.sinceBase.Moved[test.Top()]:
		return nil
	}
	f := about(test, rule, "this new test "+what, cure)
	if test.Status == lang.Skipped {
		f.Severity = finding.Warning
	}
	return []finding.Finding{f}
}

// missingTests are those that passed on the base and are gone.
func (v *inventory) missingTests() []finding.Finding {
	var found []finding.Finding
	for _, test := range v.base.Tests {
		if test.Status != lang.Passed || v.now.has(test) || v.isExcused(test) || v.leave.Test(test) || v.accountedFor(test) {
			continue
		}
		found = append(found, about(test, "test-missing", "this test passed on the base, and no longer runs",
			"Restore it, and undo whatever hides it from the runner."+integrity.LeaveHint))
	}
	return found
}

// accountedFor reports whether a missing test has moved, is renamed by nature, or has a finding on its parent.
func (v *inventory) accountedFor(test lang.Test) bool {
	if test.Parent == "" && v.wasRenamed(test) {
		return true
	}
	if test.Parent == "" {
		moved := v.sinceBase.Moved[test.Name] || test.File == "" || !v.site.diff.To.Has(test.File)
		return moved && slices.Contains([]lang.TestStatus{lang.Passed, lang.Failed}, v.arrived[test.Name])
	}
	parent := parentOf(test)
	if v.now.byID[parent].Status != lang.Passed || v.sinceBase.Near(test.File) {
		return true
	}
	// Names made from times, ports or moved files differ from run to run, but their number does not.
	return tally(v.now.children[parent], lang.Passed) >= tally(v.base.roster.children[parent], lang.Passed)
}

// wasRenamed reports whether a test was edited, and still runs under another name.
func (v *inventory) wasRenamed(test lang.Test) bool {
	if !slices.Contains(v.sinceBase.Edited, test.File) {
		return false
	}
	ran := func(t lang.Test) bool { return t.Status == lang.Passed || t.Status == lang.Failed }
	if _, byLine := v.sinceBase.Successors[""]; byLine && !slices.ContainsFunc(slices.Collect(maps.Keys(v.sinceBase.Frozen)), test.Is) {
		// Its language cannot tell which test became which.
		count := func(tests []lang.Test) int {
			return len(slices.DeleteFunc(slices.Clone(tests), func(t lang.Test) bool { return t.File != test.File || !ran(t) }))
		}
		return count(v.now.all) >= count(v.base.Tests)
	}
	for old, now := range v.sinceBase.Successors {
		if old != "" && test.Is(old) && slices.ContainsFunc(v.now.named(now), func(t lang.Test) bool { return ran(t) && !v.base.roster.has(t) }) {
			return true
		}
	}
	return false
}

func (j *judgment) needsFailingTest() bool {
	return j.runner.opts.Settings.TDD && (j.plan.Kind == "" || j.plan.Kind.NeedsFailingTest())
}

// judgeMapping checks that each criterion has tests that exist, and fills the report's Criteria.
func (v *inventory) judgeMapping() []finding.Finding {
	var found []finding.Finding
	if !v.unnamed && (v.req.Mode == Red || v.req.Mode == Green && v.needsFailingTest()) {
		for _, id := range v.unmapped() {
			found = append(found, blocker("criterion-unmapped", "", id+" is mapped to no test", "Write a test for it, and name the test in the mapping."))
		}
	}
	unsure := slices.ContainsFunc(v.trial, func(b *batch) bool { return b.notRun != "" || len(b.Problems) > 0 }) && v.book.blocked()
	if len(v.plan.Tests) > 0 {
		v.report.Criteria = map[string]bool{}
	}
	for _, id := range slices.Sorted(maps.Keys(v.plan.Tests)) {
		for i, name := range v.plan.Tests[id] {
			tests := v.now.named(name)
			passed := len(tests) > 0 && !slices.ContainsFunc(tests, func(t lang.Test) bool {
				return t.Status != lang.Passed && (t.Is(name) || t.Status != lang.Skipped || v.base.roster.status(t) != lang.Skipped)
			})
			v.report.Criteria[id] = passed && (i == 0 || v.report.Criteria[id])
			if len(tests) == 0 && !unsure && !v.parentStopped(name) {
				f := blocker("test-missing", "", fmt.Sprintf("%s is mapped to %s, and no test of that name ran", id, name),
					"Write that test, under exactly that name, where the runner finds it.")
				f.Test = name
				found = append(found, f)
			}
		}
	}
	return found
}

// parentStopped reports whether a mapped subtest is missing because the test that holds it crashed or
// failed first. That failure is then the finding, or in RED the proof.
func (v *inventory) parentStopped(name string) bool {
	return slices.ContainsFunc(v.now.all, func(t lang.Test) bool {
		return t.Status == lang.Failed && strings.HasPrefix(name, t.Name+"/") && (v.req.Mode == Red || v.book.blocked()) &&
			slices.ContainsFunc(v.now.named(t.Name), func(sub lang.Test) bool {
				return sub.Failure != nil && sub.Status == lang.Failed && (sub.Failure.Rule != "" || sub.Name == t.Name)
			})
	})
}

func (j *judgment) unmapped() []string {
	var ids []string
	for _, criterion := range j.plan.Criteria {
		if len(j.plan.Tests[criterion.ID]) == 0 {
			ids = append(ids, criterion.ID)
		}
	}
	return ids
}

// judgeCount holds that zero tests is not green.
func (v *inventory) judgeCount() []finding.Finding {
	settings := v.runner.opts.Settings
	if tally(v.now.all, lang.Passed) == 0 && (settings.TDD || len(settings.Commands) == 0 && !runsTests(v.base.own)) {
		return []finding.Finding{blocker("no-tests", "", "no test passed, so nothing has checked the work", "Add tests for the change.")}
	}
	isNew := func(t lang.Test) bool { return t.Status == lang.Passed && !v.isOld(t) }
	if v.plan.Kind == blueprint.Tests && len(v.site.diff.Changes) > 0 && !slices.ContainsFunc(v.now.all, isNew) {
		return []finding.Finding{blocker("no-tests", "", "the task is to add tests, and no new test passes", "Add the tests that the blueprint asks for.")}
	}
	return nil
}

func (v *inventory) coverage() []string {
	if len(v.now.all)+len(v.base.Tests) == 0 {
		return []string{"No tests were reported, so none was checked by name."}
	}
	lines := []string{fmt.Sprintf("Checked by name: %s that passed on the base, and %s.",
		plural.Count(tally(v.base.Tests, lang.Passed), "test"), plural.Count(len(v.mapped), "mapped test"))}
	if ids := v.unmapped(); len(ids) > 0 {
		lines = append(lines, "No test is mapped to "+strings.Join(ids, ", ")+".")
	}
	return lines
}
