package blueprint

import (
	"regexp"
	"strings"

	"github.com/dualring/dualring/internal/markdown"
)

type section int

const (
	context section = iota
	useCases
	criteria
	requirements
	mapping
	testChanges
	scope
	exclusions
)

// sectionTitles is tried in order: the mapping's usual title also names the criteria.
var sectionTitles = []struct {
	section section
	title   *regexp.Regexp
}{
	{testChanges, regexp.MustCompile(`^(\w+ )?test changes\b|^changes to (\w+ )?tests\b`)},
	{mapping, regexp.MustCompile(`^(acceptance criteri\w+|criteria|acs?) (to )?tests?\b|^(tests? )?(map|mappings?|traceability)$|^test mappings?\b`)},
	{criteria, regexp.MustCompile(`^(\w+ )?acceptance criteri|^(criteria|acs?)$`)},
	{useCases, regexp.MustCompile(`^(\w+ )?use ?cases?\b`)},
	{requirements, regexp.MustCompile(`^non ?functional\b|^nfrs?\b`)},
	{exclusions, regexp.MustCompile(`exclu|out of scope|non goals`)},
	{scope, regexp.MustCompile(`^(in )?scope\b`)},
}

var notLetters = regexp.MustCompile(`[^a-z]+`)

func sectionOf(heading string) section {
	words := strings.TrimSpace(notLetters.ReplaceAllString(strings.ToLower(heading), " "))
	for _, known := range sectionTitles {
		if known.title.MatchString(words) {
			return known.section
		}
	}
	return context
}

// entry is a list item, a table's row, or a line or heading that starts with an id, with its continuation.
type entry struct {
	section section
	line    int
	text    string
	listed  bool
	indent  int
	// heading entries take in all that follows, up to the next heading.
	heading bool
}

const idPattern = `(UC|AC|NFR)[-‐‑–_ ]?(\d+(?:\.\d+)*[a-z]?)\b`

var (
	bullet    = regexp.MustCompile(`^(?:[-*+•]|\d+[.)])\s+(?:\[[ xX]\]\s+)?`)
	leadingID = regexp.MustCompile(`(?i)^[*_` + "`" + `\[]*` + idPattern + `[*_` + "`" + `\]]*`)
	separator = regexp.MustCompile(`^\s*(?:[:：.)|—–]|- )(?:\*\*|__)?\s*`)
	otherID   = regexp.MustCompile(`^[*_]*[A-Z]{3,}-\d+`)
	nothing   = regexp.MustCompile(`(?i)^[(_*]*(none|n/?a|tbd|todo|to be \w+|\?+|-+|—)?[.)_*]*$`)
)

func isNothing(text string) bool { return nothing.MatchString(text) }

// NormalID spells an id as the blueprint does: "ac 1" is "AC-1". Other text is returned as it is.
func NormalID(text string) string {
	if id, rest, ok := cutID(strings.TrimSpace(text)); ok && rest == "" {
		return id
	}
	return text
}

func cutID(text string) (id, rest string, ok bool) {
	m := leadingID.FindStringSubmatch(text)
	if m == nil {
		return "", text, false
	}
	rest = separator.ReplaceAllString(text[len(m[0]):], "")
	return strings.ToUpper(m[1]) + "-" + strings.ToLower(m[2]), strings.TrimSpace(rest), true
}

// startsItem tells an unlisted "AC-1: …" from prose that happens to begin with an id.
func startsItem(text string) bool {
	m := leadingID.FindString(text)
	return m != "" && (separator.MatchString(text[len(m):]) || mappingLine.MatchString(text))
}

// outline tracks the headings above a line. An unknown subheading stays in its parent's section.
type outline struct {
	section section
	level   int
}

func (o *outline) enter(line markdown.Line) {
	if known := sectionOf(line.Text); known != context || line.Heading <= o.level {
		*o = outline{known, line.Heading}
	}
}

func entries(lines []markdown.Line) []entry {
	var all []entry
	var last strings.Builder // the text of the last entry
	var where outline
	open, afterBlank := false, false
	start := func(e entry) {
		e.section = where.section
		last.Reset()
		last.WriteString(e.text)
		all = append(all, e)
		open = true
	}
	for _, line := range lines {
		text := strings.Join(strings.Fields(line.Text), " ")
		indent := len(line.Text) - len(strings.TrimLeft(line.Text, " \t"))
		item := bullet.ReplaceAllString(text, "")
		switch {
		case line.Literal && where.section != mapping, text == "", isMarkup(text):
			afterBlank = true
			continue
		case line.Heading > 0 && leadingID.MatchString(text):
			start(entry{line: line.Number, text: text, listed: true, heading: true})
		case line.Heading > 0:
			where.enter(line)
			open = false
		case strings.HasPrefix(text, "|"):
			if row := strings.Trim(text, "| "); leadingID.MatchString(row) {
				start(entry{line: line.Number, text: row, listed: true})
			}
			open = false
		case startsItem(item):
			start(entry{line: line.Number, text: item, listed: item != text, indent: indent})
		case open && (all[len(all)-1].heading || indent > all[len(all)-1].indent+1 || item == text && !afterBlank):
			if item != text && where.section == mapping {
				text = ", " + item
			}
			last.WriteString(" " + text)
			all[len(all)-1].text = last.String()
		case item != text:
			start(entry{line: line.Number, text: item, listed: true, indent: indent})
		default:
			open = false
		}
		afterBlank = false
	}
	return all
}

var markup = regexp.MustCompile("^(```.*|~~~.*|[-=*_ ]{3,}|-->|<!--.*)$")

func isMarkup(text string) bool { return markup.MatchString(text) }
