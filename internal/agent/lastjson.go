package agent

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// LastJSON returns the last JSON object in text that is not part of another, whether bare or fenced.
// Whatever lies in the valid beginning of a broken object is part of that object. It takes linear time.
func LastJSON(text string) ([]byte, bool) {
	object, _ := lastObject(text)
	return object, object != nil
}

// lastObject also returns the text after the object.
func lastObject(text string) (object []byte, after string) {
	for {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			return object, after
		}
		text = text[start:]
		// Most braces in prose and code are ruled out without a decoder.
		if inside := strings.TrimLeft(text[1:], " \t\r\n"); inside == "" || inside[0] != '"' && inside[0] != '}' {
			text = inside
			continue
		}
		var value json.RawMessage
		err := json.NewDecoder(strings.NewReader(text)).Decode(&value)
		if syntax, broken := errors.AsType[*json.SyntaxError](err); broken {
			text = text[max(1, syntax.Offset-1):]
		} else if errors.Is(err, io.ErrUnexpectedEOF) {
			return object, after
		} else {
			text = text[len(value):]
			object, after = value, text
		}
	}
}
