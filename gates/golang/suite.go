package golang

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// suite is one package's tests during a run.
type suite struct {
	explainer
	declared []lang.Test
	hasMain  bool
	// reported holds the tests that have a result, in order.
	reported []lang.Test
	problems []lang.Problem
	// died is whether its last process ended before all its tests did, and hung whether that was at the time limit.
	died, hung bool
	took       time.Duration
}

// take adds the results of one process.
func (s *suite) take(pkg *packageLog) {
	s.died, s.took = pkg.settle(), s.took+pkg.took
	places := map[string]lang.Test{}
	for _, test := range s.declared {
		places[test.Name] = test
	}
	failedTops, anyFailed := map[string]bool{}, false
	for _, log := range pkg.order {
		if top, _, _ := strings.Cut(log.name, "/"); log.status == lang.Failed {
			failedTops[top], anyFailed = true, true
		}
	}
	for _, log := range pkg.order {
		top, _, _ := strings.Cut(log.name, "/")
		place, declared := places[top]
		switch {
		case !declared: // the canary, or text that only looks like a result
			continue
		case pkg.tests[top] != nil && pkg.tests[top].status == "" && !failedTops[top]: // it will run again
			continue
		case log.status == "" && log.name != top:
			continue
		}
		test := lang.Test{Suite: s.dir, Name: log.name, Parent: log.parent, Status: cmp.Or(log.status, lang.Failed), File: place.File, Line: place.Line}
		if log.name != top && test.Parent == "" {
			test.Parent = top
		}
		if test.Status != lang.Passed {
			test.Failure = s.explain(&log.output)
		}
		if test.Failure != nil && test.Failure.Rule == lang.RuleTimeout {
			s.hung = true
		}
		s.reported = append(s.reported, test)
	}
	explained := anyFailed && slices.ContainsFunc(s.reported, func(t lang.Test) bool { return t.Status == lang.Failed })
	if !explained && (pkg.result == "fail" || s.died || anyFailed) {
		s.problems = append(s.problems, s.failedOutsideTests(pkg))
	}
}

func (s *suite) failedOutsideTests(pkg *packageLog) lang.Problem {
	var said clipped
	said.crash = pkg.output.crash
	for line := range strings.Lines(pkg.output.String()) {
		if len(said.crash) == 0 && !framing.MatchString(line) {
			said.add(line)
		}
	}
	f := finding.Finding{
		Severity: finding.Blocker, Rule: lang.RuleSuite, Detail: "the tests of " + s.dir + " fail outside any test",
		Suggestion: "Look at what runs before and after the tests: TestMain, init functions and package variables.",
	}
	if len(s.declared) > 0 {
		f.File = s.declared[0].File
	}
	if how := s.explain(&said); how != nil {
		f.Detail += ": " + how.Text
		if how.File != "" {
			f.File, f.Line = how.File, how.Line
		}
		f.Rule = cmp.Or(how.Rule, f.Rule)
	}
	return lang.Problem{Suite: s.dir, Finding: f}
}

// remaining lists the declared tests that have no result.
func (s *suite) remaining() []lang.Test {
	done := map[string]bool{}
	for _, test := range s.reported {
		done[test.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(s.declared), func(test lang.Test) bool { return done[test.Name] })
}
