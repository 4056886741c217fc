package java

import (
	"bytes"
	"context"
	"encoding/xml"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/junit"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/finding"
)

// Test implements lang.Language.
func (j Java) Test(ctx context.Context, job lang.Job, opts lang.TestOptions) (lang.TestRun, error) {
	b := buildOf(job)
	sources := indexSources(job)
	b.test.args = append(sources.only(opts.Suites), b.test.args...)
	var compileErrors []finding.Finding
	out, reports, err := b.run(ctx, job, b.test, lang.Command{Limit: opts.Limit}, func(line string) {
		compileErrors = readDiagnostic(job, line, compileErrors)
	})
	if err != nil {
		return lang.TestRun{}, err
	}
	run := lang.TestRun{Built: compiled(job), Coverage: []string{tool.NoCanary}}
	if checkstyleSettings(job) == "" && !mentions(job, checkstylePlugin) {
		run.Coverage = append(run.Coverage, "No layer rule was checked: the project has no Checkstyle settings.")
	}
	declared := tool.Declarations{Tree: job.Diff.To, Pattern: declaration}
	for _, report := range reports {
		tests, err := junit.Read(job, bytes.NewReader(report.content))
		if err != nil { // a crash leaves half a report
			tool.Halt(job, j, &run, tool.Crash(out))
		}
		for _, test := range tests {
			run.Tests = append(run.Tests, sources.place(&declared, report.module, test))
		}
	}
	switch {
	case out.ExitCode != 0 && len(compileErrors) > 0:
		tool.Halt(job, j, &run, compileErrors...)
	case out.TimedOut || forkCrash.MatchString(out.Tail):
		tool.Halt(job, j, &run, tool.Crash(out))
	case out.ExitCode != 0 && (b.Name == maven.Name || tool.Green(run)): // Maven was told to pass over failed tests
		return lang.TestRun{}, tool.Failed(b.Name, out)
	case tool.Covers(job, j, opts) && tool.Green(run):
		if run.Covered, err = cover(ctx, job, sources); err != nil {
			run.Coverage = append(run.Coverage, "Line coverage was not measured: "+err.Error())
		}
	}
	return run, ctx.Err()
}

// Narrows implements lang.Narrower. Gradle fails each module in which a filter matches no test.
func (Java) Narrows(job lang.Job) bool { return buildOf(job).Name == maven.Name }

// Related implements lang.Narrower. It names nothing, as an early run would cost a second build.
func (Java) Related(lang.Job, []string) []string { return nil }

// only has Maven run the suites' classes and those inside them. It runs all if a suite is not named after its class.
func (s sources) only(suites []string) []string {
	var classes []string
	for _, suite := range suites {
		class := classOf(path.Base(suite))
		if s.find(path.Dir(suite), class) == "" {
			return nil
		}
		classes = append(classes, class, class+"$*")
	}
	if len(classes) == 0 {
		return nil
	}
	return []string{"-Dtest=" + strings.Join(classes, ","), "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"}
}

// classOf is the outermost class of a suite, such as com/acme/Calc.
func classOf(suite string) string {
	class, _, _ := strings.Cut(suite, "$")
	return strings.ReplaceAll(class, ".", "/")
}

var (
	forkCrash = regexp.MustCompile(`The forked VM terminated without|Process 'Gradle Test Executor \d+' finished with non-zero|Test process encountered an unexpected problem`)
	// diagnostic is javac as Maven prints it, javac as Gradle does, or kotlinc.
	diagnostic = regexp.MustCompile(`^\[ERROR\] (/.+?\.\w+):\[(\d+)(?:,\d+)?\] (.*)|^(/.+?\.java):(\d+): error: (.*)|^(?:e:|\[ERROR\]) file://(/.+?\.kt):(\d+):\d+ (.*)`)
	symbolLine = regexp.MustCompile(`^(?:\[ERROR\])? +symbol: +(.*)`)
)

