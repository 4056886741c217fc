package script

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
)

// Part is the part that some nodes make up, and that declares the names.
func Part(nodes []Node, name string, declares ...string) lang.Part {
	return lang.Part{Name: name, Start: nodes[0].Start, End: nodes[len(nodes)-1].End, Uses: uses(nodes), Declares: declares, Shadows: declares}
}

// Import is the part for an import. Its list of names is the one given, or else that in its braces.
func Import(nodes []Node, binds map[string]string, list []Node) lang.Part {
	part := Part(nodes, "")
	part.Import, part.Binds = true, binds
	if at := Index(nodes, "{"); at >= 0 && list == nil {
		list = nodes[at].Inside
	}
	for _, entry := range Commas(list) {
		part.Parts = append(part.Parts, Part(entry, entry[len(entry)-1].Text))
	}
	return part
}

func uses(nodes []Node) []string {
	var names []string
	for i, node := range nodes {
		if node.Kind == Word && i > 0 && nodes[i-1].Is(".", "?.") && (i < 2 || !nodes[i-2].Is(".")) {
			names = append(names, "."+node.Text)
		} else if node.Kind == Word {
			names = append(names, node.Text)
		}
		names = append(names, uses(node.Inside)...)
	}
	return names
}

// Spell joins the nodes' own texts, without what their brackets hold.
func Spell(nodes []Node) string {
	var text strings.Builder
	for _, node := range nodes {
		text.WriteString(node.Text)
	}
	return text.String()
}

// Index is that of the first node that is one of the words or marks, or -1.
func Index(nodes []Node, texts ...string) int {
	return slices.IndexFunc(nodes, func(node Node) bool { return node.Is(texts...) })
}

// Split cuts nodes wherever ends says that a run is complete before the next node.
func Split(nodes []Node, ends func(run []Node, next Node) bool) [][]Node {
	var runs [][]Node
	start := 0
	for i := 1; i <= len(nodes); i++ {
		if i == len(nodes) || ends(nodes[start:i], nodes[i]) {
			runs, start = append(runs, nodes[start:i]), i
		}
	}
	return runs
}

// Commas divides a list into its entries.
func Commas(nodes []Node) [][]Node {
	entries := Split(nodes, func(run []Node, next Node) bool { return next.Is(",") || run[0].Is(",") })
	return slices.DeleteFunc(entries, func(entry []Node) bool { return entry[0].Is(",") })
}

// Braces cuts the code of a language whose types hold their members in braces.
type Braces struct {
	// Ends reports whether a declaration ends without a semicolon or a body. It is nil if none does.
	Ends func(before, next Node) bool
	// Binds says what a declaration imports, if it is an import or the like.
	Binds func(declaration []Node) (binds map[string]string, ok bool)
	// Literal reports whether braces that follow the nodes hold an object's properties.
	Literal func(before []Node) bool
}

var (
	typeKeywords = strings.Fields("class interface enum record struct actor extension object protocol impl trait mod")
	nameKeywords = append(strings.Fields("func fun def fn function var let val const type typealias"), typeKeywords...)
	// hookName and hookMark match what a runner or an assertion calls unasked, by its name and by its annotation.
	hookName = regexp.MustCompile(`^(test($|[^a-z])|set[uU]p|tearDown|cleanup$|(invoke|run)(Test|Bare)$|constructor$|` +
		`(equals|eq|ne|hashCode|compareTo|toString|valueOf|toJSON|asymmetricMatch|then)$)`)
	hookMark = regexp.MustCompile(`(?i)test|before|after|rule|exten[ds]|suite|ctor`)
)

// Parts cuts a file.
func (b Braces) Parts(nodes []Node) []lang.Part {
	var parts []lang.Part
	for _, declaration := range b.declarations(nodes) {
		_, code := annotations(declaration)
		if binds, ok := b.Binds(code); ok {
			parts = append(parts, Import(declaration, binds, nil))
		} else {
			parts = append(parts, b.declaration(declaration))
		}
	}
	return parts
}

func (b Braces) declarations(nodes []Node) [][]Node {
	return Split(nodes, func(run []Node, next Node) bool {
		last := run[len(run)-1]
		if last.Is(";") || len(run) == 3 && Spell(run) == "#![" {
			return true
		}
		if _, code := annotations(run); len(code) == 0 || next.Kind != Word && !next.Is("@", "#") {
			return false
		}
		return last.Is("{") && !next.Is("else", "catch", "finally", "as", "satisfies") || b.Ends != nil && next.Starts && b.Ends(last, next)
	})
}

// annotations divides a declaration into the words of its annotations or attributes, and the rest.
func annotations(nodes []Node) (marks string, code []Node) {
	for len(nodes) > 1 {
		n := 2
		switch {
		case nodes[0].Is("#") && nodes[1].Is("["):
			marks += Spell(nodes[1].Inside)
		case nodes[0].Is("@"):
			for n+1 < len(nodes) && nodes[n].Is(".") {
				n += 2
			}
			if marks += nodes[n-1].Text; n < len(nodes) && nodes[n].Is("(") {
				n++
			}
		default:
			return marks, nodes
		}
		nodes = nodes[n:]
	}
	return marks, nodes
}

// declaredName is the name in a declaration without annotations, or "".
func declaredName(code []Node) string {
	name := ""
	for i, node := range code {
		switch {
		case node.Is("(") && name == "pub":
		case node.Is("(", "{", "=", ":", ";") && name != "static":
			return name
		case node.Is("{"):
			return ""
		case node.Kind != Word:
		case i > 0 && code[i-1].Is(nameKeywords...) && !node.Is(nameKeywords...):
			return node.Text
		default:
			name = node.Text
		}
	}
	return name
}

