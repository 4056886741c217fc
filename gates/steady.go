package gates

import (
	"context"
	"slices"

	"github.com/dualring/dualring/gates/lang"
)

// maxAlone is how many tests are named on one command line.
const maxAlone = 200

// steady gives failed old tests more chances. One that then passes in a whole run of its suite, so that the pass
// means what it would to the user, is flaky.
func (s *site) steady(ctx context.Context, t trial, old func(lang.Test) bool) error {
	for _, b := range t {
		suspects := b.suspects(old)
		if !slices.ContainsFunc(suspects, s.isNewFailure) {
			continue
		}
		// A second chance is only worth its time if nothing else is failing.
		chances := 1 + one(s.base != nil && len(t.with(lang.Failed)) == len(t.suspects(old)))
		if _, splits := b.project.language.(lang.Splitter); splits && len(suspects) <= maxAlone {
			settled, err := s.failAlike(ctx, b, suspects, chances)
			if err != nil {
				return err
			} else if settled {
				continue
			}
			chances++ // so that running alone first makes a pardon no less likely
		}
		for ; chances > 0 && len(suspects) > 0; chances, suspects = chances-1, b.suspects(old) {
			if err := s.rerun(ctx, b, suspects, old); err != nil {
				return err
			}
		}
	}
	return nil
}

// isNewFailure is false for a test that had its chances on the last tree, and has now failed in the same way.
func (s *site) isNewFailure(test lang.Test) bool {
	return s.base == nil || !s.runner.hindsight.confirmed[failure(test).Fingerprint()]
}

// suspects are the old tests that failed, other than by hanging.
func (b *batch) suspects(old func(lang.Test) bool) []lang.Test {
	return slices.DeleteFunc(slices.Clone(b.Tests), func(test lang.Test) bool {
		return test.Status != lang.Failed || !old(test) || test.Failure != nil && test.Failure.Rule == lang.RuleTimeout
	})
}

func (t trial) suspects(old func(lang.Test) bool) (all []lang.Test) {
	for _, b := range t {
		all = append(all, b.suspects(old)...)
	}
	return all
}

// narrowed is the source with only the tests' suites, if it can run some without the others.
func (s *site) narrowed(src source, tests []lang.Test) source {
	_, splits := src.project.language.(lang.Splitter)
	if _, narrows := s.narrower(src); !splits && !narrows {
		return src
	}
	src.suites = nil
	for _, test := range tests {
		src.suites = append(src.suites, test.Suite)
	}
	src.suites = slices.Compact(slices.Sorted(slices.Values(src.suites)))
	return src
}

// failAlike reports whether the tests fail in the same way each time that they run without the rest of their
// suites. Most failures do, and this spares them a run of the rest.
func (s *site) failAlike(ctx context.Context, b *batch, tests []lang.Test, times int) (bool, error) {
	for range times {
		again := &batch{source: s.narrowed(b.source, tests)}
		if err := s.run(ctx, again, lang.TestOptions{Only: tests, Keep: true}); err != nil {
			return false, err
		}
		alone := newRoster(again.Tests)
		if slices.ContainsFunc(tests, func(test lang.Test) bool {
			return alone.status(test) != lang.Failed || !sameFailure(test, alone.byID[test.ID()])
		}) {
			return false, nil
		}
	}
	return true, nil
}

func (s *site) rerun(ctx context.Context, b *batch, suspects []lang.Test, old func(lang.Test) bool) error {
	again := &batch{source: s.narrowed(b.source, suspects)}
	_, narrows := s.narrower(b.source)
	if err := s.run(ctx, again, lang.TestOptions{Keep: true}); err != nil {
		return err
	}
	// A test that passes only without the other suites is not flaky: one of them breaks it.
	if narrows && b.suites == nil && b.isMendedBy(again) {
		again = &batch{source: b.source}
		if err := s.run(ctx, again, lang.TestOptions{}); err != nil {
			return err
		}
	}
	b.pardon(again, old)
	return nil
}

// isMendedBy reports whether a test that failed has passed in a second run.
func (b *batch) isMendedBy(again *batch) bool {
	second := newRoster(again.Tests)
	return slices.ContainsFunc(b.Tests, func(test lang.Test) bool { return test.Status == lang.Failed && second.status(test) == lang.Passed })
}

// pardon takes from a second run the passes of old tests, with the subtests that the first never reached.
func (b *batch) pardon(again *batch, old func(lang.Test) bool) {
	first := map[lang.TestID]int{}
	for i, test := range b.Tests {
		first[test.ID()] = i
	}
	for _, test := range again.Tests {
		i, seen := first[test.ID()]
		switch {
		case !seen:
			b.Tests = append(b.Tests, test)
		case test.Status == lang.Passed && b.Tests[i].Status == lang.Failed && old(test):
			if b.Tests[i].Failure != nil {
				b.flaky = append(b.flaky, b.Tests[i])
			}
			b.Tests[i] = test
		}
	}
	for _, problem := range again.Problems {
		if !slices.ContainsFunc(b.Problems, func(p lang.Problem) bool { return p.Suite == problem.Suite }) {
			b.Problems = append(b.Problems, problem)
		}
	}
}
