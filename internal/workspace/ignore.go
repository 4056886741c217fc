package workspace

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/tree"
)

const ignoreFile = ".gitignore"

// alwaysIgnored is what tools leave behind in a project too new to have ignore rules. A repository's own
// rules override it.
const alwaysIgnored = "node_modules/\n.pnpm-store/\n__pycache__/\n.venv/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\n.DS_Store\n"

func isIgnoreFile(name string) bool { return path.Base(name) == ignoreFile }

// baseRules gives the base's ignore rules as one list for the repository's root. A slot is cleaned by
// these, so that a rule which the agent adds cannot make a gate's leavings outlast a checkout.
func (w *Workspace) baseRules(ctx context.Context) ([]string, error) {
	modules, err := w.submoduleTree(ctx, w.BaseTree())
	if err != nil {
		return nil, err
	}
	w.modulesMu.Lock()
	defer w.modulesMu.Unlock()
	if w.keepRules != nil {
		return w.keepRules, nil
	}
	var files []entry
	for _, id := range []tree.ID{w.BaseTree(), modules.content} {
		err := w.objects.walk(ctx, string(id), "", func(name string, e entry) {
			if e.name == ignoreFile && (e.mode == modeFile || e.mode == modeExecutable) {
				files = append(files, entry{id: e.id, name: name})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	// The last rule that matches wins, as a deeper file does.
	slices.SortStableFunc(files, func(a, b entry) int { return cmp.Compare(len(a.name), len(b.name)) })
	rules := rulesFromRoot(".", readIfThere(w.inStore("info", "exclude")))
	for _, file := range files {
		text, err := w.objects.read(ctx, file.id, "blob")
		if err != nil {
			return nil, err
		}
		rules = append(rules, rulesFromRoot(path.Dir(file.name), string(text))...)
	}
	w.keepRules = append(rules, w.copyRules()...)
	return w.keepRules, nil
}

// rulesFromRoot rewrites the ignore file of a folder so that it means the same at the root.
func rulesFromRoot(dir, text string) (rules []string) {
	for line := range strings.Lines(strings.TrimPrefix(text, byteOrderMark)) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		rule := strings.TrimRight(line, " ")
		if backslashes := len(rule) - len(strings.TrimRight(rule, `\`)); backslashes%2 == 1 && rule != line {
			rule += " "
		}
		pattern, negated := strings.CutPrefix(rule, "!")
		if strings.Trim(pattern, "/") == "" || rule[0] == '#' || strings.Contains(rule, "\x00") {
			continue
		}
		if dir != "." {
			if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
				pattern = "**/" + pattern
			}
			pattern = literalRule(dir) + "/" + strings.TrimPrefix(pattern, "/")
		}
		if negated {
			pattern = "!" + pattern
		}
		rules = append(rules, pattern)
	}
	return rules
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)

// literalRule matches one path from the root.
func literalRule(name string) string { return "/" + escapeGlob.Replace(name) }

func excludeFlags(rules []string) []string {
	flags := make([]string, len(rules))
	for i, rule := range rules {
		flags[i] = "--exclude=" + rule
	}
	return flags
}
