package python

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/internal/tree"
)

// startMutmut runs mutmut on the project's own Python, wherever its script is.
const startMutmut = "from mutmut.__main__ import cli; cli()"

// function is a function or method, as mutmut names it.
type function struct {
	mangled     string
	first, last int
}

// functions lists those at the top of a file and of its classes, which are all that mutmut changes.
func functions(statements []statement, class string) []function {
	var found []function
	for _, s := range statements {
		switch keyword, name := s.defines(); {
		case keyword == "class" && class == "":
			found = append(found, functions(s.block, name)...)
		case keyword == "def":
			if !strings.Contains(name, "__mutmut_") && class != "" {
				name = "xǁ" + class + "ǁ" + name
			} else if !strings.Contains(name, "__mutmut_") {
				name = "x_" + name
			}
			found = append(found, function{name, s.head()[0].Line, s.last()})
		}
	}
	return found
}

// spare marks the functions and simple statements that hold none of the lines, so that mutmut neither writes nor runs
// mutants of them. No line moves.
func spare(content []byte, wanted []tree.Lines) []byte {
	lines := strings.Split(string(content), "\n")
	var walk func([]statement)
	walk = func(statements []statement) {
		for _, s := range statements {
			keyword, _ := s.defines()
			end := s.head()[len(s.head())-1]
			// Where a string ends is not known.
			if end.Kind == script.String || overlaps(wanted, s.lines[0][0].Line, s.last()) || keyword != "def" && len(s.block) > 0 {
				walk(s.block)
				continue
			}
			mark := "  # pragma: no mutate"
			if len(s.block) > 0 {
				mark += " block"
			}
			if line := strings.TrimSuffix(lines[end.Last-1], "\r"); !strings.Contains(line, "no mutate") {
				lines[end.Last-1] = line + mark
			}
		}
	}
	walk(parse(content))
	return []byte(strings.Join(lines, "\n"))
}

func overlaps(spans []tree.Lines, first, last int) bool {
	return slices.ContainsFunc(spans, func(span tree.Lines) bool { return span.First <= last && first <= span.Last })
}

// Mutate implements lang.Mutator, with mutmut 3. The few mutants that it still makes on other lines of a changed
// function are left out of the result.
func (py *Python) Mutate(ctx context.Context, job lang.Job, opts lang.MutationOptions) (lang.MutationRun, error) {
	run := lang.MutationRun{Coverage: []string{"mutmut changes only code in functions, and does not say which test killed a mutant."}}
	p, _, err := py.open(ctx, job)
	if err != nil {
		return run, err
	}
	mutmut := lang.Command{Argv: []string{p.python(), "-B", "-c", startMutmut, "run"}, Limit: max(opts.Budget, 1)}
	if _, err := p.helper(ctx, p.python(), "need", "mutmut"); err != nil {
		return run, &lang.Unavailable{Reason: "mutmut is not installed; add it to the project's development dependencies"}
	}
	files, marked := slices.Sorted(maps.Keys(opts.Lines)), map[string][]byte{}
	for _, file := range files {
		content, _ := job.ReadFile(file)
		marked[file] = spare(content, opts.Lines[file])
		for _, fn := range functions(parse(content), "") {
			if overlaps(opts.Lines[file], fn.first, fn.last) {
				mutmut.Argv = append(mutmut.Argv, "*."+fn.mangled+"__mutmut_*")
			}
		}
	}
	if mutmut.Argv[len(mutmut.Argv)-1] == "run" {
		return run, nil
	}
	if mutmut.Dir, err = os.MkdirTemp(job.Scratch, "mutmut-"); err != nil {
		return run, err
	}
	defer func() { _ = os.RemoveAll(mutmut.Dir) }()
	if err := p.copyForMutmut(mutmut.Dir, marked); err != nil {
		return run, err
	}
	out, err := p.Exec(ctx, mutmut)
	if err != nil {
		return run, err
	}
	for _, file := range files {
		made := filepath.Join(mutmut.Dir, "mutants", script.Relative(p.Project, file))
		for _, mutant := range readMutants(marked[file], script.ReadResult(made), script.ReadResult(made+".meta")) {
			if mutant.File = file; lang.InLines(opts.Lines[file], mutant.Line) {
				run.Mutants = append(run.Mutants, mutant)
			}
		}
	}
	if out.ExitCode != 0 && !out.TimedOut {
		return run, script.Answer{Output: out, Program: "mutmut"}.Failure()
	}
	return run, nil
}

