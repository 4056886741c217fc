package lang

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// maxLine is where LineWriter cuts a line.
const maxLine = 1 << 20

// LineWriter is a writer that hands each line, cut at 1 MB and without its end, to Line.
type LineWriter struct {
	// Line must not keep its argument.
	Line    func(line []byte)
	pending []byte
}

func (w *LineWriter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		text, ended := bytes.CutSuffix(part, []byte("\n"))
		w.pending = append(w.pending, text[:min(len(text), maxLine-len(w.pending))]...)
		if ended {
			w.Flush()
		}
	}
	return len(p), nil
}

// Flush hands over an unfinished last line.
func (w *LineWriter) Flush() {
	if len(w.pending) > 0 {
		w.Line(bytes.TrimSuffix(w.pending, []byte("\r")))
	}
	w.pending = w.pending[:0]
}

var (
	terminalCodes = regexp.MustCompile(`\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]`)
	alarming      = regexp.MustCompile(`(?i)\b(error|fail(ed|ure)?|panic|fatal|not ok|expected)\b|assert`)
)

// Plain returns text without colour codes, control characters and invalid UTF-8.
func Plain(text string) string {
	return terminalCodes.ReplaceAllString(strings.ToValidUTF8(text, "?"), "")
}

// UsefulEnd returns what fits a finding of a tool's output: its last lines, after the last earlier
// ones that speak of a failure.
func UsefulEnd(output string) string {
	const lineLimit, endRoom, totalRoom = 300, 550, 850
	var kept []string
	size, inEnd := 0, true
	for _, line := range slices.Backward(strings.Split(Plain(output), "\n")) {
		if line = strings.TrimRight(line, " \t"); line == "" {
			continue
		}
		if len(line) > lineLimit {
			line = strings.ToValidUTF8(line[:lineLimit/2]+" … "+line[len(line)-lineLimit/2:], "")
		}
		if inEnd && size+len(line) > endRoom {
			inEnd, kept = false, append(kept, "…")
		}
		if inEnd || alarming.MatchString(line) {
			if size += len(line) + 1; size > totalRoom {
				break
			}
			kept = append(kept, line)
		}
	}
	slices.Reverse(kept)
	return strings.Join(kept, "\n")
}
