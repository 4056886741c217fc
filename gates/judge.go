package gates

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dualring/dualring/gates/integrity"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// judgment is the work on one request.
type judgment struct {
	runner *Runner
	req    Request
	// plan is the request's blueprint, or an empty one.
	plan  blueprint.Blueprint
	leave integrity.Leave
	base  *measurement
	site  *site
	book  ledger
	// sinceFrozen and sinceBase are what the tree did to the test side of those trees.
	sinceFrozen, sinceBase integrity.Verdict
	// unnamed is whether a stand-in must prove the work.
	unnamed bool
	// trial is the tests that have run on the tree.
	trial trial
	// checked is whether the checks that run beside tests have, and disturbed whether a test wrote what they were reading.
	checked, disturbed bool
	// subject keeps the answer of subjectLines.
	subject map[string][]tree.Lines
	report  Report
}

// Judge runs the gates on a tree, cheap ones first, and stops at the first tier with a blocker.
// A red gate or a broken environment is a Report. An error is a fault of ours, or a cancelled context.
func (r *Runner) Judge(ctx context.Context, req Request) (Report, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	report, err := r.judge(ctx, r.complete(req))
	if err == nil && req.Folder != nil && report.Broken == "" {
		err = judgeFolder(ctx, req.Folder, &report)
	}
	return report, err
}

func (r *Runner) complete(req Request) Request {
	req.Mode, req.Frozen = cmp.Or(req.Mode, Green), cmp.Or(req.Frozen, r.opts.Base)
	return req
}

func (r *Runner) blankJudgment(ctx context.Context, req Request) *judgment {
	j := &judgment{runner: r, req: req, leave: r.Leave(ctx, req.testChanges()), base: &measurement{}}
	if req.Blueprint != nil {
		j.plan = *req.Blueprint
	}
	return j
}

// newJudgment is of no further use if its base is broken.
func (r *Runner) newJudgment(ctx context.Context, req Request) (j *judgment, err error) {
	j = r.blankJudgment(ctx, req)
	if j.base, err = r.baseline(ctx); err != nil || j.base.broken != "" {
		return j, err
	}
	if j.site, err = r.site(ctx, req.Tree, j.base); err != nil {
		return nil, err
	}
	if refusal := j.site.refuseAside(); refusal != "" {
		j.base = &measurement{broken: refusal}
	}
	if j.unnamed = j.site.isUnnamed(); j.unnamed {
		j.plan.Tests = nil
	}
	return j, nil
}

func (r *Runner) judge(ctx context.Context, req Request) (Report, error) {
	heldOut, err := r.heldOutFiles()
	if reason, ok := unavailable(err); ok {
		return brokenReport(reason), nil
	}
	kept := filepath.Join(r.opts.StateDir, "green", digest(formatVersion, req, r.opts.Base, r.opts.Settings, heldOut)+".json")
	if report := (Report{}); load(kept, &report) {
		return report, nil
	}
	if r.measured == nil && req.AllowEmpty {
		if report, err := r.judgeUnmeasured(ctx, req); err != nil || report.Tier == finding.TierIntegrity {
			return report, err
		}
	}
	j, err := r.newJudgment(ctx, req)
	if err != nil {
		return Report{}, err
	}
	if j.base.broken != "" {
		return brokenReport(j.base.broken), nil
	}
	j.site.isJudged = true
	// A cancelled tool can look like a failed one, so nothing that was judged meanwhile counts.
	if err := cmp.Or(j.run(ctx), ctx.Err()); err != nil {
		return Report{}, err
	}
	j.noteFailures()
	report := j.finish()
	if report.Tier == finding.TierGreen {
		err = store(kept, report)
	}
	return report, err
}

// judgeUnmeasured judges what needs no baseline, so that a check does not take one only to refuse a frozen file.
func (r *Runner) judgeUnmeasured(ctx context.Context, req Request) (report Report, err error) {
	j := r.blankJudgment(ctx, req)
	if j.site, err = r.site(ctx, req.Tree, j.base); err != nil {
		return report, err
	}
	if err := j.checkIntegrity(ctx); err != nil {
		return report, err
	}
	for _, src := range j.site.sources() {
		j.base.Results = append(j.base.Results, finding.GateResult{Gate: src.gate, Required: true})
	}
	return j.finish(), nil
}

func brokenReport(reason string) Report {
	var book ledger
	book.add(note{gate: gateSetup, tier: finding.TierIntegrity, required: true, notRun: reason})
	return Report{Tier: book.tier(), Broken: reason, Results: book.results(verbatim)}
}

