package agent

import (
	"bytes"
	"encoding/json"
	"errors"
)

// maxLine is the longest line of a CLI's stream that is read. A longer one is skipped.
const maxLine = 32 << 20

// jsonLines decodes a stream with one event on each line, and passes over anything else.
type jsonLines[E any] struct {
	handle   func(E)
	partial  []byte
	overlong bool
}

func (j *jsonLines[E]) take(output []byte) {
	for piece := range bytes.Lines(output) {
		j.overlong = j.overlong || len(j.partial)+len(piece) > maxLine
		if !j.overlong {
			j.partial = append(j.partial, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			j.flush()
		}
	}
}

func (j *jsonLines[E]) flush() {
	if !j.overlong {
		if event, ok := decode[E](j.partial); ok {
			j.handle(event)
		}
	}
	j.partial, j.overlong = j.partial[:0], false
}

func (j *jsonLines[E]) finish(ending) { j.flush() }

// decode leaves out fields of an unexpected type, as formats grow between releases.
func decode[T any](data []byte) (value T, ok bool) {
	err := json.Unmarshal(data, &value)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	return value, err == nil || mismatch
}
