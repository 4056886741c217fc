package gates

import (
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// roster is a set of tests, indexed.
type roster struct {
	all      []lang.Test
	byID     map[lang.TestID]lang.Test
	children map[lang.TestID][]lang.Test
}

func newRoster(tests []lang.Test) roster {
	r := roster{all: tests, byID: make(map[lang.TestID]lang.Test, len(tests)), children: map[lang.TestID][]lang.Test{}}
	for _, test := range tests {
		r.byID[test.ID()] = test
		if test.Parent != "" {
			r.children[parentOf(test)] = append(r.children[parentOf(test)], test)
		}
	}
	return r
}

func parentOf(test lang.Test) lang.TestID {
	return lang.TestID{Gate: test.Gate, Suite: test.Suite, Name: test.Parent}
}

func (r roster) has(test lang.Test) bool {
	_, ok := r.byID[test.ID()]
	return ok
}

// status is what became of the same test here, or "".
func (r roster) status(test lang.Test) lang.TestStatus { return r.byID[test.ID()].Status }

// named lists the tests that a name from a blueprint means, with all their subtests.
func (r roster) named(name string) []lang.Test {
	var found []lang.Test
	for _, test := range r.all {
		if test.Is(name) {
			found = append(found, test)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, r.children[found[i].ID()]...)
	}
	return found
}

// failsItself reports whether a test failed, other than only through a subtest.
func (r roster) failsItself(test lang.Test) bool {
	failed := func(t lang.Test) bool { return t.Status == lang.Failed || t.Status == lang.Unsteady }
	return failed(test) && (test.Failure != nil || !slices.ContainsFunc(r.children[test.ID()], failed))
}

// failures are the findings for those of the tests that fail themselves.
func (r roster) failures(tests []lang.Test) []finding.Finding {
	var found []finding.Finding
	for _, test := range tests {
		if r.failsItself(test) {
			found = append(found, failure(test))
		}
	}
	slices.SortFunc(found, compareFindings)
	return slices.Compact(found)
}

func tally(tests []lang.Test, status lang.TestStatus) int {
	n := 0
	for _, test := range tests {
		if test.Status == status {
			n++
		}
	}
	return n
}
