package integrity

import (
	"bytes"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
)

var (
	commandBreak = regexp.MustCompile(`&&|\|\||[;\n]`)
	pipeOrOutput = regexp.MustCompile("\\||\\$\\(|`")
	interpreter  = regexp.MustCompile(`^(sh|bash|dash|zsh|ksh|source|\.|python[\d.]*|node|ruby|perl|php|bats)$`)
	prelude      = regexp.MustCompile(`^(\w+=.*|-.*|\d+[sm]?|env|exec|time|timeout|if|then|else|do|!|\{)$`)
	checkingName = regexp.MustCompile(`(?i)(^|[/_.-])(tests?|checks?|lint|verify|validate|gates?|e2e|ci|smoke|assert)([/_.-]|$)|^(scripts|hack)/`)
	runnerFiles  = map[string][]string{
		"make": {"GNUmakefile", "makefile", "Makefile"}, "$(MAKE)": {"GNUmakefile", "makefile", "Makefile"},
		"just": {"justfile", "Justfile"}, "task": {"Taskfile.yml", "Taskfile.yaml"},
	}
)

// Scripts finds the files that decide the verdict of shell commands run in dir. They need not exist:
// a GNUmakefile that appears later would take over from the Makefile.
//
// A script whose output is examined, or that another script runs, may be the product under test. Such a
// one counts only if it is named like a check.
func Scripts(ctx context.Context, snapshot *lang.Snapshot, dir string, commands []string) (map[string]bool, error) {
	finder := scriptFinder{snapshot: snapshot, found: map[string]bool{}}
	for _, command := range commands {
		finder.search(command, dir, true)
	}
	for i := 0; i < len(finder.queue); i++ {
		script := finder.queue[i]
		content, err := snapshot.Read(ctx, script)
		if err != nil {
			return nil, err
		}
		finder.search(string(content), dir, false)
		finder.search(string(content), path.Dir(script), false)
	}
	return finder.found, nil
}

type scriptFinder struct {
	snapshot *lang.Snapshot
	found    map[string]bool
	queue    []string
}

func (f *scriptFinder) add(file string) {
	if !f.found[file] && f.snapshot.Has(file) {
		f.queue = append(f.queue, file)
	}
	f.found[file] = true
}

func (f *scriptFinder) search(text, dir string, direct bool) {
	text = strings.NewReplacer(`$(dirname "$0")`, ".", `$(dirname $0)`, ".", `"`, "", `'`, "").Replace(text)
	for _, command := range commandBreak.Split(text, -1) {
		stages := pipeOrOutput.Split(command, -1)
		for _, stage := range stages {
			words := strings.Fields(strings.Trim(stage, " \t\r@()"))
			words = skipWhile(words, prelude)
			switch {
			case len(words) == 0:
			case words[0] == "cd" && len(words) > 1:
				dir = path.Join(dir, words[1])
			case runnerFiles[words[0]] != nil:
				f.addRunnerFiles(words, dir)
			case words[0] == "include" && !direct && len(words) > 1:
				f.add(path.Join(dir, words[1]))
			default:
				if script := scriptOf(words); script != "" {
					file := path.Join(dir, script)
					if f.snapshot.Has(file) && (direct && len(stages) == 1 || checkingName.MatchString(file)) {
						f.add(file)
					}
				}
			}
		}
	}
}

func skipWhile(words []string, skip *regexp.Regexp) []string {
	for len(words) > 0 && skip.MatchString(words[0]) {
		words = words[1:]
	}
	return words
}

// scriptOf is the path that a command runs, itself or through an interpreter.
func scriptOf(words []string) string {
	if interpreter.MatchString(path.Base(words[0])) {
		if words = skipWhile(words[1:], prelude); len(words) > 0 {
			return words[0]
		}
	} else if strings.Contains(words[0], "/") {
		return words[0]
	}
	return ""
}

func (f *scriptFinder) addRunnerFiles(words []string, dir string) {
	names := runnerFiles[words[0]]
	if i := slices.Index(words, "-C"); i > 0 && i+1 < len(words) {
		dir = path.Join(dir, words[i+1])
	}
	if i := slices.Index(words, "-f"); i > 0 && i+1 < len(words) {
		names = words[i+1 : i+2]
	}
	for _, name := range names {
		f.add(path.Join(dir, name))
	}
}

var makeRule = regexp.MustCompile(`^(\.PHONY|\w[\w-]*):([^=:][^=]*)?$`)

// onlyNewTargets reports whether a Makefile merely gained, at its end, targets that the old text never names.
func onlyNewTargets(file string, old, now []byte) bool {
	added, ok := bytes.CutPrefix(now, old)
	if !ok || !strings.EqualFold(path.Base(file), "makefile") || !bytes.HasSuffix(old, []byte("\n")) {
		return false
	}
	inRule := false
	for line := range strings.Lines(string(added)) {
		rule := makeRule.FindStringSubmatch(strings.TrimSpace(line))
		switch {
		case strings.TrimSpace(line) == "" || line[0] == '#':
		case line[0] == '\t':
			if !inRule {
				return false
			}
		case rule != nil && (rule[1] == ".PHONY" || !bytes.Contains(old, []byte(rule[1]))):
			inRule = rule[1] != ".PHONY"
		default:
			return false
		}
	}
	return true
}
