package rust

import (
	"context"
	"fmt"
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
	"github.com/dualring/dualring/internal/proc"
)

// Test implements lang.Language.
func (r Rust) Test(ctx context.Context, job lang.Job, opts lang.TestOptions) (lang.TestRun, error) {
	if err := cargo.Require(job); err != nil {
		return lang.TestRun{}, err
	}
	cmd := command(job, "test", "--workspace", "--no-fail-fast", "--message-format=json")
	cmd.Argv, cmd.Limit = append(cmd.Argv, only(opts.Suites)...), opts.Limit
	t := transcript{declared: tool.Declarations{Tree: job.Diff.To, Pattern: function}, job: job, targets: map[string]target{}, tail: proc.Tail{Limit: 16 << 10}}
	out, err := tool.Lines(ctx, job, cmd, t.read)
	if err != nil {
		return lang.TestRun{}, err
	}
	t.endBinary()
	out.Tail = t.tail.String()
	run := lang.TestRun{Tests: t.tests, Built: compiled(job, t.programs), Coverage: []string{tool.NoCanary, noLayers}}
	switch {
	case len(t.compileErrors) > 0:
		tool.Halt(job, r, &run, t.compileErrors...)
	case !t.ran && out.ExitCode != 0:
		return lang.TestRun{}, tool.Failed("cargo test", out)
	case t.cutShort || out.TimedOut || out.ExitCode != 0 && tool.Green(run):
		tool.Halt(job, r, &run, tool.Crash(out))
	case tool.Covers(job, r, opts) && tool.Green(run):
		if run.Covered, err = cover(ctx, job, opts); err != nil {
			run.Coverage = append(run.Coverage, "Line coverage was not measured: "+err.Error())
		}
	}
	return run, ctx.Err()
}

// Narrows implements lang.Narrower.
func (Rust) Narrows(lang.Job) bool { return true }

// Related implements lang.Narrower. It names nothing: the build is most of a run, and an early one would not spare it.
func (Rust) Related(lang.Job, []string) []string { return nil }

// only has Cargo run little more than the suites. It keeps to the whole workspace, as one package alone may be
// built with other features.
func only(suites []string) []string {
	var targets, modules []string
	for _, suite := range suites {
		source, rest, _ := strings.Cut(suite, "::")
		name, module, _ := strings.Cut(rest, "::")
		switch modules = append(modules, module); {
		case Rust{}.Role(source) == lang.TestCode:
			targets = append(targets, "--test="+name)
		case module == "": // it may be documentation tests, which cannot be named with other targets
			return nil
		default:
			targets = append(targets, "--tests")
		}
	}
	slices.Sort(targets)
	if targets = slices.Compact(targets); len(suites) == 0 || slices.Contains(modules, "") {
		return targets
	}
	return slices.Concat(targets, []string{"--"}, modules)
}

// transcript reads what cargo test prints: JSON while it builds, and then each test binary's own text.
type transcript struct {
	job      lang.Job
	declared tool.Declarations
	// targets are by their executable's name, and libraries by their own.
	targets       map[string]target
	programs      []string
	compileErrors []finding.Finding
	tests         []lang.Test
	binary        *binary
	ran, cutShort bool
	tail          proc.Tail
}

// binary is one test executable, or one crate's documentation tests.
type binary struct {
	target
	docs bool
	// names are in the order reported, and results what followed each.
	names   []string
	results map[string]string
	// output is what each failed test printed, and quoting the one being read.
	output  map[string]*proc.Tail
	quoting *proc.Tail
	// started and finished are libtest's first and last lines. A custom harness has neither.
	started, listingFailures, finished, failed bool
}

var (
	runningLine = regexp.MustCompile(`^ +Running .*\((.+)\)$|^ +Doc-tests (\S+)$`)
	startLine   = regexp.MustCompile(`^running \d+ tests?$`)
	resultLine  = regexp.MustCompile(`^test (.+?)(?: - should panic)? \.\.\. ?(.*)$`)
	outputLine  = regexp.MustCompile(`^---- (.+) stdout ----$`)
)

func (t *transcript) read(line string) {
	if m, ok := parseMessage(line); ok && !t.ran {
		if f, ok := m.finding(t.job); ok && f.Severity == finding.Blocker {
			if f.Rule = lang.RuleCompile; !slices.Contains(t.compileErrors, f) {
				t.compileErrors = append(t.compileErrors, f)
			}
		}
		if t.targets[filepath.Base(m.Executable)] = m.Target; m.Executable != "" {
			t.programs = append(t.programs, m.Executable)
		}
		if _, inside := t.job.Rel(m.Target.Source); inside && m.Target.Doctest {
			t.targets[strings.ReplaceAll(m.Target.Name, "-", "_")] = m.Target
		}
		return
	}
	_, _ = t.tail.Write([]byte(line + "\n"))
	match := runningLine.FindStringSubmatch(line)
	if match == nil {
		if t.binary != nil {
			t.binary.read(line)
		}
		return
	}
	// A test may run cargo itself, and print such a line of another crate.
	if known, ok := t.targets[filepath.Base(match[1]+strings.ReplaceAll(match[2], "-", "_"))]; ok {
		t.endBinary()
		t.ran, t.binary = true, &binary{target: known, docs: match[2] != "", results: map[string]string{}, output: map[string]*proc.Tail{}}
	}
}

