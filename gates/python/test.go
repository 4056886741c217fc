package python

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

//go:embed assets/listener.py
var listenerScript []byte

// maxRestarts bounds how often the runner is started again for the tests that a crash kept from running.
const maxRestarts = 10

// plan tells assets/listener.py what to do. Its paths are absolute, and a test is its file and its name.
type plan struct {
	Events string   `json:"events"`
	Root   string   `json:"root"`
	Origin string   `json:"origin"`
	Roots  []string `json:"roots"`
	Pytest bool     `json:"pytest"`
	// Django is the folder in which the Arguments, given to python, start Django's runner.
	Django    string      `json:"django"`
	Arguments []string    `json:"arguments"`
	Files     []string    `json:"files"`
	Suites    []string    `json:"suites"`
	Cover     []string    `json:"cover"`
	Canary    string      `json:"canary"`
	Compile   bool        `json:"compile"`
	Done      [][2]string `json:"done"`
	Only      [][2]string `json:"only"`
}

var (
	pytestChoice = script.Choice{
		Files: []string{"pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"},
		Sections: map[string]*regexp.Regexp{
			"pyproject.toml": toolTable("pytest"), "setup.cfg": section("tool:pytest"), "tox.ini": section("pytest"),
		},
		Mention: regexp.MustCompile(`\bpytest\b`),
	}
	pytestStyle = regexp.MustCompile(`(?m)^((import|from) pytest\b|(async )?def test|class Test\w*(\(\))?:)`)
)

