package suite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/dualring/dualring/internal/eval"
)

// jsonFile turns offsets into lines. Asked in order, it reads the file once.
type jsonFile struct {
	path         string
	data         []byte
	offset, line int
}

// next is the place of a value that comes after the last one asked for.
func (f *jsonFile) next(value json.RawMessage) place {
	start := f.offset + max(bytes.Index(f.data[f.offset:], value), 0)
	f.line += bytes.Count(f.data[f.offset:start], []byte("\n"))
	f.offset = start
	return place{f.path, f.line + 1}
}

// explainJSON gives an error of a value that starts at a line its own line.
func explainJSON(err error, value []byte, line int) error {
	lineAt := func(offset int64) int { return line + bytes.Count(value[:min(int(offset), len(value))], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return &eval.LineError{Line: lineAt(syntax.Offset), Message: "this is not valid JSON: " + syntax.Error()}
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return &eval.LineError{Line: lineAt(wrong.Offset), Message: fmt.Sprintf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "this"), wrong.Value)}
	}
	return err
}