func (j *judgment) run(ctx context.Context) error {
	steps := []func(context.Context) error{
		j.checkIntegrity, j.site.enter, j.checkCode, j.resetServices, j.runTests, j.checkUndisturbed,
	}
	if j.req.Mode == Red {
		steps = append(steps, j.proveRed)
	} else {
		steps = append(steps, j.runCommands, j.refuseEmpty, j.testFrozen, j.proveQuick,
			j.judgeCoverage, j.nameUnseen, j.testHeldOut, j.runDeep)
	}
	for _, step := range steps {
		err := step(ctx)
		if reason, ok := unavailable(err); ok {
			j.book.add(note{gate: gateSetup, tier: finding.TierFast, required: true, findings: []finding.Finding{setUpFailure(reason)}})
			if outage.MatchString(reason) {
				j.report.Broken = j.site.clean(reason)
			}
		} else if err != nil {
			return err
		}
		if j.book.blocked() {
			break
		}
	}
	if !j.book.blocked() || j.report.Broken != "" {
		return nil
	}
	return j.checkEnvironment(ctx)
}

func (j *judgment) checksOf(tier finding.Tier) func(context.Context) error {
	return func(ctx context.Context) error { return j.site.runChecks(ctx, &j.book, ofTier(tier)) }
}

func ofTier(tier finding.Tier) func(lang.Check) bool {
	return func(c lang.Check) bool { return c.Tier == tier && !c.BesideTests }
}

// checkCode runs the fast and the build tier side by side. The latter counts only if the former passes.
func (j *judgment) checkCode(ctx context.Context) error {
	building, stop := context.WithCancel(ctx)
	defer stop()
	var build ledger
	var built sync.WaitGroup
	var buildErr error
	built.Go(func() { buildErr = j.site.runChecks(building, &build, ofTier(finding.TierBuild)) })
	defer built.Wait()
	if err := j.checksOf(finding.TierFast)(ctx); err != nil || j.book.blocked() {
		stop()
		return err
	}
	built.Wait()
	maps.Copy(j.book.entries, build.entries)
	j.book.built = append(j.book.built, build.built...)
	return buildErr
}

// resetServices runs the user's commands on the base's files, so their failure is never the coder's.
func (j *judgment) resetServices(ctx context.Context) error {
	err := j.runner.resetServices(ctx)
	if reason, ok := unavailable(err); ok {
		j.report.Broken = j.site.clean(reason)
	}
	return err
}

// runTests runs the tests that the change can affect, beside the checks that allow it, and the rest
// only if those pass.
func (j *judgment) runTests(ctx context.Context) error {
	if red, err := j.testEarly(ctx); red || err != nil {
		return err
	}
	cover := j.subjectFiles()
	affected, rest, err := j.site.split(ctx, append(j.watchedPaths(), cover...))
	if err != nil {
		return err
	}
	opts := lang.TestOptions{Canary: true}
	if j.req.Mode != Red {
		opts.Cover, opts.Repeat = cover, j.mustBeSteady
	}
	rewritten := j.site.watchFixtures()
	t, err := j.testBesideChecks(ctx, affected, opts)
	if err != nil || j.book.blocked() {
		return err
	}
	j.trial = t
	if j.req.Mode != Red && len(rest) > 0 && !j.takeInventory(&ledger{}, rest) {
		if t, err = j.test(ctx, j.site, rest, lang.TestOptions{Keep: true}); err != nil {
			return err
		}
		j.trial, rest = append(j.trial, t...), nil
	}
	j.takeInventory(&j.book, rest)
	files, err := rewritten(ctx)
	if err != nil {
		return err
	}
	return j.judgeRewrites(ctx, files)
}

// test runs tests on a site, and gives old ones that fail a second chance.
func (j *judgment) test(ctx context.Context, s *site, sources []source, opts lang.TestOptions) (trial, error) {
	t, err := s.try(ctx, sources, opts)
	if err != nil {
		return nil, err
	}
	return t, s.steady(ctx, t, j.isOld)
}

// isOld reports whether a test passed on the base, and is as it was there.
func (j *judgment) isOld(test lang.Test) bool {
	return j.base.roster.status(test) == lang.Passed && !j.sinceBase.Extended[test.Top()] && (test.Gate != gateStandIn || !j.changesTests())
}

