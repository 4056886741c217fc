package script

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dualring/dualring/gates/lang"
)

// Kind is the kind of a token.
type Kind int

// The kinds.
const (
	Word Kind = iota
	Number
	String
	Mark
	Comment
)

// Token is a piece of source code. The lexers never fail: a frozen file must be protected even where its
// syntax is newer than they are.
type Token struct {
	Kind Kind
	// Text is as written, except that a string has double quotes, and no escapes before quotes.
	Text string
	Line int
	// Starts is whether it is the first of its line, and Indent how far in that is.
	Starts bool
	Indent int
	// Start and End are its offsets in the text that lang.Clean makes. A Node ends with its closing bracket.
	Start, End int
}

// Is reports whether the token is one of the words or marks.
func (t Token) Is(texts ...string) bool {
	for _, text := range texts {
		if t.Text == text && t.Kind != String {
			return true
		}
	}
	return false
}

// Value is a string's content.
func (t Token) Value() string { return strings.TrimSuffix(strings.TrimPrefix(t.Text, `"`), `"`) }

// Lexer holds what lexers have in common.
type Lexer struct {
	// Rest is the source that has not been read.
	Rest     string
	Tokens   []Token
	Comments []Token

	size, line, indent int
	midLine            bool
}

// NewLexer starts on a file.
func NewLexer(content []byte) *Lexer {
	text := lang.Clean(content)
	return &Lexer{Rest: text, size: len(text), line: 1}
}

// More skips white space, and reports whether anything follows.
func (l *Lexer) More() bool {
	for ; l.Rest != ""; l.Rest = l.Rest[1:] {
		switch l.Rest[0] {
		case '\n':
			l.line, l.indent, l.midLine = l.line+1, 0, false
		case ' ', '\t', '\f', '\r':
			l.indent++
		default:
			return true
		}
	}
	return false
}

// Skip passes over n bytes, as part of the current line.
func (l *Lexer) Skip(n int) {
	n = min(n, len(l.Rest))
	l.line, l.Rest = l.line+strings.Count(l.Rest[:n], "\n"), l.Rest[n:]
}

// Take makes a token of the next n bytes.
func (l *Lexer) Take(kind Kind, n int) { l.take(kind, l.Rest[:min(n, len(l.Rest))], n) }

var escapedQuotes = strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `\'`, `'`)

// TakeString makes a string of the next n bytes, which have open bytes before its content and end after it.
func (l *Lexer) TakeString(n, open, end int) {
	n = min(n, len(l.Rest))
	l.take(String, `"`+escapedQuotes.Replace(l.Rest[min(open, n):max(n-end, min(open, n))])+`"`, n)
}

func (l *Lexer) take(kind Kind, text string, n int) {
	token := Token{Kind: kind, Text: text, Line: l.line, Starts: !l.midLine, Indent: l.indent, Start: l.size - len(l.Rest)}
	token.End = min(token.Start+n, l.size)
	if l.Skip(n); kind == Comment {
		l.Comments = append(l.Comments, token)
		return
	}
	l.Tokens, l.midLine = append(l.Tokens, token), true
}

// longMarks are those of more than one character, the longest first.
var longMarks = []string{"===", "!==", "==", "!=", "=>", "<=", ">=", "&&", "||", "?.", "++", "--"}

// TakePlain takes a word, a number or a mark.
func (l *Lexer) TakePlain() {
	span := func(within func(rune) bool) int { return len(l.Rest) - len(strings.TrimLeftFunc(l.Rest, within)) }
	switch first, size := utf8.DecodeRuneInString(l.Rest); {
	case startsWord(first):
		l.Take(Word, span(func(r rune) bool { return startsWord(r) || unicode.IsNumber(r) }))
	case '0' <= first && first <= '9':
		size = span(func(r rune) bool {
			return r == '.' || r == '_' || r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
		})
		l.take(Number, strings.ToLower(l.Rest[:size]), size)
	default:
		if i := slices.IndexFunc(longMarks, func(mark string) bool { return strings.HasPrefix(l.Rest, mark) }); i >= 0 {
			size = len(longMarks[i])
		}
		l.Take(Mark, size)
	}
}

func startsWord(r rune) bool { return unicode.IsLetter(r) || r == '_' || r == '$' }

