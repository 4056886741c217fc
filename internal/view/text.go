// Package view shows runs and gate results to a person at a terminal.
package view

import (
	"fmt"
	"io"
	"strings"
	"unicode"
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
