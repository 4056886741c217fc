// Package suite reads eval suites in each form that they come in, and refuses a bad one with its file and line.
package suite

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/markdown"
)

// Options are what the command line adds to a suite.
type Options struct {
	// Skills is a folder of skills, by name.
	Skills string
	// Repos is the folder or address under which SWE-bench's repositories are.
	Repos string
}

// Loaded is a suite whose subjects and judges are still only names.
type Loaded struct {
	eval.Suite
	Agents, Models, JudgeNames []string
	// Scripted are the suite's own programs, by name.
	Scripted map[string][]string
	// Hidden are the files that give the answers away.
	Hidden []string
}

// MaxRuns is the most runs of one case.
const MaxRuns = 1000

type loader struct {
	Loaded
	Options
	problems []error
}

// Load reads a suite file, an evals.json, a file of SWE-bench instances, a lift fixture, or a folder that holds one of them.
func Load(path string, options Options) (*Loaded, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the suite: %w", err)
	}
	if info, err := os.Stat(options.Skills); options.Skills != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("--skills %s is not a folder: give the one that holds a folder for each skill", options.Skills)
	}
	l := &loader{Options: options}
	if info.IsDir() {
		l.folder(path)
	} else {
		l.file(path)
	}
	if len(l.problems) > 0 {
		return nil, errors.Join(l.problems[:min(len(l.problems), 20)]...)
	}
	return &l.Loaded, nil
}

func (l *loader) folder(dir string) {
	if file := cmp.Or(find(dir, "suite.yaml"), find(dir, "suite.yml"), find(dir, "evals.json"), find(filepath.Join(dir, "evals"), "evals.json")); file != "" {
		l.file(file)
		return
	}
	l.begin(eval.Lift, baseName(dir))
	l.fixtures(dir, eval.Case{})
}

func (l *loader) file(path string) {
	switch name := strings.ToLower(filepath.Base(path)); {
	case name == scenarioFile || name == rubricFile:
		l.begin(eval.Lift, baseName(filepath.Dir(path)))
		l.fixtures(filepath.Dir(path), eval.Case{})
	case slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(name)):
		l.declared(path)
	case filepath.Ext(name) == ".json" && isEvals(path):
		l.evals(path)
	case slices.Contains([]string{".json", ".jsonl", ".csv"}, filepath.Ext(name)):
		l.begin(eval.Autonomy, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
		l.instances(path, eval.Case{})
	default:
		l.fail(place{path, 1}, "this is no suite: give a .yaml suite, an evals.json, a folder of lift fixtures, or SWE-bench instances as .jsonl, .json or .csv")
	}
}

// begin sets a kind's defaults.
func (l *loader) begin(kind eval.Kind, name string) {
	l.Kind, l.Name = kind, name
	switch kind {
	case eval.Conformance:
		l.Runs, l.ControlRuns, l.Threshold = 5, 2, 0.8
	case eval.Lift:
		l.Runs, l.Threshold = 3, 0.3
	case eval.Autonomy:
		l.Runs, l.Threshold = 1, 0.5
	}
}

// place is a line of a file.
type place struct {
	file string
	line int
}

func (l *loader) fail(at place, format string, args ...any) {
	problem := fmt.Errorf("%s:%d: %s", at.file, at.line, fmt.Sprintf(format, args...))
	// Cases share defaults, and so their faults.
	if !slices.ContainsFunc(l.problems[:min(len(l.problems), 20)], func(known error) bool { return known.Error() == problem.Error() }) {
		l.problems = append(l.problems, problem)
	}
}

// check notes an error, and reports whether there was none.
func (l *loader) check(at place, err error) bool {
	if located, ok := errors.AsType[*eval.LineError](err); ok {
		l.fail(place{at.file, located.Line}, "%s", located.Message)
	} else if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			l.fail(at, "%s", line)
		}
	}
	return err == nil
}

func (l *loader) add(at place, c eval.Case) {
	switch {
	case len(l.Cases) == eval.MaxTrials:
		l.fail(place{at.file, 1}, "there are more than %d cases, which is the limit", eval.MaxTrials)
	case slices.ContainsFunc(l.Cases, func(other eval.Case) bool { return other.Name == c.Name }):
		l.fail(at, "two cases are named %q", c.Name)
	default:
		l.Cases = append(l.Cases, c)
	}
}

func (l *loader) hide(path string) {
	if path = absolute(path); !slices.Contains(l.Hidden, path) {
		l.Hidden = append(l.Hidden, path)
	}
}

func absolute(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func baseName(path string) string {
	path, _ = filepath.Abs(path)
	return filepath.Base(path)
}

// find gives the path of a folder's entry, whatever its case, or nothing.
func find(dir, name string) (path string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() == name || path == "" && strings.EqualFold(entry.Name(), name) {
			path = filepath.Join(dir, entry.Name())
		}
	}
	return path
}

func readAtMost(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no file %s", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s is larger than the limit of %d KB", path, limit>>10)
	}
	return os.ReadFile(path)
}

// text reads Markdown that no subject may see. from is where it was asked for.
func (l *loader) text(from place, path string) (text string, ok bool) {
	saved, err := readAtMost(path, markdown.MaxSize)
	if !l.check(from, err) {
		return "", false
	}
	l.hide(path)
	text, err = markdown.Decode(saved)
	return text, l.check(place{path, 1}, err)
}

// skill takes a skill's file or its folder.
func (l *loader) skill(from place, path string) eval.Skill {
	if inside := find(path, skillFile); inside != "" {
		path = inside
	}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if strings.EqualFold(name, "skill") {
		name = baseName(filepath.Dir(path))
	}
	text, ok := l.text(from, path)
	if text = strings.TrimSpace(eval.WithoutFrontMatter(text)); ok && text == "" {
		l.fail(place{path, 1}, "the skill is empty")
	}
	return eval.Skill{Name: name, Text: text}
}

// namedSkill is the file of a skill under --skills, or nothing.
func (l *loader) namedSkill(name string) string {
	if l.Skills == "" {
		return ""
	}
	return cmp.Or(find(cmp.Or(find(l.Skills, name), filepath.Join(l.Skills, name)), skillFile), find(l.Skills, name+".md"))
}

func (l *loader) rubric(from place, path string) eval.Rubric {
	text, ok := l.text(from, path)
	if !ok {
		return eval.Rubric{}
	}
	rubric, err := eval.ParseRubric(text)
	l.check(place{path, 1}, err)
	return rubric
}

// scenarios adds a copy of the case for each prompt in a file.
func (l *loader) scenarios(from place, path string, c eval.Case) {
	text, ok := l.text(from, path)
	if !ok {
		return
	}
	scenarios, err := eval.ParseScenarios(text)
	if !l.check(place{path, 1}, err) {
		return
	}
	for i, scenario := range scenarios {
		one := c
		if one.Prompt = scenario.Prompt; len(scenarios) > 1 {
			one.Name = strings.TrimSpace(fmt.Sprintf("%s %d %s", c.Name, i+1, scenario.Name))
		}
		l.add(from, one)
	}
}
