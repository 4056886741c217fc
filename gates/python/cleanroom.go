package python

import (
	"context"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

var (
	runsTests = regexp.MustCompile(`\b(?:pytest|py\.test|unittest)\b(.*)`)
	selects   = regexp.MustCompile(`^(-[km]|--ignore.*|--deselect.*)$`)
	toxChoice = script.Choice{Files: []string{"tox.toml"}, Sections: map[string]*regexp.Regexp{"tox.ini": section("testenv"), "pyproject.toml": toolTable("tox")}}
	// coverageChoice is a project whose pytest options need a plug-in that it may not declare.
	coverageChoice = script.Choice{Sections: map[string]*regexp.Regexp{
		"pyproject.toml": coverageOption, "setup.cfg": coverageOption, "tox.ini": coverageOption, "pytest.ini": coverageOption,
	}}
	coverageOption = regexp.MustCompile(`--cov\b`)
)

// Fresh implements lang.Forgetter.
func (*Python) Fresh() lang.Language { return New() }

// Commands implements lang.Commander. unittest has no one way to start its tests, so ours serves.
func (py *Python) Commands(job lang.Job) []lang.ProjectCommand {
	p := py.project(job)
	tests := script.Owned(job, p.all, testFile.MatchString)
	if how, source := p.django(); source != "" {
		command := how.command(source)
		command.Implied, command.Twin = true, runsDjango.MatchString
		return []lang.ProjectCommand{command}
	}
	if !p.usesPytest() || len(p.nested()) > 0 || len(tests) == 0 {
		var commands []lang.ProjectCommand
		for _, file := range p.scripts() {
			command := launch{job.Project, p.Arguments([]string{file})}.command(file)
			command.Twin = func(text string) bool { return strings.Contains(text, script.Relative(job.Project, file)) }
			commands = append(commands, command)
		}
		return commands
	}
	narrows := func(argument string) bool {
		within := func(file string) bool { return lang.Within(path.Join(job.Project, argument), file) }
		return selects.MatchString(argument) || slices.ContainsFunc(tests, within) && slices.ContainsFunc(tests, func(file string) bool { return !within(file) })
	}
	runsAll := func(text string) bool {
		return slices.ContainsFunc(runsTests.FindAllStringSubmatch(text, -1), func(run []string) bool { return !slices.ContainsFunc(strings.Fields(run[1]), narrows) })
	}
	return []lang.ProjectCommand{{Dir: job.Project, Run: "python -m pytest", Purpose: lang.Tests, Implied: true, Twin: runsAll}}
}

func (p project) usesPytest() bool {
	if _, source := p.django(); source != "" {
		return false
	}
	used, _ := pytestChoice.In(p.Job)
	return used || slices.ContainsFunc(script.Owned(p.Job, p.all, testFile.MatchString), func(file string) bool {
		return pytestStyle.MatchString(script.Text(p.Diff.To, file))
	})
}

// Isolate implements lang.Isolator.
func (py *Python) Isolate(ctx context.Context, job lang.Job) ([]string, error) {
	p, _, err := py.open(ctx, job)
	if err != nil {
		return nil, err
	}
	// Without it the tests are still run, by our own runner, and `tox` is named as not verified.
	if used, _ := toxChoice.In(job); used {
		if _, missing := p.Must(ctx, "tox", "--version"); missing != nil {
			_, _ = p.pip(ctx, "tox")
		}
	}
	return []string{"VIRTUAL_ENV=" + p.venv()}, nil
}

// declared lists the requirements that the clean room may take from the user's installed packages, with the test runner.
func (p project) declared() []string {
	manifest := readPyproject(p.Diff.To, p.Project)
	list := slices.Concat([]string{"pip"}, manifest.Project.Dependencies, manifest.development(forDevelopment), toxDependencies(p.Diff.To, p.Project))
	if manifest.BuildSystem != nil {
		list = append(list, manifest.BuildSystem.Requires...)
	} else if p.Diff.To.Has(path.Join(p.Project, "setup.py")) {
		list = append(list, "setuptools", "wheel")
	}
	needed, development := p.requirementFiles(forDevelopment)
	for _, file := range slices.Concat(needed, development) {
		for line := range strings.Lines(script.Text(p.Diff.To, path.Join(p.Project, file))) {
			if line, _, _ = strings.Cut(line, " #"); leadingName.MatchString(line) {
				list = append(list, strings.TrimRight(line, " \\\r\n"))
			}
		}
	}
	return slices.Concat(list, p.runner())
}

// runner is what runs the tests, which many projects leave to be installed by hand.
func (p project) runner() (requirements []string) {
	if p.usesPytest() {
		requirements = append(requirements, "pytest")
		if used, _ := coverageChoice.In(p.Job); used {
			requirements = append(requirements, "pytest-cov")
		}
	}
	return requirements
}

// installedAltered reports whether a file in the environment differs from its package's record. uv links its cache's files
// into environments, so an edit in one of those is an edit in the cache.
func (p project) installedAltered(ctx context.Context) bool {
	_, statErr := os.Stat(p.python())
	_, err := p.helper(ctx, p.python(), "verify")
	return statErr == nil && err != nil
}

// Borrows implements lang.Borrower.
func (*Python) Borrows(lang.Job) bool { return true }
