package recipe

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/dualring/dualring/gates/lang"
)

// rule is a target, a recipe, a task or a script.
type rule struct {
	needs []string
	code  string
}

type rules map[string]rule

// defaultRule names what a runner does when it is given no target.
const defaultRule = ""

func (r rules) add(name, code string, needs ...string) {
	r[name] = rule{append(r[name].needs, needs...), r[name].code + code}
}

// runner is a program that runs named rules from the first of some files.
type runner struct {
	files []string
	parse func(text string, include func(pattern string) string) rules
	// start is the command before a rule's name.
	start func(tree *lang.Snapshot, dir string) string
	// more are its own names for checks, beside usualTargets.
	more map[lang.Purpose][]string
}

func always(command string) func(*lang.Snapshot, string) string {
	return func(*lang.Snapshot, string) string { return command }
}

var (
	makeRunner = runner{files: []string{"GNUmakefile", "makefile", "Makefile"}, parse: parseMake, start: always("make ")}
	justRunner = runner{files: []string{"justfile", "Justfile", ".justfile"}, parse: parseJust, start: always("just ")}
	toxRunner  = runner{files: []string{"tox.ini", "tox.toml", "pyproject.toml"}, parse: parseTox, start: always("tox -e "), more: map[lang.Purpose][]string{lang.Tests: {"py"}}}
	rakeRunner = runner{files: []string{"Rakefile", "rakefile"}, parse: parseRake, start: func(tree *lang.Snapshot, dir string) string {
		if tree.Has(path.Join(dir, "Gemfile")) {
			return "(bundle check || bundle install) && bundle exec rake "
		}
		return "rake "
	}}
	scriptRunner = runner{files: []string{"package.json"}, parse: parseScripts}

	runners = map[string]*runner{
		"make": &makeRunner, "just": &justRunner, "tox": &toxRunner, "rake": &rakeRunner,
		"npm": &scriptRunner, "pnpm": &scriptRunner, "yarn": &scriptRunner, "bun": &scriptRunner,
		"run-s": &scriptRunner, "run-p": &scriptRunner, "npm-run-all": &scriptRunner,
	}
)

var (
	makeInclude  = regexp.MustCompile(`(?m)^ *[-s]?include +([^#\n]*).*`)
	makeDefine   = regexp.MustCompile(`(?ms)^define +([\w.-]+)[^\n]*\n(.*?)^endef`)
	makeVariable = regexp.MustCompile(`(?m)^ *(?:export +|override +)?([\w.-]+) *[:+?!]*= *(.*)`)
	makeUse      = regexp.MustCompile(`\$[({](?:call +)?([\w.-]+)(?:,[^)}]*)?[)}]`)
	makeRule     = regexp.MustCompile(`^([^\s#:=][^#:=]*)::?([^=;#][^;#]*)?(?:;(.*))?(?:#.*)?$`)
)

// Variables may refer to each other in a circle, or double at each level.
const (
	maxExpansions = 4
	maxIncludes   = 6
	maxExpanded   = 1 << 20
)

// expander gives a variable all the values that the text ever gives it.
func expander(text string) func(string) string {
	values := map[string]string{"MAKE": "make", "CURDIR": "."}
	for _, match := range append(makeVariable.FindAllStringSubmatch(text, -1), makeDefine.FindAllStringSubmatch(text, -1)...) {
		values[match[1]] = strings.TrimSpace(values[match[1]] + " " + match[2])
	}
	room := maxExpanded
	return func(text string) string {
		for range maxExpansions {
			text = makeUse.ReplaceAllStringFunc(text, func(use string) string {
				value := values[makeUse.FindStringSubmatch(use)[1]]
				if room -= len(value); room < 0 {
					return ""
				}
				return value
			})
		}
		return text
	}
}

// withIncludes puts in place of each line that matches the files that its first group names.
func withIncludes(text string, line *regexp.Regexp, include func(string) string) string {
	for depth := 0; depth < maxIncludes && line.MatchString(text); depth++ {
		expand := expander(text)
		text = line.ReplaceAllStringFunc(text, func(match string) (included string) {
			for pattern := range strings.FieldsSeq(expand(line.FindStringSubmatch(match)[1])) {
				included += include(strings.TrimSuffix(pattern, ")")) // as in $(wildcard *.mk)
			}
			return included
		})
	}
	return text
}

