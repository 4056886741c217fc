package lang

import (
	"path"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/finding"
)

// TestOptions shape one run of tests.
type TestOptions struct {
	// Suites are those to run, as a Splitter or a Narrower names them. Nil is all.
	Suites []string
	// Only, if set, lets a Splitter leave out the other tests of those suites.
	Only []Test
	// Canary asks for a randomly named test that must be seen to fail. If it is not, that is a Problem.
	Canary bool
	// Repeat, if set, picks tests to run again, shuffled and alone. One that then fails is Unsteady.
	Repeat func(Test) bool
	// Cover lists files whose line coverage is wanted.
	Cover []string
	// Keep says that the suites may run again as they are, so that what is built for them is worth keeping. It excludes Cover.
	Keep bool
	// Limit is the time after which a test counts as hung.
	Limit time.Duration
}

// TestStatus is what became of a test.
type TestStatus string

// The statuses.
const (
	Passed  TestStatus = "passed"
	Failed  TestStatus = "failed"
	Skipped TestStatus = "skipped"
	// Unreported tests are in the source, but the runner said nothing of them.
	Unreported TestStatus = "unreported"
	// Unsteady tests passed, and then failed when run again.
	Unsteady TestStatus = "unsteady"
)

// Test is one test or subtest.
type Test struct {
	// Gate is filled in by the runner.
	Gate string `json:"gate"`
	// Suite is the package, file or class. It is unique in the repository, and the same in every checkout.
	Suite string `json:"suite"`
	Name  string `json:"name"`
	// Parent is the Name of the test that holds a subtest.
	Parent string     `json:"parent,omitempty"`
	Status TestStatus `json:"status"`
	// File and Line are where the test is declared, if that is known.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Failure is the place and text of the failed assertion, or the reason for a skip.
	// A test that failed only through its subtests has none.
	Failure *Failure `json:"failure,omitempty"`
}

// Failure is how a test failed.
type Failure struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	Text string `json:"text"`
	// Rule is RulePanic or RuleTimeout, or empty for an assertion.
	Rule string `json:"rule,omitempty"`
}

// Rules of failures and problems.
const (
	RulePanic   = "panic"
	RuleTimeout = "timeout"
	// RuleSuite is a suite that failed outside any test, as in set-up.
	RuleSuite = "suite-failed"
	// RuleCanary is a runner whose reports cannot be believed.
	RuleCanary = "canary"
)

// Problem is a failure that belongs to no single test.
type Problem struct {
	Suite   string          `json:"suite"`
	Finding finding.Finding `json:"finding"`
}

// TestRun is what one run of tests yields.
type TestRun struct {
	Tests    []Test    `json:"tests"`
	Problems []Problem `json:"problems"`
	// Covered says by file and line whether code ran. Lines without code are absent.
	Covered map[string]map[int]bool `json:"-"`
	// Took has, if the runner tells, the time that each suite ran, without that of its build.
	Took map[string]time.Duration `json:"-"`
	// Built lists files that were seen to compile.
	Built []string `json:"-"`
	// Coverage says in sentences what was and was not checked.
	Coverage []string `json:"-"`
}

// TestID identifies a test across trees.
type TestID struct{ Gate, Suite, Name string }

// ID identifies the test across trees.
func (t Test) ID() TestID { return TestID{t.Gate, t.Suite, t.Name} }

// Top is the name of the outermost test that holds this one, or its own.
func (t Test) Top() string {
	if t.Parent == "" {
		return t.Name
	}
	top, _, _ := strings.Cut(t.Parent, "/")
	return top
}

// nameSeparators are what people put between a package, file or class and a test's name.
const nameSeparators = ".:/#>_"

// Is reports whether a name from a blueprint means this test. The name may be qualified, as in
// "calc.TestAdd" or "tests/test_calc.py::test_add", and stands for every case of a parametrized test.
func (t Test) Is(name string) bool {
	name = strings.TrimSuffix(underscored(name), "()")
	own := strings.TrimSuffix(underscored(t.Name), "()")
	bare, _, parametrized := strings.Cut(own, "[")
	return t.answersTo(name, own) || parametrized && t.Parent == "" && t.answersTo(name, bare) ||
		t.Parent == "" && (name == t.File && name != "" || t.answersToPart(name, own))
}

// answersToPart knows a test in a class or suite by its last name alone, by what holds it, and with a dot
// or a space between the parts.
func (t Test) answersToPart(name, own string) bool {
	for _, separators := range [][2]string{{"::", "."}, {"_>_", "_"}} {
		separator, other := separators[0], separators[1]
		parts := strings.Split(own, separator)
		for i := 1; i < len(parts); i++ {
			if t.answersTo(name, strings.Join(parts[:i], separator)) || t.answersTo(name, strings.Join(parts[i:], separator)) ||
				t.answersTo(name, strings.Join(parts[i-1:], other)) {
				return true
			}
		}
	}
	return false
}

func (t Test) answersTo(name, own string) bool {
	qualifier, ok := strings.CutSuffix(name, own)
	if !ok || qualifier == "" {
		return ok
	}
	trimmed := strings.TrimRight(qualifier, nameSeparators)
	if trimmed == qualifier {
		return false
	}
	qualifier = dotted(trimmed)
	if t.Suite == "." && !strings.HasSuffix(trimmed, path.Ext(t.File)) {
		return !strings.HasSuffix(name, "/"+own) && !strings.HasSuffix(name, "_"+own) // a root package has no path to compare
	}
	for _, place := range []string{dotted(t.Suite), dotted(t.File), dotted(t.File + "." + lastPart(t.Suite))} {
		if place != "" && (strings.HasSuffix("."+place, "."+qualifier) || strings.HasSuffix(qualifier, "."+place)) {
			return true
		}
	}
	return false
}

func underscored(name string) string { return strings.ReplaceAll(strings.TrimSpace(name), " ", "_") }

var dots = strings.NewReplacer(".py::", ".", "::", ".", "/", ".")

func dotted(place string) string {
	return dots.Replace(strings.TrimSuffix(strings.TrimPrefix(underscored(place), "./"), ".py"))
}

func lastPart(suite string) string { return suite[strings.LastIndexAny(suite, "./")+1:] }
