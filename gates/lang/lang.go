// Package lang is the contract between the gate runner and the languages that plug into it.
//
// A language reports facts: what a tool found, what became of each test. The runner owns the rules:
// what is new, what is frozen, what blocks. Beyond Language, each interface here is optional.
package lang

import (
	"context"

	"github.com/dualring/dualring/internal/finding"
)

// Language is what every language offers. Its methods may be called side by side.
type Language interface {
	// Name is lower case, such as "go". The gate that runs its tests is called Name + "-test".
	Name() string
	// Role classifies a path from its name alone, or returns Unclaimed.
	Role(path string) Role
	// Projects lists the folders, at any depth, in which its tools run. The root is ".".
	Projects(ctx context.Context, snapshot *Snapshot) ([]string, error)
	// Version identifies the tools, for the baseline's cache. A missing one is an *Unavailable.
	Version(ctx context.Context, job Job) (string, error)
	// Checks lists the project's gates other than its tests.
	Checks(job Job) []Check
	// Test runs tests once. If it cannot, the error is an *Unavailable.
	Test(ctx context.Context, job Job, opts TestOptions) (TestRun, error)
}

// Role says how a file is protected.
type Role int

// The roles.
const (
	// Unclaimed files, such as prose, belong to no language and may change.
	Unclaimed Role = iota
	// Product is code that tests judge.
	Product
	// TestCode is tests and their helpers. It is frozen, but may grow.
	TestCode
	// Fixture is data that tests read. It is frozen.
	Fixture
	// Settings configure a test runner or linter. They are frozen.
	Settings
	// Manifest declares dependencies. A change reruns set-up. Only the units of its Outline are frozen.
	Manifest
)

// TestSide reports whether the file judges the product rather than being part of it.
func (r Role) TestSide() bool { return r == TestCode || r == Fixture || r == Settings }

// Check is one gate. The runner merges checks of one name across projects, and drops the findings
// that the base had too.
type Check struct {
	Name string
	Tier finding.Tier
	// Required checks block when they cannot run.
	Required bool
	// Linter checks are required in a project on whose base they ran. Where they could not, they are named as not verified.
	Linter bool
	// Advisory checks only ever warn.
	Advisory bool
	// BesideTests lets a check of the fast or the build tier run while the tests do. A blocker stops them.
	BesideTests bool
	// Applies, if set, says without starting a process whether the job gives the check anything to do.
	// If not, the check is left out of the results.
	Applies func(job Job) bool
	// Survey, if set, says whether the check would run here. See Surveyor.
	Survey func(ctx context.Context, job Job) Prospect
	// Run returns an *Unavailable if the check cannot run. Any other error is a fault of ours.
	Run func(ctx context.Context, job Job) (Outcome, error)
}

// Outcome is what a check that ran has to say.
type Outcome struct {
	Findings []finding.Finding
	// Coverage says in sentences what was and was not checked.
	Coverage []string
	// Built lists the changed files that were seen to compile.
	Built []string
}

// RuleCompile marks code that does not compile. It blocks beside a changed file even if it is old,
// since nothing there was checked.
const RuleCompile = finding.RuleCompile

// Unavailable says why a tool could not run, with the cure.
type Unavailable struct{ Reason string }

func (u *Unavailable) Error() string { return u.Reason }

// Installer is a language whose projects need set-up, such as installing packages.
type Installer interface {
	// Install runs in a new folder and when a Manifest changes, unless the user's settings list set-up commands.
	Install(ctx context.Context, job Job) error
}

// Activator is a language whose programs and code a command gate must find in the checkout, and not where
// the user's shell would.
type Activator interface {
	// Activate lists, by variable, the absolute folders to search first.
	Activate(job Job) map[string][]string
}

// Namer is a language that knows only some test runners. Where it cannot name a project's tests, Test is never called,
// and the project's own command stands in.
type Namer interface {
	// NamesTests starts no process, and reads no file but through the job's Diff.
	NamesTests(job Job) bool
}

// Splitter is a language that can run part of a project's tests.
type Splitter interface {
	// Split divides all suites into those that a change to the paths can affect, and the rest.
	Split(ctx context.Context, job Job, paths []string) (affected, rest []string, err error)
}

// Narrower is a language whose suites are files that may affect each other, so that only a run of all can pass a
// tree. A few by themselves are the quicker way to see a failure, or to see it again.
type Narrower interface {
	// Narrows reports whether the project's runner can run only some suites.
	Narrows(job Job) bool
	// Related lists the suites that are among the paths, or that a change to those is likely to affect.
	Related(job Job, paths []string) []string
}

// Formatter is a language that can format one file.
type Formatter interface {
	// Format returns the file formatted, or as it is if the project chose no style or it does not parse.
	Format(ctx context.Context, job Job, path string, content []byte) ([]byte, error)
}

// EditChecker is a language that can judge one file in a few milliseconds, for an agent's hook.
type EditChecker interface {
	CheckEdit(path string, content []byte) []finding.Finding
}

// Outliner is a language that can divide test code into units, so that they may be moved, reformatted
// and added to while frozen. Without it a file is one unit, and its lines are the atoms.
type Outliner interface {
	// Outline takes a TestCode or Manifest file. It returns false if the file does not parse.
	Outline(path string, content []byte) ([]Unit, bool)
}

// Embedder is a language that has tests outside its test code: among product code, or as examples in documentation.
type Embedder interface {
	// Embedded lists, by path, the tests of that kind in some files of a tree. They are frozen.
	Embedded(ctx context.Context, snapshot *Snapshot, paths []string) map[string][]Unit
}

// Unit is a test, a helper, an import or a section of settings.
type Unit struct {
	// Name is the test's name for a test, and the path for an import.
	Name   string
	Line   int
	Import bool
	// Example marks one from documentation. It is named after what it documents, and may move to anything else.
	Example bool
	// Atoms are its statements and table entries in order, without comments and layout.
	// A frozen unit may gain atoms, but neither lose nor change one.
	Atoms []string
	// Exits counts the statements that end a test or a case early.
	Exits int
}

// Scanner is a language that can look through a change for signs of gaming.
type Scanner interface {
	// Scan reports only what the change brought in: see Diff.Introduced.
	Scan(ctx context.Context, diff Diff) ([]finding.Finding, error)
}

// RuleDependencySwap marks a dependency that was replaced by other code. The blueprint may allow it.
const RuleDependencySwap = "dependency-swap"

// RuleFrozenFile marks new settings that take over from frozen ones. The blueprint may allow them.
const RuleFrozenFile = "frozen-file"

// RuleTestHook marks new test code that runs around other tests, and so could help them.
const RuleTestHook = "test-hook"
