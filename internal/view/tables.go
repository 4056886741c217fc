package view

import (
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/record"
)

// List shows runs as a table.
func List(w io.Writer, runs []record.Summary) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	Printf(table, "RUN\tSTATUS\tSTEPS\tCOST\tSTARTED\tTASK\n")
	for _, run := range runs {
		Printf(table, "%s\t%s\t%d\t%s\t%s\t%s\n", run.RunID, run.Status, run.Steps.Total, cost(run.Budget),
			run.StartedAt.Local().Format("Jan _2 15:04"), OneLine(run.Title, 50))
	}
	_ = table.Flush()
}

// Gates shows each gate with its findings and what it did not check.
func Gates(w io.Writer, results []finding.GateResult) {
	const shown = 30
	for _, result := range results {
		Printf(w, "%-8s %s\n", result.Status, strings.TrimSuffix(result.Gate+": "+result.Reason, ": "))
		for _, f := range result.Findings[:min(len(result.Findings), shown)] {
			Printf(w, "    %s [%s] %s\n", f.Severity, f.Rule, f)
			if f.Suggestion != "" {
				Printf(w, "      %s\n", OneLine(f.Suggestion, 2*lineWidth))
			}
		}
		if more := len(result.Findings) - shown; more > 0 {
			Printf(w, "    and %d more, which --json lists\n", more)
		}
		for _, note := range result.Coverage {
			Printf(w, "    note: %s\n", note)
		}
	}
}
