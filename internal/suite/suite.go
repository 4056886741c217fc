// Package suite reads eval suites in each form that they come in, and refuses a bad one with its file and line.
package suite

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/eval"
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
	// named has the cases' names, and listings the entries of each folder, by their names in lower case.
	named    map[string]bool
	listings map[string]map[string][]string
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
	l := &loader{Options: options, named: map[string]bool{}, listings: map[string]map[string][]string{}}
	if info.IsDir() {
		l.folder(path)
	} else {
		l.file(path)
	}
	if len(l.problems) > 0 {
		return nil, errors.Join(l.problems[:min(len(l.problems), 20)]...)
	}
	slices.Sort(l.Hidden)
	l.Hidden = slices.Compact(l.Hidden)
	return &l.Loaded, nil
}

func (l *loader) folder(dir string) {
	if file := cmp.Or(l.find(dir, "suite.yaml"), l.find(dir, "suite.yml"), l.find(dir, "evals.json"), l.find(filepath.Join(dir, "evals"), "evals.json")); file != "" {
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
	case l.named[c.Name]:
		l.fail(at, "two cases are named %q", c.Name)
	default:
		l.Cases = append(l.Cases, c)
		l.named[c.Name] = true
	}
}

func (l *loader) hide(path string) { l.Hidden = append(l.Hidden, absolute(path)) }
