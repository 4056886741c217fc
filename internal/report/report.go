// Package report turns a run into a page on which a person can decide whether to merge.
package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"regexp"
	"slices"
	"strings"
	text "text/template"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/page"
	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/view"
)

// Report is all that is shown of a run.
type Report struct {
	record.Record
	Request string
	Journal []record.Entry
	Diff    Diff
}

// New gathers a report. patch is the run's change as git writes it.
func New(run *record.Run, patch io.Reader) (*Report, error) {
	rec, err := run.Record()
	if err != nil {
		return nil, err
	}
	r := &Report{Record: rec, Request: run.Spec.Task}
	if r.Journal, err = run.Journal(); err != nil {
		return nil, err
	}
	r.Diff, err = readDiff(patch, r.Open())
	return r, err
}

// Open lists what the gates and the reviewers still hold against the tree, blockers first.
func (r *Report) Open() []finding.Finding {
	var all []finding.Finding
	for _, gate := range r.Gates {
		all = append(all, gate.Findings...)
	}
	// A reviewer's last word on the tree replaces its earlier ones.
	heard := map[string]bool{}
	for _, verdict := range slices.Backward(r.OuterVerdicts) {
		if verdict.Tree == r.Tree && verdict.Purpose != loop.PurposeReconcile && !heard[verdict.Reviewer] {
			heard[verdict.Reviewer] = true
			all = append(all, verdict.Findings...)
		}
	}
	return slices.Concat(finding.Blockers(all), finding.Warnings(all))
}

// withTasks adds what was left open by a plan's finished tasks. Later ones may have moved the lines.
func (r *Report) withTasks() []finding.Finding {
	all, seen := r.Open(), map[string]bool{}
	for _, task := range r.Tasks {
		for _, part := range task.Records {
			for _, found := range (&Report{Record: part}).Open() {
				found.Detail = fmt.Sprintf("(as of task %d) %s", task.Number, found.Detail)
				if task.Status == plan.Done && !seen[found.String()] {
					all = append(all, found)
					seen[found.String()] = true
				}
			}
		}
	}
	return all
}

// Survivors are the planted faults that no test caught.
func (r *Report) Survivors() []finding.Finding {
	return slices.DeleteFunc(r.withTasks(), func(f finding.Finding) bool { return f.Gate != gates.MutationGate })
}

// Concerns are the open findings, other than survivors.
func (r *Report) Concerns() []finding.Finding {
	return slices.DeleteFunc(r.withTasks(), func(f finding.Finding) bool { return f.Gate == gates.MutationGate })
}

// Spent is the run's spend on a line.
func (r *Report) Spent() string { return view.Spent(r.Summary) }

// tone is the class that colours a status.
func tone(status any) string {
	switch fmt.Sprint(status) {
	case "converged", "passed", "satisfied", "done", "true", "pass":
		return "good"
	case "failed", "missing", "blocker", "stuck", "capped", "false", "breaker", "rollback":
		return "bad"
	case "not-run", "not-reviewed", "partially-satisfied", "warning", "suspended", "retry", "challenger-degraded":
		return "unsure"
	}
	return ""
}

func testsOf(c record.Criterion) string {
	switch {
	case len(c.Tests) == 0:
		return ""
	case c.TestsPassed == nil:
		return "not-run"
	case *c.TestsPassed:
		return "passed"
	}
	return "failed"
}

func first(n int, findings []finding.Finding) []finding.Finding {
	return findings[:min(len(findings), n)]
}

var (
	//go:embed report.html
	htmlText string
	//go:embed report.md
	markdownText string

	htmlPage = page.Parse(htmlText, template.FuncMap{"count": plural.Count, "tone": tone, "testsOf": testsOf, "first": first, "inert": view.Inert})
	markdown = text.Must(text.New("").Funcs(text.FuncMap{"count": plural.Count, "text": plain, "prose": prose, "testsOf": testsOf, "first": first}).Parse(markdownText))
)

// HTML writes one file that needs no other.
func (r *Report) HTML(w io.Writer) error { return htmlPage.Execute(w, r) }

// Markdown writes the summary, as for a pull request.
func (r *Report) Markdown(w io.Writer) error { return markdown.Execute(w, r) }

var (
	active = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&!$]")
	// A forge finds mentions, references and addresses after escapes are undone, so those are broken up.
	linking = strings.NewReplacer("@", "@\u200b", "#", "#\u200b", "://", ":\u200b//", "www.", "www\u200b.")
)

// plain keeps text from agents and repositories as text in Markdown.
func plain(value any) string { return escape(view.OneLine(fmt.Sprint(value), 400)) }

// prose is plain for a paragraph. It starts with a zero-width space, so that its first word is no list's or heading's mark.
func prose(text string) string { return "\u200b" + escape(view.OneLine(text, 2000)) }

func escape(line string) string { return linking.Replace(active.ReplaceAllString(line, `\$0`)) }
