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
	itemStart     = regexp.MustCompile(`^( {0,3})(\d{1,4})[.)][\s\pZ]+(\S.*)`)
	itemsFooter   = regexp.MustCompile(`(?i)^[\s\pZ*_]*(?:max(?:imum|\.)?[\s\pZ]+violations|passing[\s\pZ]+run|pass[\s\pZ]+mark)\b`)
	maxViolations = regexp.MustCompile(`(?i)max(?:imum|\.)?[\s\pZ]+violations[\s\pZ*_:=]*(\d+)`)
	passMark      = regexp.MustCompile(`(?i)(?:Δ|delta[ _-]?)loss[\s\pZ]*(?:≥|>=)[\s\pZ]*(\d+(?:\.\d+)?)`)
	rule          = regexp.MustCompile(`^ {0,3}(?:(?:-[ \t]*){3,}|(?:\*[ \t]*){3,}|(?:_[ \t]*){3,})$`)
)

// ParseRubric reads decoded Markdown. An item starts as "N. text" and runs to the next item, heading, rule or footer.
func ParseRubric(text string) (Rubric, error) {
	var rubric Rubric
	lines := markdown.Lines(text)
	style := styleOf(lines)
	open, last, declared, declaredAt := false, 0, 0, 0
	for _, line := range lines {
		m := itemStart.FindStringSubmatch(line.Text)
		switch {
		case line.Literal && !open:
		case !line.Literal && m != nil && style.fits(m, len(rubric.Items)+1):
			// Markdown numbers a list by itself, so some people write 1 for every item.
			n, _ := strconv.Atoi(m[2])
			if next := len(rubric.Items) + 1; (n != next || last != next-1) && (n != 1 || last != 1) {
				return rubric, at(line.Number, "item %d comes where item %d should: number the items from 1 without gaps, and indent any other list", n, next)
			}
			rubric.Items, open, last = append(rubric.Items, m[3]), true, n
		case !line.Literal && (line.Heading > 0 || rule.MatchString(line.Text) || itemsFooter.MatchString(line.Text)):
			open = false
		case open:
			rubric.Items[len(rubric.Items)-1] += "\n" + line.Text
		}
		if m := maxViolations.FindStringSubmatch(line.Text); m != nil && !open && !line.Literal {
			declared, _ = strconv.Atoi(m[1])
			declaredAt = line.Number
		}
		if m := passMark.FindStringSubmatch(line.Text); m != nil && !open && !line.Literal {
			rubric.PassMark, _ = strconv.ParseFloat(m[1], 64)
		}
	}
	for i, item := range rubric.Items {
		rubric.Items[i] = tidy(item)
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

// itemStyle tells a rubric's items from other numbered lines: they are the least indented, and have
// bold titles if any such line has.
type itemStyle struct {
	indent int
	titled bool
}

func titled(m []string) bool { return strings.HasPrefix(m[3], "**") || strings.HasPrefix(m[3], "__") }

func styleOf(lines []markdown.Line) itemStyle {
	style := itemStyle{indent: 4}
	for _, line := range lines {
		if m := itemStart.FindStringSubmatch(line.Text); m != nil && !line.Literal && len(m[1]) <= style.indent {
			style = itemStyle{len(m[1]), titled(m) || style.titled && len(m[1]) == style.indent}
		}
	}
	return style
}

// fits also takes an item whose title was forgotten or that slipped a space, if it has the next number.
func (s itemStyle) fits(m []string, next int) bool {
	isNext := m[2] == strconv.Itoa(next) && next > 1
	if len(m[1]) == s.indent {
		return titled(m) || !s.titled || isNext
	}
	return isNext && len(m[1]) < s.indent+3 && titled(m) == s.titled
}

var trailingSpace = regexp.MustCompile(`(?m)[ \t]+$`)

func tidy(text string) string { return strings.TrimSpace(trailingSpace.ReplaceAllString(text, "")) }
