package gates

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/plural"
)

const (
	// A test that fails half of the time passes this many rounds, and the two runs before them, once in 4,000.
	repeatRounds = 10
	// repeatBudget is the time for those rounds, after which they go on only while something else is awaited anyway.
	repeatBudget = 5 * time.Second
	// A test that has failed once gets this many more rounds, within this time. The base gets twice as much of both.
	suspectRounds = 30
	suspectBudget = 30 * time.Second
)

// suspects are tests that passed on the tree, and have also failed on it.
type suspects map[lang.TestID]lang.Test

// repeatTests runs the tests near the change again, and returns those that have now been seen to fail. If they are all slow,
// they would only hold the clean room up, so it waits for that, and takes the time that is spare after it.
func (c *confirmation) repeatTests(ctx context.Context, spare func() bool, wait func() error) (suspects, error) {
	found := suspects{}
	for _, result := range c.warm.Results {
		for _, f := range result.Findings {
			for _, test := range c.base.Tests {
				if f.Rule == ruleFlaky && test.Gate == result.Gate && test.Name == f.Test {
					found[test.ID()] = test
				}
			}
		}
	}
	if len(c.site.diff.Changes) == 0 || len(c.site.sources()) == 0 {
		return found, nil
	}
	if err := c.site.enter(ctx); err != nil {
		return nil, err
	}
	sources, err := c.nearSources(ctx)
	if err != nil || len(sources) == 0 {
		return found, err
	}
	own := repeatBudget
	if quick, slow := c.withoutSlow(sources); len(quick) == 0 {
		own, _ = 0, wait()
	} else if sources = quick; len(slow) > 0 {
		c.book.add(note{gate: gateSteady, tier: finding.TierDeep, coverage: []string{"Too slow to be run again: " + some(slow) + "."}})
	}
	started, done := time.Now(), 0
	budget, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for budget.Err() == nil && (time.Since(started) < own || spare()) {
			time.Sleep(20 * time.Millisecond)
		}
		stop()
	}()
	c.site.yields = true
	_, err = c.site.repeat(budget, sources, func(failed []lang.Test, round int, next time.Duration) bool {
		for _, test := range failed {
			if (c.base.roster.status(test) != lang.Failed || c.mustBeSteady(test)) && !portTaken.MatchString(failure(test).Detail) {
				found[test.ID()] = test
			}
		}
		done = round
		return round < repeatRounds && (next <= own || spare())
	})
	if c.site.yields = false; budget.Err() != nil {
		err = ctx.Err()
	}
	n := note{gate: gateSteady, tier: finding.TierDeep, took: time.Since(started), notRun: "there was no time to run the tests again"}
	if done > 0 {
		n.notRun, n.coverage = "", []string{"The tests that the change can affect were run " + plural.Count(done, "more time") + "."}
	}
	c.book.add(n)
	return found, err
}

// nearSources narrows the tests to those that may run the changed lines, as far as each language can tell.
func (c *confirmation) nearSources(ctx context.Context) ([]source, error) {
	paths := c.site.diff.Paths()
	sources, _, err := c.site.split(ctx, paths)
	for i, src := range sources {
		if narrower, ok := c.site.narrower(src); ok {
			if related := narrower.Related(c.site.job(src.gate, src.project.dir), paths); len(related) > 0 {
				sources[i].suites = related
			}
		}
	}
	return slices.DeleteFunc(sources, func(src source) bool {
		return src.command == nil && src.suites == nil && !slices.ContainsFunc(paths, func(file string) bool { return lang.Within(src.project.dir, file) })
	}), err
}

// withoutSlow takes out the suites that ran for longer on the base than all rounds may.
func (c *confirmation) withoutSlow(sources []source) (quick []source, slow []string) {
	for _, src := range sources {
		took := c.base.Took[src.gate]
		if src.suites == nil {
			var sum time.Duration
			for suite, d := range took {
				sum += d * time.Duration(one(lang.Within(src.project.dir, suite)))
			}
			if sum > repeatBudget {
				slow = append(slow, src.gate)
			} else {
				quick = append(quick, src)
			}
			continue
		}
		var kept []string
		for _, suite := range src.suites {
			if took[suite] > repeatBudget {
				slow = append(slow, suite)
			} else {
				kept = append(kept, suite)
			}
		}
		if src.suites = kept; kept != nil {
			quick = append(quick, src)
		}
	}
	return quick, slow
}

