package javascript

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

// separator stands between the names of suites and a test.
const separator = " > "

// Outline implements lang.Outliner.
func (*JavaScript) Outline(file string, content []byte) ([]lang.Unit, bool) {
	return outlineFile(file, content)
}

func outlineFile(file string, content []byte) ([]lang.Unit, bool) {
	switch name := path.Base(file); {
	case role(file) != lang.Manifest:
		var o outliner
		o.walk(parse(content), "")
		return o.units, true
	case name == "package.json":
		return outlinePackage(content)
	case strings.HasPrefix(name, "tsconfig"):
		return outlineTsconfig(parse(content)), true
	case strings.HasPrefix(name, "vite.config"):
		return []lang.Unit{setting(parse(content), "test")}, true
	case name == ".npmrc" || name == "pnpm-workspace.yaml":
		return []lang.Unit{{Name: "of Node's options", Atoms: nodeOptions.FindAllString(string(content), -1)}}, true
	}
	return nil, true
}

var nodeOptions = regexp.MustCompile(`(?im)^\s*(node-?options|script-?shell)\b.*`)

type outliner struct {
	units, tests []lang.Unit
	// registrar is the function with which the file declares its first test.
	registrar string
}

// declaration reads a call such as `test.each(rows)("name", body)`. It returns the index of its arguments, or 0.
func declaration(statement []script.Node) (name string, arguments int) {
	if !statement[0].Is("describe", "suite", "context", "it", "test", "specify", "tape") && !isTapTest(statement) {
		return "", 0
	}
	for i := len(statement) - 1; i > 0; i-- {
		if inside := statement[i].Inside; statement[i].Is("(") && len(inside) > 0 {
			if inside[0].Kind == script.String {
				return inside[0].Value(), i
			}
			return inside[0].Text, i
		}
	}
	return "", 0
}

func (o *outliner) walk(nodes []script.Node, prefix string) {
	for _, statement := range statements(nodes) {
		statement = unawaited(statement)
		unit := lang.Unit{Line: statement[0].Line}
		name, at := declaration(statement)
		var body []script.Node
		switch module := importedBy(statement); {
		case module != "":
			o.units = append(o.units, lang.Unit{Name: module, Line: unit.Line, Import: true})
			continue
		case at > 0:
			unit.Name = prefix + name
			if isTest(statement) {
				o.addTest(statement, unit, at)
			} else if i := suiteBody(statement, at); i > 0 {
				statement = slices.Clone(statement)
				statement[at].Inside = slices.Clone(statement[at].Inside)
				body, statement[at].Inside[i].Inside = statement[at].Inside[i].Inside, nil
			}
		default:
			if name := declaredName(statement); name != "" {
				unit.Name = prefix + name
			}
		}
		unit.Atoms, unit.Exits = script.Atoms(statement, 0, ends), script.Count(statement, "return", "continue", "break", "skip", "todo")
		if len(unit.Atoms) > 0 {
			o.units = append(o.units, unit)
		}
		o.walk(body, unit.Name+separator)
	}
}

func unawaited(statement []script.Node) []script.Node {
	if statement[0].Is("await") && len(statement) > 1 {
		return statement[1:]
	}
	return statement
}

// isTest tells the declaration of a test from that of a suite.
func isTest(statement []script.Node) bool {
	return statement[0].Is("it", "test", "specify", "tape") && (len(statement) < 3 || !statement[2].Is("describe")) || isTapTest(statement)
}

// isTapTest knows node-tap's `t.test(…)`.
func isTapTest(statement []script.Node) bool {
	return len(statement) == 4 && statement[0].Is("t", "tap") && statement[2].Is("test")
}

// suiteBody is the index of a suite's block among its arguments, or 0.
func suiteBody(statement []script.Node, at int) int {
	arguments := statement[at].Inside
	for i := len(arguments) - 1; i > 0 && !isTest(statement); i-- {
		if arguments[i].Is("{") && arguments[i-1].Is("=>", "(") && len(arguments[i].Inside) > 0 {
			return i
		}
	}
	return 0
}

// declaredName is that of a variable, function, class or type, or "".
func declaredName(statement []script.Node) string {
	i := slices.IndexFunc(statement, func(node script.Node) bool { return isDeclarer(node) || node.Is("interface", "type", "enum") })
	if i < 0 || i+1 == len(statement) || statement[i+1].Kind != script.Word {
		return ""
	}
	return statement[i+1].Text
}

func isDeclarer(node script.Node) bool { return node.Is("const", "let", "var", "function", "class") }