// parseMake takes both sides of every condition.
func parseMake(text string, include func(string) string) rules {
	text = strings.ReplaceAll(withIncludes(strings.ReplaceAll(text, "\\\n", " "), makeInclude, include), "\\\n", " ")
	expand := expander(text)
	all := rules{}
	var current []string
	for line := range strings.SplitSeq(makeDefine.ReplaceAllString(text, ""), "\n") {
		code, needs := line, ""
		if match := makeRule.FindStringSubmatch(line); match != nil && !makeVariable.MatchString(line) {
			current, needs, code = strings.Fields(expand(match[1])), expand(match[2]), match[3]
			if _, chosen := all[defaultRule]; !chosen && len(current) > 0 && current[0][0] != '.' {
				all.add(defaultRule, "", current[0])
			}
		} else if !strings.HasPrefix(line, "\t") {
			continue
		}
		for _, name := range current {
			all.add(name, expand(code)+"\n", strings.Fields(needs)...)
		}
	}
	return all
}

// indented reads rules whose code is the more deeply indented lines under a heading. heading returns "" for any other line.
func indented(text string, heading func(line string) (name, code string, needs []string)) rules {
	all, current, depth := rules{}, "", 0
	for line := range strings.SplitSeq(text, "\n") {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		if indent == len(line) {
			continue
		}
		if current != "" && indent > depth {
			all.add(current, line+"\n")
		} else if name, code, needs := heading(line); name != "" {
			current, depth = name, indent
			all.add(name, code+"\n", needs...)
		} else {
			current = ""
		}
	}
	return all
}

var (
	justImport = regexp.MustCompile(`(?m)^import\?? +["']([^"'\n]+).*`)
	justRecipe = regexp.MustCompile(`^@?([\w-]+)(?: +[*+$]?\w+(?:=(?:"[^"]*"|'[^']*'|[^\s:]+))?)* *:([^=].*)?$`)
	name       = regexp.MustCompile(`\w[\w:-]*`)
)

func parseJust(text string, include func(string) string) rules {
	return indented(withIncludes(text, justImport, include), func(line string) (string, string, []string) {
		if match := justRecipe.FindStringSubmatch(line); match != nil {
			return match[1], "", name.FindAllString(match[2], -1)
		}
		return "", "", nil
	})
}

var (
	rakeTask    = regexp.MustCompile(`^\s*task[ (]+[:"']?(\w+)(.*)`)
	rakeLibrary = regexp.MustCompile(`^\s*(?:\w+::)*(Rake::TestTask|Minitest::TestTask|Core::RakeTask|RuboCop::RakeTask)\.(?:new|create)(?:[ (]+[:"'](\w+))?`)
	rakeNames   = map[string]string{"Rake::TestTask": "test", "Minitest::TestTask": "test", "Core::RakeTask": "spec", "RuboCop::RakeTask": "rubocop"}
)

func parseRake(text string, _ func(string) string) rules {
	all := indented(text, func(line string) (string, string, []string) {
		if match := rakeTask.FindStringSubmatch(line); match != nil {
			return match[1], "", name.FindAllString(match[2], -1)
		}
		if match := rakeLibrary.FindStringSubmatch(line); match != nil && match[2] != "" {
			return match[2], "", nil
		} else if match != nil {
			return rakeNames[match[1]], "", nil
		}
		return "", "", nil
	})
	// This library defines the task that pushes the gem.
	if strings.Contains(text, "bundler/gem_tasks") {
		all.add("release", "")
	}
	return all
}

var (
	toxSection  = regexp.MustCompile(`(?m)^\[testenv(?::([\w-]+))?\]\s*\n((?:[^\[\n].*\n?|\n)*)`)
	toxCommands = regexp.MustCompile(`(?m)^commands\w* *[=:](.*\n?(?:[ \t].*\n?|\n)*)`)
)

// parseTox calls the base environment "py", as the command line does. The text is that of an INI or a TOML file.
func parseTox(text string, _ func(string) string) rules {
	type environment struct{ Commands [][]any } // an argument may be a table, which stands for others
	type settings struct {
		Base *environment `toml:"env_run_base"`
		Env  map[string]environment
	}
	var file struct {
		settings
		Tool struct{ Tox settings }
	}
	all := rules{}
	add := func(name string, env environment) {
		for _, words := range env.Commands {
			all.add(name, fmt.Sprintln(words...))
		}
	}
	_, _ = toml.Decode(text, &file)
	for _, s := range []settings{file.settings, file.Tool.Tox} {
		if s.Base != nil {
			add("py", *s.Base)
		}
		for name, env := range s.Env {
			add(name, env)
		}
	}
	for _, section := range toxSection.FindAllStringSubmatch(text, -1) {
		for _, commands := range toxCommands.FindAllStringSubmatch(section[2], -1) {
			if section[1] == "" {
				section[1] = "py"
			}
			all.add(section[1], commands[1]+"\n")
		}
	}
	return all
}

func parseScripts(text string, _ func(string) string) rules {
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(text), &manifest) // the package manager says best what is wrong with it
	all := rules{}
	for name, code := range manifest.Scripts {
		all.add(name, code, "pre"+name, "post"+name)
	}
	return all
}
