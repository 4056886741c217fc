// Package contract holds a change to the repository's OpenAPI documents. It starts no process.
package contract

import (
	"bytes"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/finding"
)

// Check is the gate.
func Check() lang.Check {
	return lang.Check{Name: "api-contract", Tier: finding.TierDeep, Run: run, Applies: applies, Survey: survey}
}

func applies(job lang.Job) bool {
	changed := job.Diff.Paths()
	return slices.ContainsFunc(changed, MayBeSpec) || slices.ContainsFunc(changed, isCaller) && hasSpec(job)
}

func hasSpec(job lang.Job) bool {
	return slices.ContainsFunc(job.Diff.To.Files, func(file string) bool { return IsSpec(job, file) })
}

func survey(_ context.Context, job lang.Job) lang.Prospect {
	if !hasSpec(job) {
		return lang.Prospect{Outlook: lang.Idle, Note: "there is no OpenAPI document"}
	}
	return lang.Prospect{Outlook: lang.WillRun, Note: "the spec stays, generated code follows it, and called paths are in it"}
}

func run(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	old, wasBroken := readSpecs(ctx, job.Diff.From)
	now, broken := readSpecs(ctx, job.Diff.To)
	if len(old)+len(now)+len(broken) == 0 {
		return lang.Outcome{}, tool.Unavailable("there is no OpenAPI document that parses")
	}
	outcome := lang.Outcome{Coverage: []string{
		"Paths that HTTP calls give as literals were looked up in the spec. Methods, bodies and computed paths were not checked, and no generator was run.",
	}}
	add := func(severity finding.Severity, rule, file, detail, cure string) {
		outcome.Findings = append(outcome.Findings, finding.Finding{Severity: severity, Rule: rule, File: file, Detail: detail, Suggestion: cure})
	}
	for file, err := range broken {
		if wasBroken[file] != nil {
			outcome.Coverage = append(outcome.Coverage, file+" does not parse, as on the base, and was left out.")
		} else {
			add(finding.Blocker, "spec-broken", file, "this OpenAPI document does not parse: "+err.Error(), "Fix its syntax.")
		}
	}
	lostRoutes := false
	for _, file := range slices.Sorted(maps.Keys(old)) {
		current, kept := now[file]
		switch {
		case !kept && len(now)+len(broken) < len(old)+len(wasBroken):
			add(finding.Warning, "spec-removed", file, "the change removes this OpenAPI document", "Restore it, unless the task retires the API.")
		case kept && current.meaning != old[file].meaning:
			lostRoutes = lostRoutes || slices.ContainsFunc(old[file].routes, func(route []string) bool {
				return !slices.ContainsFunc(current.routes, func(other []string) bool { return slices.Equal(route, other) })
			})
			if generated := generatedCode(ctx, job.Diff.To); len(generated) > 0 && !touchesAny(job.Diff, generated) {
				add(finding.Warning, "stale-client", file, "the spec changed, and the code generated from it did not: "+generated[0], "Run the generator, and keep its output.")
			}
		}
	}
	calls, err := job.Diff.Introduced(ctx, isCaller, func(file string, content []byte) []finding.Finding {
		return strayCalls(file, content, func(called string) bool { return claims(now, called) && !has(now, called) })
	})
	outcome.Findings = append(outcome.Findings, calls...)
	if lostRoutes {
		outcome.Findings = append(outcome.Findings, orphanedCalls(job, old, now)...)
	}
	return outcome, err
}

// orphanedCalls are those anywhere in the tree whose path the change took out of the spec.
func orphanedCalls(job lang.Job, old, now map[string]spec) []finding.Finding {
	var found []finding.Finding
	for _, file := range tool.Files(job, isCaller) {
		content, _ := job.ReadFile(file) // a link or a huge file is no caller
		found = append(found, strayCalls(file, content, func(called string) bool { return has(old, called) && !has(now, called) })...)
	}
	return found
}

var callerName = regexp.MustCompile(`\.([cm]?[jt]sx?|vue|svelte|py|go|rs|java|kt|swift|rb|php|cs|dart)$`)

func isCaller(file string) bool { return callerName.MatchString(path.Ext(file)) && !tool.Foreign(file) }

// httpCall matches a path given to fetch, to a method named as a verb, or after a base address that is a variable.
var httpCall = regexp.MustCompile(`(?i)\b(?:fetch|get|post|put|patch|delete|head|request|axios)(?:<[^>(]*>)?\(\s*(?:[\w.]+\s*\+\s*)?f?["'` + "`" + `](?:\$?\{[\w.]+\})?(/[^"'` + "`" + `\s?#]*)`)

func strayCalls(file string, content []byte, stray func(called string) bool) []finding.Finding {
	var found []finding.Finding
	for _, at := range httpCall.FindAllSubmatchIndex(content, -1) {
		if called := string(content[at[2]:at[3]]); stray(called) {
			found = append(found, finding.Finding{
				Severity: finding.Warning, Rule: "path-not-in-spec", File: file, Line: 1 + bytes.Count(content[:at[2]], []byte("\n")),
				Detail: called + " is not in the OpenAPI document", Suggestion: "Correct the path, or add it to the spec.",
			})
		}
	}
	return found
}

var (
	generatedName   = regexp.MustCompile(`(?i)gen|client|sdk|api|schema`)
	generatedHeader = regexp.MustCompile(`(?i)generated (by|using|with|from)\b.{0,80}(openapi|swagger|oapi-codegen|orval|ogen|nswag|kiota)`)
)

// generatedCode lists the files whose header says that they come from an OpenAPI generator.
func generatedCode(ctx context.Context, snapshot *lang.Snapshot) []string {
	var files []string
	for _, file := range snapshot.Files {
		if isCaller(file) && generatedName.MatchString(file) {
			if text := tool.Text(ctx, snapshot, file); generatedHeader.MatchString(text[:min(len(text), 1500)]) {
				files = append(files, file)
			}
		}
	}
	return files
}

func touchesAny(diff lang.Diff, sorted []string) bool {
	return slices.ContainsFunc(diff.Paths(), func(file string) bool {
		_, found := slices.BinarySearch(sorted, file)
		return found
	})
}
