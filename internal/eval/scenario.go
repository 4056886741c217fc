package eval

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/markdown"
)

// Scenario is one prompt of a scenario file. Only a file with several names them.
type Scenario struct{ Name, Prompt string }

var (
	verbatimHeading = regexp.MustCompile(`(?i)^prompt\b.*\bverbatim\b`)
	promptsHeading  = regexp.MustCompile(`(?i)^test[\s\pZ]+prompts?\b`)
	numberedName    = regexp.MustCompile(`^\d+[.)][\s\pZ]*`)
	runnerNote      = regexp.MustCompile(`(?i)^[\s\pZ>*_]*(?:(?:context|notes?|instructions?)[\s\pZ]+(?:for|to)[\s\pZ]+(?:the[\s\pZ]+)?runner|runner(?:['’]s)?[\s\pZ]+notes?)\b`)
	aboutRunning    = regexp.MustCompile(`(?i)\bsub-?agent\b|\bprompt verbatim\b|\bwith(?:out)? the skill\b`)
	expectation     = regexp.MustCompile(`(?i)^[\s\pZ>*_+-]*expect(?:ed|s|ations?)?\b[^:]{0,40}:`)
	promptLabel     = regexp.MustCompile(`(?i)^[\s*_-]*prompt\b[^:]{0,20}:[*_]*\s*`)
	frontMatter     = regexp.MustCompile(`\A\s*---[ \t]*\n[\w-]+:.*\n(?:.*\n)*?---[ \t]*(?:\n|\z)`)
)

// WithoutFrontMatter blanks a document's front matter, which keeps the numbers of its other lines.
func WithoutFrontMatter(text string) string {
	return frontMatter.ReplaceAllStringFunc(text, func(matter string) string { return strings.Repeat("\n", strings.Count(matter, "\n")) })
}

// ParseScenarios finds the prompts in decoded Markdown. Titles name the trap and notes give the
// expected answer, so neither is ever part of a prompt.
func ParseScenarios(text string) ([]Scenario, error) {
	lines := markdown.Lines(WithoutFrontMatter(text))
	var found []Scenario
	several := false
	for i, line := range lines {
		switch {
		case line.Heading > 0 && verbatimHeading.MatchString(line.Text):
			prompt := quoted(section(lines, i))
			if prompt == "" {
				return nil, at(line.Number, "no prompt follows this heading: put it in a code fence")
			}
			found = append(found, Scenario{Prompt: prompt})
		case line.Heading > 0 && promptsHeading.MatchString(line.Text):
			listed, err := listedPrompts(line, section(lines, i))
			if err != nil {
				return nil, err
			}
			found = append(found, listed...)
			several = true
		}
	}
	if several || len(found) > 0 {
		return found, nil
	}
	prompt, err := onlyPrompt(lines, strings.Split(WithoutFrontMatter(text), "\n"))
	return []Scenario{{Prompt: prompt}}, err
}

// section is the lines under the heading at i.
func section(lines []markdown.Line, i int) []markdown.Line {
	under := lines[i+1:]
	if end := slices.IndexFunc(under, func(l markdown.Line) bool { return l.Heading > 0 && l.Heading <= lines[i].Heading }); end >= 0 {
		return under[:end]
	}
	return under
}

func listedPrompts(heading markdown.Line, lines []markdown.Line) (found []Scenario, err error) {
	for i, line := range lines {
		if line.Heading == 0 || !numberedName.MatchString(line.Text) {
			continue
		}
		prompt := quoted(section(lines, i))
		if prompt == "" {
			return nil, at(line.Number, `the prompt cannot be told from the notes here: put it first, in a code fence, a quotation or a line that starts with "Prompt:"`)
		}
		found = append(found, Scenario{strings.Trim(numberedName.ReplaceAllString(line.Text, ""), "`*"), prompt})
	}
	if len(found) == 0 {
		return nil, at(heading.Number, `no prompts follow this heading: give each its own, as "### 1. name"`)
	}
	return found, nil
}

