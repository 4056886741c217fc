package python

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/internal/finding"
)

func toolTable(name string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\[+tool\.` + name + `[.\]]`)
}
func section(name string) *regexp.Regexp { return regexp.MustCompile(`(?m)^\[` + name + `[.:\]]`) }

// mention matches a tool as a requirement, a hook or a command.
func mention(name string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)(^\s*|id: |run |-m |[\[,]\s*["']|^\s*["'])` + name + `($|[\s"'<>=~\[])`)
}

type sections = map[string]*regexp.Regexp

var (
	ruff = script.Choice{
		Files: []string{".ruff.toml", "ruff.toml"}, Sections: sections{"pyproject.toml": toolTable("ruff")}, Mention: mention("ruff(-check)?"),
		Program: "ruff",
	}
	flake8 = script.Choice{
		Files: []string{".flake8"}, Sections: sections{"setup.cfg": section("flake8"), "tox.ini": section("flake8")}, Mention: mention("flake8"),
		Program: "flake8",
	}
	pylint = script.Choice{Files: []string{"pylintrc", ".pylintrc"}, Sections: sections{"pyproject.toml": toolTable("pylint")}, Program: "pylint"}
	mypy   = script.Choice{
		Files: []string{"mypy.ini", ".mypy.ini"}, Sections: sections{"pyproject.toml": toolTable("mypy"), "setup.cfg": section("mypy")}, Mention: mention("mypy"),
		Program: "mypy",
	}
	pyright      = script.Choice{Files: []string{"pyrightconfig.json"}, Sections: sections{"pyproject.toml": toolTable("pyright")}, Program: "pyright"}
	importLinter = script.Choice{
		Files: []string{".importlinter"}, Sections: sections{"pyproject.toml": toolTable("importlinter"), "setup.cfg": section("importlinter")},
	}

	formatters = []script.Formatter{
		{Name: "isort", Argv: []string{"isort", "-", "--filename"}, Choice: script.Choice{
			Files: []string{".isort.cfg"}, Sections: sections{"pyproject.toml": toolTable("isort"), "setup.cfg": section("isort")}, Program: "isort",
		}},
		{Name: "black", Argv: []string{"black", "-q", "-", "--stdin-filename"}, Choice: script.Choice{
			Sections: sections{"pyproject.toml": toolTable("black")}, Mention: mention("black"), Program: "black",
		}},
		{Name: "ruff-format", Argv: []string{"ruff", "format", "--no-cache", "--force-exclude", "--stdin-filename"}, Choice: script.Choice{
			Sections: sections{"pyproject.toml": toolTable(`ruff\.format`), "ruff.toml": section("format"), ".ruff.toml": section("format")},
			Mention:  regexp.MustCompile(`\bruff[ -]format\b`), Program: "ruff",
		}},
	}
)

type checker = script.Checker[project]

var families = []script.Family[project]{
	{Gate: "python-lint", Kind: "linter", Tier: finding.TierFast, Checkers: []checker{
		{Name: "ruff", Choice: ruff, Run: runRuff}, {Name: "flake8", Choice: flake8, Run: runFlake8}, {Name: "pylint", Choice: pylint, Run: runPylint},
	}},
	{Gate: "python-types", Kind: "type checker", Tier: finding.TierBuild, BesideTests: true, Checkers: []checker{
		{Name: "mypy", Choice: mypy, Run: runMypy}, {Name: "pyright", Choice: pyright, Run: runPyright},
	}},
	{Gate: "python-architecture", Kind: "layer checker, such as import-linter", Tier: finding.TierBuild, BesideTests: true, Checkers: []checker{
		{Name: "import-linter", Choice: importLinter, Run: runImportLinter},
	}},
}

// Checks implements lang.Language.
func (py *Python) Checks(job lang.Job) []lang.Check {
	checks := append(py.style.Checks(job),
		lang.Check{Name: "python-syntax", Tier: finding.TierFast, Required: true, Run: py.checkSyntax},
		lang.Check{Name: "python-audit", Tier: finding.TierDeep, Run: py.checkPackages})
	for _, family := range families {
		checks = append(checks, family.Checks(job, py.open)...)
	}
	return checks
}

var plainComplaint = regexp.MustCompile(`(?m)^(?P<file>[^:\n]+):(?P<line>\d+):(?:\d+:)? (?P<rule>\S+) (?P<text>.*)$`)

// checkSyntax compiles the changed files, also those that no test imports.
func (py *Python) checkSyntax(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	outcome := lang.Outcome{Coverage: []string{"Only changed files are checked."}}
	p, files, err := py.open(ctx, job)
	// Tests keep files that are meant not to parse.
	files = slices.DeleteFunc(script.Changed(job, files), func(file string) bool { return role(file) == lang.TestCode && !testFile.MatchString(file) })
	if err != nil || job.Baseline || len(files) == 0 {
		return outcome, err
	}
	p.markChanges() // Once the tests have begun, it would look like their doing.
	answer, err := p.helper(ctx, p.python(), append([]string{"syntax"}, p.Arguments(files)...)...)
	if err == nil {
		outcome.Findings, err = p.Complaints(answer, plainComplaint)
	}
	for i := range outcome.Findings {
		outcome.Findings[i].Suggestion = "Fix the syntax."
	}
	return outcome, err
}

