// Package view shows runs and gate results to a person at a terminal.
package view

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Inert replaces the characters with which text could move the cursor, recolour or reorder what is
// on the screen. Line breaks and tabs stay.
func Inert(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r':
			return -1
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// OneLine makes text inert, and fits it on a line of at most width characters.
func OneLine(text string, width int) string {
	runes := []rune(Inert(strings.Join(strings.Fields(text[:min(len(text), 8*width)]), " ")))
	if len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return string(runes)
}

// Printf writes inert text. Nothing can be done about a terminal that has gone, so it reports no error.
func Printf(w io.Writer, format string, args ...any) {
	_, _ = io.WriteString(w, Inert(fmt.Sprintf(format, args...)))
}

// columns is a terminal's width, and zero for any other writer.
func columns(w io.Writer) (width int) {
	if file, ok := w.(*os.File); ok {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return width
}

// wrap breaks a line between words, unless the width is too small to be of use.
func wrap(line string, width int) []string {
	if width < 30 || utf8.RuneCountInString(line) <= width {
		return []string{line}
	}
	var pieces []string
	for word := range strings.FieldsSeq(line) {
		if last := len(pieces) - 1; last >= 0 && utf8.RuneCountInString(pieces[last]+word) < width {
			pieces[last] += " " + word
		} else {
			pieces = append(pieces, word)
		}
	}
	return pieces
}
