package javascript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

// linter is a linter, formatter or type checker, with what it takes to read a command that starts it.
type linter struct {
	gate string
	// programs maps each of its programs to the package that has it.
	programs map[string]string
	settings script.Choice
	// subcommands, if any, are those that do its job. The first does nothing else.
	subcommands []string
	// valued matches the options whose value is the next word, dropped those that write, cache or report,
	// and idle a command that checks nothing.
	valued, dropped, idle *regexp.Regexp
}

// use is a command with which a project runs a linter.
type use struct {
	// dir is where it runs.
	dir, program        string
	env, options, paths []string
	// asked is set if no command runs the linter, and its settings ask for it.
	asked bool
}

// uses lists the commands of the first script that runs the linter on a project, or else says why none does, unless
// the project shows no sign of it. The base comes first, so that no change can switch a linter off.
func (l linter) uses(p project) (uses []use, whyNot string) {
	for _, tree := range []*lang.Snapshot{p.Diff.From, p.Diff.To} {
		settings := l.settings.Settings(tree, p.Project)
		asked := strings.Contains(script.Text(tree, settings), "dualring") && path.Base(settings) != "package.json"
		for _, dir := range slices.Compact([]string{p.Project, cmp.Or(p.homes[p.Project], p.Project)}) {
			uses := l.find(tree, dir)
			if len(uses) == 0 {
				continue
			}
			pkg := l.programs[uses[0].program]
			if !asked && !p.installed(pkg) && !p.declares(pkg) && readManifest(tree, dir).needs()[pkg] == "" {
				return nil, fmt.Sprintf("the project runs %s, but does not declare %s among its dependencies", uses[0].program, pkg)
			}
			return uses, ""
		}
		if asked {
			return []use{{dir: path.Dir(settings), program: slices.Min(slices.Collect(maps.Keys(l.programs))), asked: true}}, ""
		} else if settings != "" {
			whyNot = fmt.Sprintf("%s has settings for %s, but no script or workflow runs it directly; "+
				"to have it run anyway, write dualring in a comment in its settings", settings, l.gate)
		}
	}
	return nil, whyNot
}

func (l linter) find(tree *lang.Snapshot, dir string) (uses []use) {
	for _, commands := range projectScripts(tree, dir) {
		for _, words := range commands {
			if u, ok := l.read(words); ok {
				u.dir = dir
				uses = append(uses, u)
			} else if words[0] == "cd" {
				break
			}
		}
		if len(uses) > 0 {
			break
		}
	}
	return uses
}

// read takes a command apart. One with a variable or a substitution only a shell could.
func (l linter) read(words []string) (u use, ok bool) {
	bare := program(words)
	if len(bare) == 0 || l.programs[bare[0]] == "" {
		return u, false
	}
	u.program = bare[0]
	args := bare[1:]
	if l.subcommands != nil {
		if len(args) == 0 || !slices.Contains(l.subcommands, args[0]) {
			return u, false
		}
		args = args[1:]
	}
	if text := strings.Join(args, " "); strings.ContainsAny(text, "$`") || l.idle.MatchString(text) {
		return u, false
	}
	for _, word := range words[:len(words)-len(bare)] {
		if assignment.MatchString(word) && !strings.ContainsAny(word, "$`") {
			u.env = append(u.env, unquoted(word))
		}
	}
	for i := 0; i < len(args) && !redirection.MatchString(args[i]); i++ {
		option := []string{unquoted(args[i])}
		if !strings.HasPrefix(option[0], "-") {
			u.paths = append(u.paths, option[0])
			continue
		}
		if i+1 < len(args) && (l.valued.MatchString(args[i]) && !strings.HasPrefix(args[i+1], "-") || args[i+1] == "true" || args[i+1] == "false") {
			i++
			option = append(option, unquoted(args[i]))
		}
		name, _, _ := strings.Cut(option[0], "=")
		// A subcommand with other jobs has options that ours does not know.
		if name != "--" && !l.dropped.MatchString(name) && (l.subcommands == nil || bare[1] == l.subcommands[0] || name == "--config-path") {
			u.options = append(u.options, option...)
		}
	}
	return u, true
}

