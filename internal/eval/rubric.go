package eval

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/dualring/dualring/internal/markdown"
)

// Rubric is a list of binary items.
type Rubric struct {
	// Items are whole, without their numbers.
	Items []string `json:"items,omitempty"`
	// PassMark is the Δloss that the rubric's footer asks for, or zero.
	PassMark float64 `json:"pass_mark,omitempty"`
}

// LineError is a fault at a line of a file that its parser cannot name.
type LineError struct {
	Line    int
	Message string
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

func at(line int, format string, args ...any) error {
	return &LineError{line, fmt.Sprintf(format, args...)}
}

// MaxItems is the most that one judge's answer is asked to mark.
const MaxItems = 100

var (
	itemStart     = regexp.MustCompile(`^( {0,3})(\d{1,4})[.)](?:[\s\pZ]+(\S.*)|(\*\*.*))`)
	boldNumber    = regexp.MustCompile(`^\*\*(\d+[.)])(?:\*\*|[ ]*([^*\s]))`)
	itemsFooter   = regexp.MustCompile(`(?i)^[\s\pZ*_]*(?:max(?:imum|\.)?[\s\pZ]+violations|passing[\s\pZ]+run|pass[\s\pZ]+mark)\b`)
	maxViolations = regexp.MustCompile(`(?i)max(?:imum|\.)?[\s\pZ]+violations[\s\pZ*_:=]*(\d+)`)
	passMark      = regexp.MustCompile(`(?i)(?:Δ|delta[ _-]?)loss[\s\pZ]*(?:≥|>=)[\s\pZ]*(\d+(?:\.\d+)?)`)
	rule          = regexp.MustCompile(`^ {0,3}(?:(?:-[ \t]*){3,}|(?:\*[ \t]*){3,}|(?:_[ \t]*){3,})$`)
)

// ParseRubric reads decoded Markdown. An item starts as "N. text" and runs to the next item, heading, rule or footer.
func ParseRubric(text string) (Rubric, error) {
	var rubric Rubric
	var items [][]string // each as its lines
	lines := markdown.Lines(text)
	style := styleOf(lines)
	open, last, nested, declared, declaredAt := false, 0, 0, 0, 0
	for _, line := range lines {
		item, isItem := numberedIn(line)
		// A plain list inside a titled item runs on, even into the next item's number.
		isItem = isItem && style.fits(item, len(items)+1) && (item.titled || nested == 0 || item.n != nested+1)
		if !isItem && item.n > 0 {
			nested = item.n
		}
		switch n := item.n; {
		case line.Literal && !open:
		case isItem:
			// Markdown numbers a list by itself, so some people write 1 for every item.
			if next := len(items) + 1; (n != next || last != next-1) && (n != 1 || last != 1) {
				return rubric, at(line.Number, "item %d comes where item %d should: number the items from 1 without gaps, and indent any other list", n, next)
			}
			items = append(items, []string{item.text})
			open, last, nested = true, n, 0
		case !line.Literal && (line.Heading > 0 || rule.MatchString(line.Text) || itemsFooter.MatchString(line.Text)):
			open = false
		case open:
			items[len(items)-1] = append(items[len(items)-1], line.Text)
		}
		if m := maxViolations.FindStringSubmatch(line.Text); m != nil && !open && !line.Literal {
			declared, _ = strconv.Atoi(m[1])
			declaredAt = line.Number
		}
		if m := passMark.FindStringSubmatch(line.Text); m != nil && !open && !line.Literal {
			rubric.PassMark, _ = strconv.ParseFloat(m[1], 64)
		}
	}
	for _, item := range items {
		rubric.Items = append(rubric.Items, tidy(strings.Join(item, "\n")))
	}
	switch n := len(rubric.Items); {
	case n == 0:
		return rubric, at(1, `there are no items: start each on a line of its own, as "1. **Title.** What a good answer does."`)
	case n > MaxItems:
		return rubric, at(1, "there are %d items, and the limit is %d", n, MaxItems)
	case declaredAt > 0 && declared != n:
		return rubric, at(declaredAt, "this says %d violations at most, but there are %d items: correct one or the other", declared, n)
	}
	return rubric, nil
}

// numbered is a line that could start an item.
type numbered struct {
	n, indent int
	titled    bool
	text      string
}

// headingIndent ranks a numbered heading below any numbered line: headings are items only where nothing else is.
const headingIndent = 10

func numberedIn(line markdown.Line) (numbered, bool) {
	text := line.Text
	if m := boldNumber.FindStringSubmatch(text); m != nil && m[2] == "" {
		text = boldNumber.ReplaceAllString(text, "$1 ")
	} else if m != nil {
		text = boldNumber.ReplaceAllString(text, "$1 **$2")
	}
	m := itemStart.FindStringSubmatch(text)
	if m == nil || line.Literal {
		return numbered{}, false
	}
	item := numbered{indent: len(m[1]), text: m[3] + m[4]}
	item.n, _ = strconv.Atoi(m[2])
	item.titled = strings.HasPrefix(item.text, "**") || strings.HasPrefix(item.text, "__")
	if line.Heading > 0 {
		item.indent = headingIndent
	}
	return item, true
}

// styleOf tells a rubric's items from other numbered lines: they are the least indented, and have
// bold titles if any such line has.
func styleOf(lines []markdown.Line) numbered {
	style := numbered{indent: headingIndent}
	for _, line := range lines {
		if item, ok := numberedIn(line); ok && item.indent <= style.indent {
			style = numbered{indent: item.indent, titled: item.titled || style.titled && item.indent == style.indent}
		}
	}
	return style
}

// fits also takes an item whose title was forgotten or that slipped a space, if it has the next number.
func (style numbered) fits(item numbered, next int) bool {
	isNext := item.n == next && next > 1
	if item.indent == style.indent {
		return item.titled || !style.titled || isNext
	}
	return isNext && item.indent < style.indent+3 && item.titled == style.titled
}

var trailingSpace = regexp.MustCompile(`(?m)[ \t]+$`)

func tidy(text string) string { return strings.TrimSpace(trailingSpace.ReplaceAllString(text, "")) }
