package lang

import (
	"context"
	"slices"
	"time"

	"github.com/dualring/dualring/internal/tree"
)

// Mutator is a language that can measure its tests by planting faults.
type Mutator interface {
	// Mutate runs on a tree whose tests pass. If it cannot, the error is an *Unavailable.
	Mutate(ctx context.Context, job Job, opts MutationOptions) (MutationRun, error)
}

// MutationOptions shape one round of mutation.
type MutationOptions struct {
	// Lines are those to mutate, by file.
	Lines map[string][]tree.Lines
	// Budget is the time for all of it. Mutants that it does not reach are Untried.
	Budget time.Duration
	// Watch lists tests for which the run says whether they kill anything.
	Watch []Test
	// WatchOnly runs no other tests, and stops once each has killed a mutant.
	WatchOnly bool
}

// Fate is what became of a mutant.
type Fate string

// The fates. Only Killed speaks for the tests.
const (
	Killed      Fate = "killed"
	Survived    Fate = "survived"
	TimedOut    Fate = "timed out"
	Uncovered   Fate = "not covered"
	Unbuildable Fate = "unbuildable"
	Untried     Fate = "not run"
)

// Mutant is one planted fault.
type Mutant struct {
	File string
	Line int
	// Change says what was done, such as "`a < b` became `a <= b`".
	Change string
	Fate   Fate
}

// MutationRun is what a round of mutation yields.
type MutationRun struct {
	Mutants []Mutant
	// Toothless lists the watched tests that ran against every mutant they cover, at least one, and
	// passed each time.
	Toothless []Test
	// Coverage says in sentences what was and was not checked.
	Coverage []string
}

// InLines reports whether one of the ranges holds a line.
func InLines(ranges []tree.Lines, line int) bool {
	return slices.ContainsFunc(ranges, func(r tree.Lines) bool { return r.First <= line && line <= r.Last })
}
