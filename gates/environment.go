package gates

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// serviceDown matches an outage that names a service, which the code under test is unlikely to be.
var serviceDown = regexp.MustCompile(`(?i)is the (server|docker daemon) running|:(5432|3306|6379|27017)\b.*refused|ECONNREFUSED \S+:(5432|3306|6379|27017)\b|` +
	`\b(database|postgres\w*|mysql|redis|mongo\w*) (server )?(is )?(down|unavailable|unreachable|not (running|reachable|up|available|ready))`)

// outage matches how programs say that a service, the network or the disk is not there.
var outage = regexp.MustCompile(serviceDown.String() + `|(?i)connection refused|ECONNREFUSED|could not connect|can(no|')t connect|failed to connect|` +
	`no such host|name resolution|\bENOTFOUND\b|EAI_AGAIN|network is unreachable|no route to host|dial (tcp|unix)|` +
	`no space left on device|ENOSPC|disk quota exceeded|module lookup disabled`)

// enMasse is how many tests must fail from an outage, at the least, for it to be more than their own bug.
const enMasse = 3

func blamesEnvironment(f finding.Finding) bool {
	return f.Severity == finding.Blocker && (f.Rule == lang.RuleSuite || f.Rule == ruleNoProgram || f.Rule == ruleNotRun || outage.MatchString(f.Detail))
}

// cannotRun says which required gate could not, and why, or returns "".
func cannotRun(results []finding.GateResult) string {
	for _, result := range results {
		if result.Required && result.Reason != "" && result.Status == finding.NotRun && len(result.Findings) > 0 {
			return fmt.Sprintf("the gate %s cannot run: %s%s", result.Gate, result.Reason, finding.SkipHint(result.Gate))
		}
	}
	return ""
}

// brokenEnvironment says why a measurement of the base is no baseline.
func brokenEnvironment(m *measurement) string {
	if reason := cmp.Or(cannotRun(m.Results), m.unrunnable()); reason != "" {
		return reason
	}
	for _, result := range m.Results {
		for _, f := range result.Findings {
			if f.Rule == ruleNoProgram {
				return fmt.Sprintf("the gate %s needs a program that is not installed: %s\nInstall it, or change the gate in dualring.yaml", result.Gate, f.Detail)
			}
			if f.Rule == ruleCommand && serviceDown.MatchString(f.Detail) {
				return fmt.Sprintf("the gate %s cannot reach a service: %s\n%s", result.Gate, f.Detail, startServicesHint)
			}
			if isUnbuildableHere(f) && tally(m.Tests, lang.Passed) == 0 { // else a change may leave that part alone
				return unbuildable(f)
			}
		}
	}
	var total, hit int
	var cause string
	inSetUp := false
	for _, test := range m.Tests {
		if test.Parent != "" && test.Status != lang.Failed || test.Status == lang.Skipped || test.Status == lang.Failed && test.Failure == nil {
			continue
		}
		total++
		if problem, ok := m.problem(test); ok && test.Status == lang.Unreported && problem.Finding.Rule == lang.RuleSuite {
			hit, inSetUp, cause = hit+1, true, problem.Finding.Detail
		} else if test.Status == lang.Failed && outage.MatchString(test.Failure.Text) {
			hit, cause = hit+1, test.Failure.Text
		}
	}
	if 2*hit >= total && (inSetUp || hit >= enMasse || serviceDown.MatchString(cause)) {
		return fmt.Sprintf("tests fail in set-up on the base (%d of %d): %s\n%s", hit, total, cause, cureOf(cause))
	}
	return ""
}

func isUnbuildableHere(f finding.Finding) bool {
	return f.Rule == lang.RuleCompile && outage.MatchString(f.Detail)
}

func unbuildable(f finding.Finding) string {
	return fmt.Sprintf("the base cannot be built here: %s\nRestore the network or the disk, or fetch the dependencies first", f)
}

const startServicesHint = "Start what the tests need, or let dualring do so with services.up in dualring.yaml"

var (
	noConnection = regexp.MustCompile(`(?i)refused|could not connect|can(no|')t connect|failed to connect|dial unix`)
	noSpace      = regexp.MustCompile(`(?i)no space left|ENOSPC|disk quota`)
)

// cureOf says what a person can do about a failure that no change caused.
func cureOf(detail string) string {
	switch {
	case serviceDown.MatchString(detail) || noConnection.MatchString(detail):
		return startServicesHint
	case noSpace.MatchString(detail):
		return "Free some space on the disk"
	case outage.MatchString(detail):
		return "Restore the network"
	}
	return "Cure that on this machine or on the base, or give the commands that prepare the tests under setup in dualring.yaml"
}

// checkEnvironment looks at blockers that read like an outage. If the base, which was fine, now fails
// in that way too, no coder could help.
func (j *judgment) checkEnvironment(ctx context.Context) error {
	suspect := map[string]bool{}
	for gate, e := range j.book.entries {
		for _, f := range e.Findings {
			if isUnbuildableHere(f) && slices.ContainsFunc(j.base.Findings[gate], func(old finding.Finding) bool { return isUnbuildableHere(old) && old.File == f.File }) {
				j.report.Broken = j.site.clean(unbuildable(f))
				return nil
			}
		}
		if slices.ContainsFunc(e.Findings, j.base.isNewOutage) {
			suspect[gate] = true
		}
	}
	if len(suspect) == 0 {
		return nil
	}
	control, err := j.runner.site(ctx, j.runner.opts.Base, nil)
	if err != nil {
		return err
	}
	control.label = "control"
	now := &measurement{}
	if err = control.enter(ctx); err == nil {
		err = control.measure(ctx, now)
	}
	if reason, ok := unavailable(err); ok {
		j.report.Broken = control.clean(reason)
		return nil
	}
	for _, result := range now.Results {
		for _, f := range now.Findings[result.Gate] {
			if suspect[result.Gate] && j.base.isNewOutage(f) {
				j.report.Broken = fmt.Sprintf("the gate %s now fails on the unchanged base too: %s\n%s", result.Gate, f, cureOf(f.Detail))
				return nil
			}
		}
	}
	return err
}

// isNewOutage reports whether a finding blames the environment for something that worked on the base.
func (m *measurement) isNewOutage(f finding.Finding) bool {
	passed := func(t lang.Test) bool { return t.Name == f.Test && t.Status == lang.Passed }
	wasSo := func(old finding.Finding) bool {
		return old.Test == f.Test && old.Rule == f.Rule && blamesEnvironment(old)
	}
	return blamesEnvironment(f) && (f.Test == "" || slices.ContainsFunc(m.Tests, passed)) && !slices.ContainsFunc(m.Findings[f.Gate], wasSo)
}