// suiteTimes takes the runners' word, or else shares a run's time evenly among its tests if its suites are files, which need no build.
func (s *site) suiteTimes(t trial) map[string]map[string]time.Duration {
	all := map[string]map[string]time.Duration{}
	for _, b := range t {
		if all[b.gate] == nil {
			all[b.gate] = map[string]time.Duration{}
		}
		maps.Copy(all[b.gate], b.Took)
		if _, files := b.project.language.(lang.Narrower); files && b.Took == nil {
			for _, test := range b.Tests {
				all[b.gate][test.Suite] += b.took / time.Duration(len(b.Tests))
			}
		}
	}
	return all
}

// repeat runs tests, each time on a fresh checkout, for as long as more says. That is told which tests have just
// failed, and how long all the rounds would have taken after one more.
func (s *site) repeat(ctx context.Context, sources []source, more func(failed []lang.Test, round int, next time.Duration) bool) (int, error) {
	started := time.Now()
	for round := 1; ; round++ {
		began := time.Now()
		if err := s.enter(ctx); err != nil {
			return round, err
		}
		if err := s.runner.resetServices(ctx); err != nil {
			return round, err
		}
		t, err := s.try(ctx, sources, lang.TestOptions{Keep: true})
		if err != nil || ctx.Err() != nil {
			return round, err
		}
		tests := newRoster(t.tests())
		failed := slices.DeleteFunc(t.tests(), func(test lang.Test) bool { return !tests.failsItself(test) })
		if !more(failed, round, time.Since(started)+time.Since(began)) {
			return round, nil
		}
	}
}

// judgeSuspects blocks on tests that go on failing now and then with nothing running beside them, and never do on the base.
func (c *confirmation) judgeSuspects(ctx context.Context, found suspects) error {
	if len(found) == 0 || c.book.blocked() {
		return nil
	}
	failures := map[lang.TestID]int{}
	needed := 2
	rounds, err := c.site.repeat(ctx, c.site.sourcesOf(found), func(failed []lang.Test, round int, next time.Duration) bool {
		enough := false
		for _, test := range failed {
			if _, suspect := found[test.ID()]; suspect {
				failures[test.ID()]++
				found[test.ID()], enough = test, enough || failures[test.ID()] >= needed
			}
		}
		if next > suspectBudget && round >= repeatRounds/2 {
			needed = 1 // few rounds were affordable, so the first sighting counts too
			return false
		}
		return !enough && round < suspectRounds
	})
	if err != nil {
		return err
	}
	flaky := maps.Clone(found)
	maps.DeleteFunc(flaky, func(id lang.TestID, _ lang.Test) bool { return failures[id] < needed })
	if err := c.dropFlakyOnBase(ctx, flaky); err != nil {
		return err
	}
	n := note{gate: gateSteady, tier: finding.TierDeep, required: true}
	for id, test := range found {
		f := failure(test)
		if _, blocks := flaky[id]; blocks {
			f.Rule, f.Detail = ruleFlaky, "the change makes this test fail now and then: "+f.Detail
			f.Suggestion = "Remove what the code takes from order, time or chance, such as the order of a map or a set."
			n.findings = append(n.findings, f)
			n.coverage = append(n.coverage, fmt.Sprintf("%s failed in %d of %s.", test.Name, failures[id], plural.Count(rounds, "further run")))
		} else {
			c.book.gap("%s is flaky, and the change was not shown to be the cause", test.Name)
		}
	}
	c.book.add(n)
	return nil
}

func (c *confirmation) dropFlakyOnBase(ctx context.Context, flaky suspects) error {
	old := maps.Clone(flaky)
	maps.DeleteFunc(old, func(_ lang.TestID, test lang.Test) bool { return c.base.roster.status(test) != lang.Passed })
	if len(old) == 0 {
		return nil
	}
	base, err := c.runner.site(ctx, c.runner.opts.Base, c.base)
	if err != nil {
		return err
	}
	_, err = base.repeat(ctx, base.sourcesOf(old), func(failed []lang.Test, round int, next time.Duration) bool {
		for _, test := range failed {
			if _, was := old[test.ID()]; was {
				delete(old, test.ID())
				delete(flaky, test.ID())
			}
		}
		return len(old) > 0 && round < 2*suspectRounds && (next <= 2*suspectBudget || round < repeatRounds)
	})
	return err
}

// sourcesOf lists what must be run for some tests to be.
func (s *site) sourcesOf(tests suspects) (sources []source) {
	for _, src := range s.sources() {
		own := slices.DeleteFunc(slices.Collect(maps.Values(tests)), func(test lang.Test) bool {
			owner, known := s.owner(src.project.language, test.File)
			return test.Gate != src.gate || known && owner.dir != src.project.dir
		})
		if len(own) > 0 {
			sources = append(sources, s.narrowed(src, own))
		}
	}
	return sources
}
