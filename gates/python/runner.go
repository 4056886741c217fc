package python

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/environ"
)

// launch is how a project starts its tests: the arguments of python, in a folder of the repository.
type launch struct {
	dir  string
	args []string
}

func (l launch) command(source string) lang.ProjectCommand {
	words := []string{"python"}
	for _, arg := range l.args {
		if !plainWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return lang.ProjectCommand{Dir: l.dir, Run: strings.Join(words, " "), Purpose: lang.Tests, Source: source}
}

var (
	plainWord      = regexp.MustCompile(`^[\w./=-]+$`)
	importsDjango  = regexp.MustCompile(`(?m)^\s*(from|import) django\b`)
	startsDjango   = regexp.MustCompile(`\b(get_runner|DiscoverRunner|execute_from_command_line|call_command)\b`)
	settingsModule = regexp.MustCompile(`(?m)^[^#\n]*(?:DJANGO_SETTINGS_MODULE\s*[:?]?[=:]\s*|\btest\b.*--settings[= ])["']?([A-Za-z_][\w.]*)["']?(?:\s|$)`)
	runsDjango     = regexp.MustCompile(`(?m)(manage\.py|django-admin|-m django) +test( +-\S+)* *$|\brun_?tests\.py( +-\S+)* *$`)
	asserts        = regexp.MustCompile(`\bassert|\bdoctest\b|\bexit\(`)
)

// testScript is the project's runtests.py, or "".
func (p project) testScript() string {
	for _, name := range []string{"runtests.py", "run_tests.py", "tests/runtests.py"} {
		if file := path.Join(p.Project, name); p.Diff.To.Has(file) {
			return file
		}
	}
	return ""
}

// django says how the project starts Django's test runner, and returns the file that shows it, or "" if it does not.
func (p project) django() (how launch, source string) {
	has := func(pattern *regexp.Regexp) func(string) bool {
		return func(file string) bool { return pattern.MatchString(script.Text(p.Diff.To, file)) }
	}
	if used, _ := pytestChoice.In(p.Job); used {
		return how, ""
	}
	if file := p.testScript(); has(importsDjango)(file) && has(startsDjango)(file) {
		return launch{p.Project, []string{script.Relative(p.Project, file)}}, file
	}
	tests := script.Owned(p.Job, p.all, testFile.MatchString)
	args := []string{"test", "--noinput"}
	settings, source := p.djangoSettings()
	// Settings that are not named for tests may be for production, so a manage.py keeps its own.
	managed := args
	if settings != "" {
		if args = append(args, "--settings="+settings); strings.Contains(settings, "test") {
			managed = args
		}
	}
	// One in a folder that lacks some of the tests belongs to an example.
	for _, file := range script.Owned(p.Job, p.all, func(file string) bool { return path.Base(file) == "manage.py" }) {
		dir := path.Dir(file)
		if !has(importsDjango)(file) || slices.ContainsFunc(tests, func(test string) bool { return !lang.Within(dir, test) }) {
			continue
		}
		if p.Diff.To.Has(path.Join(dir, "__init__.py")) || path.Base(dir) == "tests" { // whose tests import each other by its name
			dir = p.Project
		}
		return launch{dir, append([]string{script.Relative(dir, file)}, managed...)}, file
	}
	if settings == "" && environ.Get(p.Environ, "DJANGO_SETTINGS_MODULE") == "" || !slices.ContainsFunc(tests, has(importsDjango)) {
		return how, ""
	}
	return launch{p.Project, append([]string{"-m", "django"}, args...)}, cmp.Or(source, tests[0])
}

// djangoSettings is the module that the project's scripts or workflows name, and the file that does. One for tests comes first.
func (p project) djangoSettings() (module, source string) {
	for _, file := range tool.Runners(p.Diff.To, p.Project) {
		for _, match := range settingsModule.FindAllStringSubmatch(script.Text(p.Diff.To, file), -1) {
			if name := match[1]; (module == "" || !strings.Contains(module, "test") && strings.Contains(name, "test")) && p.hasModule(name) {
				module, source = name, file
			}
		}
	}
	return module, source
}

func (p project) hasModule(name string) bool {
	stem := "/" + strings.ReplaceAll(name, ".", "/")
	return slices.ContainsFunc(p.Diff.To.Under(p.Project), func(file string) bool {
		return strings.HasSuffix("/"+file, stem+".py") || strings.HasSuffix("/"+file, stem+"/__init__.py")
	})
}

// scripts lists the programs that are all of a project's tests. It is empty if any test has a name, or there is none at all.
func (p project) scripts() []string {
	if _, source := p.django(); source != "" || p.usesPytest() {
		return nil
	}
	tests := script.Owned(p.Job, p.all, testFile.MatchString)
	if slices.ContainsFunc(tests, func(file string) bool { return len(declaredTests(file, []byte(script.Text(p.Diff.To, file)))) > 0 }) {
		return nil
	}
	if file := p.testScript(); file != "" {
		return []string{file}
	}
	return slices.DeleteFunc(tests, func(file string) bool {
		text := script.Text(p.Diff.To, file)
		return !asserts.MatchString(text) || strings.Contains(text, "load_tests") || strings.Contains(text, "TestCase")
	})
}

// NamesTests implements lang.Namer. No change can take the names away from a project that has them.
func (py *Python) NamesTests(job lang.Job) bool {
	if len(py.project(job).scripts()) == 0 {
		return true
	}
	job.Diff = lang.Diff{From: job.Diff.From, To: job.Diff.From}
	base := project{Tools: script.Tools{Job: job}, layout: survey(job.Diff.From)}
	return slices.Contains(base.all, job.Project) && len(base.scripts()) == 0
}