func readDiagnostic(job lang.Job, line string, found []finding.Finding) []finding.Finding {
	if match := symbolLine.FindStringSubmatch(line); match != nil && len(found) > 0 && found[len(found)-1].Detail == "cannot find symbol" {
		found[len(found)-1].Detail += ": " + match[1]
	}
	match := diagnostic.FindStringSubmatch(line)
	if match == nil {
		return found
	}
	file, inside := job.Rel(match[1] + match[4] + match[7])
	number, _ := strconv.Atoi(match[2] + match[5] + match[8])
	if !inside || slices.ContainsFunc(found, func(f finding.Finding) bool { return f.File == file && f.Line == number }) {
		return found
	}
	return append(found, tool.CompileError(file, number, match[3]+match[6]+match[9]))
}

// sources are the project's source files by their names without the extension.
type sources map[string][]string

func indexSources(job lang.Job) sources {
	index := sources{}
	for _, file := range tool.Files(job, sourceFile.MatchString) {
		name := strings.TrimSuffix(path.Base(file), path.Ext(file))
		index[name] = append(index[name], file)
	}
	return index
}

// find returns a module's file for a class such as com/acme/Calc, or "".
func (s sources) find(module, class string) string {
	for _, file := range s[path.Base(class)] {
		if lang.Within(module, file) && strings.HasSuffix("/"+file, "/"+class+path.Ext(file)) {
			return file
		}
	}
	return ""
}

var (
	declaration = regexp.MustCompile(` (\w+)\(`)
	methodName  = regexp.MustCompile(`^\w+`)
	runnerFrame = regexp.MustCompile(`(?m)^\s+at (app//|java\.base\S*/)?(org\.(junit|gradle|apache\.maven|opentest4j)|junit|java|jdk|sun)\..*\n?`)
)

// place gives a test its file and line, and a suite that no other module has.
func (s sources) place(declared *tool.Declarations, module string, test lang.Test) lang.Test {
	test.File, test.Suite = s.find(module, classOf(test.Suite)), path.Join(module, test.Suite)
	test.Line = declared.Line(test.File, methodName.FindString(test.Name))
	if failure := test.Failure; failure != nil && test.Status != lang.Skipped {
		if _, after, found := strings.Cut(failure.Text, "("+path.Base(test.File)+":"); found {
			digits, _, _ := strings.Cut(after, ")")
			failure.Line, _ = strconv.Atoi(digits)
			failure.File = test.File
		}
		failure.Text = strings.TrimSpace(runnerFrame.ReplaceAllString(failure.Text, ""))
	}
	return test
}

var jacocoPlugin = regexp.MustCompile(`jacoco`)

const noJacoco = "the build does not use JaCoCo"

func cover(ctx context.Context, job lang.Job, sources sources) (map[string]map[int]bool, error) {
	if !mentions(job, jacocoPlugin) {
		return nil, tool.Unavailable(noJacoco)
	}
	b := buildOf(job)
	_, reports, err := b.reports(ctx, job, b.coverage)
	if err != nil {
		return nil, err
	}
	covered := map[string]map[int]bool{}
	for _, report := range reports {
		var document struct {
			Packages []struct {
				Name  string `xml:"name,attr"`
				Files []struct {
					Name  string `xml:"name,attr"`
					Lines []struct {
						Number int `xml:"nr,attr"`
						Ran    int `xml:"ci,attr"`
					} `xml:"line"`
				} `xml:"sourcefile"`
			} `xml:"package"`
		}
		if err := xml.Unmarshal(report.content, &document); err != nil {
			return nil, tool.Unreadable("JaCoCo", err)
		}
		for _, pkg := range document.Packages {
			for _, source := range pkg.Files {
				lines := map[int]bool{}
				for _, line := range source.Lines {
					lines[line.Number] = line.Ran > 0
				}
				covered[sources.find(report.module, path.Join(pkg.Name, strings.TrimSuffix(source.Name, path.Ext(source.Name))))] = lines
			}
		}
	}
	delete(covered, "") // generated code
	return covered, nil
}
