package gatetest

import (
	"fmt"
	"strings"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/internal/finding"
)

// Findings lists those of every gate.
func Findings(report gates.Report) []finding.Finding {
	var all []finding.Finding
	for _, result := range report.Results {
		all = append(all, result.Findings...)
	}
	return all
}

// Describe is all of a report as text, for assertions and their messages.
func Describe(report gates.Report) string {
	var text strings.Builder
	fmt.Fprintf(&text, "tier %d, criteria %v, test changes %v, held out %t, mutated %t %s\n",
		report.Tier, report.Criteria, report.TestChanges, report.HeldOut, report.Mutated, report.Broken)
	for _, result := range report.Results {
		fmt.Fprintf(&text, "%s: %s %s %s\n", result.Gate, result.Status, result.Reason, strings.Join(result.Coverage, " "))
		for _, f := range result.Findings {
			fmt.Fprintf(&text, "  %s %s: %s (%s)\n", f.Severity, f.Rule, f, f.Suggestion)
		}
	}
	for _, f := range report.Failing {
		fmt.Fprintf(&text, "fails without the change: %s\n", f)
	}
	return text.String()
}
