package gates

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/recipe"
	"github.com/dualring/dualring/internal/finding"
)

// Confirm is Judge, and then, for a green tree, the last word on it: the project's own commands and the command gates must
// pass in a clean room, and the tests near the change must pass again and again. While spare is true, that takes nobody's time.
func (r *Runner) Confirm(ctx context.Context, req Request, spare func() bool) (Report, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	req = r.complete(req)
	report, err := r.judge(ctx, req)
	if err != nil || report.Tier != finding.TierGreen {
		return report, err
	}
	key := digest(formatVersion, req, r.opts.Base, r.opts.Settings, report.HeldOut)
	kept := filepath.Join(r.opts.StateDir, "confirmed", key+".json")
	if confirmed, known := r.room.red[key]; known || load(kept, &confirmed) {
		return confirmed, nil
	}
	c := &confirmation{warm: report}
	if c.judgment, err = r.newJudgment(ctx, req); err != nil {
		return Report{}, err
	}
	if c.base.broken != "" {
		return brokenReport(c.base.broken), nil
	}
	err = c.confirm(ctx, spare)
	if reason, ok := unavailable(err); ok {
		c.report.Broken = c.site.clean(reason)
		c.book.add(note{gate: gateCleanRoom, tier: finding.TierDeep, required: true, notRun: reason})
	} else if err = cmp.Or(err, ctx.Err()); err != nil {
		return Report{}, err
	}
	report.Tier, report.Broken, report.Gaps = c.book.tier(), c.report.Broken, append(report.Gaps, c.book.cleanGaps(c.site.clean)...)
	report.Results, report.NeedLeave = append(report.Results, c.book.results(c.site.clean)...), c.report.NeedLeave
	if report.Tier == finding.TierGreen {
		return report, store(kept, report)
	}
	if report.Broken == "" && !slices.ContainsFunc(Blockers(report.Results), func(f finding.Finding) bool { return outage.MatchString(f.Detail) }) {
		r.room.red = map[string]Report{key: report}
	}
	return report, nil
}

// confirmation is the work of Confirm on a tree that the other gates have passed.
type confirmation struct {
	*judgment
	warm Report
	// baseSite is the base with the projects that the change touches, and before its steps.
	baseSite      *site
	before, steps []step
}

func (c *confirmation) confirm(ctx context.Context, spare func() bool) error {
	r, started := c.runner, time.Now()
	r.recallPreflight()
	if err := c.listSteps(ctx); err != nil {
		return err
	}
	var first visit
	var visiting atomic.Bool
	wait := r.beside(func() (err error) {
		visiting.Store(true)
		defer visiting.Store(false)
		first, err = r.visit(ctx, c.site, c.steps, nil)
		return err
	})
	suspects, err := c.repeatTests(ctx, func() bool { return visiting.Load() || spare() }, wait)
	if err = errors.Join(err, wait()); err != nil {
		return err
	}
	if err := c.judgeVisit(ctx, first); err != nil {
		return err
	}
	if !c.book.blocked() {
		if err := c.recheck(ctx, first); err != nil {
			return err
		}
	}
	c.book.add(note{gate: gateCleanRoom, tier: finding.TierDeep, required: true, took: time.Since(started)})
	if first.passed(setUpStep) && len(finding.Blockers(c.book.entries[gateCleanRoom].Findings)) == 0 {
		if err := store(r.visitFile(c.req.Tree), first); err != nil { // it may be the next run's base
			return err
		}
	}
	return c.judgeSuspects(ctx, suspects)
}

// listSteps takes the tree's steps, and those of the base that it no longer offers.
func (c *confirmation) listSteps(ctx context.Context) (err error) {
	if c.baseSite, err = c.site.baseWithProjects(ctx); err != nil {
		return err
	}
	c.before, c.steps = baseSteps(ctx, c.baseSite), c.site.steps(ctx)
	for _, st := range c.before {
		_, offered := findStep(c.steps, st.name())
		if !offered && st.isOwn() && !c.leave.File(st.Source) && len(c.site.diff.To.Under(st.Dir)) > 0 {
			st.Command, st.Languages = recipe.Follow(ctx, c.site.diff.To, st.Command), nil
			c.steps = append(c.steps, st)
		}
	}
	for i, st := range c.steps {
		if c.runner.room.preflight[st.name()].failedBy(lang.RuleTimeout) && st.isOwn() {
			c.steps[i].Withheld = "it did not end in time on the base"
		}
	}
	return nil
}

