package script

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// Event is one line that our listener in a test runner writes. Its paths are as the runner knows them.
type Event struct {
	// Kind is "start" or "test" for a test, "file" when a file starts, "broken" for a failure outside any
	// test, "covered", "note", "unavailable" or "end".
	Kind   string          `json:"kind"`
	File   string          `json:"file"`
	Name   string          `json:"name"`
	Line   int             `json:"line"`
	Status lang.TestStatus `json:"status"`
	Text   string          `json:"text"`
	// Stack has a "path:line" for each call that led to a failure, from the innermost on.
	Stack  string `json:"stack"`
	Ran    []int  `json:"ran"`
	Missed []int  `json:"missed"`
}

// Report gathers what a test runner said, over one or more processes.
type Report struct {
	lang.TestRun
	job lang.Job
	// Canary is the name of the tests that must fail.
	Canary string
	// canaries holds their statuses, and touched the files that the runner started on.
	canaries map[string]lang.TestStatus
	touched  map[string]bool
	index    map[[2]string]int
}

// NewReport starts a report on the job's tests.
func NewReport(job lang.Job) *Report {
	return &Report{
		job: job, Canary: "test_" + strings.ToLower(rand.Text()[:12]), TestRun: lang.TestRun{Covered: map[string]map[int]bool{}},
		canaries: map[string]lang.TestStatus{}, touched: map[string]bool{}, index: map[[2]string]int{},
	}
}

// Ending is how one process of a test runner ended.
type Ending struct {
	// Finished is whether the runner reached its end.
	Finished bool
	// Blamed is whether a test was running when it did not. That test has failed.
	Blamed bool
	// How describes an ending that came too soon.
	How lang.Failure
}

// Read takes in the events that a process wrote to a file.
func (r *Report) Read(file string, out lang.Output) (Ending, error) {
	var ending Ending
	var running *Event
	for line := range strings.Lines(string(ReadResult(file))) {
		var event Event
		if json.Unmarshal([]byte(line), &event) != nil {
			continue // a killed process leaves half a line
		}
		switch event.Kind {
		case "unavailable":
			return ending, &lang.Unavailable{Reason: event.Text}
		case "end":
			ending.Finished = true
		case "start":
			running = &event
		case "test":
			running = nil
		}
		r.add(event, "")
	}
	if ending.Finished {
		return ending, nil
	}
	maps.DeleteFunc(r.canaries, func(_ string, status lang.TestStatus) bool { return status == lang.Unreported })
	last := Event{Text: lang.UsefulEnd(out.Tail)}
	if running == nil && len(r.Tests) == 0 { // it never got to a test
		last = Event{Text: cmp.Or(thrown.FindString(lang.Plain(out.Tail)), last.Text), Stack: out.Tail}
	}
	last.Text = fmt.Sprintf("the test process ended early, with exit code %d\n%s", out.ExitCode, last.Text)
	ending.How = r.failure(last)
	if ending.How.Rule = lang.RulePanic; out.TimedOut {
		ending.How = lang.Failure{Rule: lang.RuleTimeout, Text: "the tests were stopped at their time limit"}
	}
	if ending.Blamed = running != nil && running.Name != r.Canary; ending.Blamed {
		running.Kind, running.Status, running.Text = "test", lang.Failed, ending.How.Text
		r.add(*running, ending.How.Rule)
	}
	return ending, nil
}

var (
	thrown = regexp.MustCompile(`\b\w*Error( \[\w+\])?: .*`)
	// unloadable matches how runners say that a file could not be loaded, for its syntax or its imports.
	unloadable = regexp.MustCompile(`(Syntax|Indentation|Tab|Import|ModuleNotFound)Error|Cannot find (module|package)|` +
		`Failed to (load|resolve|parse)|Transform failed|\bTS\d{4}\b`)
)

// ReadResult reads a regular file that code under test could have replaced, or returns nothing.
func ReadResult(name string) []byte {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := io.ReadAll(io.LimitReader(file, 4*lang.MaxFile))
	return content
}

