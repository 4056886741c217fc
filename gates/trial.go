package gates

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// source is something that runs tests: a project, a command gate that writes JUnit XML, or a stand-in.
type source struct {
	gate    string
	project project
	command *Command
	standIn *standIn
	// suites are those to run. Nil is all.
	suites []string
}

// sources lists everything that runs tests.
func (s *site) sources() []source {
	var sources []source
	for _, p := range s.projects {
		if s.namesTests(p) {
			sources = append(sources, source{gate: p.testGate(), project: p})
		}
	}
	for _, in := range s.standIns {
		sources = append(sources, source{gate: gateStandIn, project: project{dir: in.Dir}, standIn: &in})
	}
	for _, command := range s.runner.opts.Settings.Commands {
		if command.JUnit != "" {
			sources = append(sources, source{gate: command.Name, command: &command})
		}
	}
	return sources
}

// split divides the tests into those that a change to the paths can affect, and the rest.
func (s *site) split(ctx context.Context, paths []string) (affected, rest []source, err error) {
	for _, src := range s.sources() {
		splitter, ok := src.project.language.(lang.Splitter)
		if !ok {
			affected = append(affected, src)
			continue
		}
		near, far := src, src
		near.suites, far.suites, err = splitter.Split(ctx, s.job(src.gate, src.project.dir), paths)
		if _, cannot := unavailable(err); cannot { // running them will say why
			affected = append(affected, src)
			continue
		} else if err != nil {
			return nil, nil, fmt.Errorf("gate %s: %w", src.gate, err)
		}
		if len(near.suites) > 0 {
			affected = append(affected, near)
		}
		if len(far.suites) > 0 {
			rest = append(rest, far)
		}
	}
	return affected, rest, nil
}

// batch is one source's run.
type batch struct {
	source
	lang.TestRun
	notRun string
	took   time.Duration
	// altered lists the tracked files that a command changed.
	altered []string
	// flaky holds the first failures of tests that passed when run again.
	flaky []lang.Test
}

// trial is the runs of several sources on one tree.
type trial []*batch

// try runs the projects side by side, and then the commands in order.
func (s *site) try(ctx context.Context, sources []source, opts lang.TestOptions) (trial, error) {
	t := make(trial, len(sources))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(sideBySide)
	for i, src := range sources {
		if t[i] = (&batch{source: src}); src.project.language != nil {
			group.Go(func() error { return s.run(groupCtx, t[i], opts) })
		}
	}
	err := group.Wait()
	for _, b := range t {
		if err == nil && b.project.language == nil {
			err = s.run(ctx, b, opts)
		}
	}
	return t, err
}

func (s *site) run(ctx context.Context, b *batch, opts lang.TestOptions) error {
	if b.command != nil {
		run, err := s.runCommand(ctx, *b.command)
		if err != nil {
			return err
		}
		b.Tests, b.took, b.altered = run.tests, run.took, run.altered
		for _, f := range run.findings {
			b.Problems = append(b.Problems, lang.Problem{Finding: f})
		}
	} else if b.standIn != nil {
		if err := s.runStandIn(ctx, b); err != nil {
			return err
		}
	} else if err := s.runProject(ctx, b, opts); err != nil {
		return err
	}
	b.Tests = distinct(b.gate, b.Tests)
	return nil
}

func (s *site) runProject(ctx context.Context, b *batch, opts lang.TestOptions) (err error) {
	opts.Suites, opts.Limit = b.suites, s.limit(b.gate)
	if repeat := opts.Repeat; repeat != nil {
		opts.Repeat = func(test lang.Test) bool {
			test.Gate = b.gate
			return repeat(test)
		}
	}
	started := time.Now()
	b.TestRun, err = b.project.language.Test(ctx, s.job(b.gate, b.project.dir), opts)
	b.took = time.Since(started)
	if reason, ok := unavailable(err); ok {
		b.notRun = reason
	} else if err != nil {
		return fmt.Errorf("gate %s: %w", b.gate, err)
	}
	return nil
}

// distinct gives the tests their gate. Of two reports on one test, a pass never hides the other.
func distinct(gate string, tests []lang.Test) []lang.Test {
	var kept []lang.Test
	index := map[lang.TestID]int{}
	for _, test := range tests {
		test.Gate = gate
		if i, seen := index[test.ID()]; !seen {
			index[test.ID()], kept = len(kept), append(kept, test)
		} else if kept[i].Status == lang.Passed || test.Status == lang.Failed {
			kept[i] = test
		}
	}
	return kept
}

func (t trial) tests() []lang.Test {
	var all []lang.Test
	for _, b := range t {
		all = append(all, b.Tests...)
	}
	return all
}

func (t trial) with(status lang.TestStatus) []lang.Test {
	return slices.DeleteFunc(t.tests(), func(test lang.Test) bool { return test.Status != status })
}

func (t trial) problems(rule string) []lang.Problem {
	var found []lang.Problem
	for _, b := range t {
		for _, problem := range b.Problems {
			if problem.Finding.Rule == rule {
				found = append(found, problem)
			}
		}
	}
	return found
}

// covered merges the line coverage of the runs.
func (t trial) covered() map[string]map[int]bool {
	all := map[string]map[int]bool{}
	for _, b := range t {
		for file, lines := range b.Covered {
			if all[file] == nil {
				all[file] = maps.Clone(lines)
			}
			for line, ran := range lines {
				all[file][line] = all[file][line] || ran
			}
		}
	}
	return all
}

// note is what a batch has to say of itself, before any test is judged.
func (b *batch) note() note {
	n := note{gate: b.gate, tier: finding.TierTests, required: true, notRun: b.notRun, took: b.took, coverage: b.Coverage}
	for _, test := range b.flaky {
		f := failure(test)
		f.Severity, f.Rule = finding.Warning, ruleFlaky
		f.Detail = "this old test failed, and passed when run again: " + f.Detail
		f.Suggestion = "Check that the change did not make it flaky."
		n.findings = append(n.findings, f)
	}
	return n
}

// failure is a failed test as a finding.
func failure(test lang.Test) finding.Finding {
	f := about(test, "test-failed", "failed without a message", "Change the code so that the test passes as it is.")
	if how := test.Failure; how != nil {
		if how.File != "" {
			f.File, f.Line = how.File, how.Line
		}
		if how.Text != "" {
			f.Detail = how.Text
		}
		switch how.Rule {
		case lang.RuleCompile:
			f.Rule = how.Rule
		case lang.RulePanic:
			f.Rule, f.Suggestion = how.Rule, "Fix the cause of the panic at this line."
		case lang.RuleTimeout:
			f.Rule, f.Suggestion = how.Rule, "Look for an endless loop, or a wait that nothing ends."
		}
	}
	if test.Status == lang.Unsteady {
		f.Rule, f.Detail = ruleFlaky, "passed, and then failed when run again, shuffled or alone: "+f.Detail
		f.Suggestion = "Remove what the code or the test takes from order, time, chance or an earlier run."
	}
	return f
}

// about is a blocker at a test's declaration.
func about(test lang.Test, rule, detail, suggestion string) finding.Finding {
	f := blocker(rule, test.File, detail, suggestion)
	f.Gate, f.Line, f.Test = test.Gate, test.Line, test.Name
	return f
}