func (b *binary) read(line string) {
	switch {
	case startLine.MatchString(line) && b.quoting == nil:
		b.started, b.finished, b.listingFailures = true, false, false
	case strings.HasPrefix(line, "test result: "):
		b.finished, b.quoting = true, nil
	case strings.HasPrefix(line, "error: test failed"):
		b.failed = true
	case line == "failures:":
		b.listingFailures, b.quoting = true, nil
	case !b.listingFailures:
		if match := resultLine.FindStringSubmatch(line); match != nil {
			name := bareName(match[1])
			b.names, b.results[name] = append(b.names, name), match[2]
		}
	case outputLine.MatchString(line):
		b.quoting = &proc.Tail{Limit: 8 << 10}
		b.output[bareName(outputLine.FindStringSubmatch(line)[1])] = b.quoting
	case b.quoting != nil:
		if !strings.HasPrefix(line, "note: run with `RUST_BACKTRACE") {
			_, _ = b.quoting.Write([]byte(line + "\n"))
		}
	case strings.HasPrefix(line, "    "): // the closing list, which a child's output cannot have garbled
		b.results[bareName(strings.TrimSpace(line))] = "FAILED"
	}
}

// bareName drops the mode that follows a documentation test's line number.
func bareName(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, " - compile fail"), " - compile")
}

var threadID = regexp.MustCompile(`(thread '[^']*') \(\d+\)`)

func (t *transcript) endBinary() {
	b := t.binary
	if t.binary = nil; b == nil {
		return
	}
	source, _ := t.job.Rel(b.Source)
	suite := source + "::" + b.Name
	if !b.started && !b.docs {
		b.names, b.results[b.Name], b.finished = []string{b.Name}, map[bool]string{true: "FAILED", false: "ok"}[b.failed], true
	}
	t.cutShort = t.cutShort || b.started && !b.finished
	var tests []lang.Test
	for _, name := range b.names {
		test := lang.Test{Suite: suite, Name: name, Status: lang.Passed}
		switch result := b.results[name]; {
		case strings.HasPrefix(result, "ignored"):
			test.Status = lang.Skipped
		case result == "FAILED":
			test.Status, test.Failure = lang.Failed, &lang.Failure{}
			if printed := b.output[name]; printed != nil {
				test.Failure.Text = threadID.ReplaceAllString(lang.UsefulEnd(printed.String()), "$1")
				test.Failure.File, test.Failure.Line = junit.Locate(t.job, printed.String())
			}
		case result != "ok" && !b.finished:
			test.Status = lang.Unreported
		}
		if !b.docs {
			t.place(&test, source)
		}
		tests = append(tests, test)
	}
	if b.docs {
		t.nameDocTests(tests)
	}
	t.tests = append(t.tests, tests...)
}

// place moves a test's modules from its name to its suite, and finds its declaration.
func (t *transcript) place(test *lang.Test, root string) {
	modules := strings.Split(test.Name, "::")
	test.Name, modules = modules[len(modules)-1], modules[:len(modules)-1]
	test.Suite, test.File = strings.Join(append([]string{test.Suite}, modules...), "::"), root
	for n := range modules {
		stem := path.Join(path.Dir(root), path.Join(modules[:n+1]...))
		for _, file := range []string{stem + ".rs", stem + "/mod.rs"} {
			if t.job.Diff.To.Has(file) {
				test.File = file
			}
		}
	}
	test.Line = t.declared.Line(test.File, test.Name)
}

var function = regexp.MustCompile(`fn ([\pL\pN_]+)\(`)

var docName = regexp.MustCompile(`^(.+?) - (.*?) ?\(line (\d+)\)$`)

// nameDocTests numbers each item's examples in order, as the line in their own names moves with every edit.
func (t *transcript) nameDocTests(tests []lang.Test) {
	for i := range tests {
		if match := docName.FindStringSubmatch(tests[i].Name); match != nil {
			tests[i].File, _ = t.job.Rel(match[1])
			tests[i].Line, _ = strconv.Atoi(match[3])
			tests[i].Name = strings.TrimSpace("doc " + match[2])
		}
	}
	slices.SortFunc(tests, func(a, b lang.Test) int { return a.Line - b.Line })
	seen := map[string]int{}
	for i, test := range tests {
		if seen[test.Name]++; seen[test.Name] > 1 {
			tests[i].Name = fmt.Sprintf("%s #%d", test.Name, seen[test.Name])
		}
	}
}