func (r *Report) add(event Event, rule string) {
	file, inside := r.job.Rel(event.File)
	if event.File == "" || !inside {
		file = ""
	}
	r.touched[file] = true
	switch {
	case event.Kind == "note":
		r.Note(event.Text)
	case event.Kind == "covered":
		for _, line := range slices.Concat(event.Ran, event.Missed) {
			r.Cover(file, line, false)
		}
		for _, line := range event.Ran {
			r.Cover(file, line, true)
		}
	case event.Kind == "broken":
		how := r.failure(event)
		if unloadable.MatchString(how.Text) {
			how.Rule = lang.RuleCompile
		}
		r.Break(file, how)
	case event.Kind != "test":
	case event.Name == r.Canary:
		if r.canaries[file] != lang.Passed {
			r.canaries[file] = event.Status
		}
	default:
		test := lang.Test{Suite: cmp.Or(file, r.job.Project), Name: event.Name, Status: event.Status, File: file, Line: event.Line}
		if event.Text != "" || event.Status == lang.Failed {
			how := r.failure(event)
			how.Rule, test.Failure = rule, &how
		}
		r.Record(test)
	}
}

// Record adds a result. Of two for one test, a pass never hides the other.
func (r *Report) Record(test lang.Test) {
	key := [2]string{test.Suite, test.Name}
	i, seen := r.index[key]
	switch {
	case !seen:
		r.index[key], r.Tests = len(r.Tests), append(r.Tests, test)
	case test.Status == lang.Unreported || r.Tests[i].Status == lang.Failed:
	case r.Tests[i].Status == lang.Unreported || test.Status != lang.Passed:
		r.Tests[i] = test
	}
}

// Note adds a sentence on what was not checked.
func (r *Report) Note(text string) {
	if !slices.Contains(r.Coverage, text) {
		r.Coverage = append(r.Coverage, text)
	}
}

// Cover notes a line of code. It counts as run if any process ran it.
func (r *Report) Cover(file string, line int, ran bool) {
	if r.Covered[file] == nil {
		r.Covered[file] = map[int]bool{}
	}
	r.Covered[file][line] = r.Covered[file][line] || ran
}

var frame = regexp.MustCompile(`(?m)(?:^|\(|\bat |: )(?:async )?(?:file://)?([^\s():][^():\n]*\.\w+):(\d+)`)

// failure places an event at the innermost call in its own file, or else in any file of the tree.
func (r *Report) failure(event Event) lang.Failure {
	text := strings.ReplaceAll(lang.Plain(event.Text), r.job.Root+"/", "")
	how := lang.Failure{Text: finding.Clip(strings.TrimSpace(text), 1500)}
	own, _ := r.job.Rel(event.File)
	for _, match := range frame.FindAllStringSubmatch(lang.Plain(event.Stack), -1) {
		printed := strings.TrimPrefix(strings.TrimSpace(match[1]), "at ")
		file, ok := r.job.Rel(filepath.FromSlash(strings.ReplaceAll(printed, "%20", " ")))
		if !ok || !r.job.Diff.To.Has(file) || how.File != "" && (file != own || event.Kind == "broken") {
			continue
		}
		if how.File != "" {
			how.Text += fmt.Sprintf("\n(raised at %s:%d)", how.File, how.Line)
		}
		how.File = file
		how.Line, _ = strconv.Atoi(match[2])
		if file == own {
			break
		}
	}
	return how
}

// Break notes that a file, or with "" the whole run, failed outside any test.
func (r *Report) Break(file string, how lang.Failure) {
	f := finding.Finding{
		Severity: finding.Blocker, Rule: cmp.Or(how.Rule, lang.RuleSuite), File: cmp.Or(how.File, file), Line: how.Line, Detail: how.Text,
		Suggestion: "Look at what runs before and after the tests: imports, set-up and tear-down.",
	}
	if how.Rule == lang.RuleCompile {
		f.Suggestion = "Make the file load. A test of code that does not exist yet needs its bare signature."
	}
	problem := lang.Problem{Suite: file, Finding: f}
	if !slices.Contains(r.Problems, problem) {
		r.Problems = append(r.Problems, problem)
	}
}

// Broken reports whether a file has failed outside any test.
func (r *Report) Broken(file string) bool {
	return slices.ContainsFunc(r.Problems, func(p lang.Problem) bool { return p.Suite == file })
}

// Silent reports whether no test of a file has a result.
func (r *Report) Silent(file string) bool {
	return !slices.ContainsFunc(r.Tests, func(t lang.Test) bool { return t.File == file && t.Status != lang.Unreported })
}

// Touched reports whether the runner started on a file.
func (r *Report) Touched(file string) bool { return r.touched[file] }