// copyForMutmut copies the project, since mutmut takes its settings from files and writes beside them.
func (p project) copyForMutmut(dir string, mutated map[string][]byte) error {
	for _, file := range p.Diff.To.Under(p.Project) {
		name := script.Relative(p.Project, file)
		content, err := p.ReadFile(file)
		if err != nil {
			continue // a submodule, or a link that leads out
		}
		if marked, ok := mutated[file]; ok {
			content = marked
		} else if name == "pyproject.toml" || name == "setup.cfg" {
			content = []byte(strings.NewReplacer("[tool.mutmut]", "[tool.unused]", "[mutmut]", "[unused]").Replace(string(content)))
		}
		if err := os.MkdirAll(filepath.Join(dir, path.Dir(name)), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o700); err != nil {
			return err
		}
	}
	var others, sources []string
	for _, file := range slices.Sorted(maps.Keys(mutated)) {
		sources = append(sources, script.Relative(p.Project, file))
	}
	// It copies these over its mutants, so the folders of mutated files are named file by file.
	for _, file := range p.Diff.To.Under(p.Project) {
		if name := script.Relative(p.Project, file); !slices.Contains(sources, name) {
			others = append(others, name)
			if err := os.MkdirAll(filepath.Join(dir, "mutants", path.Dir(name)), 0o700); err != nil {
				return err
			}
		}
	}
	settings := fmt.Sprintf("%s\n[mutmut]\npaths_to_mutate =\n  %s\nalso_copy =\n  %s\n", script.ReadResult(filepath.Join(dir, "setup.cfg")),
		strings.Join(sources, "\n  "), strings.ReplaceAll(strings.Join(others, "\n  "), "%", "%%"))
	return os.WriteFile(filepath.Join(dir, "setup.cfg"), []byte(settings), 0o600)
}

// fates translates the exit codes that mutmut records.
var fates = map[int]lang.Fate{
	0: lang.Survived, 1: lang.Killed, 5: lang.Uncovered, 33: lang.Uncovered, 3: lang.Unbuildable, 37: lang.Unbuildable,
	-24: lang.TimedOut, 24: lang.TimedOut, 36: lang.TimedOut, 152: lang.TimedOut, 255: lang.TimedOut,
}

// readMutants compares each copy of a function that mutmut wrote with the original, to find its line.
func readMutants(original, mutated, meta []byte) []lang.Mutant {
	var results struct {
		Codes map[string]*int `json:"exit_code_by_key"`
	}
	if json.Unmarshal(meta, &results) != nil {
		return nil
	}
	codes := map[string]*int{}
	for key, code := range results.Codes {
		codes[key[strings.LastIndexByte(key, '.')+1:]] = code
	}
	originals := map[string]function{}
	for _, fn := range functions(parse(original), "") {
		originals[fn.mangled] = fn
	}
	before, after := strings.Split(string(original), "\n"), strings.Split(string(mutated), "\n")
	var mutants []lang.Mutant
	for _, copied := range functions(parse(mutated), "") {
		name, number, _ := strings.Cut(copied.mangled, "__mutmut_")
		fn, known := originals[name]
		if _, err := strconv.Atoi(number); err != nil || !known {
			continue
		}
		mutant := lang.Mutant{Line: fn.first, Fate: lang.Untried, Change: "a default value changed"}
		for i := 1; fn.first+i <= min(fn.last, len(before)) && copied.first+i <= len(after); i++ {
			if was, is := strings.TrimSpace(before[fn.first+i-1]), strings.TrimSpace(after[copied.first+i-1]); was != is {
				mutant.Line, mutant.Change = fn.first+i, fmt.Sprintf("`%.100s` became `%.100s`", was, is)
				break
			}
		}
		if code := codes[copied.mangled]; code != nil && fates[*code] != "" {
			mutant.Fate = fates[*code]
		}
		mutants = append(mutants, mutant)
	}
	return mutants
}
