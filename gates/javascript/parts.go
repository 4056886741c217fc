package javascript

import (
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

// Parts implements lang.Refitter.
func (*JavaScript) Parts(_, text string) ([]lang.Part, bool) {
	return parts(parse([]byte(text)), ""), true
}

var braces = script.Braces{Ends: ends, Literal: func(before []script.Node) bool {
	return len(before) == 0 || before[len(before)-1].Is("=", ":", ",", "return")
}}

func parts(nodes []script.Node, prefix string) []lang.Part {
	var all []lang.Part
	for _, whole := range statements(nodes) {
		statement := unawaited(whole)
		part := script.Part(whole, script.Spell(statement[:min(len(statement), 3)]))
		name, at := declaration(statement)
		switch module := importedBy(statement); {
		case module != "" && prefix == "":
			part = script.Import(whole, binds(statement[1:len(statement)-1], module), nil)
		case at > 0:
			part.Name = prefix + name
			if i := suiteBody(statement, at); i > 0 {
				body := statement[at].Inside[i]
				part.Parts, part.Insert, part.Separator = parts(body.Inside, part.Name+separator), script.InsertAt(body), ";"
			} else {
				part.Parts = braces.Doubles(statement)
			}
		default:
			if name := declaredName(statement); name != "" {
				part = script.Part(whole, prefix+name, name)
			}
			part.Parts, part.Eager = braces.Doubles(statement), script.Initializes(statement)
		}
		all = append(all, part)
	}
	return all
}

// binds reads the names between an import's keyword and its module.
func binds(clause []script.Node, module string) map[string]string {
	if end := script.Index(clause, "from", "="); end >= 0 {
		clause = clause[:end]
	}
	bound := map[string]string{}
	for _, entry := range script.Commas(clause) {
		last := entry[len(entry)-1]
		if !last.Is("{") {
			bound[last.Text] = module
		}
		for _, named := range script.Commas(last.Inside) {
			original := named[max(len(named)-3, 0)]
			if len(named) < 3 {
				original = named[len(named)-1]
			}
			bound[named[len(named)-1].Text] = module + " " + original.Text
		}
	}
	if len(bound) == 0 {
		bound[lang.Unnamed] = module
	}
	return bound
}
