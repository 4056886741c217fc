package swift

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/junit"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/finding"
)

// Test implements lang.Language. XCTest is read from what it prints, as its XML calls a skipped test passed.
func (s Swift) Test(ctx context.Context, job lang.Job, opts lang.TestOptions) (lang.TestRun, error) {
	if err := swift.Require(job); err != nil {
		return lang.TestRun{}, err
	}
	reports, err := os.MkdirTemp(job.Scratch, "swift-reports-")
	if err != nil {
		return lang.TestRun{}, err
	}
	defer func() { _ = os.RemoveAll(reports) }()
	state := filepath.Join(job.Scratch, "swift")
	// SwiftPM's own sandbox cannot start inside another.
	cmd := swift.Command(job, "test", "--disable-sandbox", "--scratch-path", filepath.Join(state, "build", job.Project, ".build"),
		"--cache-path", filepath.Join(state, "cache"), "--xunit-output", filepath.Join(reports, "tests.xml"))
	cmd.Env, cmd.Limit = []string{"CLANG_MODULE_CACHE_PATH=" + filepath.Join(state, "modules")}, opts.Limit
	t := transcript{job: job}
	out, err := tool.Lines(ctx, job, cmd, t.read)
	if err != nil {
		return lang.TestRun{}, err
	}
	run := lang.TestRun{Tests: t.tests, Coverage: []string{tool.NoCanary, "Line coverage is not measured for Swift, and its dependencies are not audited."}}
	if settings(job, ".swiftlint.yml") == "" {
		run.Coverage = append(run.Coverage, "No layer rule was checked: the project has no .swiftlint.yml.")
	}
	complete := t.running == nil
	if report, err := (lang.Job{Root: reports}).ReadFile("tests-swift-testing.xml"); err == nil {
		tests, err := junit.Read(job, bytes.NewReader(report))
		run.Tests, complete = append(run.Tests, tests...), complete && err == nil
	}
	place(job, run.Tests)
	switch {
	case out.ExitCode != 0 && len(t.compileErrors) > 0:
		tool.Halt(job, s, &run, t.compileErrors...)
	case out.ExitCode != 0 && len(run.Tests) == 0 && strings.Contains(out.Tail, "no tests found"):
	case out.ExitCode != 0 && len(run.Tests) == 0 && complete:
		return lang.TestRun{}, tool.Failed("swift test", out)
	case !complete || out.TimedOut || out.ExitCode != 0 && tool.Green(run):
		tool.Halt(job, s, &run, tool.Crash(out))
	}
	return run, nil
}

// transcript reads the compiler's and XCTest's lines.
type transcript struct {
	job           lang.Job
	compileErrors []finding.Finding
	tests         []lang.Test
	running       *lang.Test
}

var (
	// caseLine names a test as -[Module.Class method] on macOS, and as Class.method elsewhere.
	caseLine  = regexp.MustCompile(`Test Case '(?:-\[(\S+) (\S+)\]|(\S+)\.(\w+))' (started|passed|failed|skipped)`)
	errorLine = regexp.MustCompile(`^(/.+?):(\d+):(\d+:)? error: (.*)`)
	statuses  = map[string]lang.TestStatus{"passed": lang.Passed, "failed": lang.Failed, "skipped": lang.Skipped}
)

func (t *transcript) read(line string) {
	if match := caseLine.FindStringSubmatch(line); match != nil {
		if t.running == nil || match[5] == "started" {
			t.running = &lang.Test{Suite: match[1] + match[3], Name: match[2] + match[4]}
		}
		if t.running.Status = statuses[match[5]]; t.running.Status != "" {
			t.tests, t.running = append(t.tests, *t.running), nil
		}
		return
	}
	match := errorLine.FindStringSubmatch(line)
	if match == nil {
		return
	}
	file, _ := t.job.Rel(match[1])
	number, _ := strconv.Atoi(match[2])
	if f := tool.CompileError(file, number, match[4]); t.running == nil && match[3] != "" && !slices.Contains(t.compileErrors, f) {
		t.compileErrors = append(t.compileErrors, f)
	} else if t.running != nil && t.running.Failure == nil {
		_, text, _ := strings.Cut(match[4], " : ")
		t.running.Failure = &lang.Failure{File: file, Line: number, Text: text}
	}
}

// place finds each test's file by the convention that it is named after the class, and keeps packages' suites apart.
func place(job lang.Job, tests []lang.Test) {
	files := map[string]string{}
	for _, file := range tool.Files(job, func(file string) bool { return Swift{}.Role(file) == lang.TestCode }) {
		files[strings.TrimSuffix(path.Base(file), ".swift")] = file
	}
	for i, test := range tests {
		tests[i].File, tests[i].Suite = files[test.Suite[strings.LastIndex(test.Suite, ".")+1:]], path.Join(job.Project, test.Suite)
	}
}
