// Package prompt writes what agents are told, from the templates beside it.
package prompt

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/plural"
)

// IsPlaceholder reports whether text is a blank from a prompt's example of an answer, such as "<path>".
func IsPlaceholder(text string) bool { return placeholder.MatchString(text) }

var placeholder = regexp.MustCompile(`\A<[^<>]*>\z`)

//go:embed templates
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"fenced":  fenced,
	"join":    func(items []string) string { return strings.Join(items, ", ") },
	"lines":   func(items []string) string { return strings.Join(items, "\n") },
	"indent":  func(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") },
	"line":    func(f finding.Finding) string { return finding.Clip(f.String(), 400) },
	"count":   plural.Count,
	"words":   words,
	"changes": changes,
}).ParseFS(files, "templates/*.md"))

// fenced sets text apart between marks that it cannot itself contain.
func fenced(name, text string) string {
	sum := sha256.Sum256([]byte(text))
	tag := fmt.Sprintf("%s-%x", name, sum[:6])
	return fmt.Sprintf("<%s>\n%s\n</%[1]s>", tag, strings.TrimRight(text, "\n"))
}

func changes(list []blueprint.TestChange) (text string) {
	for _, change := range list {
		text += fmt.Sprintf("- %s: %s\n", change.Pattern, change.Reason)
	}
	return text
}

func words(said loop.Words) (text string) {
	if said.Summary != "" {
		text += "Summary: " + said.Summary + "\n"
	}
	for _, caveat := range said.Caveats {
		text += "Caveat: " + caveat + "\n"
	}
	if said.Commit != "" {
		text += "Commit message: " + said.Commit + "\n"
	}
	return text
}

var blankRuns = regexp.MustCompile(`\n{3,}`)

func render(name string, data any) (string, error) {
	var text strings.Builder
	if err := templates.ExecuteTemplate(&text, name, data); err != nil {
		return "", err
	}
	return blankRuns.ReplaceAllString(text.String(), "\n\n"), nil
}

// Project is what holds of the repository for a whole run.
type Project struct {
	Languages []string `json:"languages,omitempty"`
	// Commands are those that must pass.
	Commands []string `json:"commands,omitempty"`
	// Subjects are those of its latest commits.
	Subjects []string `json:"subjects,omitempty"`
	// Unnamed is set where its tests cannot be named, so that no criterion is mapped to one.
	Unnamed bool `json:"unnamed,omitempty"`
}

// Uses reports whether the project has code in a language.
func (p Project) Uses(language string) bool { return slices.Contains(p.Languages, language) }

// Planner asks for a blueprint.
type Planner struct {
	Project   Project
	Task      string
	Guidance  []string
	Baseline  string
	Complaint string
	// Part chooses the answer: a plan for the split, and otherwise a blueprint.
	Part loop.Part
}

// Render returns the prompt.
func (p Planner) Render() (string, error) {
	if p.Part == loop.PartSplit {
		return render("split.md", p)
	}
	return render("planner.md", p)
}

// PlanTask is the request of one task of a plan.
type PlanTask struct {
	Plan *plan.Document
	Task *plan.Section
	// Request is what the person asked for, if the planner wrote the plan.
	Request string
}

// Render returns the request.
func (t PlanTask) Render() (string, error) { return render("task.md", t) }

// Goal is the frozen blueprint as both coder and reviewer see it.
type Goal struct {
	Blueprint string
	Version   string
	// Tests is the mapping of criteria to tests.
	Tests map[string][]string
	// Design is the path or address of the design reference, or "".
	Design string
}

// Reviser asks the planner to rule on the coder's request, or if there is none, to weigh a person's notes.
type Reviser struct {
	Project Project
	Task    string
	Goal
	loop.Petition
	Diff string
}

// Render returns the prompt.
func (r Reviser) Render() (string, error) {
	if len(r.Request) > 0 {
		return render("permit.md", r)
	}
	return render("revise.md", r)
}

// Coder asks for one turn.
type Coder struct {
	Goal
	loop.Brief
	Project Project
	// OldFaults says where the base fails.
	OldFaults string
	Unmapped  []string
	// Changed names the files that differ from the base.
	Changed []string
}

// Maps reports whether the turn is to say which tests prove each criterion.
func (c Coder) Maps() bool {
	writesTests := c.Phase == loop.PhaseRed || c.Phase == loop.PhaseGreen && (c.Proof == loop.ProofQuick || c.Proof == loop.ProofTests)
	return writesTests && !c.Project.Unnamed
}

// Render returns the prompt.
func (c Coder) Render() (string, error) { return render("coder.md", c) }

// Reviewer asks for a review of one part of a diff.
type Reviewer struct {
	Goal
	loop.Question
	// Combined is set for the review of a whole plan.
	Combined bool
	Rated    []string
	Warnings []finding.Finding
	// MoreWarnings is how many were left out of Warnings.
	MoreWarnings int
	// Gaps names the gates that did not run.
	Gaps []string
	// Unverified is what else no gate vouches for, and Dropped the coder's files that git ignores.
	Unverified, Dropped []string
	TestChanges         []string
	// Formatted names the files that dualring formatted.
	Formatted []string
	// Whole is set when Diff has only what changed since the last review, and names the files of the whole change.
	Whole       []string
	Diff        string
	Part, Parts int
}

// Render returns the prompt.
func (r Reviewer) Render() (string, error) { return render("reviewer.md", r) }

// QuickBlueprint is the blueprint of a quick run that was given none: the task is its one criterion.
func QuickBlueprint(task string) (string, error) {
	return render("quick.md", struct{ Line, Task string }{
		finding.Unmarked(finding.Clip(strings.Join(strings.Fields(task), " "), 300)),
		strings.ReplaceAll(strings.TrimSpace(task), "\n", "\n~ "),
	})
}
