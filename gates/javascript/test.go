package javascript

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

//go:embed assets
var listeners embed.FS

// tester is the project that runs a test file: the nearest whose test script starts a runner, or else the nearest.
func (p project) tester(file string) string {
	nearest := lang.Owner(p.dirs, file)
	for dir := range lang.Ancestors(file) {
		if slices.Contains(p.dirs, dir) {
			if s := readTestScript(p.manifests[dir]); s.runner != "" || s.foreign {
				return dir
			}
		}
	}
	return nearest
}

// testFiles lists the files that may hold the tests which the project runs.
func (p project) testFiles() []string {
	testers := map[string]string{}
	return slices.DeleteFunc(slices.Clone(p.tree.Under(p.Project)), func(file string) bool {
		if !testFile.MatchString(file) || script.Foreign(file) {
			return true
		}
		if _, known := testers[path.Dir(file)]; !known {
			testers[path.Dir(file)] = p.tester(file)
		}
		return testers[path.Dir(file)] != p.Project
	})
}

// runnerSigns tell the runner of a project whose test script names none.
var runnerSigns = []struct {
	runner
	script.Choice
	imported *regexp.Regexp
}{
	{vitest, script.Choice{Files: configFiles("vitest.config"), Mention: dependency("vitest")}, regexp.MustCompile(`["']vitest["']`)},
	{jest, script.Choice{Files: configFiles("jest.config"), Mention: dependency("jest")}, regexp.MustCompile(`["']@jest/globals["']`)},
	{mocha, script.Choice{Files: configFiles(".mocharc"), Mention: dependency("mocha")}, regexp.MustCompile(`["']mocha["']`)},
	{node, script.Choice{}, regexp.MustCompile(`["']node:test["']`)},
}

// testScript says how the project's tests run.
func (p project) testScript(files []string) testScript {
	s := readTestScript(p.manifests[p.Project])
	if s.runner != "" || s.foreign {
		return s
	}
	for _, file := range files {
		content, _ := p.ReadFile(file)
		for _, sign := range runnerSigns {
			if s.runner == "" && sign.imported.Match(content) {
				s.runner = sign.runner
			}
		}
	}
	for _, sign := range runnerSigns {
		if used, _ := sign.In(p.Job); used && s.runner == "" {
			s.runner = sign.runner
		}
	}
	if s.start = []string{string(s.runner)}; s.runner == node {
		s.start = append(s.start, "--test")
	}
	return s
}

// session is one call of Test.
type session struct {
	project
	testScript
	opts    lang.TestOptions
	files   []string
	scratch string
}

// Test implements lang.Language.
func (js *JavaScript) Test(ctx context.Context, job lang.Job, opts lang.TestOptions) (run lang.TestRun, err error) {
	p := js.project(job)
	// Tests read these, which the package manager would set.
	p.Env = append(p.Env, "npm_lifecycle_event=test", "npm_package_json="+p.Abs(path.Join(p.Project, "package.json")),
		"npm_package_name="+p.manifests[p.Project].Name, "npm_package_version="+p.manifests[p.Project].Version)
	s := session{project: p, opts: opts, files: p.testFiles()}
	s.testScript = p.testScript(s.files)
	hasNested := slices.ContainsFunc(p.dirs, func(dir string) bool { return dir != p.Project && lang.Within(p.Project, dir) })
	if len(s.files) == 0 && (hasNested || p.manifests[p.Project].Scripts["test"] == "" || s.runner == mocha) {
		return run, nil
	}
	if err := p.refuseLinks(); err != nil {
		return run, err
	}
	report := script.NewReport(job)
	failed, err := js.build(ctx, p, append(p.uses(p.Project), p.Project))
	switch {
	case err != nil:
		return run, err
	case failed != nil:
		for _, file := range append(slices.Clone(s.files), "") {
			report.Break(file, lang.Failure{File: path.Join(p.Project, "package.json"), Rule: lang.RuleCompile, Text: failed.Failure().Reason})
		}
	case s.runner == "":
		err = s.runForeign(ctx, report)
	default:
		err = s.run(ctx, report)
	}
	report.Declare(declaredTests)
	wanted, testers := opts.Suites, map[string]string{}
	return report.Only(func(suite string) bool {
		if _, known := testers[suite]; !known {
			testers[suite] = p.tester(path.Join(suite, "file"))
		}
		return (wanted == nil || slices.Contains(wanted, suite)) && testers[suite] == p.Project
	}), err
}

// runForeign runs a test script whose runner we cannot hear. It can fail, but no test passes through it.
func (s session) runForeign(ctx context.Context, report *script.Report) error {
	if !s.foreign {
		if len(s.files) > 0 {
			report.Note("No test runner was found in " + s.Project + ", so its tests did not run.")
		}
		return nil
	}
	report.Note("The test script in " + s.Project + " starts none of Vitest, Jest, Mocha and node --test, so only its exit code was judged. " +
		"A command gate that writes JUnit XML has it judged test by test.")
	answer, err := s.AskWith(ctx, lang.Command{Argv: []string{"sh", "-c", s.manifests[s.Project].Scripts["test"]}, Limit: s.opts.Limit})
	if answer.Program = "the test script"; err == nil && answer.ExitCode != 0 {
		report.Break("", lang.Failure{File: path.Join(s.Project, "package.json"), Text: answer.Failure().Reason})
	}
	return err
}

