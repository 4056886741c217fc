package view

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/spend"
)

const labelWidth = 15

// Ending says in about ten lines what happened, what was and was not verified, what it cost, and what to do next.
func Ending(w io.Writer, rec record.Record) {
	row := func(label, text string) {
		for line := range strings.Lines(text) {
			for _, piece := range wrap(strings.TrimSuffix(line, "\n"), columns(w)-labelWidth) {
				Printf(w, "%-*s%s\n", labelWidth, "  "+label, piece)
				label = ""
			}
		}
	}
	Printf(w, "Run %s: %s\n", rec.RunID, rec.Status)
	row("Test changes", strings.Join(rec.TestChanges, ", "))
	if rec.Outcome != record.Converged {
		row("Why", rec.Why())
	}
	row("Branch", rec.Branch)
	row("Pull request", rec.PullRequest)
	row("Tasks", tasksByStatus(rec.Tasks))
	row("Verified", strings.Join(rec.Verification.Verified, "; "))
	row("Not verified", strings.Join(rec.Verification.NotVerified, "; "))
	row("Beware", strings.Join(rec.Cautions(), "\n"))
	for _, account := range rec.CoderSays {
		row("Coder warns", strings.Join(account.Caveats, "\n"))
	}
	row("Spent", Spent(rec.Summary))
	label := "Next"
	for _, next := range rec.Next {
		// A command stays on one line, so that it can be copied.
		Printf(w, "%-*s%s   # %s\n", labelWidth, "  "+label, next.Command, next.Purpose)
		label = ""
	}
}

// tasksByStatus groups a plan's tasks by status.
func tasksByStatus(tasks []record.PlanTask) string {
	var groups []string
	for _, status := range []plan.Status{plan.Done, plan.Ready, plan.Running, plan.Stuck, plan.Waiting, plan.Skipped, plan.Cancelled} {
		var numbers []string
		for _, task := range tasks {
			if task.Status == status {
				numbers = append(numbers, strconv.Itoa(task.Number))
			}
		}
		if len(numbers) > 0 {
			groups = append(groups, fmt.Sprintf("%s: %s", status, strings.Join(numbers, ", ")))
		}
	}
	return strings.Join(groups, "; ")
}

// Spent is a run's steps, time, tokens and cost on a line.
func Spent(summary record.Summary) string {
	b := summary.Budget
	return fmt.Sprintf("%s (%d coding, %d reviewing), %s, %d tokens, %s", plural.Count(summary.Steps.Total, "step"), summary.Steps.Inner, summary.Steps.Outer,
		time.Duration(b.TimeUsed*float64(time.Second)).Round(time.Second), b.TokenUsed, cost(b))
}

func cost(b record.Budget) string {
	return spend.Usage{CostUSD: b.CostUsed, NotionalUSD: b.CostNotional, CostUnknown: !b.CostComplete}.Cost()
}
