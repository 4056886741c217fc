package rust

import (
	"slices"
	"strconv"
	"strings"
)

// atoms cuts code into statements, the entries of its tables, and the lines of its long strings, which are often tables too.
// An atom is indented by its depth, so that wrapping a statement in a condition changes it.
func atoms(code []token, depth int) (found []string) {
	var atom []token
	cut := func() {
		if len(atom) > 0 {
			found, atom = append(found, strings.Repeat(" ", depth)+join(atom)), nil
		}
	}
	open := 0
	for i := 0; i < len(code); i++ {
		switch t := code[i]; {
		case (t.text == "{" || t.text == "[" && isTable(inside(code[i:]))) && depth < maxDepth:
			cut()
			block := inside(code[i:])
			found, i = append(found, atoms(block, depth+1)...), i+len(block)+1
		case open == 0 && (t.text == ";" || t.text == ","):
			cut()
		case strings.Contains(t.text, "\n"):
			cut()
			for line := range strings.Lines(t.text) {
				found = append(found, strings.Repeat(" ", depth+1)+strconv.Quote(strings.TrimSuffix(line, "\n")))
			}
		case t.text == "," && i+1 < len(code) && nesting(code[i+1]) < 0: // as rustfmt adds and removes
		case t.text == "'": // a lifetime's, which would be read as the start of a literal
		default:
			open, atom = open+nesting(t), append(atom, t)
		}
	}
	cut()
	return found
}

// maxDepth bounds the work, which is the code's length times its depth.
const maxDepth = 50

// inside is what the bracket that the code starts with holds.
func inside(code []token) []token {
	depth := 0
	for i, t := range code {
		if depth += nesting(t); depth == 0 {
			return code[1:i]
		}
	}
	return code[1:]
}

// isTable reports whether what square brackets hold is several entries, and so no index, type or attribute.
func isTable(code []token) bool {
	depth := 0
	return len(code) > 0 && slices.ContainsFunc(code[:len(code)-1], func(t token) bool {
		depth += nesting(t)
		return depth == 0 && t.text == ","
	})
}

// exits counts the statements that can end a test or one of its cases early.
func exits(code []token) (n int) {
	for _, t := range code {
		if t.text == "return" || t.text == "break" || t.text == "continue" {
			n++
		}
	}
	return n
}
