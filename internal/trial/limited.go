package trial

import (
	"bytes"
	"strings"

	"github.com/dualring/dualring/internal/proc"
)

// limited keeps the start and the end of what is written to it, before that has been redacted.
type limited struct {
	limit, size int
	head        []byte
	tail        proc.Tail
}

func newLimited(limit int) *limited { return &limited{limit: limit, tail: proc.Tail{Limit: limit / 2}} }

func (l *limited) Write(p []byte) (int, error) {
	room := min(len(p), l.limit-l.tail.Limit-len(l.head))
	l.head = append(l.head, p[:room]...)
	l.size += len(p)
	_, _ = l.tail.Write(p[room:])
	return len(p), nil
}

func (l *limited) cut() bool { return l.size > l.limit }

func (l *limited) String() string {
	if !l.cut() {
		return string(l.head) + l.tail.String()
	}
	// Whole lines go, so that no half of a secret is left.
	_, tail, _ := strings.Cut(l.tail.String(), "\n")
	return string(l.head[:bytes.LastIndexByte(l.head, '\n')+1]) + "[lines left out]\n" + tail
}