var (
	redirection = regexp.MustCompile(`^\d?[<>]`)
	quotation   = regexp.MustCompile(`"([^"]*)"|'([^']*)'|\\(.)`)
)

func unquoted(word string) string { return quotation.ReplaceAllString(word, "$1$2$3") }

// reach says whether a command's paths lead to a file, and whether they do so only by naming a folder above it.
func (u use) reach(file string) (reached, byFolder bool) {
	if len(u.paths) == 0 {
		return true, true
	}
	for _, pattern := range u.paths {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		// In an extended glob, @(a|b) is {a,b}.
		pattern = path.Join(u.dir, alternatives.ReplaceAllStringFunc(pattern, func(list string) string {
			return "{" + strings.ReplaceAll(list[strings.Index(list, "(")+1:len(list)-1], "|", ",") + "}"
		}))
		if doublestar.MatchUnvalidated(pattern, file) {
			reached, byFolder = !excludes, false
		} else if doublestar.MatchUnvalidated(path.Join(pattern, "**"), file) && (excludes || !reached) {
			reached, byFolder = !excludes, true
		}
	}
	return reached, byFolder
}

var alternatives = regexp.MustCompile(`[@+]?\([^()]*\)`)

// reached keeps the files that the command's paths lead to.
func (u use) reached(files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		reached, _ := u.reach(file)
		return !reached
	})
}

// values lists what the command gives an option.
func (u use) values(names ...string) (values []string) {
	for i, option := range u.options {
		if name, value, joined := strings.Cut(option, "="); joined && slices.Contains(names, name) {
			values = append(values, value)
		} else if slices.Contains(names, option) && i+1 < len(u.options) {
			values = append(values, u.options[i+1])
		}
	}
	return values
}

// at returns the project with its tools running as a command's would.
func (p project) at(u use) project {
	p.Project, p.Env = u.dir, slices.Concat(p.Env, u.env)
	return p
}

var (
	judgingName = regexp.MustCompile(`lint|check|type|test|format|fmt`)
	// shellLine matches a line of a workflow or a Makefile that may be a command.
	shellLine = regexp.MustCompile(`(?m)^\s+(?:(?:- +)?run: +|@)?([\w.][^\r\n]*)`)
)

// projectScripts lists the commands of each script that a project has, those that are meant to judge it first.
// After package.json's come the lines of its workflows and its Makefile, and what lint-staged runs.
func projectScripts(tree *lang.Snapshot, dir string) (all [][][]string) {
	m := readManifest(tree, dir)
	names := scriptNames(m)
	rank := func(name string) int {
		return slices.Index([]bool{slices.Contains(checkScripts[lang.Lint], name), name == "test", judgingName.MatchString(name), true}, true)
	}
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	for _, name := range names {
		all = append(all, commands(m, name, 0))
	}
	inline := func(code string) [][]string { return commands(manifest{Scripts: map[string]string{"": code}}, "", 0) }
	for _, file := range slices.Concat(tree.Under(path.Join(dir, ".github/workflows")), []string{path.Join(dir, "Makefile")}) {
		for _, line := range shellLine.FindAllStringSubmatch(script.Text(tree, file), -1) {
			all = append(all, inline(line[1]))
		}
	}
	var staged [][]string
	for _, pattern := range slices.Sorted(maps.Keys(m.LintStaged)) {
		codes := make([]string, 1)
		if json.Unmarshal(m.LintStaged[pattern], &codes[0]) != nil {
			_ = json.Unmarshal(m.LintStaged[pattern], &codes) // its other shape, or nothing
		}
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		for _, code := range codes {
			staged = append(staged, inline(code+" "+quoted(pattern)[0])...)
		}
	}
	return append(all, staged)
}
