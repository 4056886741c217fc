package blueprint

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/internal/markdown"
)

// maxItems bounds use cases and criteria together: a reviewer must rate each one in a single answer.
const maxItems = 300

// Problem is one reason that a blueprint is invalid. Line is zero when it concerns the whole.
type Problem struct {
	Line    int
	Message string
}

// Problems is the error that Parse returns.
type Problems []Problem

func (p Problems) Error() string {
	const shown = 20
	var lines []string
	for _, problem := range p[:min(len(p), shown)] {
		if problem.Line > 0 {
			problem.Message = fmt.Sprintf("line %d: %s", problem.Line, problem.Message)
		}
		lines = append(lines, problem.Message)
	}
	if len(p) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(p)-shown))
	}
	return strings.Join(lines, "\n")
}

// Parse reads a blueprint as it was saved, and reports all that is wrong with it at once.
func Parse(saved []byte) (*Blueprint, error) {
	document, err := markdown.Decode(saved)
	if err != nil {
		return nil, Problems{{Message: err.Error()}}
	}
	p := parser{defined: map[string]int{}, mapped: map[[2]string]bool{}, Blueprint: Blueprint{
		Version: "v1", Kind: Feature, Tests: map[string][]string{},
		UseCases: []Item{}, Criteria: []Item{}, Requirements: []Item{}, TestChanges: []TestChange{}, Scope: []string{},
	}}
	lines := markdown.Lines(p.takeFrontMatter(document))
	if i := slices.IndexFunc(lines, func(l markdown.Line) bool { return l.Heading > 0 }); i >= 0 && sectionOf(lines[i].Text) == context {
		p.Title = lines[i].Text
	}
	for _, e := range entries(lines) {
		p.add(e)
	}
	p.validate()
	if len(p.problems) > 0 {
		slices.SortStableFunc(p.problems, func(a, b Problem) int { return a.Line - b.Line })
		return nil, p.problems
	}
	return &p.Blueprint, nil
}

// Rated lists the ids that a reviewer must rate: every use case and criterion.
func (b *Blueprint) Rated() []string {
	var ids []string
	for _, item := range slices.Concat(b.UseCases, b.Criteria) {
		ids = append(ids, item.ID)
	}
	return ids
}

// Unmapped lists the criteria that have no test.
func (b *Blueprint) Unmapped() []string {
	var ids []string
	for _, item := range b.Criteria {
		if len(b.Tests[item.ID]) == 0 {
			ids = append(ids, item.ID)
		}
	}
	return ids
}

var titleLabel = regexp.MustCompile(`(?i)^(intent )?blueprint\b[\s:—–-]*`)

// Subject is the title without the word "blueprint" before it, or else the task's name.
func (b *Blueprint) Subject() string { return cmp.Or(titleLabel.ReplaceAllString(b.Title, ""), b.Task) }

// VisualIsAddress reports whether the design reference is a web address, which cannot be frozen.
func (b *Blueprint) VisualIsAddress() bool { return strings.Contains(b.VisualRef, "://") }

type reference struct {
	id      string
	line    int
	problem string
}

type parser struct {
	Blueprint
	defined map[string]int
	// mapped has each criterion with each of its tests.
	mapped map[[2]string]bool
	// references must each name something that is defined by the end.
	references []reference
	problems   Problems
}

func (p *parser) fail(line int, format string, args ...any) {
	p.problems = append(p.problems, Problem{Line: line, Message: fmt.Sprintf(format, args...)})
}

var homes = map[string]section{"UC": useCases, "AC": criteria, "NFR": requirements}

var headings = map[section]string{
	useCases: "Core Use Cases", criteria: "Acceptance Criteria", requirements: "Non-Functional Requirements",
}

func (p *parser) add(e entry) {
	if p.addMapping(e) {
		return
	}
	id, text, hasID := cutID(e.text)
	prefix, _, _ := strings.Cut(id, "-")
	switch {
	case e.section == testChanges && e.listed:
		p.addTestChange(e)
	case e.section == scope && e.listed && !hasID:
		p.Scope = append(p.Scope, scopePaths(e.text)...)
	case hasID && homes[prefix] == e.section:
		p.define(e, Item{ID: id, Text: text})
	case hasID && e.listed:
		p.references = append(p.references, reference{id, e.line,
			fmt.Sprintf("%s stands outside its section: move it under \"## %s\"", id, headings[homes[prefix]])})
	case e.section == requirements && e.listed:
		p.readCoverageFloor(e)
	case e.listed && (e.section == useCases || e.section == criteria) && !isNothing(e.text) && !otherID.MatchString(e.text):
		p.fail(e.line, "this item under %q has no id, so nothing would check it: start it as in \"- %s-1: …\"",
			headings[e.section], map[section]string{useCases: "UC", criteria: "AC"}[e.section])
	}
}

func (p *parser) define(e entry, item Item) {
	if first, twice := p.defined[item.ID]; twice {
		p.fail(e.line, "%s is already defined on line %d: give each item its own id", item.ID, first)
		return
	}
	p.defined[item.ID] = e.line
	if item.Text == "" {
		p.fail(e.line, "%s has no text: say what must hold", item.ID)
	}
	switch e.section {
	case useCases:
		p.UseCases = append(p.UseCases, item)
	case criteria:
		p.Criteria = append(p.Criteria, item)
	default:
		p.Requirements = append(p.Requirements, item)
		p.readCoverageFloor(e)
	}
}

func (p *parser) validate() {
	for _, ref := range p.references {
		if _, ok := p.defined[ref.id]; !ok {
			p.fail(ref.line, "%s", ref.problem)
		}
	}
	if len(p.Criteria) == 0 {
		p.fail(0, "there are no acceptance criteria: add \"## Acceptance Criteria\" with items such as \"- AC-1: Given …, when …, then …\"")
	}
	if n := len(p.UseCases) + len(p.Criteria); n > maxItems {
		p.fail(0, "there are %d use cases and criteria, and the limit is %d: split the task", n, maxItems)
	}
}

var (
	floorAfter  = regexp.MustCompile(`(?i)(\w+ )?coverage\b[^%.;]{0,40}?(\d+(?:[.,]\d+)?) ?%`)
	floorBefore = regexp.MustCompile(`(?i)(\d+(?:[.,]\d+)?) ?% (?:of )?(\w+ )?coverage`)
	otherMetric = regexp.MustCompile(`(?i)^(branch|function|method|mutation|condition|path|type|docstring) $`)
)

func (p *parser) readCoverageFloor(e entry) {
	text := strings.NewReplacer("*", "", "`", "").Replace(e.text)
	raise := func(metric, number string) {
		floor, _ := strconv.ParseFloat(strings.Replace(number, ",", ".", 1), 64)
		switch {
		case otherMetric.MatchString(metric):
		case floor > 100:
			p.fail(e.line, "a coverage floor of %v%% cannot be met: use 100 or less", floor)
		default:
			p.CoverageFloor = max(p.CoverageFloor, floor)
		}
	}
	for _, m := range floorBefore.FindAllStringSubmatch(text, -1) {
		raise(m[2], m[1])
	}
	for _, m := range floorAfter.FindAllStringSubmatch(floorBefore.ReplaceAllString(text, ";"), -1) {
		raise(m[1], m[2])
	}
}
