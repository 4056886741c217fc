package scoreboard

import (
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/view"
)

const errorsShown = 5

// Table shows a report at a terminal.
func Table(w io.Writer, r *eval.Report) {
	for _, s := range sheets(r) {
		if s.Detail {
			continue
		}
		view.Printf(w, "\n%s\n", view.OneLine(s.Title, 200))
		var text strings.Builder
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		for _, row := range append([][]string{s.Header}, s.Rows...) {
			for _, cell := range row {
				view.Printf(table, "\t%s", view.OneLine(cell, 100))
			}
			view.Printf(table, "\n")
		}
		_ = table.Flush() // It writes to memory.
		for line := range strings.Lines(text.String()) {
			view.Printf(w, "%s\n", strings.TrimRight(line, " \n"))
		}
	}
	view.Printf(w, "\n")
	for _, p := range r.Problems[:min(len(r.Problems), errorsShown)] {
		view.Printf(w, "Error in %s\n", view.OneLine(p.Trial+": "+p.Error, 240))
	}
	for _, remark := range remarks(r) {
		view.Printf(w, "%s\n", view.OneLine(remark, 400))
	}
	view.Printf(w, "%s: %s. %s\n", strings.ToUpper(string(r.Verdict)), r.ID, summary(r))
}