func (j *judgment) changesTests() bool {
	return slices.ContainsFunc(j.site.diff.Paths(), func(file string) bool {
		role, _ := j.runner.roles.Of(file)
		return role.TestSide()
	})
}

// mustBeSteady picks the tests that the change brought in or is meant to fix.
func (j *judgment) mustBeSteady(test lang.Test) bool {
	if !j.base.roster.has(test) {
		return !j.sinceBase.Moved[test.Name]
	}
	return j.base.roster.status(test) != lang.Passed && slices.ContainsFunc(j.mappedNames(), func(name string) bool {
		return test.Is(name) || strings.HasPrefix(name, test.Name+"/")
	})
}

func (j *judgment) mappedNames() []string {
	return slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(j.plan.Tests))...)))
}

// watchedPaths are the changed files, and those of the mapped tests.
func (j *judgment) watchedPaths() []string { return append(j.site.diff.Paths(), j.mappedFiles()...) }

func (j *judgment) mappedFiles() (paths []string) {
	for _, name := range j.mappedNames() {
		top, _, _ := strings.Cut(name, "/")
		for _, test := range append(j.base.roster.named(name), j.base.roster.named(top)...) {
			if test.File != "" && test.Parent == "" {
				paths = append(paths, test.File)
			}
		}
	}
	return paths
}

func (j *judgment) runCommands(ctx context.Context) error {
	// Tests ran the agent's code, which could have rewritten what the commands run.
	if len(j.trial) > 0 && slices.ContainsFunc(j.runner.opts.Settings.Commands, func(c Command) bool { return c.JUnit == "" }) {
		if err := j.site.enter(ctx); err != nil {
			return err
		}
	}
	return j.site.runCommands(ctx, &j.book)
}

// refuseEmpty comes late, so that a coder who has changed nothing yet is shown the real failures.
func (j *judgment) refuseEmpty(context.Context) error {
	if len(j.site.diff.Changes) == 0 && !j.req.AllowEmpty {
		j.book.add(note{gate: gateIntegrity, tier: finding.TierIntegrity, findings: []finding.Finding{
			blocker("no-change", "", "nothing has changed", "Make the change that the blueprint asks for, or answer that you are blocked."),
		}})
	}
	return nil
}

// runDeep runs what is only worth its time on a tree whose tests pass.
func (j *judgment) runDeep(ctx context.Context) error {
	if j.runner.entered != j.site {
		if err := j.site.enter(ctx); err != nil {
			return err
		}
	}
	if err := errors.Join(j.checksOf(finding.TierTests)(ctx), j.checksOf(finding.TierDeep)(ctx)); err != nil || j.book.blocked() {
		return err
	}
	return j.mutate(ctx)
}

func (j *judgment) finish() Report {
	reason := "an earlier gate is red"
	if !j.book.blocked() {
		reason = "it does not apply to this tree"
	}
	if j.req.Mode == Red && !j.book.blocked() {
		reason = "it does not apply while the tests are being written"
	}
	for _, result := range j.base.Results {
		j.book.skip(result.Gate, finding.TierTests, result.Required && j.book.blocked(), reason)
	}
	for _, p := range j.site.samples {
		j.book.skip(p.testGate(), finding.TierTests, false, p.dir+" is a sample that the change does not touch")
	}
	j.book.gaps = append(j.book.gaps, j.runner.aside.gaps()...)
	if j.runner.opts.Holdout != "" && j.req.Mode != Red {
		j.book.skip(gateHeldOut, finding.TierDeep, true, reason)
	}
	if j.runner.opts.Settings.Mutation && j.req.Mode != Red {
		j.book.skip(gateMutation, finding.TierDeep, false, reason)
	}
	j.report.Tier, j.report.Results = j.book.tier(), j.book.results(j.site.clean)
	j.report.TestChanges = slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.sinceBase.Permitted, j.sinceBase.Edited))))
	j.report.Gaps, j.report.NeedLeave = j.book.cleanGaps(j.site.clean), j.needLeave()
	j.report.Untested = len(j.trial.with(lang.Passed))+len(j.runner.opts.Settings.Commands) == 0
	j.report.Mended = j.base.hasFailures() && len(j.trial.with(lang.Failed)) == 0 &&
		!slices.ContainsFunc(j.trial, func(b *batch) bool { return len(b.Problems) > 0 })
	for i, f := range j.report.Failing {
		j.report.Failing[i].Detail = j.site.clean(f.Detail)
	}
	if j.book.blocked() {
		j.report.RedTree, j.report.Failing = "", nil
	}
	return j.report
}
