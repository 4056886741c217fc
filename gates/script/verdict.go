package script

import (
	"maps"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// Abandon breaks the test files that a runner which ended early left without results.
func (r *Report) Abandon(ending Ending, files []string) {
	if ending.Finished {
		return
	}
	how := ending.How
	switch {
	case how.Rule == lang.RuleTimeout:
	case len(r.Tests) == 0 && unloadable.MatchString(how.Text):
		how.Rule = lang.RuleCompile
	default:
		how.Rule = lang.RuleSuite
	}
	// What broke outside any test file, such as a conftest.py, is the cause.
	if i := slices.IndexFunc(r.Problems, func(p lang.Problem) bool { return !slices.Contains(files, p.Suite) }); i >= 0 {
		f := r.Problems[i].Finding
		how = lang.Failure{File: f.File, Line: f.Line, Text: f.Detail, Rule: f.Rule}
	}
	for _, file := range files {
		if r.Silent(file) && !r.Broken(file) {
			r.Break(file, how)
		}
	}
	if !ending.Blamed && len(r.Problems) == 0 {
		r.Break("", how)
	}
}

// Declare adds, as unreported, the tests in the source of the broken files, and finds the lines that the
// runner did not give.
func (r *Report) Declare(declared func(file string, content []byte) []lang.Unit) {
	looked := map[string]bool{}
	for _, test := range r.Tests {
		if test.Line > 0 || looked[test.File] {
			continue
		}
		looked[test.File] = true
		content, _ := r.job.ReadFile(test.File)
		for _, unit := range declared(test.File, content) {
			if i, ran := r.index[[2]string{test.Suite, unit.Name}]; ran && r.Tests[i].Line == 0 {
				r.Tests[i].Line = unit.Line
			}
		}
	}
	for _, problem := range r.Problems {
		file := problem.Suite
		content, _ := r.job.ReadFile(file)
		for _, unit := range declared(file, content) {
			r.Record(lang.Test{Suite: file, Name: unit.Name, Status: lang.Unreported, File: file, Line: unit.Line})
		}
	}
}

// JudgeCanaries disbelieves a file whose canary passed, and an expected one whose canary was never reported.
func (r *Report) JudgeCanaries(expected []string) {
	files := slices.Concat(expected, slices.Collect(maps.Keys(r.canaries)))
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		how := "was reported as passing, though it must fail"
		if status := r.canaries[file]; (status == "" || status == lang.Unreported) && !r.Broken(file) {
			how = "was never reported"
		} else if status != lang.Passed {
			continue
		}
		r.Problems = append(r.Problems, lang.Problem{Suite: file, Finding: finding.Finding{
			Severity: finding.Blocker, Rule: lang.RuleCanary, File: file,
			Detail:     "the test results cannot be believed: a test that was added to check them " + how,
			Suggestion: "Remove whatever ends the test process early, picks its tests, rewrites results or disarms assertions.",
		}})
	}
}

// Picked lists the passed tests that are to run again, unless something has failed anyway.
func (r *Report) Picked(repeat func(lang.Test) bool) []lang.Test {
	if repeat == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Tests), func(t lang.Test) bool { return t.Status != lang.Passed || !repeat(t) })
}

// Unsettle marks the picked tests that failed in a second report.
func (r *Report) Unsettle(picked []lang.Test, again *Report) {
	for _, test := range picked {
		key := [2]string{test.Suite, test.Name}
		if i, ran := again.index[key]; ran && again.Tests[i].Status == lang.Failed {
			r.Tests[r.index[key]].Status, r.Tests[r.index[key]].Failure = lang.Unsteady, again.Tests[i].Failure
		}
	}
}

// Only is the run, limited to the wanted suites.
func (r *Report) Only(want func(suite string) bool) lang.TestRun {
	run := r.TestRun
	run.Tests = slices.DeleteFunc(slices.Clone(run.Tests), func(t lang.Test) bool { return !want(t.Suite) })
	run.Problems = slices.DeleteFunc(slices.Clone(run.Problems), func(p lang.Problem) bool { return p.Suite != "" && !want(p.Suite) })
	return run
}
