package java

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/environ"
)

var jvm = tool.Program{Name: "java", Install: "sdk install java"}

// quickStart adds to a variable of JVM options one that does without the optimizing compiler, whose work a tool
// does not live long enough to win back. Unoptimized, javac needs more stack. The user's own options come later, and so prevail.
func quickStart(job lang.Job, variable string) []string {
	return []string{strings.TrimSpace(variable + "=-XX:TieredStopAtLevel=1 -Xss8m " + environ.Get(job.Environ, variable))}
}

// build is Maven or Gradle.
type build struct {
	tool.Program
	wrapper string
	flags   []string
	// whole is the arguments for all of the project's checks.
	whole string
	// Each job's reports are globs in a module's folder.
	test, coverage, checkstyle, audit task
}

// task is a run of the build tool, and the reports that it writes.
type task struct {
	args    []string
	reports string
	// stale folders would let code that has gone take part.
	stale []string
}

var maven = build{
	Program: tool.Program{Name: "mvn", Install: "sdk install maven"}, wrapper: "mvnw", flags: []string{"--batch-mode", "--fail-at-end"},
	whole: "--batch-mode -Dgpg.skip verify",
	test: task{
		[]string{"-Dmaven.test.failure.ignore=true", "test"}, "target/surefire-reports/TEST-*.xml",
		[]string{"target/classes", "target/test-classes", "target/jacoco.exec"},
	},
	coverage:   task{args: []string{"org.jacoco:jacoco-maven-plugin:report"}, reports: "target/site/jacoco/jacoco.xml"},
	checkstyle: task{args: []string{"org.apache.maven.plugins:maven-checkstyle-plugin:check"}, reports: "target/checkstyle-result.xml"},
	audit:      task{args: []string{"-Dformat=SARIF", "org.owasp:dependency-check-maven:aggregate"}, reports: "target/dependency-check-report.sarif"},
}

// A daemon would outlive its gate, or be one of the user's, outside the sandbox. The build cache would answer for a test.
var gradle = build{
	Program: tool.Program{Name: "gradle", Install: "sdk install gradle"}, wrapper: "gradlew",
	flags:      []string{"--no-daemon", "--no-build-cache", "--console=plain", "--continue"},
	whole:      "--no-daemon --no-build-cache --console=plain build",
	test:       task{[]string{"test"}, "build/test-results/*/TEST-*.xml", []string{"build/test-results", "build/jacoco"}},
	coverage:   task{args: []string{"jacocoTestReport", "-x", "test"}, reports: "build/reports/jacoco/test/*.xml"},
	checkstyle: task{args: []string{"checkstyleMain", "checkstyleTest"}, reports: "build/reports/checkstyle/*.xml"},
	audit:      task{args: []string{"dependencyCheckAggregate"}, reports: "build/reports/**/dependency-check-report.sarif"},
}

func buildOf(job lang.Job) build {
	if job.Diff.To.Has(path.Join(job.Project, "pom.xml")) {
		return maven
	}
	return gradle
}

func (b build) require(job lang.Job) error {
	if job.Diff.To.Has(path.Join(job.Project, b.wrapper)) {
		return nil
	}
	return b.Require(job)
}

// report is a file that a task wrote.
type report struct {
	module  string
	content []byte
}

// run removes a task's old reports, runs it, and returns the new ones.
func (b build) run(ctx context.Context, job lang.Job, t task, cmd lang.Command, each func(line string)) (lang.Output, []report, error) {
	root, err := os.OpenRoot(job.Root)
	if err != nil {
		return lang.Output{}, nil, err
	}
	defer func() { _ = root.Close() }()
	if err := b.require(job); err != nil {
		return lang.Output{}, nil, err
	}
	modules := modulesOf(job)
	for _, module := range modules {
		for _, name := range slices.Concat(glob(root, module, t.reports), t.stale) {
			if err := root.RemoveAll(path.Join(module, name)); err != nil {
				return lang.Output{}, nil, tool.Unavailable("cannot remove the last build's output: %v", err)
			}
		}
	}
	cmd.Argv, cmd.Dir = slices.Concat([]string{b.Name}, b.flags, t.args), job.Abs(job.Project)
	cmd.Env = quickStart(job, "MAVEN_OPTS") // the JVM that it starts for the tests does not read this
	if job.Diff.To.Has(path.Join(job.Project, b.wrapper)) {
		cmd.Argv = slices.Replace(cmd.Argv, 0, 1, "sh", "./"+b.wrapper)
	}
	out, err := tool.Lines(ctx, job, cmd, each)
	var reports []report
	for _, module := range modules {
		for _, name := range glob(root, module, t.reports) {
			content, readErr := job.ReadFile(path.Join(module, name))
			reports, err = append(reports, report{module, content}), errors.Join(err, tool.Unreadable(b.Name, readErr))
		}
	}
	return out, reports, err
}

// reports runs a task that is good for nothing but its reports.
func (b build) reports(ctx context.Context, job lang.Job, t task) (lang.Output, []report, error) {
	out, reports, err := b.run(ctx, job, t, lang.Command{}, func(string) {})
	if err == nil && (len(reports) == 0 || out.TimedOut) {
		err = tool.Unavailable("%v (it should write %s)", tool.Failed(b.Name, out), t.reports)
	}
	return out, reports, err
}

func glob(root *os.Root, module, pattern string) []string {
	folder, err := fs.Sub(root.FS(), module)
	if err != nil {
		return nil
	}
	names, _ := doublestar.Glob(folder, pattern) // the patterns are valid
	return names
}

// modulesOf lists the project's folders that may have build output. A Gradle module needs no file of its own.
func modulesOf(job lang.Job) []string {
	dirs := []string{job.Project}
	for _, file := range tool.Files(job, func(string) bool { return true }) {
		if before, _, found := strings.Cut(file, "/src/"); found && lang.Within(job.Project, before) {
			dirs = append(dirs, before)
		} else if manifestFile.MatchString(file) {
			dirs = append(dirs, path.Dir(file))
		}
	}
	slices.Sort(dirs)
	// What lies in a project of its own is that project's to report.
	projects, _ := Java{}.Projects(context.Background(), job.Diff.To)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool {
		return slices.ContainsFunc(projects, func(other string) bool {
			return other != job.Project && lang.Within(job.Project, other) && lang.Within(other, dir)
		})
	})
}

// mentions reports whether the base's build files name a plug-in. A change cannot drop a check by dropping the name.
func mentions(job lang.Job, plugin *regexp.Regexp) bool {
	return slices.ContainsFunc(job.Diff.From.Under(job.Project), func(file string) bool {
		return (strings.HasSuffix(file, ".xml") || strings.Contains(file, ".gradle") || strings.HasSuffix(file, ".toml")) &&
			manifestFile.MatchString(file) && !tool.Foreign(file) && plugin.MatchString(tool.Text(context.Background(), job.Diff.From, file))
	})
}