func (s session) run(ctx context.Context, report *script.Report) (err error) {
	if s.scratch, err = os.MkdirTemp(s.Scratch, "javascript-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(s.scratch) }()
	if err := os.CopyFS(s.scratch, listeners); err != nil {
		return err
	}
	if s.foreign {
		report.Note("Of the test script in " + s.Project + ", only the first command that starts " + string(s.runner) + " was run.")
	}
	var planted canaries
	if s.opts.Canary {
		planted, err = s.plant(report.Canary)
	}
	cover := s.newCoverage(report)
	var ending script.Ending
	if err == nil {
		ending, err = s.listen(ctx, report, s.opts.Suites, cover.options, cover.env)
	}
	if err = errors.Join(err, planted.remove()); err != nil {
		return err
	}
	cover.read()
	stopped := slices.DeleteFunc(slices.Clone(s.files), func(file string) bool {
		content, _ := s.ReadFile(file)
		return ending.Finished || len(declaredTests(file, content)) == 0
	})
	report.Abandon(ending, stopped)
	if ending.Finished {
		report.JudgeCanaries(slices.DeleteFunc(planted.files(), func(file string) bool { return !report.Touched(file) }))
	}
	return s.repeat(ctx, report)
}

// repeat runs the picked tests again, without the others.
func (s session) repeat(ctx context.Context, report *script.Report) error {
	picked := report.Picked(s.opts.Repeat)
	if len(picked) == 0 {
		return nil
	}
	var files, names []string
	for _, test := range picked {
		parts := strings.Split(test.Name, separator)
		if s.runner != node { // which matches each level by itself
			parts = parts[len(parts)-1:]
		}
		for _, part := range parts {
			names = append(names, regexp.QuoteMeta(part))
		}
		files = append(files, test.File)
	}
	var options []string
	const longestPattern = 60_000
	if pattern := "(" + strings.Join(sorted(names), "|") + ")$"; len(pattern) < longestPattern {
		options = []string{map[runner]string{vitest: "--testNamePattern=", jest: "--testNamePattern=", mocha: "--grep=", node: "--test-name-pattern="}[s.runner] + pattern}
	}
	again := script.NewReport(s.Job)
	if _, err := s.listen(ctx, again, sorted(files), options, nil); err != nil {
		return err
	}
	report.Unsettle(picked, again)
	return nil
}

// listen starts the runner once, on at least the given files or else on all, and adds what it says to the report.
func (s session) listen(ctx context.Context, report *script.Report, files, options, env []string) (script.Ending, error) {
	events, listener := filepath.Join(s.scratch, rand.Text()), filepath.Join(s.scratch, "assets", string(s.runner))
	own, paths := s.options, s.Arguments(slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !s.tree.Has(file) }))
	var words []string
	switch s.runner {
	case vitest:
		if len(own) > 0 && slices.Contains([]string{"run", "watch", "dev"}, own[0]) {
			own = own[1:]
		}
		own = slices.DeleteFunc(slices.Clone(own), func(word string) bool { return word == "--run" || word == "--passWithNoTests" })
		words = slices.Concat([]string{"run"}, quoted(paths...), own, quoted(options...),
			quoted("--reporter="+listener+".mjs", "--bail=0", "--passWithNoTests", "--includeTaskLocation"))
	case jest:
		for i, file := range paths {
			paths[i] = regexp.QuoteMeta(file[1:]) + "$"
		}
		words = slices.Concat(quoted(paths...), own, quoted(options...), quoted("--ci", "--bail=0", "--no-watchman", "--watchAll=false", "--forceExit",
			"--passWithNoTests", "--testLocationInResults", "--reporters="+listener+".cjs"))
	case mocha:
		words = slices.Concat(own, quoted(options...), quoted("--no-bail", "--no-parallel", "--exit", "--reporter="+listener+".cjs"))
	case node:
		words = slices.Concat(quoted(options...), quoted("--test-reporter="+listener+".mjs"), own)
	}
	// The path is in the listener's own folder, so that the code under test finds it in no variable.
	if err := os.WriteFile(filepath.Join(s.scratch, "assets", "destination"), []byte(events), 0o600); err != nil {
		return script.Ending{}, err
	}
	out, err := s.Exec(ctx, lang.Command{Argv: []string{"sh", "-c", strings.Join(slices.Concat(s.start, words), " ")}, Env: env, Limit: s.opts.Limit})
	if err != nil {
		return script.Ending{}, err
	}
	if _, err := os.Lstat(events); err != nil && out.ExitCode == 127 {
		return script.Ending{}, &lang.Unavailable{Reason: fmt.Sprintf("%s: %s", script.Missing(string(s.runner)), lang.UsefulEnd(out.Tail))}
	}
	return report.Read(events, out)
}
