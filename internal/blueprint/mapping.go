package blueprint

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	anyID       = regexp.MustCompile(`(?i)` + idPattern)
	idList      = `(?i)^((?:[*_` + "`" + `]*` + idPattern + `[*_` + "`" + `]*(?:\s*(?:,|&|/|and)\s*)*)+)\s*(?:\([^)]*\)\s*)?`
	mappingLine = regexp.MustCompile(idList + `(?:-+>|=>|→|⇒|⟶|[–—]>)\s*(.*)$`)
	// Under the mapping's own heading a colon or a table's bar does for the arrow.
	looseLine  = regexp.MustCompile(idList + `(?:[:|—–]|- )(?:\*\*)?\s*([^|]*)`)
	quoted     = regexp.MustCompile("`([^`]+)`")
	remark     = regexp.MustCompile(`\s+(\(.*\)\.?|[—–] .*|-- .*|# .*)$`)
	nameBreak  = regexp.MustCompile(`\s*[,;]\s*|\s+and\s+`)
	testsNamed = regexp.MustCompile(`^\S+$`)
)

// addMapping reports whether the entry maps criteria to tests, or should have. An arrow from a
// criterion counts under any heading, so that no mapping is skipped for its title.
func (p *parser) addMapping(e entry) bool {
	m := mappingLine.FindStringSubmatch(e.text)
	if m == nil && e.section == mapping {
		m = looseLine.FindStringSubmatch(e.text)
	}
	if m == nil {
		if e.section == mapping && e.listed && !isNothing(e.text) {
			p.fail(e.line, "this mapping cannot be read: write it as \"- AC-1 -> TestName\"")
		}
		return e.section == mapping
	}
	names := testNames(m[len(m)-1])
	if e.section != mapping && (len(names) == 0 || anyID.MatchString(names[0]) || !strings.HasPrefix(NormalID(anyID.FindString(m[1])), "AC")) {
		return true // a cross-reference, such as "UC-1 -> AC-2"
	}
	for _, written := range anyID.FindAllString(m[1], -1) {
		id := NormalID(written)
		p.references = append(p.references, reference{id, e.line,
			fmt.Sprintf("%s is mapped to a test but never defined: define it, or remove this line", id)})
		for _, name := range names {
			if pair := [2]string{id, name}; !p.mapped[pair] {
				p.mapped[pair] = true
				p.Tests[id] = append(p.Tests[id], name)
			}
		}
	}
	return true
}

func testNames(text string) []string {
	text = strings.Trim(text, " ,")
	if strings.HasPrefix(text, "`") {
		return quotedParts(text)
	}
	text = remark.ReplaceAllString(text, "")
	if isNothing(text) {
		return nil
	}
	// Names with spaces may hold commas too, so only a list of single words is split.
	names := nameBreak.Split(strings.TrimSuffix(text, "."), -1)
	for i, name := range names {
		if !testsNamed.MatchString(name) || strings.Count(name, "[") != strings.Count(name, "]") {
			return []string{text}
		}
		names[i] = strings.Trim(name, "*`")
	}
	return names
}

// quotedParts returns the run of code spans that opens text, and none from a remark after it.
func quotedParts(text string) []string {
	var parts []string
	end := 0
	for _, span := range quoted.FindAllStringSubmatchIndex(text, -1) {
		if between := strings.Trim(text[end:span[0]], " ,;&+"); between != "" && between != "and" {
			break
		}
		parts = append(parts, text[span[2]:span[3]])
		end = span[1]
	}
	return parts
}

var reasonBreak = regexp.MustCompile(`:\s+|:$|\s+[—–-]\s+|\s+\(`)

// subjects splits "a, b: why" into what it names and the reason.
func subjects(text string) (names []string, reason string) {
	head := text
	if at := reasonBreak.FindStringIndex(text); at != nil {
		head, reason = text[:at[0]], text[at[1]:]
		if text[at[1]-1] == '(' {
			reason = strings.TrimSuffix(reason, ")")
		}
	}
	if strings.HasPrefix(text, "`") {
		return quotedParts(text), reason
	}
	if strings.Contains(head, "{") {
		return []string{head}, reason
	}
	return nameBreak.Split(head, -1), reason
}

func (p *parser) addTestChange(e entry) {
	if head, _, _ := strings.Cut(e.text, ":"); isNothing(head) {
		return
	}
	names, reason := subjects(e.text)
	for _, name := range names {
		if !strings.HasPrefix(e.text, "`") && !testsNamed.MatchString(name) && !strings.ContainsAny(name, "/>") {
			p.fail(e.line, "this test change names no file or test: write it as \"- path/or/TestName: why\", with backticks around a name that has spaces")
			return
		}
		p.TestChanges = append(p.TestChanges, TestChange{Pattern: strings.TrimPrefix(name, "./"), Reason: reason})
	}
}

var pathLike = regexp.MustCompile(`^\S*(/|\*|\.\w)\S*$`)

// scopePaths returns the paths that an item names. Scope in prose is for the reviewer.
func scopePaths(text string) []string {
	names, _ := subjects(text)
	var paths []string
	for _, name := range names {
		if pathLike.MatchString(name) {
			paths = append(paths, strings.TrimPrefix(name, "./"))
		}
	}
	return paths
}
