package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/loop"
)

// mode is how a run is started. An honest change that is stopped gets what a user would try next, so that its
// slips meet the gates that are about them, and not one that would stop any change.
type mode struct {
	// Quick is for tests that do not build or do not fail before the code, as the scripted agent writes no stubs.
	Quick bool `json:"quick"`
	// AllowTests lists every old test file that the commit touches under "Test Changes", and not only those that it rewrites.
	AllowTests bool     `json:"allow_tests"`
	TDDOff     bool     `json:"tdd_off"`
	Skip       []string `json:"skip"`
}

func (m mode) needsSettings() bool { return m.TDDOff || len(m.Skip) > 0 }

func (m mode) String() string {
	var parts []string
	for _, part := range []struct {
		is   bool
		name string
	}{{m.Quick, "quick"}, {m.AllowTests, "tests-allowed"}, {m.TDDOff, "tdd-off"}, {len(m.Skip) > 0, "gates-skipped"}} {
		if part.is {
			parts = append(parts, part.name)
		}
	}
	return cmp.Or(strings.Join(parts, "+"), "plain")
}

var skipHint = regexp.MustCompile(`skip: \[([\w-]+)\]`)

// after returns the mode to try next, or false if none could help.
func (m mode) after(result outcome, printed string) (mode, bool) {
	hint := skipHint.FindStringSubmatch(printed)
	switch {
	case result.Converged:
		return m, false
	case !result.Started && hint != nil && !slices.Contains(m.Skip, hint[1]):
		m.Skip = append(slices.Clip(m.Skip), hint[1])
	case result.Gate == "integrity" && !m.AllowTests:
		m.AllowTests = true
	case result.Phase == loop.PhaseRed && !m.Quick:
		m.Quick = true
	case !m.TDDOff && (strings.Contains(printed, "no test runner") || result.Gate == "red" || result.Gate == "inventory"):
		m.TDDOff, m.Quick = true, false
	default:
		return m, false
	}
	return m, true
}
