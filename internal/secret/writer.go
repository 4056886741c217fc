package secret

import (
	"bytes"
	"io"
	"slices"
)

// maxLine is the longest line that is held whole. A longer one is still redacted, piece by piece.
const maxLine = 4 << 20

// Writer returns a writer that redacts on the way to w, a line at a time. Close writes an unfinished last
// line, and leaves w open. It is not safe for concurrent use.
func (r *Redactor) Writer(w io.Writer) io.WriteCloser {
	if r == nil {
		r = &Redactor{}
	}
	return &writer{redactor: r, to: w}
}

type writer struct {
	redactor *Redactor
	to       io.Writer
	pending  []byte
}

func (w *writer) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, maxLine/4) {
		if err := w.take(chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (w *writer) take(chunk []byte) error {
	held := len(w.pending)
	w.pending = append(w.pending, chunk...)
	if i := bytes.LastIndexByte(chunk, '\n'); i >= 0 {
		return w.emit(w.redactor.lines(w.pending[:held+i+1]), held+i+1)
	}
	if len(w.pending) <= maxLine+2*w.redactor.longest {
		return nil
	}
	// Hold back what could be the start of a secret, and never cut through one.
	cut := len(w.pending) - 2*w.redactor.longest
	spans := w.redactor.find(w.pending)
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.start >= cut+w.redactor.longest })
	if len(spans) > 0 {
		cut = max(cut, spans[len(spans)-1].end)
	}
	return w.emit(mask(w.pending[:cut], spans), cut)
}

// emit writes clean in place of the first n pending bytes.
func (w *writer) emit(clean []byte, n int) error {
	_, err := w.to.Write(clean)
	w.pending = w.pending[:copy(w.pending, w.pending[n:])]
	return err
}

func (w *writer) Close() error {
	if len(w.pending) == 0 {
		return nil
	}
	return w.emit(w.redactor.lines(w.pending), len(w.pending))
}