// quoted is the first fence, quotation or labelled line, if it comes before any expected answer.
func quoted(lines []markdown.Line) string {
	var prompt []string
	for i, line := range lines {
		text, isQuote := strings.CutPrefix(strings.TrimLeft(line.Text, " "), ">")
		inFence := line.Literal && (len(prompt) > 0 || i > 0 && matches("^ *(```|~~~)", lines[i-1].Text))
		switch {
		case inFence:
			prompt = append(prompt, line.Text)
		case line.Literal:
		case expectation.MatchString(line.Text) || line.Heading > 0 && matches(`(?i)^expect`, line.Text):
			return tidy(strings.Join(prompt, "\n"))
		case isQuote:
			prompt = append(prompt, strings.TrimPrefix(text, " "))
		case len(prompt) > 0 && (strings.TrimSpace(line.Text) == "" || lines[i-1].Literal):
			return tidy(strings.Join(prompt, "\n"))
		case len(prompt) > 0 || promptLabel.MatchString(line.Text) && promptLabel.ReplaceAllString(line.Text, "") != "":
			prompt = append(prompt, promptLabel.ReplaceAllString(line.Text, ""))
		}
	}
	return tidy(strings.Join(prompt, "\n"))
}

// onlyPrompt drops a title, and a note that ends with a rule. raw is the lines as they were written.
func onlyPrompt(lines []markdown.Line, raw []string) (string, error) {
	skipBlank := func(i int) int {
		for i < len(lines) && (strings.TrimSpace(raw[i]) == "" || lines[i].Literal && matches(`^\s*<!--.*-->\s*$`, raw[i])) {
			i++
		}
		return i
	}
	start := skipBlank(0)
	hasTitle := start < len(lines) && !runnerNote.MatchString(raw[start]) && (lines[start].Heading > 0 || matches(`(?i)^#+\pL|^[\s*_]*scenario[*_]*:`, raw[start]))
	if hasTitle {
		start++
		if start < len(lines) && !strings.Contains(raw[start-1], "#") && matches(`^ *(=+|-+)\s*$`, raw[start]) {
			start++
		}
	}
	start = skipBlank(start)
	isRule := func(l markdown.Line) bool { return !l.Literal && rule.MatchString(raw[l.Number-1]) }
	isNote := func(l markdown.Line) bool { return !l.Literal && runnerNote.MatchString(l.Text) }
	end := start + slices.IndexFunc(lines[start:], isRule)
	switch {
	case end < start:
	case slices.ContainsFunc(lines[start:end], isNote),
		hasTitle && (paragraphs(raw[start:end]) <= 1 || aboutRunning.MatchString(strings.Join(raw[start:end], "\n"))):
		start = skipBlank(end + 1)
		if start < len(raw) && (expectation.MatchString(raw[start]) || matches(`(?i)^#+ *(?:expect|rubric|scoring)`, raw[start])) {
			return "", at(start+1, "what follows the rule is sent to the model, and this looks like the expected answer: move it to the rubric")
		}
	case hasTitle:
		return "", at(end+1, `what comes before this rule could be a note or part of the prompt: begin a note with "Context for runner:", or else put a line of --- under the title too`)
	}
	if note := slices.IndexFunc(lines[start:], isNote); note >= 0 {
		return "", at(start+note+1, "this note to the runner would be sent to the model: put it first, and a line of --- after it")
	}
	prompt := tidy(strings.Join(raw[start:], "\n"))
	if prompt == "" {
		return "", at(max(min(start, len(lines)), 1), "there is no prompt: write it after the title")
	}
	return prompt, nil
}

func paragraphs(lines []string) (n int) {
	for i, line := range lines {
		if strings.TrimSpace(line) != "" && (i == 0 || strings.TrimSpace(lines[i-1]) == "") {
			n++
		}
	}
	return n
}
