package gates

import (
	"context"
	"slices"
	"time"

	"github.com/dualring/dualring/gates/lang"
)

func (s *site) narrower(src source) (lang.Narrower, bool) {
	narrower, ok := src.project.language.(lang.Narrower)
	return narrower, ok && narrower.Narrows(s.job(src.gate, src.project.dir))
}

// testEarly runs a few likely suites of a slow project by themselves, and reports whether that has shown the tree
// to be red. It can pass nothing: otherwise the checkout is fresh again, for all the tests.
func (j *judgment) testEarly(ctx context.Context) (red bool, err error) {
	sources := j.likelyToFail()
	if len(sources) == 0 {
		return false, nil
	}
	t, err := j.testBesideChecks(ctx, sources, lang.TestOptions{})
	if err != nil || j.book.blocked() {
		return true, err
	}
	if red, err = j.provesRed(ctx, t); err != nil {
		return false, err
	}
	pending := j.site.sources()
	for i := range pending {
		pending[i].suites = []string{""}
	}
	j.trial = t
	if red && j.takeInventory(&ledger{}, pending) {
		return j.takeInventory(&j.book, pending), nil
	}
	j.trial = nil
	if err := j.site.enter(ctx); err != nil {
		return false, err
	}
	return false, j.resetServices(ctx)
}

// likelyToFail picks the suites for an early run: those near the change with those that failed last time, or else
// only the latter. It picks none unless the time that a red tree saves outweighs what a green one loses.
func (j *judgment) likelyToFail() []source {
	failed := j.runner.hindsight.failed
	// Trying the base would cost a set-up if a manifest has changed.
	if j.req.Mode == Red || len(j.base.Tests) == 0 || slices.ContainsFunc(j.site.diff.Paths(), j.runner.isManifest) {
		return nil
	}
	// About one tree in ten is red, and one in two after a red one.
	budget := j.base.testTime() / 10
	if len(failed) > 0 {
		budget *= 5
	}
	const runnerStart = time.Second
	if budget < runnerStart {
		return nil
	}
	for _, paths := range [][]string{j.watchedPaths(), j.mappedFiles()} {
		var sources []source
		picked := map[suiteID]bool{}
		for _, src := range j.site.sources() {
			if src.suites = j.suitesNear(src, paths); len(src.suites) > 0 {
				sources = append(sources, src)
			}
			for _, suite := range src.suites {
				picked[suiteID{src.gate, suite}] = true
			}
		}
		cost := time.Duration(len(sources)) * runnerStart
		each := j.base.testTime() / time.Duration(len(j.base.Tests))
		for _, test := range j.base.Tests {
			cost += each * time.Duration(one(picked[suiteOf(test)]))
		}
		if cost <= budget {
			return sources
		} else if len(failed) == 0 {
			break
		}
	}
	return nil
}

// suitesNear lists the suites of a source that failed last time, or that a change to the paths is likely to affect.
func (j *judgment) suitesNear(src source, paths []string) []string {
	narrower, ok := j.site.narrower(src)
	if !ok {
		return nil
	}
	seen := j.runner.hindsight
	for suite := range seen.failed {
		if suite.gate == src.gate {
			paths = append(slices.Clip(paths), suite.suite)
		}
	}
	return slices.DeleteFunc(narrower.Related(j.site.job(src.gate, src.project.dir), paths), func(suite string) bool {
		independent, known := seen.independent[suiteID{src.gate, suite}]
		return known && !independent
	})
}

// testTime is how long the base's tests took.
func (m *measurement) testTime() (sum time.Duration) {
	counted := map[string]bool{}
	for _, test := range m.Tests {
		if !counted[test.Gate] {
			took, _ := m.took(test.Gate)
			sum, counted[test.Gate] = sum+took, true
		}
	}
	return sum
}

// provesRed reports whether an early run has a failure that blocks, and none that is only for want of the other
// suites. New tests must pass alone anyway, and the suites of old ones are tried alone on the base, once.
func (j *judgment) provesRed(ctx context.Context, t trial) (bool, error) {
	now, known := newRoster(t.tests()), j.runner.hindsight.independent
	if slices.ContainsFunc(j.mappedNames(), func(name string) bool { return len(now.named(name)) == 0 }) {
		return false, nil
	}
	var old []suiteID
	var untried []source
	blocks := false
	for _, b := range t {
		if b.notRun != "" || len(b.Problems) > 0 {
			return false, nil
		}
		src := b.source
		src.suites = nil
		for _, test := range b.Tests {
			if !now.failsItself(test) {
				continue
			}
			passed := j.base.roster.status(test) == lang.Passed
			if blocks = blocks || passed || j.mustBeSteady(test); !passed {
				continue
			}
			if old = append(old, suiteOf(test)); !known[suiteOf(test)] && !slices.Contains(src.suites, test.Suite) {
				src.suites = append(src.suites, test.Suite)
			}
		}
		if len(src.suites) > 0 {
			untried = append(untried, src)
		}
	}
	if err := j.tryOnBase(ctx, untried); err != nil {
		return false, err
	}
	return blocks && !slices.ContainsFunc(old, func(suite suiteID) bool { return !known[suite] }), nil
}

// tryOnBase learns whether the sources' suites pass there without the others.
func (j *judgment) tryOnBase(ctx context.Context, sources []source) error {
	if len(sources) == 0 {
		return nil
	}
	s, err := j.variant(ctx, j.runner.opts.Base, nil)
	if err != nil {
		return err
	}
	t, err := s.try(ctx, sources, lang.TestOptions{})
	if err != nil || ctx.Err() != nil {
		return err
	}
	alone, independent := newRoster(t.tests()), j.runner.hindsight.independent
	for _, src := range sources {
		for _, suite := range src.suites {
			independent[suiteID{src.gate, suite}] = !slices.ContainsFunc(j.base.Tests, func(test lang.Test) bool {
				return suiteOf(test) == suiteID{src.gate, suite} && test.Status == lang.Passed && alone.status(test) != lang.Passed
			})
		}
	}
	return nil
}
