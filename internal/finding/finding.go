// Package finding holds the one shape in which gates and reviewers report problems.
package finding

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Severity says whether a finding stops a run from converging.
type Severity string

// The severities.
const (
	Blocker Severity = "blocker"
	Warning Severity = "warning"
)

// RuleCompile marks code that does not compile.
const RuleCompile = "compile"

// Finding is one problem, with enough detail to act on it without the tool's log.
type Finding struct {
	// Gate names the gate or reviewer that reported it.
	Gate     string   `json:"gate,omitempty"`
	Severity Severity `json:"severity"`
	Rule     string   `json:"rule"`
	// File is slash-separated and relative to the repository's root.
	File string `json:"file"`
	Line int    `json:"line"`
	// Test names the test that the finding is about, if any.
	Test       string `json:"test,omitempty"`
	Detail     string `json:"detail"`
	Suggestion string `json:"suggestion"`
	// ChangesBehaviour is a reviewer's word that no refactor could address it.
	ChangesBehaviour bool `json:"changes_behaviour,omitempty"`
}

// RefusesEdit reports whether the finding is that a frozen file was changed.
func (f Finding) RefusesEdit() bool {
	return f.File != "" && (f.Rule == "frozen-test" || f.Rule == "frozen-file" || f.Rule == "needs-later-test-code")
}

// Place is "file:line", "file" or "".
func (f Finding) Place() string {
	if f.File != "" && f.Line > 0 {
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	return f.File
}

// String is the finding on one line.
func (f Finding) String() string {
	var parts []string
	if place := f.Place(); place != "" {
		parts = append(parts, place)
	}
	if f.Test != "" && !strings.Contains(f.Detail, f.Test) {
		parts = append(parts, f.Test)
	}
	parts = append(parts, strings.Join(strings.Fields(f.Detail), " "))
	return strings.Join(parts, ": ")
}

// Blockers returns the findings that block.
func Blockers(all []Finding) []Finding { return withSeverity(all, Blocker) }

// Warnings returns the findings that do not block.
func Warnings(all []Finding) []Finding { return withSeverity(all, Warning) }

func withSeverity(all []Finding, severity Severity) []Finding {
	var kept []Finding
	for _, f := range all {
		if f.Severity == severity {
			kept = append(kept, f)
		}
	}
	return kept
}

// Capped returns the first n findings with their text clipped, so that each takes about 2 KB at most.
func Capped(all []Finding, n int) []Finding {
	kept := make([]Finding, min(n, len(all)))
	for i := range kept {
		f := all[i]
		f.Gate, f.Rule = Clip(f.Gate, 60), Clip(f.Rule, 80)
		f.File, f.Test = Clip(f.File, 300), Clip(f.Test, 300)
		f.Detail, f.Suggestion = Clip(f.Detail, 1000), Clip(f.Suggestion, 400)
		kept[i] = f
	}
	return kept
}

const cutMark = "… [cut]"

// Clip shortens text until it takes at most limit bytes in JSON, and marks the cut. Markup and
// control characters take six bytes each there, and payloads are bounded by what they take.
func Clip(text string, limit int) string {
	size, end := 0, 0
	for i, r := range text {
		if size <= limit-len(cutMark) {
			end = i
		}
		size += sizeInJSON(r)
		if size > limit {
			return text[:end] + cutMark
		}
	}
	return text
}

// Unmarked leaves a plain ellipsis where Clip has cut, for text that goes into a title or a commit.
func Unmarked(text string) string { return strings.ReplaceAll(text, cutMark, "…") }

func sizeInJSON(r rune) int {
	switch {
	case strings.ContainsRune("\"\\\n\r\t", r):
		return 2
	case r < ' ' || strings.ContainsRune("<>&\u2028\u2029\ufffd", r):
		return 6
	}
	return utf8.RuneLen(r)
}
