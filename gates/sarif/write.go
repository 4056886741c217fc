package sarif

import (
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/finding"
)

// Write writes the results as one run. A gate that did not run is a notification.
func Write(w io.Writer, results []finding.GateResult) error {
	out := run{Results: []result{}, Invocations: []invocation{{ExecutionSuccessful: true}}}
	driver, call := &out.Tool.Driver, &out.Invocations[0]
	driver.Name = "dualring"
	for _, gate := range results {
		if gate.Status == finding.NotRun {
			call.Notifications = append(call.Notifications,
				notification{Level: "note", Message: message{gate.Gate + " did not run: " + gate.Reason}})
		}
		for _, f := range gate.Findings {
			res := resultOf(gate.Gate, f)
			out.Results = append(out.Results, res)
			if !slices.ContainsFunc(driver.Rules, func(r rule) bool { return r.ID == res.RuleID }) {
				driver.Rules = append(driver.Rules, rule{ID: res.RuleID})
			}
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document{
		Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []run{out},
	})
}

func resultOf(gate string, f finding.Finding) result {
	text := f.Detail
	if !strings.Contains(text, f.Test) {
		text = f.Test + ": " + text
	}
	res := result{RuleID: gate + "/" + f.Rule, Level: "warning", Message: message{strings.TrimSpace(text + "\n" + f.Suggestion)}}
	if f.Severity == finding.Blocker {
		res.Level = "error"
	}
	// Code hosts refuse a result without a location, so one about no file points at the root.
	var where location
	where.PhysicalLocation.ArtifactLocation.URI = "."
	if f.File != "" {
		where.PhysicalLocation.ArtifactLocation.URI = (&url.URL{Path: f.File}).String()
		where.PhysicalLocation.Region.StartLine = f.Line
	}
	res.Locations = []location{where}
	return res
}
