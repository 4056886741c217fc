// Package sarif reads and writes SARIF 2.1.0, which most analysers can write and code hosts can show.
package sarif

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// MaxSize is the largest report that is read.
const MaxSize = 64 << 20

// Read returns a report's findings. Results of level "error" are blockers, and the rest warnings.
// Paths in it are taken from the job's project.
func Read(job lang.Job, r io.Reader) ([]finding.Finding, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the report is larger than %d MB", MaxSize>>20)
	}
	var report document
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &report); err != nil {
		return nil, fmt.Errorf("not SARIF: %w", err)
	}
	if report.Runs == nil {
		return nil, errors.New(`not SARIF: it has no "runs"`)
	}
	var findings []finding.Finding
	for _, run := range report.Runs {
		for _, result := range run.Results {
			if result.counts() {
				findings = append(findings, run.finding(job, result))
			}
		}
	}
	return findings, nil
}

func (r result) counts() bool {
	suppressed := slices.ContainsFunc(r.Suppressions, func(s suppression) bool {
		return s.Status == "" || s.Status == "accepted"
	})
	return !suppressed && r.BaselineState != "absent" && r.Kind != "pass" && r.Kind != "notApplicable"
}

func (r run) finding(job lang.Job, res result) finding.Finding {
	rule := r.rule(res)
	f := finding.Finding{
		Severity:   finding.Warning,
		Rule:       cmp.Or(res.RuleID, rule.ID, r.Tool.Driver.Name),
		Detail:     lang.Plain(cmp.Or(res.Message.Text, rule.ShortDescription.Text)),
		Suggestion: finding.Clip(lang.Plain(cmp.Or(rule.Help.Text, rule.HelpURI, "Fix what the tool reports.")), 400),
	}
	if cmp.Or(res.Level, rule.DefaultConfiguration.Level) == "error" {
		f.Severity = finding.Blocker
	}
	if len(res.Locations) > 0 {
		where := res.Locations[0].PhysicalLocation
		name := where.ArtifactLocation.URI
		if uri, err := url.Parse(name); err == nil {
			name = uri.Path
		}
		if name != "" {
			f.File, _ = job.Rel(name)
			f.Line = where.Region.StartLine
		}
	}
	return f
}

func (r run) rule(res result) rule {
	rules := r.Tool.Driver.Rules
	if i := res.RuleIndex; i != nil && *i >= 0 && *i < len(rules) {
		return rules[*i]
	}
	if i := slices.IndexFunc(rules, func(candidate rule) bool { return candidate.ID == res.RuleID }); i >= 0 {
		return rules[i]
	}
	return rule{}
}
