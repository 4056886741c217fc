package python

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

var stringStart = regexp.MustCompile(`^(?i:[rbuft]{0,2})("""|'''|"|')`)

func lex(content []byte) (tokens, comments []script.Token) {
	l := script.NewLexer(content)
	for l.More() {
		var open []string
		if strings.ContainsAny(l.Rest[:min(len(l.Rest), 3)], `"'`) {
			open = stringStart.FindStringSubmatch(l.Rest[:min(len(l.Rest), 5)])
		}
		switch {
		case l.Rest[0] == '#':
			l.TakeLine()
		case strings.HasPrefix(l.Rest, "\\\n"):
			l.Skip(2)
		case open != nil:
			if n := script.QuotedLength(l.Rest, len(open[0]), open[1], len(open[1]) == 3); n > 0 {
				l.TakeString(n, len(open[0]), len(open[1]))
				continue
			}
			fallthrough
		default:
			l.TakePlain()
		}
	}
	return l.Tokens, l.Comments
}

// statement is a logical line, with the decorators before it and the block under it.
type statement struct {
	// lines ends with the statement's own.
	lines [][]script.Node
	block []statement
}

func (s statement) head() []script.Node { return s.lines[len(s.lines)-1] }

// defines returns "def" or "class", and the name, or nothing.
func (s statement) defines() (keyword, name string) {
	head := s.head()
	if head[0].Is("async") {
		head = head[1:]
	}
	if len(head) > 1 && head[0].Is("def", "class") {
		return head[0].Text, head[1].Text
	}
	return "", ""
}

func (s statement) last() int {
	if len(s.block) > 0 {
		return s.block[len(s.block)-1].last()
	}
	return s.head()[len(s.head())-1].Last
}

func parse(content []byte) []statement {
	tokens, _ := lex(content)
	var lines [][]script.Node
	for _, node := range script.Nest(tokens) {
		if node.Starts || len(lines) == 0 {
			lines = append(lines, nil)
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], node)
	}
	return blocks(lines)
}

func blocks(lines [][]script.Node) []statement {
	var all []statement
	for len(lines) > 0 {
		head := 0
		for head < len(lines)-1 && lines[head][0].Is("@") {
			head++
		}
		end := head + 1
		for end < len(lines) && lines[end][0].Indent > lines[head][0].Indent {
			end++
		}
		all, lines = append(all, statement{lines[:head+1], blocks(lines[head+1 : end])}), lines[end:]
	}
	return all
}

// addTo adds the statement to a unit. A docstring is prose, and is left out.
func (s statement) addTo(unit *lang.Unit, depth int) {
	for _, line := range s.lines {
		if len(line) > 1 || line[0].Kind != script.String {
			unit.Atoms = append(unit.Atoms, script.Atoms(line, depth, func(_, _ script.Node) bool { return false })...)
			unit.Exits += script.Count(line, "return", "continue", "break", "skip", "skipif", "xfail", "skipTest")
		}
	}
	for _, inner := range s.block {
		inner.addTo(unit, depth+1)
	}
}

// Outline implements lang.Outliner.
func (*Python) Outline(file string, content []byte) ([]lang.Unit, bool) {
	return outlineFile(file, content)
}

func outlineFile(file string, content []byte) ([]lang.Unit, bool) {
	switch {
	case path.Base(file) == "pyproject.toml":
		return outlinePyproject(content)
	case path.Base(file) == "setup.cfg":
		return outlineSetupCfg(content), true
	case role(file) == lang.Manifest:
		return nil, true
	}
	return outline(parse(content), ""), true
}

func outline(statements []statement, prefix string) []lang.Unit {
	var units []lang.Unit
	for _, s := range statements {
		head := s.head()
		unit := lang.Unit{Line: head[0].Line}
		keyword, name := s.defines()
		var inner []lang.Unit
		switch {
		case head[0].Is("import", "from"):
			for _, module := range imported(head) {
				units = append(units, lang.Unit{Name: module, Line: unit.Line, Import: true})
			}
			continue
		case keyword == "class":
			unit.Name, inner, s.block = prefix+name, outline(s.block, prefix+name+"::"), nil
		case keyword == "def":
			unit.Name = prefix + name
		case len(head) > 1 && head[1].Is("=", ":") && len(s.block) == 0:
			unit.Name = prefix + head[0].Text
		case head[0].Is("pass"):
			continue
		}
		if s.addTo(&unit, 0); len(unit.Atoms) > 0 {
			units = append(append(units, unit), inner...)
		}
	}
	return units
}

// imported lists the modules that an import statement names.
func imported(line []script.Node) []string {
	modules, renaming := []string{""}, false
	for _, node := range line[1:] {
		switch {
		case node.Is("import", ";"):
			return modules
		case node.Is(","):
			modules, renaming = append(modules, ""), false
		case node.Is("as") || renaming:
			renaming = true
		default:
			modules[len(modules)-1] += node.Text
		}
	}
	return modules
}

var testName = regexp.MustCompile(`(^|::)test\w*$`)

// declaredTests lists the tests in a file's source.
func declaredTests(file string, content []byte) []lang.Unit {
	if !testFile.MatchString(file) {
		return nil
	}
	return slices.DeleteFunc(outline(parse(content), ""), func(u lang.Unit) bool {
		return u.Import || !testName.MatchString(u.Name) || !slices.ContainsFunc(u.Atoms, func(atom string) bool { return strings.Contains(atom, "def test") })
	})
}

// judges are the tools whose settings are frozen.
var judges = []string{"pytest", "coverage", "ruff", "black", "isort", "flake8", "pylint", "mypy", "pyright", "importlinter", "mutmut"}

var pluginOption = regexp.MustCompile(`(^|[\s"'=])-p[\s"',]*[\w.:]+|pytest11`)

// plugins is frozen even where there are none, as a plug-in can decide any result.
func plugins(content []byte) lang.Unit {
	return lang.Unit{Name: "of pytest's plug-ins", Atoms: pluginOption.FindAllString(string(content), -1)}
}

func outlinePyproject(content []byte) ([]lang.Unit, bool) {
	var manifest struct{ Tool map[string]any }
	if _, err := toml.Decode(string(content), &manifest); err != nil {
		return nil, false
	}
	units := []lang.Unit{plugins(content)}
	for _, tool := range judges {
		if table, ok := manifest.Tool[tool]; ok {
			text, _ := json.Marshal(table) // with sorted keys
			before, _, _ := strings.Cut(string(content), "[tool."+tool)
			units = append(units, lang.Unit{Name: "[tool." + tool + "]", Line: strings.Count(before, "\n") + 1, Atoms: []string{string(text)}})
		}
	}
	return units, true
}

var sectionHeader = regexp.MustCompile(`^\[(?:tool:)?([a-z0-9]+)`)

// outlineSetupCfg has a unit for each tool, with all of its sections.
func outlineSetupCfg(content []byte) []lang.Unit {
	units, current := []lang.Unit{plugins(content)}, -1
	for i, line := range strings.Split(string(content), "\n") {
		if header := sectionHeader.FindStringSubmatch(line); header != nil {
			name := "[" + header[1] + "]"
			current = slices.IndexFunc(units, func(u lang.Unit) bool { return u.Name == name })
			if current < 0 && slices.Contains(judges, header[1]) {
				current, units = len(units), append(units, lang.Unit{Name: name, Line: i + 1})
			}
		}
		if line = strings.TrimSpace(line); current >= 0 && line != "" && line[0] != '#' && line[0] != ';' {
			units[current].Atoms = append(units[current].Atoms, line)
		}
	}
	return units
}
