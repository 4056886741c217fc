package gates

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

const (
	defaultMutationBudget = 90 * time.Second
	// maxSurvivors is how many surviving mutants become findings.
	maxSurvivors = 25
)

// mutate plants faults in the changed lines, to see whether the tests notice.
func (j *judgment) mutate(ctx context.Context) error {
	if !j.runner.opts.Settings.Mutation {
		return nil
	}
	subject, err := j.subjectLines(ctx)
	if err != nil {
		return err
	}
	started := time.Now()
	deadline := started.Add(cmp.Or(j.runner.opts.MutationBudget, defaultMutationBudget))
	n := note{gate: gateMutation, tier: finding.TierDeep, notRun: "the change has no code that can be mutated"}
	var mutants []lang.Mutant
	for _, p := range j.site.projects {
		lines := map[string][]tree.Lines{}
		for file, ranges := range subject {
			_, language := j.runner.roles.Of(file)
			if owner, ok := j.site.owner(language, file); ok && owner.dir == p.dir && owner.testGate() == p.testGate() {
				lines[file] = ranges
			}
		}
		if len(lines) == 0 {
			continue
		}
		if !j.site.namesTests(p) {
			n.notRun = "the tests cannot be named"
			continue
		}
		run, err := j.mutateProject(ctx, p, lines, deadline)
		if reason, ok := unavailable(err); ok {
			n.notRun, n.coverage = reason, append(n.coverage, fmt.Sprintf("Not mutated in %s: %s.", p.dir, reason))
			continue
		} else if err != nil {
			return fmt.Errorf("gate %s: %w", gateMutation, err)
		}
		mutants, n.coverage = append(mutants, run.Mutants...), append(n.coverage, run.Coverage...)
		for _, test := range run.Toothless {
			f, err := j.judgeToothless(ctx, test)
			if err != nil {
				return err
			}
			n.findings = append(n.findings, f)
		}
	}
	j.reportMutants(&n, mutants)
	n.took = time.Since(started)
	j.book.add(n)
	return nil
}

func (j *judgment) mutateProject(ctx context.Context, p project, lines map[string][]tree.Lines, deadline time.Time) (lang.MutationRun, error) {
	mutator, ok := p.language.(lang.Mutator)
	if !ok {
		return lang.MutationRun{}, &lang.Unavailable{Reason: "there is no mutation testing for " + p.language.Name()}
	}
	watch := slices.DeleteFunc(j.trial.with(lang.Passed), func(test lang.Test) bool {
		return test.Gate != p.testGate() || test.Parent != "" || j.base.roster.has(test) || j.sinceBase.Moved[test.Name]
	})
	job := j.site.job(gateMutation, p.dir)
	run, err := mutator.Mutate(ctx, job, lang.MutationOptions{Lines: lines, Budget: time.Until(deadline), Watch: watch})
	if err != nil || len(run.Toothless) == 0 || j.plan.Kind == blueprint.Tests {
		return run, err
	}
	// A sound test may only pass through the changed lines, and guard their neighbours.
	for file := range lines {
		lines[file] = wholeFile
	}
	wider, err := mutator.Mutate(ctx, job, lang.MutationOptions{Lines: lines, Budget: time.Until(deadline), Watch: run.Toothless, WatchOnly: true})
	if run.Toothless = wider.Toothless; err != nil && ctx.Err() == nil {
		return run, nil // nothing was confirmed, so nothing is held against the tests
	}
	return run, err
}

// judgeToothless blocks on a test that was written to prove the work, and notices no fault.
func (j *judgment) judgeToothless(ctx context.Context, test lang.Test) (finding.Finding, error) {
	f := about(test, "test-kills-nothing", "this test passes whatever fault is planted in the code that it runs",
		"Make it assert the results of that code.")
	frozen, err := j.runner.anchor(ctx, j.req.Frozen)
	if err != nil {
		return f, err
	}
	var fromRed bool
	if frozen.ID != j.runner.opts.Base && frozen.Has(test.File) {
		content, err := frozen.Read(ctx, test.File)
		if err != nil {
			return f, err
		}
		units, _ := j.runner.roles.Outline(test.File, content)
		fromRed = slices.ContainsFunc(units, func(u lang.Unit) bool { return u.Name == test.Name || u.Name == "" })
	}
	if j.req.WeakTestsStand {
		f.Severity, f.Suggestion = finding.Warning, "A person ruled that it may stand."
		return f, nil
	}
	j.report.ReopenRed = j.report.ReopenRed || fromRed
	if !fromRed && j.plan.Kind != blueprint.Tests && j.req.Mode != Quick && !slices.ContainsFunc(j.mappedNames(), test.Is) {
		f.Severity = finding.Warning
	}
	return f, nil
}

func (j *judgment) reportMutants(n *note, mutants []lang.Mutant) {
	fates := map[lang.Fate]int{}
	for _, mutant := range mutants {
		if fates[mutant.Fate]++; mutant.Fate == lang.Survived && fates[lang.Survived] <= maxSurvivors {
			f := warning("mutant-survived", mutant.File, "no test noticed when "+mutant.Change, "Add an assertion that would, unless the change makes no difference.")
			f.Line = mutant.Line
			n.findings = append(n.findings, f)
		}
	}
	var parts []string
	for _, fate := range []lang.Fate{lang.Killed, lang.Survived, lang.TimedOut, lang.Uncovered, lang.Unbuildable, lang.Untried} {
		if fates[fate] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", fates[fate], fate))
		}
	}
	if len(parts) > 0 {
		n.coverage = append(n.coverage, "Mutants: "+strings.Join(parts, ", ")+".")
		n.notRun = "no mutant was killed: " + strings.Join(parts, ", ")
	}
	if fates[lang.Survived] > maxSurvivors {
		n.coverage = append(n.coverage, fmt.Sprintf("Only the first %d survivors are listed.", maxSurvivors))
	}
	if j.report.Mutated = fates[lang.Killed] > 0; j.report.Mutated {
		n.notRun = ""
	}
}