func (o *outliner) addTest(statement []script.Node, unit lang.Unit, arguments int) {
	if o.registrar == "" {
		if o.registrar = statement[0].Text; isTapTest(statement) {
			o.registrar += ".test"
		}
	}
	if arguments == 1 || isTapTest(statement) { // any other has a name that only running it tells, or may not run
		o.tests = append(o.tests, unit)
	}
}

// importedBy is the module that a statement does nothing but import, or "".
func importedBy(statement []script.Node) string {
	last := statement[len(statement)-1]
	if statement[0].Is("import") && last.Kind == script.String {
		return last.Value()
	}
	if len(statement) == 5 && isDeclarer(statement[0]) && statement[3].Is("require") && len(last.Inside) == 1 {
		return last.Inside[0].Value()
	}
	return ""
}

// declaredTests lists the plain tests in a file's source.
func declaredTests(_ string, content []byte) []lang.Unit {
	var o outliner
	o.walk(parse(content), "")
	return o.tests
}

// registrar is the runner's function with which a file declares tests, or "".
func registrar(content []byte) string {
	var o outliner
	o.walk(parse(content), "")
	own := func(u lang.Unit) bool {
		return !u.Import && (u.Name == o.registrar || strings.HasSuffix(u.Name, separator+o.registrar)) && strings.HasPrefix(u.Atoms[0], "function ")
	}
	if slices.ContainsFunc(o.units, own) {
		return ""
	}
	return o.registrar
}

var judgingScript = regexp.MustCompile(`^(pre|post)?(test|lint|typecheck)($|[:-])`)

// outlinePackage has the scripts and the sections that judge. Those for a runner in use are frozen even when
// they are absent, as one line there can replace any module.
func outlinePackage(content []byte) ([]lang.Unit, bool) {
	text := strings.TrimPrefix(string(content), "\uFEFF")
	var m manifest
	var sections map[string]any
	if json.Unmarshal([]byte(text), &sections) != nil {
		return nil, false
	}
	_ = json.Unmarshal([]byte(text), &m) // a field of another type is left out
	var units []lang.Unit
	add := func(name, key string, value any) {
		before, _, found := strings.Cut(text, `"`+key+`"`)
		canonical, _ := json.Marshal(value)
		if units = append(units, lang.Unit{Name: name, Atoms: []string{string(canonical)}}); found {
			units[len(units)-1].Line = strings.Count(before, "\n") + 1
		}
	}
	for _, name := range scriptNames(m) {
		if judgingScript.MatchString(name) && !strings.Contains(m.Scripts[name], "no test specified") {
			add("scripts."+name, name, m.Scripts[name])
		}
	}
	s := readTestScript(m)
	if s.runner != "" {
		add("of the test command", "test", slices.Concat(s.start, s.options))
	}
	if !s.namesTests() { // the whole script judges, also through scripts of other names
		add("of the test script's commands", "test", s.others)
	}
	for _, key := range []string{"jest", "mocha", "ava", "tap", "eslintConfig", "eslintIgnore", "prettier"} {
		if value, ok := sections[key]; ok || key == string(s.runner) {
			add(key, key, value)
		}
	}
	return units, true
}

// strictness lists the compiler's options that decide what is an error.
var strictness = []string{
	"strict", "noCheck", "checkJs", "noImplicitAny", "strictNullChecks", "strictFunctionTypes", "strictPropertyInitialization", "noImplicitThis",
	"noImplicitReturns", "noUnusedLocals", "noUnusedParameters", "noUncheckedIndexedAccess", "exactOptionalPropertyTypes",
	"useUnknownInCatchVariables", "extends", "exclude",
}

func outlineTsconfig(nodes []script.Node) []lang.Unit {
	var units []lang.Unit
	for _, key := range strictness {
		units = append(units, setting(nodes, key))
	}
	// These may grow, but not appear: without them every file is checked.
	lists := slices.Concat(setting(nodes, "include").Atoms, setting(nodes, "files").Atoms)
	if len(lists) == 0 {
		return append(units, lang.Unit{Name: "include"})
	}
	for _, entry := range lists {
		units = append(units, lang.Unit{Name: "include " + entry})
	}
	return units
}

// setting is the values that a key has in the objects of some code, at any depth.
func setting(nodes []script.Node, key string) lang.Unit {
	unit := lang.Unit{Name: key}
	for i, node := range nodes {
		inner := setting(node.Inside, key)
		if node.Value() == key && i+2 < len(nodes) && nodes[i+1].Is(":") && nodes[i+2].Kind != script.Number {
			inner.Line, inner.Atoms = node.Line, script.Atoms(nodes[i+2:i+3], 0, ends)
		}
		if unit.Atoms = append(unit.Atoms, inner.Atoms...); unit.Line == 0 {
			unit.Line = inner.Line
		}
	}
	return unit
}
