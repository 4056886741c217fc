package python

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/gates/tool"
)

// Embedded implements lang.Embedder, for the doctests that a project runs.
func (*Python) Embedded(ctx context.Context, snapshot *lang.Snapshot, paths []string) map[string][]lang.Unit {
	byTests := sync.OnceValue(func() []string { return doctestedByTests(ctx, snapshot) })
	found := map[string][]lang.Unit{}
	for _, file := range paths {
		if !doctestFile.MatchString(file) || script.Foreign(file) {
			continue
		}
		fits := func(glob string) bool {
			ok, _ := path.Match(path.Base(glob), path.Base(file))
			return ok
		}
		units := doctests(file, []byte(tool.Text(ctx, snapshot, file)))
		if len(units) > 0 && (slices.ContainsFunc(doctestedBySettings(ctx, snapshot, file), fits) || slices.ContainsFunc(byTests(), fits)) {
			found[file] = units
		}
	}
	return found
}

var (
	doctestFile = regexp.MustCompile(`\.(py|txt|rst|md|markdown|doctest)$`)
	// commandFiles may start doctests, as the files of settings may.
	commandFiles = []string{"pyproject.toml", "setup.cfg", "Makefile", "GNUmakefile", "makefile", "justfile", "noxfile.py", "dualring.yaml"}

	commentLine    = regexp.MustCompile(`(?m)^\s*[#;].*`)
	modulesOption  = regexp.MustCompile(`--doctest-(modules|plus)|--xdoctest|-[bM] doctest\b|-m doctest\b.*\$`)
	globOption     = regexp.MustCompile(`--doctest-glob[=\s"',\\]+([^\s"',\\]+)`)
	doctestCommand = regexp.MustCompile(`-m["',\s]+doctest\b(?:.*\\\n)*.*`)
	fileName       = regexp.MustCompile(`[\w*?.-]+\.\w+`)
	importsDoctest = regexp.MustCompile(`(?m)^\s*(import .*\bdoctest\b|from doctest )`)
	findsModules   = regexp.MustCompile(`\b(testmod|DocTestSuite|DocTestFinder|run_docstring_examples)\b`)
)

// doctestedBySettings lists globs for the files whose examples are run by the settings above a file.
func doctestedBySettings(ctx context.Context, snapshot *lang.Snapshot, file string) []string {
	sources := slices.Clone(snapshot.Under(".github/workflows"))
	for dir := range lang.Ancestors(file) {
		for _, name := range slices.Concat(settings, commandFiles) {
			sources = append(sources, path.Join(dir, name))
		}
	}
	var globs []string
	for _, source := range sources {
		text := commentLine.ReplaceAllString(lang.Clean([]byte(tool.Text(ctx, snapshot, source))), "")
		if modulesOption.MatchString(text) {
			globs = append(globs, "*.py", "test*.txt")
		}
		if strings.Contains(text, "-b doctest") || strings.Contains(text, "-M doctest") {
			globs = append(globs, "*.rst")
		}
		for _, match := range globOption.FindAllStringSubmatch(text, -1) {
			globs = append(globs, match[1])
		}
		for _, command := range doctestCommand.FindAllString(text, -1) {
			globs = append(globs, fileName.FindAllString(command, -1)...)
		}
	}
	return globs
}

// doctestedByTests lists globs for the files whose examples are run by test code.
func doctestedByTests(ctx context.Context, snapshot *lang.Snapshot) []string {
	var globs []string
	for _, file := range snapshot.Files {
		if role(file) != lang.TestCode || script.Foreign(file) {
			continue
		}
		if text := tool.Text(ctx, snapshot, file); importsDoctest.MatchString(text) {
			if globs = append(globs, fileName.FindAllString(text, -1)...); findsModules.MatchString(text) {
				globs = append(globs, "*.py")
			}
		}
	}
	return globs
}

// doctests lists the examples in a module's docstrings, or in a text.
func doctests(file string, content []byte) []lang.Unit {
	text := lang.Clean(content)
	switch {
	case !strings.Contains(text, ">>>"):
		return nil
	case isSource(file):
		return docstrings(parse(content), strings.TrimSuffix(path.Base(file), ".py"), "")
	}
	return examples(text, path.Base(file), 1)
}

// docstrings takes the block of a module, class or function. As doctest does, it leaves out what a function defines.
func docstrings(block []statement, name, prefix string) []lang.Unit {
	var units []lang.Unit
	for i, s := range block {
		switch keyword, defined := s.defines(); {
		case i == 0 && name != "" && len(s.head()) == 1 && s.head()[0].Kind == script.String:
			units = append(units, examples(s.head()[0].Value(), name, s.head()[0].Line)...)
		case keyword == "class":
			units = append(units, docstrings(s.block, prefix+defined, prefix+defined+".")...)
		case keyword == "def" && len(s.block) > 0 && len(s.block[0].block) == 0:
			units = append(units, docstrings(s.block[:1], prefix+defined, "")...)
		case keyword == "":
			units = append(units, docstrings(s.block, "", prefix)...)
		}
	}
	return units
}

// examples makes a unit of each input with its output. The examples that last set the names in it count as part
// of it, or a new one could be slipped in before it to change what those mean.
func examples(text, name string, firstLine int) []lang.Unit {
	var units []lang.Unit
	setBy := map[string]string{}
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); {
		indent, _, found := strings.Cut(lines[i], ">>>")
		if !found || strings.TrimSpace(indent) != "" {
			i++
			continue
		}
		start := i
		var shown, input []string
		for ; i < len(lines); i++ {
			line := strings.TrimRight(strings.TrimPrefix(lines[i], indent), " \t\r")
			if i > start && (line == "" || strings.HasPrefix(strings.TrimSpace(line), ">>>")) {
				break
			}
			if i == start || len(input) == len(shown) && strings.HasPrefix(line, "...") {
				input = append(input, strings.TrimPrefix(line[3:], " "))
			}
			shown = append(shown, line)
		}
		code := parse([]byte(strings.Join(input, "\n")))
		if len(code) == 0 { // doctest passes over a comment
			continue
		}
		atom := []string{strings.Join(shown, "\n")}
		for _, s := range code {
			for _, used := range script.Part(s.nodes(), "").Uses {
				if setter, ok := setBy[used]; ok && !slices.Contains(atom, setter) {
					atom = append(atom, setter)
				}
			}
		}
		for _, set := range namesSet(code) {
			setBy[set] = "after >>> " + strings.Join(input, "\n")
		}
		units = append(units, lang.Unit{Name: name, Line: firstLine + start, Example: true, Atoms: []string{strings.Join(atom, "\n")}})
	}
	return units
}

// namesSet lists the names that statements define, import or assign to.
func namesSet(code []statement) []string {
	var names []string
	for _, s := range code {
		if _, name := s.defines(); name != "" {
			names = append(names, name)
			continue
		}
		for _, simple := range script.Split(s.head(), func(run []script.Node, _ script.Node) bool { return run[len(run)-1].Is(";") }) {
			if at := script.Index(simple, "="); at > 0 {
				names = append(names, script.Part(simple[:at], "").Uses...)
			} else if simple[0].Is("import", "from") {
				for name := range binds(slices.DeleteFunc(slices.Clone(simple), func(node script.Node) bool { return node.Is(";") })) {
					names = append(names, name)
				}
			}
		}
		names = append(names, namesSet(s.block)...)
	}
	return names
}