// opensType reports whether braces that follow the nodes hold the members of a type.
func opensType(before []Node) bool {
	for i, node := range slices.Backward(before) {
		switch {
		case node.Is(";", "{", "=", "=>"):
			return false
		case node.Is("new") && before[len(before)-1].Is("(") && (i == 0 || !before[i-1].Is("fn")):
			return true
		case node.Is(typeKeywords...) && (i == 0 || !before[i-1].Is(".", ">")) && (i+1 == len(before) || !before[i+1].Is("(")):
			return true
		}
	}
	return false
}

func (b Braces) declaration(nodes []Node) lang.Part {
	marks, code := annotations(nodes)
	name := declaredName(code)
	part := Part(nodes, name, name)
	part.Eager = name == "" || hookName.MatchString(name) || hookMark.MatchString(marks) || Initializes(code)
	body := Index(code, "{")
	if body < 0 || !opensType(code[:body]) || Index(code[:body], "=") >= 0 {
		part.Parts = b.Doubles(code)
		return part
	}
	b.addMembers(&part, code[body], Index(code[:body], "mod") < 0)
	part.Eager = part.Eager || slices.ContainsFunc(part.Parts, func(p lang.Part) bool { return p.Eager && !hookName.MatchString(p.Name) })
	if at := Index(code[:body], "impl", "extension"); at >= 0 { // it adds to a type that is declared elsewhere
		part.Name, part.Member, part.Declares, part.Shadows = Spell(code[at:body]), true, nil, nil
		if target := code[max(at, Index(code[:body], "for")):body]; len(target) > 1 {
			part.Of = target[1].Text
		}
		for _, member := range part.Parts {
			part.Declares, part.Shadows = append(part.Declares, member.Declares...), append(part.Shadows, member.Shadows...)
		}
	}
	return part
}

// Initializes reports whether a declaration has a value that may do more than make an empty object.
func Initializes(code []Node) bool {
	at := Index(code, "=")
	if at < 0 || Index(code[at:], "=>", "function") >= 0 && Index(code[at+1:], "=") < 0 || Index(code[:at], "fun", "def") >= 0 {
		return false
	}
	value := code[at+1:]
	return Count(value, "=", "++", "--") > 0 || Count(value, "(") > 0 && Count(value, ".") > 0 && !value[0].Is("new") ||
		slices.ContainsFunc(value, func(node Node) bool { return node.Is("(", "[", "{") && Count(node.Inside, "(") > 0 })
}

func (b Braces) addMembers(part *lang.Part, body Node, isType bool) {
	for _, nodes := range b.declarations(body.Inside) {
		member := b.declaration(nodes)
		if member.Member = member.Member || isType; isType {
			member.Shadows = []string{"." + member.Name}
		}
		part.Parts = append(part.Parts, member)
	}
	// Beside tests, a member could take the place of an imported name too.
	if slices.ContainsFunc(part.Parts, func(p lang.Part) bool { return p.Eager }) {
		for i, member := range part.Parts {
			part.Parts[i].Shadows = append(member.Shadows, member.Name)
		}
	}
	part.Insert = InsertAt(body)
}

// InsertAt is where more goes into braces, or 0 if nothing closes them.
func InsertAt(body Node) int {
	if n := len(body.Inside); body.End == body.Start+1 || n > 0 && body.Inside[n-1].End >= body.End {
		return 0
	}
	return body.End - 1
}

// Doubles lists the classes and objects that are declared in the midst of code.
func (b Braces) Doubles(nodes []Node) []lang.Part {
	var parts []lang.Part
	for i, node := range nodes {
		isType := node.Is("{") && opensType(nodes[:i])
		if !isType && (!node.Is("{") || b.Literal == nil || !b.Literal(nodes[:i])) {
			parts = append(parts, b.Doubles(node.Inside)...)
			continue
		}
		part := Part(nodes[i:i+1], Spell(nodes[max(i-2, 0):i+1]))
		if isType {
			b.addMembers(&part, node, true)
		} else {
			b.addProperties(&part, node)
		}
		parts = append(parts, part)
	}
	return parts
}

// addProperties takes only functions for members: any other property may be an input, or an expected value.
func (b Braces) addProperties(part *lang.Part, body Node) {
	part.Insert, part.Separator = body.Start+1, ","
	for _, nodes := range Commas(body.Inside) {
		property := b.declaration(nodes)
		property.Shadows = []string{"." + property.Name}
		property.Member = Index(nodes, "=>", "function", "fn") >= 0 || Index(nodes, "(") > 0 && nodes[len(nodes)-1].Is("{")
		property.Eager = property.Eager || !property.Member && Count(nodes, "(") > 0 && Index(nodes, "new") < 0
		part.Parts = append(part.Parts, property)
	}
}

// ParseBraces reads Java, Swift and their like.
func ParseBraces(text string) []Node {
	l := NewLexer([]byte(text))
	for l.More() {
		quote, n := l.Rest[:1], -1
		if strings.HasPrefix(l.Rest, `"""`) {
			quote = `"""`
		}
		if quote[0] == '"' || quote == "'" {
			n = QuotedLength(l.Rest, len(quote), quote, len(quote) > 1)
		}
		switch {
		case strings.HasPrefix(l.Rest, "//"):
			l.TakeLine()
		case strings.HasPrefix(l.Rest, "/*"):
			body, _, _ := strings.Cut(l.Rest[2:], "*/")
			l.Take(Comment, len(body)+4)
		case n > 0:
			l.TakeString(n, len(quote), len(quote))
		default:
			l.TakePlain()
		}
	}
	return Nest(l.Tokens)
}

// EndsWithLine is Braces.Ends for a language without semicolons.
func EndsWithLine(before, _ Node) bool {
	return before.Kind != Mark || before.Is("(", "[", ">", "?", "!", "*")
}
