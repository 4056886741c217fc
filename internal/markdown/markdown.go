// Package markdown splits a document into lines that know whether they are headings, code or prose.
package markdown

import (
	"bytes"
	"errors"
	"fmt"
	"sort"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the largest document read. One that is longer would not fit a prompt.
const MaxSize = 128 << 10

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode turns a file as it was saved into text with plain line endings.
func Decode(saved []byte) (string, error) {
	if len(saved) > MaxSize {
		return "", fmt.Errorf("it is too long: the limit is %d KB", MaxSize>>10)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil || bytes.IndexByte(decoded, 0) >= 0 || !bytes.Equal(decoded, bytes.ToValidUTF8(decoded, nil)) {
		return "", errors.New("it is not UTF-8 text: save it as UTF-8")
	}
	return lineEndings.Replace(string(decoded)), nil
}

// Line is one line of a document.
type Line struct {
	Number int
	// Text is the line as written, or for a heading just its words.
	Text string
	// Heading is the heading's level, or zero.
	Heading int
	// Literal is set inside fenced code and HTML comments, where nothing defines anything.
	Literal bool
}

// Lines classifies every line of decoded text.
func Lines(document string) []Line {
	var lines []Line
	var starts []int
	offset := 0
	// Text pasted from a web page has no-break spaces, which would hide a heading. Code keeps its own.
	saved := strings.Split(document, "\n")
	document = strings.ReplaceAll(document, "\u00a0", " ")
	for raw := range strings.SplitSeq(document, "\n") {
		lines = append(lines, Line{Number: len(lines) + 1, Text: raw})
		starts = append(starts, offset)
		offset += len(raw) + 1
	}
	at := func(segment text.Segment) *Line {
		return &lines[sort.SearchInts(starts, segment.Start+1)-1]
	}
	markLiteral := func(node ast.Node) {
		for i := range node.Lines().Len() {
			line := at(node.Lines().At(i))
			line.Literal, line.Text = true, saved[line.Number-1]
		}
	}
	source := []byte(document)
	root := goldmark.DefaultParser().Parse(text.NewReader(source))
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			// Several lines over a rule are a paragraph that its author did not mean as a heading.
			if node.Lines().Len() == 1 {
				segment := node.Lines().At(0)
				line := at(segment)
				line.Heading, line.Text = node.Level, strings.TrimSpace(string(segment.Value(source)))
			}
		case *ast.FencedCodeBlock:
			markLiteral(node)
		case *ast.HTMLBlock:
			if node.HTMLBlockType == ast.HTMLBlockType2 {
				markLiteral(node)
			}
		}
		return ast.WalkContinue, nil
	})
	return lines
}
