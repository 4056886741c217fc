package script

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// Checker is a linter, a type checker or a layer checker. P is a language's view of a project.
type Checker[P any] struct {
	Name string
	Choice
	// Run gets the files to check, which a tool that sees the whole project ignores.
	Run func(ctx context.Context, project P, files []string) ([]finding.Finding, error)
}

// Family is the checkers that do one job, of which a project may use several or none.
type Family[P any] struct {
	// Gate is reported as not run when the project uses none, and Kind says what they are.
	Gate, Kind string
	// Tier is TierFast for tools that judge each file alone, and so need see only the changed ones.
	Tier     finding.Tier
	Checkers []Checker[P]
	// BesideTests is for a language whose tests run without a change to any file.
	BesideTests bool
}

// Opener prepares a job's project, and lists its source files.
type Opener[P any] func(ctx context.Context, job lang.Job) (P, []string, error)

// filesPerRun keeps a command within the system's limit on arguments.
const filesPerRun = 1000

// Checks has a gate for each tool that the project uses, named after the tool.
func (f Family[P]) Checks(job lang.Job, open Opener[P]) []lang.Check {
	var checks []lang.Check
	for _, checker := range f.Checkers {
		checks = append(checks, checker.gates(job, lang.Check{Name: checker.Name, Tier: f.Tier, BesideTests: f.BesideTests, Run: f.run(checker, open)})...)
	}
	if len(checks) == 0 {
		return []lang.Check{Gap(f.Gate, f.Tier, f.Kind)}
	}
	return checks
}

func (f Family[P]) run(checker Checker[P], open Opener[P]) func(context.Context, lang.Job) (lang.Outcome, error) {
	return func(ctx context.Context, job lang.Job) (outcome lang.Outcome, err error) {
		project, files, err := open(ctx, job)
		if err != nil {
			return outcome, err
		}
		size := max(len(files), 1)
		if f.Tier == finding.TierFast {
			files, size, outcome.Coverage = Changed(job, files), filesPerRun, []string{"Only changed files are checked."}
		}
		for chunk := range slices.Chunk(files, size) {
			found, err := checker.Run(ctx, project, chunk)
			if err != nil {
				return outcome, err
			}
			outcome.Findings = append(outcome.Findings, found...)
		}
		return outcome, nil
	}
}

// Gap is a gate that says which kind of tool a project does not use.
func Gap(gate string, tier finding.Tier, kind string) lang.Check {
	return lang.Check{Name: gate, Tier: tier, Run: func(_ context.Context, job lang.Job) (lang.Outcome, error) {
		where := "the project"
		if job.Project != "." {
			where += " in " + job.Project
		}
		return lang.Outcome{}, &lang.Unavailable{Reason: where + " configures no " + kind}
	}}
}

// Complaint is a blocker at a path as a tool printed it.
func (t Tools) Complaint(tool, rule, printed string, line int, detail string) finding.Finding {
	file, _ := t.Rel(printed)
	if printed == "" {
		file = ""
	}
	if rule == "" {
		rule = tool
	}
	return finding.Finding{
		Severity: finding.Blocker, Rule: rule, File: file, Line: line, Detail: strings.TrimSpace(detail),
		Suggestion: "Change the code so that " + tool + " accepts it, without silencing the rule.",
	}
}

// Complaints reads a finding from each match of a pattern with the groups file, line, rule and text.
// A failure without any is a *lang.Unavailable.
func (t Tools) Complaints(answer Answer, pattern *regexp.Regexp) ([]finding.Finding, error) {
	var found []finding.Finding
	for _, match := range pattern.FindAllStringSubmatch(lang.Plain(string(answer.Stdout)), -1) {
		group := func(name string) string { return match[pattern.SubexpIndex(name)] }
		line, _ := strconv.Atoi(group("line"))
		found = append(found, t.Complaint(answer.Program, group("rule"), group("file"), line, group("text")))
	}
	if answer.ExitCode != 0 && len(found) == 0 {
		return nil, answer.Failure()
	}
	return found, nil
}

// AuditFailure says why an audit gave no answer.
func AuditFailure(answer Answer) *lang.Unavailable {
	if answer.Offline() {
		return &lang.Unavailable{Reason: "there is no network, so known vulnerabilities were not looked up"}
	}
	return answer.Failure()
}

// Vulnerable is a blocker for a dependency with a known vulnerability.
func Vulnerable(manifest, detail string) finding.Finding {
	return finding.Finding{
		Severity: finding.Blocker, Rule: "vulnerable-dependency", File: manifest, Detail: detail,
		Suggestion: "Use a version without the vulnerability, or another package.",
	}
}
