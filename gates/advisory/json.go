package advisory

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/finding"
)

// These tools write no SARIF, or none that tells what is needed.

func decode[T any](ctx context.Context, r request, cmd lang.Command, okCodes ...int) (report T, err error) {
	if cmd, err = ownHome(r.Job, cmd); err != nil {
		return report, err
	}
	printed, err := tool.Run(ctx, r.Job, cmd, okCodes...)
	if err != nil {
		return report, err
	}
	err = tool.Unreadable(r.program.Name, json.Unmarshal(printed, &report))
	return report, err
}

func (r request) warning(rule, file string, line int, detail, suggestion string) finding.Finding {
	file, _ = r.Rel(file)
	return finding.Finding{Severity: finding.Warning, Rule: rule, File: file, Line: line, Detail: lang.Plain(detail), Suggestion: lang.Plain(suggestion)}
}

func breakingChanges(ctx context.Context, r request) ([]finding.Finding, error) {
	base, err := r.AtBase(ctx)
	if err != nil {
		return nil, err
	}
	var found []finding.Finding
	compared := false
	for _, file := range r.files {
		rel, _ := r.Rel(file)
		if !base.Diff.To.Has(rel) {
			continue
		}
		changes, err := decode[[]struct{ ID, Text, Operation, Path string }](ctx, r, r.command([]string{base.Abs(rel), file}, "breaking", "--format", "json"))
		if err != nil {
			return nil, err
		}
		compared = true
		for _, change := range changes {
			detail := strings.TrimSpace(change.Operation+" "+change.Path) + ": " + change.Text
			found = append(found, r.warning(change.ID, file, 0, detail, "Keep the old behaviour, unless the task is to break it."))
		}
	}
	if !compared {
		return nil, tool.Unavailable("the spec is new, so there is nothing to compare it with")
	}
	return found, nil
}

func prose(ctx context.Context, r request) ([]finding.Finding, error) {
	byFile, err := decode[map[string][]struct {
		Check, Message, Link string
		Line                 int
	}](ctx, r, r.command(r.files, "--config="+r.settings, "--output=JSON", "--no-exit", "--no-global"))
	var found []finding.Finding
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		for _, alert := range byFile[file] {
			found = append(found, r.warning(alert.Check, file, alert.Line, alert.Message, cmp.Or(alert.Link, "Reword it.")))
		}
	}
	return found, err
}

func design(ctx context.Context, r request) ([]finding.Finding, error) {
	patterns, err := decode[[]struct {
		Antipattern, Name, Description, File, Snippet string
		Line                                          int
	}](ctx, r, r.command(r.files, "detect", "--json"), 2)
	var found []finding.Finding
	for _, p := range patterns {
		found = append(found, r.warning(p.Antipattern, p.File, p.Line, p.Name+": "+p.Snippet, p.Description))
	}
	return found, err
}

// licences has a finding for every package, whose rule is its licence's category.
func licences(ctx context.Context, r request) ([]finding.Finding, error) {
	cmd := r.command(nil, "fs", "--quiet", "--scanners", "license", "--format", "json", "--offline-scan", "--exit-code", "0", ".")
	// Older versions would reject these as flags.
	cmd.Env = []string{"TRIVY_SKIP_VERSION_CHECK=true", "TRIVY_DISABLE_TELEMETRY=true", "TRIVY_CACHE_BACKEND=memory"}
	report, err := decode[struct {
		Results []struct {
			Licenses []struct{ Category, PkgName, FilePath, Name string }
		}
	}](ctx, r, cmd)
	var found []finding.Finding
	for _, result := range report.Results {
		for _, l := range result.Licenses {
			found = append(found, r.warning(l.Category, l.FilePath, 0, fmt.Sprintf("%s is under %s", l.PkgName, l.Name),
				"The policy in trivy.yaml frowns on this licence. Choose another package, or have it approved."))
		}
	}
	return found, err
}

// applyPolicy lists the new packages' licences. Only under a policy does it warn of any.
func applyPolicy(r request, outcome lang.Outcome) lang.Outcome {
	var inventory []string
	for _, f := range outcome.Findings {
		inventory = append(inventory, f.Detail)
	}
	outcome.Coverage = append(outcome.Coverage, "New packages whose licence Trivy could read: "+finding.Clip(cmp.Or(strings.Join(inventory, "; "), "none"), 1500)+".")
	if r.settings == "" {
		outcome.Coverage = append(outcome.Coverage, "There is no policy in trivy.yaml, so this is only an inventory.")
	}
	outcome.Findings = slices.DeleteFunc(outcome.Findings, func(f finding.Finding) bool {
		return r.settings == "" || f.Rule != "forbidden" && f.Rule != "restricted"
	})
	return outcome
}
