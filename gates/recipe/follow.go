package recipe

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
)

// target is a rule of a task runner in a folder, or with no runner, a script file.
type target struct {
	runner    *runner
	dir, name string
}

// reader reads each of a tree's files of rules once.
type reader struct {
	ctx    context.Context
	tree   *lang.Snapshot
	parsed map[string]rules
}

func newReader(ctx context.Context, tree *lang.Snapshot) *reader {
	return &reader{ctx: ctx, tree: tree, parsed: map[string]rules{}}
}

func (r *reader) read(file string) string {
	return strings.ReplaceAll(tool.Text(r.ctx, r.tree, file), "\r\n", "\n")
}

func (r *reader) rules(runner *runner, dir string) (file string, all rules) {
	i := slices.IndexFunc(runner.files, func(name string) bool { return r.tree.Has(path.Join(dir, name)) })
	if i < 0 {
		return "", nil
	}
	file = path.Join(dir, runner.files[i])
	if r.parsed[file] == nil {
		seen := map[string]bool{file: true}
		r.parsed[file] = runner.parse(r.read(file), func(pattern string) (text string) {
			for _, included := range r.tree.Files {
				if matched, _ := path.Match(path.Join(dir, pattern), included); matched && !seen[included] {
					seen[included], text = true, text+r.read(included)+"\n"
				}
			}
			return text
		})
	}
	return file, r.parsed[file]
}

// walk is the reading of one command.
type walk struct {
	*reader
	*Command
	text strings.Builder
	// guessing is set for what the command may or may not run.
	guessing bool
}

func (r *reader) follow(c Command) Command {
	c.reaches, c.own, c.Withheld, c.programs = map[target]bool{}, target{}, "", nil
	w := &walk{reader: r, Command: &c}
	w.shell(c.Run, c.Dir)
	if c.Text = w.text.String(); c.Given {
		c.Withheld = ""
	}
	return c
}

var (
	comment      = regexp.MustCompile(`(?m)(^|\s)#.*`)
	message      = regexp.MustCompile(`\b(echo|printf|puts)\s+("[^"\n]*"|'[^'\n]*')`)
	commandBreak = regexp.MustCompile("&&|\\|\\||[;|&\n`]|\\$\\(")
	// prelude matches the words that come before the program which a command is about.
	prelude = regexp.MustCompile(`^(\w+=.*|-.*|env|exec|time|if|then|else|do|!|[{(]|cross-env|npx|bunx|bundle|xargs|sh|bash|source|\.|system)$`)
	quoting = strings.NewReplacer("\\\n", " ", `"`, "", `'`, "")
)

// shell reads shell code, and whatever it runs in turn. It is no parser: it must take the text of any task runner.
func (w *walk) shell(code, dir string) {
	code = message.ReplaceAllString(comment.ReplaceAllString(code, ""), "$1")
	w.text.WriteString(code + "\n")
	for _, command := range commandBreak.Split(quoting.Replace(code), -1) {
		words := strings.Fields(strings.Trim(command, " \t@+()"))
		if len(words) > 0 {
			words[0] = strings.TrimLeft(words[0], "-@")
		}
		words = skip(words)
		if len(words) == 0 {
			continue
		}
		if w.Withheld == "" {
			w.Withheld = hazard(words)
		}
		if words[0] == "cd" && len(words) > 1 {
			dir = path.Join(dir, words[1])
		} else if runner := runners[words[0]]; words[0] != "echo" && (runner == nil || runner == &toxRunner) { // tox also installs
			w.programs = append(w.programs, strings.Trim(command, " \t@"))
		}
		// What a package manager runs all over a workspace is not the script of this folder.
		if runners[words[0]] != &scriptRunner || !slices.ContainsFunc(words, fansOut.MatchString) {
			for _, t := range w.targets(words, dir) {
				w.enter(t)
			}
		}
		w.suspect(words, dir)
	}
}

// fansOut matches the words that have a script run in the members of a workspace.
var fansOut = regexp.MustCompile(`^(-[rwF]|-ws|--recursive|--filter|--workspaces?|workspaces?|turbo|lerna|nx)(=.*)?$`)

// suspect looks for hazards in every folder that a command may run in, if its text does not say which.
func (w *walk) suspect(words []string, dir string) {
	runner := runners[words[0]]
	unknown := strings.Contains(dir, "$") || runner != nil && strings.Contains(folderOf(words), "$")
	if (runner == &scriptRunner || fansOut.MatchString(words[0])) && slices.ContainsFunc(words, fansOut.MatchString) {
		runner, unknown = &scriptRunner, true
	}
	if runner == nil || !unknown || w.guessing {
		return
	}
	guess := &walk{reader: w.reader, Command: &Command{reaches: map[target]bool{}}, guessing: true}
	for _, file := range w.tree.Named(runner.files...) {
		if !tool.Foreign(file) && path.Dir(file) != w.Dir {
			for _, t := range guess.named(runner, path.Dir(file), words) {
				guess.enter(t)
			}
		}
	}
	w.Withheld = cmp.Or(w.Withheld, guess.Withheld)
}

func folderOf(words []string) string {
	if i := slices.IndexFunc(words, func(word string) bool { return slices.Contains(folderFlags, word) }); i > 0 && i+1 < len(words) {
		return words[i+1]
	}
	return "."
}

func skip(words []string) []string {
	for len(words) > 0 && (words[0] == "" || prelude.MatchString(words[0])) {
		words = words[1:]
	}
	return words
}

// targets lists the rules, or the script, that a command runs.
func (w *walk) targets(words []string, dir string) []target {
	runner := runners[words[0]]
	if runner == nil {
		if file := path.Join(dir, words[0]); path.Ext(file) == ".sh" || path.Ext(file) == "" && isShellScript(w.read(file)) {
			return []target{{dir: dir, name: file}}
		}
		return nil
	}
	return w.named(runner, path.Join(dir, folderOf(words)), words)
}

// named lists the rules in a folder that a command's arguments name.
func (w *walk) named(runner *runner, dir string, words []string) (found []target) {
	_, rules := w.rules(runner, dir)
	for _, word := range words[1:] {
		for _, name := range slices.Sorted(maps.Keys(rules)) {
			if matched, _ := path.Match(word, name); matched || slices.Contains(strings.Split(word, ","), name) {
				found = append(found, target{runner, dir, name})
			}
		}
	}
	if found == nil {
		found = []target{{runner, dir, defaultRule}}
	}
	return found
}

var (
	folderFlags  = []string{"-C", "--prefix", "--dir", "--cwd"}
	shellShebang = regexp.MustCompile(`^#!.*sh\b`)
	// wrappers only start a build tool.
	wrappers = []string{"mvnw", "gradlew"}
)

func isShellScript(text string) bool { return shellShebang.MatchString(text) }

func (w *walk) enter(t target) {
	if w.reaches[t] || slices.Contains(wrappers, path.Base(t.name)) {
		return
	}
	if w.reaches[t] = true; len(w.reaches) == 1 && t.name != defaultRule {
		w.own = t
	}
	if t.runner == nil {
		w.shell(w.read(t.name), t.dir)
		return
	}
	_, rules := w.rules(t.runner, t.dir)
	rule, defined := rules[t.name]
	if defined && w.Withheld == "" && shipping.MatchString(t.name) {
		w.Withheld = "it runs " + t.name + ships
	}
	for _, need := range rule.needs {
		w.enter(target{t.runner, t.dir, need})
	}
	if rule.code != "" {
		w.shell(rule.code, t.dir)
	}
}
