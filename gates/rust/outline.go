package rust

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
)

var testModuleFile = regexp.MustCompile(`(^|/)tests/|(^|/|_)tests?\.rs$`)

// Outline implements lang.Outliner. Each item of test code is a unit.
func (Rust) Outline(file string, content []byte) ([]lang.Unit, bool) {
	if path.Base(file) == "Cargo.toml" {
		return lintTables(string(content)), true
	}
	if !isSource(file) {
		return nil, true
	}
	tokens := tokenize(string(content))
	return items(tokens, isAllTest(file, tokens)), true
}

// isAllTest reports whether a file has no product code. A module called tests.rs may be a product's own, about tests.
func isAllTest(file string, tokens []token) bool {
	return Rust{}.Role(file) == lang.TestCode || testModuleFile.MatchString(file) && marksTest(tokens)
}

var lintHeader = regexp.MustCompile(`^\[(workspace\.)?lints[.\]]`)

func lintTables(text string) []lang.Unit {
	var units []lang.Unit
	inside := false
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		switch line = strings.Join(strings.Fields(line), ""); {
		case strings.HasPrefix(line, "["):
			if inside = lintHeader.MatchString(line); inside {
				units = append(units, lang.Unit{Name: line, Line: i + 1})
			}
		case inside && line != "":
			units[len(units)-1].Atoms = append(units[len(units)-1].Atoms, line)
		}
	}
	return units
}

type token struct {
	text        string
	line, start int
}

var (
	simpleToken = regexp.MustCompile(`^(?s:[bc]?"(?:[^"\\]|\\.)*"|b?'(?:\\.[^']*|[^'\\])'|[\pL\pN_]+|.)`)
	rawOpening  = regexp.MustCompile(`^[bc]?r(#*)"`)
)

// tokenize drops comments and space. It accepts any text.
func tokenize(source string) []token {
	var tokens []token
	for line, length := 1, len(source); source != ""; {
		size, keep := nextToken(source)
		if keep {
			tokens = append(tokens, token{strings.ReplaceAll(source[:size], "\r\n", "\n"), line, length - len(source)})
		}
		line, source = line+strings.Count(source[:size], "\n"), source[size:]
	}
	return tokens
}

func nextToken(source string) (size int, keep bool) {
	through := func(from int, end string) int {
		if i := strings.Index(source[from:], end); i >= 0 {
			return from + i + len(end)
		}
		return len(source)
	}
	if space := len(source) - len(strings.TrimLeft(source, " \t\r\n\ufeff")); space > 0 {
		return space, false
	}
	if strings.HasPrefix(source, "//") {
		return through(0, "\n"), false
	}
	if strings.HasPrefix(source, "/*") {
		size = 2
		for depth := 1; depth > 0 && size < len(source); size++ {
			if step := map[string]int{"/*": 1, "*/": -1}[source[size:min(size+2, len(source))]]; step != 0 {
				depth, size = depth+step, size+1
			}
		}
		return size, false
	}
	if match := rawOpening.FindStringSubmatch(source); match != nil {
		return through(len(match[0]), `"`+match[1]), true
	}
	return len(simpleToken.FindString(source)), true
}

// join is the tokens without the trailing commas that rustfmt adds and removes.
func join(tokens []token) string {
	var text strings.Builder
	for i, t := range tokens {
		if t.text == "," && i+1 < len(tokens) && nesting(tokens[i+1]) < 0 {
			continue
		}
		if i > 0 && isWord(t) && isWord(tokens[i-1]) {
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
	}
	return text.String()
}

func isWord(t token) bool {
	return !strings.ContainsAny(t.text[:1], "!\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~")
}

func nesting(t token) int {
	switch t.text {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

var (
	testAttribute = regexp.MustCompile(`^#\[(cfg\((all\()?test\b|(\w+::)*(test|rstest|test_case)[\](])`)
	itemKeywords  = []string{"fn", "mod", "impl", "trait", "struct", "enum", "const", "static", "type", "use"}
)

func marksTest(tokens []token) bool {
	const longest = 12
	for i, t := range tokens {
		if t.text == "#" && testAttribute.MatchString(join(tokens[i:min(i+longest, len(tokens))])) {
			return true
		}
	}
	return false
}

// items lists the test code among the items that the tokens hold.
func items(tokens []token, inTest bool) []lang.Unit {
	var units []lang.Unit
	for len(tokens) > 0 {
		item, body := nextItem(tokens)
		tokens = tokens[len(item):]
		isTest := inTest || marksTest(item[:body])
		keyword, name := declaration(item[:body])
		switch {
		case holdsItems(item, body):
			units = append(units, items(item[body+1:len(item)-1], isTest)...)
		case isTest && keyword != "use" && len(item) > 1:
			units = append(units, lang.Unit{Name: name.text, Line: name.line, Atoms: atoms(item, 0), Exits: exits(item)})
		}
	}
	return units
}

func holdsItems(item []token, body int) bool {
	keyword, _ := declaration(item[:body])
	return body < len(item)-1 && (keyword == "mod" || keyword == "impl" || keyword == "trait")
}

// testItems lists the outermost items that only a build for tests has.
func testItems(tokens []token) (found [][]token) {
	for len(tokens) > 0 {
		item, body := nextItem(tokens)
		if tokens = tokens[len(item):]; marksTest(item[:body]) {
			found = append(found, item)
		} else if holdsItems(item, body) {
			found = append(found, testItems(item[body+1:len(item)-1])...)
		}
	}
	return found
}

// nextItem returns the first item, and where in it the braces open, which is its end if it has none.
func nextItem(tokens []token) (item []token, body int) {
	depth, body := 0, -1
	for i, t := range tokens {
		if depth == 0 && t.text == "{" && body < 0 {
			body = i
		}
		depth = max(depth+nesting(t), 0)
		innerAttribute := t.text == "]" && tokens[0].text == "#" && tokens[1].text == "!"
		if depth == 0 && (t.text == ";" || t.text == "}" || innerAttribute) {
			tokens = tokens[:i+1]
			break
		}
	}
	if body < 0 {
		body = len(tokens)
	}
	return tokens, body
}

// declaration finds an item's keyword and name. A macro's call has neither, and gives only its line.
func declaration(head []token) (keyword string, name token) {
	depth := 0
	for i, t := range head {
		if name.line = t.line; t.text == "macro_rules" && i+2 < len(head) {
			return t.text, head[i+2]
		}
		if depth += nesting(t); depth != 0 || !slices.Contains(itemKeywords, t.text) {
			continue
		}
		if i+1 == len(head) {
			return t.text, name
		}
		if head[i+1].text != "fn" { // as in const fn
			return t.text, head[i+1]
		}
	}
	return "", name
}
