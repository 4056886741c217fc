package javascript

import (
	"regexp"
	"strings"

	"github.com/dualring/dualring/gates/script"
)

var regexLiteral = regexp.MustCompile(`^/(\\.|\[(\\.|[^\]\\\n])*\]|[^/\\\[\n])+/[a-z]*`)

// lex reads JavaScript, TypeScript and JSON with comments. A quote that nothing closes on its line is taken
// for text in JSX.
func lex(content []byte) (tokens, comments []script.Token) {
	l := script.NewLexer(content)
	for l.More() {
		n := -1
		switch rest := l.Rest; {
		case strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "#!"):
			l.TakeLine()
			continue
		case strings.HasPrefix(rest, "/*"):
			body, _, _ := strings.Cut(rest[2:], "*/")
			l.Take(script.Comment, len(body)+4)
			continue
		case rest[0] == '`':
			n = templateLength(rest, 0)
		case rest[0] == '"' || rest[0] == '\'':
			n = script.QuotedLength(rest, 1, rest[:1], false)
		case rest[0] == '/' && !strings.HasPrefix(rest, "/>") && expectsValue(l.Tokens):
			if literal := regexLiteral.FindString(rest); literal != "" {
				l.Take(script.Number, len(literal)) // a value that is no string
				continue
			}
		}
		if n > 0 {
			l.TakeString(n, 1, 1)
		} else {
			l.TakePlain()
		}
	}
	return l.Tokens, l.Comments
}

func expectsValue(before []script.Token) bool {
	if len(before) == 0 {
		return true
	}
	last := before[len(before)-1]
	return last.Kind == script.Mark && !last.Is(")", "]", "}", "<", "++", "--") || last.Is("return", "typeof", "case", "of", "in", "yield", "await")
}

// maxTemplates bounds how deep templates are followed into each other.
const maxTemplates = 8

// templateLength is the length of the template with which text starts, or -1.
func templateLength(text string, depth int) int {
	open := 0
	for i := 1; i < len(text) && depth < maxTemplates; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '`' && open == 0:
			return i + 1
		case c == '`':
			n := templateLength(text[i:], depth+1)
			if n < 0 {
				return -1
			}
			i += n - 1
		case (c == '"' || c == '\'') && open > 0:
			i += max(script.QuotedLength(text[i:], 1, text[i:i+1], false)-1, 0)
		case c == '{' && (open > 0 || text[i-1] == '$'):
			open++
		case c == '}' && open > 0:
			open--
		}
	}
	return -1
}

// ends reports whether a statement ends between two nodes without a semicolon.
func ends(before, next script.Node) bool {
	closes := before.Kind != script.Mark && !before.Is("await", "new", "async", "typeof", "export", "default", "const", "let", "else", "as", "from") ||
		before.Is("(", "[", "{", "++", "--")
	return next.Starts && closes && next.Kind == script.Word && !next.Is("as", "satisfies", "in", "of", "instanceof", "from", "else", "catch", "finally", "extends", "with")
}

// statements divides a file or a block.
func statements(nodes []script.Node) [][]script.Node {
	var all [][]script.Node
	start := 0
	for i := 0; i <= len(nodes); i++ {
		if i < len(nodes) && !nodes[i].Is(";") && (i == start || !ends(nodes[i-1], nodes[i])) {
			continue
		}
		if i > start {
			all = append(all, nodes[start:i])
		}
		if start = i; i < len(nodes) && nodes[i].Is(";") {
			start++
		}
	}
	return all
}

func parse(content []byte) []script.Node {
	tokens, _ := lex(content)
	return script.Nest(tokens)
}