// Test implements lang.Language.
func (py *Python) Test(ctx context.Context, job lang.Job, opts lang.TestOptions) (lang.TestRun, error) {
	p, sources, err := py.open(ctx, job)
	if err != nil {
		return lang.TestRun{}, err
	}
	files := slices.DeleteFunc(slices.Clone(sources), func(file string) bool { return !testFile.MatchString(file) })
	used, configured := pytestChoice.In(job)
	if len(files) == 0 && (!configured || len(p.nested()) > 0) {
		return lang.TestRun{}, nil
	}
	scratch, err := os.MkdirTemp(job.Scratch, "python-")
	if err != nil {
		return lang.TestRun{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	p.dropBytecode()
	// What is left would keep the folder of a package that a later tree deletes, and Python would import that.
	defer p.dropBytecode()
	py.bytecode.lay(p)
	report := script.NewReport(job)
	origin, _ := filepath.EvalSymlinks(job.Origin)
	todo := plan{
		Compile: job.Baseline, Root: job.Root, Roots: p.roots(), Files: p.absolute(files), Suites: p.absolute(opts.Suites),
		Pytest: used || slices.ContainsFunc(sources, p.needsPytest), Arguments: p.pytestArguments(scratch, configured),
		Cover: p.absolute(slices.DeleteFunc(slices.Clone(opts.Cover), func(file string) bool { return path.Ext(file) != ".py" })),
	}
	if how, source := p.django(); source != "" {
		todo.Pytest, todo.Django, todo.Arguments = false, p.Abs(how.dir), how.args
	}
	if job.Origin != "" {
		todo.Origin = origin
	}
	if opts.Canary {
		todo.Canary = report.Canary
	}
	if err := p.runAll(ctx, report, todo, scratch, opts.Limit, files); err != nil {
		return lang.TestRun{}, err
	}
	if todo.Compile {
		py.bytecode.keep(p, sources)
	}
	if picked := report.Picked(opts.Repeat); len(picked) > 0 {
		again := script.NewReport(job)
		todo.Only, todo.Cover, todo.Canary = p.identify(picked), nil, ""
		if _, err := p.listen(ctx, again, todo, scratch, opts.Limit); err != nil {
			return lang.TestRun{}, err
		}
		report.Unsettle(picked, again)
	}
	groupCases(report)
	report.Declare(declaredTests)
	for note := range strings.Lines(p.notes()) {
		report.Note(strings.TrimSpace(note))
	}
	return report.Only(func(suite string) bool { return opts.Suites == nil || slices.Contains(opts.Suites, suite) }), nil
}

func (p project) runAll(ctx context.Context, report *script.Report, todo plan, scratch string, limit time.Duration, files []string) error {
	for restarts := 0; ; restarts++ {
		ending, err := p.listen(ctx, report, todo, scratch, limit)
		if err != nil {
			return err
		}
		done := slices.DeleteFunc(slices.Clone(report.Tests), func(t lang.Test) bool { return t.Status == lang.Unreported })
		if ending.Blamed && ending.How.Rule != lang.RuleTimeout && len(done) < len(report.Tests) && restarts < maxRestarts {
			todo.Done = p.identify(done)
			continue
		}
		report.Abandon(ending, files)
		if todo.Canary != "" {
			report.JudgeCanaries(nil)
		}
		return nil
	}
}

// listen runs one process of tests, and adds what it says to the report.
func (p project) listen(ctx context.Context, report *script.Report, todo plan, scratch string, limit time.Duration) (script.Ending, error) {
	listener := filepath.Join(scratch, rand.Text()+".py")
	todo.Events = filepath.Join(scratch, rand.Text())
	todo.Done, todo.Only = append([][2]string{}, todo.Done...), append([][2]string{}, todo.Only...)
	input, err := json.Marshal(todo)
	if err != nil {
		return script.Ending{}, err
	}
	if err := os.WriteFile(listener, listenerScript, 0o600); err != nil {
		return script.Ending{}, err
	}
	out, err := p.Exec(ctx, lang.Command{Argv: []string{p.python(), "-B", listener}, Stdin: bytes.NewReader(input), Limit: limit})
	if err != nil {
		return script.Ending{}, err
	}
	return report.Read(todo.Events, out)
}

func (p project) needsPytest(file string) bool {
	if !testFile.MatchString(file) {
		return path.Base(file) == "conftest.py"
	}
	content, _ := p.ReadFile(file)
	return pytestStyle.Match(content)
}

// nested lists the projects inside this one, which run their own tests.
func (p project) nested() []string {
	return slices.DeleteFunc(slices.Clone(p.all), func(dir string) bool { return dir == p.Project || !lang.Within(p.Project, dir) })
}

func (p project) pytestArguments(scratch string, configured bool) []string {
	args := []string{"-q", "--tb=short", "--color=no", "--maxfail=0", "--continue-on-collection-errors", "-o", "cache_dir=" + filepath.Join(scratch, "cache")}
	if !configured { // so that it finds the files that unittest would, and no settings above the checkout
		args = append(args, "-o", "python_files=test_*.py *_test.py tests.py test.py", "-c", os.DevNull, "--rootdir=.", "--confcutdir="+p.Root)
	}
	for _, dir := range p.nested() {
		args = append(args, "--ignore="+p.Abs(dir))
	}
	return args
}

func (p project) absolute(files []string) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = p.Abs(file)
	}
	return paths
}

func (p project) identify(tests []lang.Test) [][2]string {
	ids := make([][2]string, len(tests))
	for i, test := range tests {
		ids[i] = [2]string{p.Abs(test.File), test.Name}
	}
	return ids
}

// groupCases makes the cases of a parametrized test its subtests. It fails if one does, and passes if one does.
func groupCases(report *script.Report) {
	rank := []lang.TestStatus{lang.Unreported, lang.Skipped, lang.Passed, lang.Unsteady, lang.Failed}
	var parents []lang.Test
	index := map[[2]string]int{}
	for i, test := range report.Tests {
		name, _, parametrized := strings.Cut(test.Name, "[")
		if !parametrized {
			continue
		}
		report.Tests[i].Parent = name
		key := [2]string{test.Suite, name}
		if _, seen := index[key]; !seen {
			index[key] = len(parents)
			parents = append(parents, lang.Test{Suite: test.Suite, Name: name, File: test.File, Line: test.Line, Status: test.Status})
		}
		if parent := &parents[index[key]]; slices.Index(rank, test.Status) > slices.Index(rank, parent.Status) {
			parent.Status = test.Status
		}
	}
	for _, parent := range parents {
		report.Record(parent)
	}
}