// TakeLine takes the rest of the line as a comment.
func (l *Lexer) TakeLine() {
	text, _, _ := strings.Cut(l.Rest, "\n")
	l.Take(Comment, len(text))
}

// QuotedLength is the length of text up to and with the first unescaped end from an offset on, or -1.
func QuotedLength(text string, from int, end string, multiline bool) int {
	for i := from; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case strings.HasPrefix(text[i:], end):
			return i + len(end)
		case text[i] == '\n' && !multiline:
			return -1
		}
	}
	return -1
}

// Node is a token, or an opening bracket with what it holds.
type Node struct {
	Token
	Inside []Node
	// Last is the line on which it ends.
	Last int
}

var closers = map[string]string{"(": ")", "[": "]", "{": "}"}

// maxDepth bounds recursion on a file of nothing but brackets.
const maxDepth = 200

// Nest groups tokens by their brackets. A stray closing bracket is a token like any other.
func Nest(tokens []Token) []Node {
	nodes, _, _ := nest(tokens, "", 0)
	return nodes
}

func nest(tokens []Token, closer string, depth int) (nodes []Node, rest []Token, last int) {
	for len(tokens) > 0 {
		node := Node{Token: tokens[0], Last: tokens[0].Line}
		if tokens = tokens[1:]; node.Is(closer) {
			return nodes, tokens, node.Line
		}
		if end, opens := closers[node.Text]; opens && depth < maxDepth {
			inside := tokens
			if node.Inside, tokens, node.Last = nest(inside, end, depth+1); len(inside) > 0 {
				node.End = inside[len(inside)-len(tokens)-1].End
			}
		}
		nodes, last = append(nodes, node), node.Last
	}
	return nodes, nil, last
}

// Atoms divides code at statements, blocks and the entries of lists, and writes each piece in one layout.
// It leaves out what a formatter may add or remove: semicolons, last commas, and parentheses that only group.
// Each starts with a space for every block that it is in, beyond depth. ends reports whether a statement ends between two nodes.
func Atoms(nodes []Node, depth int, ends func(before, next Node) bool) []string {
	a := atomizer{ends: ends, depth: depth}
	a.walk(nodes, false)
	a.flush()
	return a.atoms
}

type atomizer struct {
	ends  func(before, next Node) bool
	atoms []string
	depth int
	text  strings.Builder
	// tight is whether the next token follows without a space.
	tight bool
}

func (a *atomizer) flush() {
	if text := strings.TrimLeft(a.text.String(), " ),"); text != "" {
		a.atoms = append(a.atoms, strings.Repeat(" ", a.depth)+text)
	}
	a.text.Reset()
}

func (a *atomizer) write(token Token) {
	if !a.tight && !token.Is(".", "?.", ",", ":", "(", ")") {
		a.text.WriteByte(' ')
	}
	a.text.WriteString(token.Text)
	a.tight = token.Is(".", "?.", "(", "@")
}

// operators are the words after which a parenthesis is no call.
var operators = strings.Fields("assert return yield await async in of is not and or if elif else while for with as del raise throw typeof void except")

func (a *atomizer) walk(nodes []Node, list bool) {
	for i, node := range nodes {
		if i > 0 && a.ends(nodes[i-1], node) || node.Is(";", "[", "{") || list && node.Is(",") {
			a.flush()
		}
		switch {
		case node.Is("["):
			a.walk(node.Inside, true)
			a.flush()
		case node.Is("{"):
			a.depth++
			a.walk(node.Inside, true)
			a.flush()
			a.depth--
		case node.Is("(") && i > 0 && !nodes[0].Is("class") && (nodes[i-1].Is("(", "[") || nodes[i-1].Kind == Word && !nodes[i-1].Is(operators...)):
			a.write(node.Token)
			a.walk(node.Inside, false)
			a.write(Token{Kind: Mark, Text: ")"})
		case node.Is("("):
			a.walk(node.Inside, false)
		case !node.Is(";") && (!node.Is(",") || i < len(nodes)-1):
			a.write(node.Token)
		}
	}
}

// Count says how many of the words the code holds, at any depth.
func Count(nodes []Node, words ...string) int {
	n := 0
	for _, node := range nodes {
		if n += Count(node.Inside, words...); node.Is(words...) {
			n++
		}
	}
	return n
}