func runRuff(ctx context.Context, p project, files []string) ([]finding.Finding, error) {
	argv := []string{"ruff", "check", "--no-fix", "--no-fix-only", "--no-cache", "--force-exclude", "--output-format=json"}
	answer, err := p.Ask(ctx, append(argv, p.Arguments(files)...)...)
	if err != nil {
		return nil, err
	}
	var results []struct {
		Code, Message, Filename string
		Location                struct{ Row int }
	}
	if answer.ExitCode > 1 || json.Unmarshal(answer.Stdout, &results) != nil {
		return nil, answer.Failure()
	}
	var found []finding.Finding
	for _, r := range results {
		found = append(found, p.Complaint("ruff", r.Code, r.Filename, r.Location.Row, r.Message))
	}
	return found, nil
}

// at returns the project with its tools running in the folder of their settings, which some seek only there.
func (p project) at(choice script.Choice) project {
	p.Env = append(slices.Clone(p.Env), "PYTHONDONTWRITEBYTECODE=1")
	if file := choice.Settings(p.Diff.To, p.Project); file != "" {
		p.Project = path.Dir(file)
	}
	return p
}

// importing returns the project with tools that find its code in the checkout, whichever Python they run on.
func (p project) importing() project {
	p.Env = append(slices.Clone(p.Env), "PYTHONPATH="+strings.Join(p.roots(), string(os.PathListSeparator)))
	return p
}

func (p project) complain(ctx context.Context, pattern *regexp.Regexp, argv ...string) ([]finding.Finding, error) {
	answer, err := p.Ask(ctx, argv...)
	if err != nil {
		return nil, err
	}
	return p.Complaints(answer, pattern)
}

func runFlake8(ctx context.Context, p project, files []string) ([]finding.Finding, error) {
	p = p.at(flake8)
	return p.complain(ctx, plainComplaint, append([]string{"flake8", "--format=default", "--jobs=1"}, p.Arguments(files)...)...)
}

func runPylint(ctx context.Context, p project, files []string) ([]finding.Finding, error) {
	p = p.importing().at(pylint)
	// Its checks across files would differ between the whole project and its changed files.
	argv := []string{"pylint", "--output-format=text", "--persistent=n", "--disable=duplicate-code,cyclic-import", "--msg-template={path}:{line}: {symbol} {msg}"}
	return p.complain(ctx, plainComplaint, append(argv, p.Arguments(files)...)...)
}

var (
	mypyError   = regexp.MustCompile(`(?m)^(?P<file>[^:\n]+):(?P<line>\d+):(?:\d+:)* error: (?P<text>.*?)(?:  \[(?P<rule>[\w-]+)\])?$`)
	mypyTargets = regexp.MustCompile(`(?ms)^\[(tool\.)?mypy\][^\n]*\n(([^\[\n][^\n]*)?\n)*?(files|packages|modules)\s*=`)
)

func runMypy(ctx context.Context, p project, files []string) ([]finding.Finding, error) {
	var targets []string
	for _, file := range files {
		// A top folder of code, or a file beside them. Scripts and examples often share names, which stops mypy.
		if top, _, _ := strings.Cut(script.Relative(p.Project, file), "/"); role(file) == lang.Product && !scanner.Tooling(file) && !script.Aside(script.Relative(p.Project, file)) {
			targets = append(targets, path.Join(p.Project, top))
		}
	}
	p.markChanges()
	cache := path.Join(p.venv(), "mypy-cache", p.Project)
	p = p.at(mypy)
	if mypyTargets.MatchString(script.Text(p.Diff.To, mypy.Settings(p.Diff.To, p.Project))) {
		targets = nil
	} else if len(targets) == 0 {
		return nil, nil
	}
	argv := []string{"mypy", "--no-pretty", "--show-error-codes", "--no-color-output", "--python-executable=" + p.python(), "--cache-dir=" + cache}
	answer, err := p.Ask(ctx, append(argv, p.Arguments(slices.Compact(targets))...)...)
	if err != nil {
		return nil, err
	} else if answer.ExitCode > 1 { // it stopped before it checked the types
		return nil, answer.Failure()
	}
	return p.Complaints(answer, mypyError)
}

// markChanges gives each changed file a time that follows from its content. mypy trusts its cache for a file
// of the same size that was written in the same second.
func (p project) markChanges() {
	root, err := os.OpenRoot(p.Root)
	if err != nil {
		return
	}
	defer func() { _ = root.Close() }()
	for _, file := range p.Diff.Paths() {
		if content, err := p.ReadFile(file); err == nil && isSource(file) {
			const year2001, tenYears = 1e9, 3e8
			when := time.Unix(year2001+int64(crc32.ChecksumIEEE(content)%tenYears), 0)
			if info, err := root.Stat(file); err == nil && !info.ModTime().Equal(when) {
				_ = root.Chtimes(file, when, when) // at worst the time stays as the checkout set it
			}
		}
	}
}

func runPyright(ctx context.Context, p project, _ []string) ([]finding.Finding, error) {
	p = p.at(pyright)
	answer, err := p.Ask(ctx, "pyright", "--outputjson", "--pythonpath", p.python())
	if err != nil {
		return nil, err
	}
	var result struct {
		GeneralDiagnostics []struct {
			File, Severity, Message, Rule string
			Range                         struct{ Start struct{ Line int } }
		}
	}
	if answer.ExitCode > 1 || json.Unmarshal(answer.Stdout, &result) != nil {
		return nil, answer.Failure()
	}
	var found []finding.Finding
	for _, d := range result.GeneralDiagnostics {
		if d.Severity == "error" {
			found = append(found, p.Complaint("pyright", d.Rule, d.File, d.Range.Start.Line+1, d.Message))
		}
	}
	return found, nil
}