// judgeVisit holds against the tree what fails in two clean rooms out of three, and does not fail so on the base.
func (c *confirmation) judgeVisit(ctx context.Context, first visit) error {
	faults, err := c.faults(ctx, first)
	if err != nil {
		return err
	}
	held, last := map[string][]finding.Finding{}, maps.Clone(first)
	for chance := 0; chance < 2 && len(faults) > 0 && len(held) == 0; chance++ {
		only := slices.Sorted(maps.Keys(faults))
		if !last.passed(setUpStep) {
			only = nil
		}
		again, err := c.runner.visit(ctx, c.site, c.steps, only)
		if err != nil {
			return err
		}
		maps.Copy(last, again)
		repeated, err := c.faults(ctx, again)
		if err != nil {
			return err
		}
		for name, found := range repeated {
			if faults[name] != nil || chance == 1 {
				held[name] = found
			}
			faults[name] = found
		}
	}
	n := note{gate: gateCleanRoom, tier: finding.TierDeep, required: true}
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		if n.findings = append(n.findings, held[name]...); len(held) == 0 && !portTaken.MatchString(faults[name][0].Detail) {
			c.book.gap("%s failed once in a fresh clone, and passed twice", name)
		}
	}
	if found := held[setUpStep]; found != nil && outage.MatchString(found[0].Detail) {
		c.report.Broken = found[0].Detail
	}
	if len(held) == 0 {
		n.findings = c.untested(last)
	}
	c.describe(&n, last, held)
	c.book.add(n)
	return nil
}

// portTaken matches how a suite fails that has met another one.
var portTaken = regexp.MustCompile(`(?i)address already in use|EADDRINUSE`)

// faults gives, by step, the failures of a visit that the base does not excuse.
func (c *confirmation) faults(ctx context.Context, v visit) (map[string][]finding.Finding, error) {
	var failed []string
	for name, o := range v {
		if st, known := findStep(c.before, name); len(o.Failures)+len(o.Altered) > 0 && (known && st.Withheld == "" || name == setUpStep) {
			failed = append(failed, name)
		}
	}
	base, err := c.runner.onBase(ctx, c.baseSite, c.before, failed)
	if err != nil {
		return nil, err
	}
	faults := map[string][]finding.Finding{}
	for name, o := range v {
		st, _ := findStep(c.steps, name)
		old, tried := base[name]
		if refusal := refuseVisit(base, []step{st}, c.base); refusal != "" && len(o.Failures) > 0 {
			return nil, &lang.Unavailable{Reason: refusal}
		}
		if st.gate != nil {
			old.Altered = c.base.Altered[st.gate.Name]
		}
		found := slices.DeleteFunc(slices.Clone(o.Failures), func(f finding.Finding) bool {
			// A package's scripts get their programs from its manifest, and other commands from the machine.
			return st.isOwn() && !tried && f.Rule == ruleNoProgram && path.Base(st.Source) != "package.json" || c.isExcused(st, f, old)
		})
		for i := range found {
			found[i].Detail = "in a fresh clone: " + found[i].Detail
			found[i].Suggestion = freshCloneCure + sentence(o.Refusal)
		}
		if found = append(found, c.site.judgeAltered(name, o.Altered, old.Altered)...); len(found) > 0 {
			faults[name] = found
		}
	}
	return faults, nil
}

const freshCloneCure = "Make it pass with only the repository's files and the packages that its manifests declare. " +
	"Your folder may have build output or packages that hide the failure. "

// isExcused reports whether the base has a failure too.
func (c *confirmation) isExcused(st step, f finding.Finding, old outcome) bool {
	switch {
	case st.Given || !hasLike(old.Failures, f):
		return false
	case st.project != nil: // the task may be to mend that very test
		return !slices.ContainsFunc(c.mappedNames(), func(name string) bool {
			return slices.ContainsFunc(c.base.roster.named(name), func(t lang.Test) bool { return t.Name == f.Test })
		})
	}
	// If the tests that made it fail now pass, and it fails in another way, the old failure was hiding a step.
	return st.Purpose != lang.Tests || !c.warm.Mended || sameEnding(old.Failures[0], f)
}

