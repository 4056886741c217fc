package tool

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/proc"
)

// NoCanary is the coverage note of a language whose runner is taken at its word.
const NoCanary = "No canary was run, and new tests were not repeated: the runner's report is believed."

// Lines runs a command, and hands over both of its streams line by line, in the order that they were written.
func Lines(ctx context.Context, job lang.Job, cmd lang.Command, each func(line string)) (lang.Output, error) {
	tail := &proc.Tail{Limit: 64 << 10}
	lines := &lang.LineWriter{Line: func(line []byte) { each(lang.Plain(string(line))) }}
	cmd.Argv, cmd.Stdout = append([]string{"/bin/sh", "-c", `exec "$@" 2>&1`, "sh"}, cmd.Argv...), io.MultiWriter(lines, tail)
	out, err := job.Run(ctx, cmd)
	lines.Flush()
	out.Tail = tail.String()
	return out, err
}

// CompileError is a compiler's complaint.
func CompileError(file string, line int, message string) finding.Finding {
	return finding.Finding{Severity: finding.Blocker, Rule: lang.RuleCompile, File: file, Line: line, Detail: message, Suggestion: "Make it compile."}
}

// Crash is a runner that ended before its tests did.
func Crash(out lang.Output) finding.Finding {
	f := finding.Finding{
		Severity: finding.Blocker, Rule: lang.RuleSuite, Detail: "the tests ended before they had all reported: " + lang.UsefulEnd(out.Tail),
		Suggestion: "Remove what crashes or exits the test process.",
	}
	if out.TimedOut {
		f.Rule, f.Suggestion = lang.RuleTimeout, "Look for an endless loop, or a wait that nothing ends."
	}
	return f
}

// Halt adds to a run the failures that stop a whole project. They are old only while the change leaves the project alone.
func Halt(job lang.Job, language lang.Language, run *lang.TestRun, failures ...finding.Finding) {
	suite := job.Project
	if Touched(job, language) {
		suite = ""
	}
	for _, f := range failures {
		run.Problems = append(run.Problems, lang.Problem{Suite: suite, Finding: f})
	}
	// No test can be named when nothing compiles. This stands for them, so that their absence is never a pass.
	if i := slices.IndexFunc(failures, func(f finding.Finding) bool { return f.Rule == lang.RuleCompile }); i >= 0 {
		run.Tests = append(run.Tests, lang.Test{Suite: suite, Name: "(the build)", File: failures[i].File, Status: lang.Unreported})
	}
}

// Declarations finds the lines on which tests are declared, and reads each file once.
type Declarations struct {
	Tree *lang.Snapshot
	// Pattern's group is a function's name.
	Pattern *regexp.Regexp
	files   map[string]map[string]int
}

// Line is the first on which a file declares the name, or 0.
func (d *Declarations) Line(file, name string) int {
	if d.files == nil {
		d.files = map[string]map[string]int{}
	}
	if d.files[file] == nil {
		d.files[file] = map[string]int{}
		for i, line := range slices.Backward(strings.Split(Text(context.Background(), d.Tree, file), "\n")) {
			for _, match := range d.Pattern.FindAllStringSubmatch(line, -1) {
				d.files[file][match[1]] = i + 1
			}
		}
	}
	return d.files[file][name]
}

// Green reports whether nothing in a run failed.
func Green(run lang.TestRun) bool {
	return len(run.Problems) == 0 && !slices.ContainsFunc(run.Tests, func(test lang.Test) bool { return test.Status == lang.Failed })
}

// Covers reports whether coverage is wanted for a file of the language in the job's project.
func Covers(job lang.Job, language lang.Language, opts lang.TestOptions) bool {
	return slices.ContainsFunc(opts.Cover, func(file string) bool { return lang.Within(job.Project, file) && language.Role(file) == lang.Product })
}
