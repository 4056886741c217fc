package review

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

const (
	// partSize is about 50,000 tokens, which leaves any current model room to read the files too.
	partSize = 200 << 10
	// MaxDiff is the largest diff that is reviewed at all.
	MaxDiff = 32 << 20
)

var fileStart = []byte("\ndiff --git ")

// Parts cuts a diff between files where it can, else between lines, and drops nothing. A part that
// starts inside a file says which. An empty diff is one empty part.
func Parts(diff []byte) []string {
	var parts []string
	heading := ""
	for len(diff) > partSize {
		end := cut(diff[:partSize+1])
		parts = append(parts, heading+string(diff[:end]))
		if at := bytes.LastIndex(append([]byte("\n"), diff[:end]...), fileStart); at >= 0 {
			line, _, _ := bytes.Cut(diff[at:end], []byte("\n"))
			heading = fmt.Sprintf("(continued: %.500s)\n", line)
		}
		diff = diff[end:]
		if bytes.HasPrefix(diff, fileStart[1:]) {
			heading = ""
		}
	}
	return append(parts, heading+string(diff))
}

// cut picks a place in the second half of window, before its last byte.
func cut(window []byte) int {
	end := len(window) - 1
	for _, boundary := range [][]byte{fileStart, []byte("\n")} {
		if at := bytes.LastIndex(window[:end], boundary); at > end/2 {
			return at + 1
		}
	}
	for back := range utf8.UTFMax {
		if utf8.RuneStart(window[end-back]) {
			return end - back
		}
	}
	return end
}