func sameEnding(a, b finding.Finding) bool {
	digits := strings.NewReplacer(strings.Split("0,,1,,2,,3,,4,,5,,6,,7,,8,,9,", ",")...)
	return finding.Finding{Detail: digits.Replace(a.Detail)}.Fingerprint() == finding.Finding{Detail: digits.Replace(b.Detail)}.Fingerprint()
}

// untested blocks a change that no test has passed in the clean room, though the failures are the base's.
func (c *confirmation) untested(v visit) (found []finding.Finding) {
	const cure = "Make the tests run in a fresh clone, or answer that you are blocked."
	var failure string
	tested := false
	for _, st := range c.steps {
		o := v[st.name()]
		if st.Purpose != lang.Tests {
			continue
		}
		tested = tested || o.Passed > 0 || st.project == nil && v.passed(st.name())
		if len(o.Failures) > 0 {
			failure = cmp.Or(failure, o.Failures[0].String())
			if st.project != nil && o.Passed == 0 && len(c.site.changedCode(*st.project)) > 0 {
				found = append(found, blocker(ruleUntested, "", fmt.Sprintf("no test of %s passes in a fresh clone: %s", st.name(), o.Failures[0]), cure))
			}
		}
	}
	if !tested && len(found) == 0 {
		found = append(found, blocker(ruleUntested, "", "no test passes in a fresh clone: "+cmp.Or(failure, "there is none"), cure))
	}
	return found
}

// describe says what passed, and names each step that did not.
func (c *confirmation) describe(n *note, v visit, held map[string][]finding.Finding) {
	var passed []string
	for _, st := range c.steps {
		name := st.name()
		o, ran := v[name]
		old, known := findStep(c.before, name)
		switch {
		case st.Withheld != "" && known && old.Withheld == "" && st.Text != old.Text && !c.leave.File(st.Source):
			n.findings = append(n.findings, blocker("command-withheld", st.Source, name+" can no longer be run as a check: "+st.Withheld,
				"Move that to a target or a script of its own."))
		case st.Withheld != "" && st.Inside != "":
		case st.Withheld != "":
			c.book.gap("%s was not run: %s", name, st.Withheld)
		case !ran || held[name] != nil:
		case len(o.Failures) == 0 && (st.project == nil || o.Passed > 0):
			passed = append(passed, name)
		case len(o.Failures) == 0:
		case o.failedBy(ruleNoProgram):
			c.book.gap("%s needs a program that is not installed", name)
		case st.project != nil:
			n.coverage = append(n.coverage, fmt.Sprintf("Under %s, %d passed, and no test failed that does not fail on the base.", name, o.Passed))
			if unseen := slices.DeleteFunc(slices.Clone(o.Failures), func(f finding.Finding) bool { return hasLike(c.base.Findings[st.project.testGate()], f) }); len(unseen) > 0 {
				c.book.gap("these fail in a fresh clone, on the base too: %s", subjects(unseen))
			}
		default:
			c.book.gap("%s fails in a fresh clone, on the base too", name)
			n.findings = append(n.findings, warning(ruleFailsOnBase, "", o.Failures[0].Detail, "It fails on the base too, so it says nothing of the change."))
		}
	}
	if len(passed) > 0 {
		n.coverage, n.passed = append(n.coverage, "Passed in a fresh clone: "+strings.Join(passed, ", ")+"."), passed
	}
}

// warnOfEditedCommands tells the reviewer if a change alters what the project's own commands run, as those judge it.
func (j *judgment) warnOfEditedCommands(ctx context.Context) []finding.Finding {
	var found []finding.Finding
	for _, st := range j.base.own {
		if j.alters(ctx, st) {
			found = append(found, warning("command-edited", st.Source, "the change alters what "+st.name()+" runs", "Check that it tests no less than it did."))
			j.book.gap("the change alters what %s runs", st.name())
		}
	}
	return found
}
