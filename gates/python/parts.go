package python

import (
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

// Parts implements lang.Refitter.
func (*Python) Parts(_, text string) ([]lang.Part, bool) {
	return parts(text, parse([]byte(text)), ""), true
}

func parts(text string, statements []statement, prefix string) []lang.Part {
	var all []lang.Part
	for _, s := range statements {
		head := s.head()
		if len(head) == 1 && head[0].Kind == script.String {
			continue
		}
		part := script.Part(s.nodes(), script.Spell(head[:min(len(head), 3)]))
		keyword, name := s.defines()
		if name == "" && len(head) > 1 && head[1].Is("=", ":") && len(s.block) == 0 {
			name = head[0].Text
		}
		switch {
		case head[0].Is("import", "from") && prefix == "":
			part = script.Import(s.nodes(), binds(head), importList(head))
		case name != "":
			part = script.Part(s.nodes(), prefix+name, name)
			part.Shadows = []string{name, "." + name}
		}
		if keyword == "class" {
			part.Parts, part.Insert = parts(text, s.block, part.Name+"::"), part.End
		}
		if prefix != "" { // a member takes its indentation along, and must not leave its class empty
			indent := text[strings.LastIndexByte(text[:part.Start], '\n')+1 : part.Start]
			if strings.TrimSpace(indent) == "" {
				part.Start, part.Stub = part.Start-len(indent), indent+"pass"
			}
		}
		all = append(all, part)
	}
	return all
}

// nodes lists those of the statement's decorators, head and block.
func (s statement) nodes() []script.Node {
	var all []script.Node
	for _, line := range s.lines {
		all = append(all, line...)
	}
	for _, inner := range s.block {
		all = append(all, inner.nodes()...)
	}
	return all
}

func importList(line []script.Node) []script.Node {
	list := line[script.Index(line, "import")+1:]
	if len(list) == 1 && list[0].Is("(") {
		return list[0].Inside
	}
	return list
}

// binds maps the names that an import binds to what they stand for.
func binds(line []script.Node) map[string]string {
	if script.Index(line, ";") >= 0 { // any statement may follow
		return map[string]string{lang.Unnamed: script.Spell(line)}
	}
	module, bound := script.Spell(line[:max(script.Index(line, "import"), 0)]), map[string]string{}
	for _, entry := range script.Commas(importList(line)) {
		if as := script.Index(entry, "as"); as >= 0 {
			bound[entry[len(entry)-1].Text] = module + " " + script.Spell(entry[:as])
		} else {
			bound[entry[0].Text] = module + " " + entry[0].Text
		}
	}
	return bound
}
