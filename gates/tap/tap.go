// Package tap reads the Test Anything Protocol, versions 12 to 14.
package tap

import (
	"regexp"
	"strconv"
	"strings"
)

// Stream is the output of one run, or of one subtest.
type Stream struct {
	Points []Point
	// planned is the count in the plan, if there was one.
	planned *int
	bailed  bool
	comment string
}

// Complete reports whether the stream has as many points as its plan, and did not bail out.
func (s *Stream) Complete() bool { return s.planned != nil && *s.planned == len(s.Points) && !s.bailed }

// Point is the result of an assertion, or of a subtest.
type Point struct {
	OK bool
	// Skipped points have a SKIP or a TODO directive. They neither pass nor fail.
	Skipped     bool
	Description string
	// Comment is the last one before it. Runners that do not nest name their tests there.
	Comment string
	// Diagnostics is its YAML block.
	Diagnostics string
	// Subtest is nil for an assertion.
	Subtest *Stream
}

// Failed reports whether the point counts against the run.
func (p Point) Failed() bool { return !p.OK && !p.Skipped }

var (
	pointLine = regexp.MustCompile(`^(not )?ok\b(?: +\d+\b)?(?: +-)? *(.*)$`)
	planLine  = regexp.MustCompile(`^1\.\.(\d+)\s*(#.*)?$`)
	directive = regexp.MustCompile(`(?i)(?:^|\s)#\s*(skip|todo\b|time\s*=)`)
	unescape  = strings.NewReplacer(`\\`, `\`, `\#`, `#`)
)

// subtestIndent is how much deeper than its parent a subtest stands.
const subtestIndent = 4

// Parse reads a stream. Lines that are not TAP are ignored, as the protocol asks.
func Parse(text string) *Stream {
	lines := strings.Split(strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n"), "\n")
	open := map[int]*Stream{0: {}}
	at := func(indent int) *Stream {
		if open[indent] == nil {
			open[indent] = &Stream{}
		}
		return open[indent]
	}
	closeBelow := func(indent int) *Stream {
		defer delete(open, indent+subtestIndent)
		return open[indent+subtestIndent]
	}
	for i := 0; i < len(lines); i++ {
		line := strings.TrimLeft(lines[i], " ")
		indent := len(lines[i]) - len(line)
		if match := pointLine.FindStringSubmatch(line); match != nil {
			point := readPoint(match[1] == "", match[2])
			point.Comment, point.Subtest = at(indent).comment, closeBelow(indent)
			block := yamlBlock(lines[i+1:], indent)
			point.Diagnostics, i = strings.Join(block, "\n"), i+len(block)
			at(indent).Points = append(at(indent).Points, point)
		} else if match := planLine.FindStringSubmatch(line); match != nil {
			count, _ := strconv.Atoi(match[1]) // too large a count is never met
			at(indent).planned = &count
		} else if stream := open[indent]; line == "}" && stream != nil && len(stream.Points) > 0 && open[indent+subtestIndent] != nil {
			// node-tap prints a subtest that ran beside others after its point, in braces.
			stream.Points[len(stream.Points)-1].Subtest = closeBelow(indent)
		} else if comment, ok := strings.CutPrefix(line, "# "); ok && stream != nil {
			stream.comment = strings.TrimSpace(comment)
		} else if strings.HasPrefix(line, "Bail out!") {
			open[0].bailed = true
		}
	}
	return open[0]
}

func readPoint(ok bool, text string) Point {
	point := Point{OK: ok}
	text = strings.TrimSuffix(text, " {")
	if at := directive.FindStringSubmatchIndex(text); at != nil {
		point.Skipped, text = !strings.HasSuffix(text[at[2]:at[3]], "="), text[:at[0]]
	}
	point.Description = unescape.Replace(strings.TrimSpace(text))
	return point
}

// yamlBlock is the block, with its marks, at the start of the lines that follow a point, or nil.
func yamlBlock(lines []string, indent int) []string {
	if len(lines) == 0 || strings.TrimSpace(lines[0]) != "---" {
		return nil
	}
	end := strings.Replace(lines[0], "---", "...", 1)
	for i, line := range lines {
		if line == end {
			return lines[:i+1]
		}
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, strings.Repeat(" ", indent+1)) {
			return lines[:i]
		}
	}
	return lines
}
