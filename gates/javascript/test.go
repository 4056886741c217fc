package javascript

import (
	"context"
	"embed"
	"errors"
	"os"
	"path"
	"regexp"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

//go:embed assets
var listeners embed.FS

// tester is the project that runs a test file: the nearest whose test script starts a runner, or else the nearest.
func (p project) tester(file string) string {
	nearest := lang.Owner(p.dirs, file)
	for dir := range lang.Ancestors(file) {
		if slices.Contains(p.dirs, dir) && readTestScript(p.manifests[dir]).startsTests() {
			return dir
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
	{ava, script.Choice{Files: configFiles("ava.config"), Mention: dependency("ava")}, regexp.MustCompile(`["']ava["']`)},
	{node, script.Choice{}, regexp.MustCompile(`["']node:test["']`)},
}

var importsTape = regexp.MustCompile(`(from|require\()\s*["']tape["']`)

// scriptOf reads a project's test script, and sees tape in a file that the script only gives to Node.
func (l *layout) scriptOf(dir string) testScript {
	s := readTestScript(l.manifests[dir])
	var words []string
	switch {
	case s.runner == anyTap && len(s.options) == 0:
		words = s.start
	case s.runner == "" && len(s.others) == 1:
		words = unwrapped(s.others[0], node)
	}
	at := slices.IndexFunc(words, isNode)
	if at < 0 {
		return s
	}
	for _, ending := range []string{"", ".js", "/index.js"} {
		if importsTape.MatchString(script.Text(l.tree, path.Join(dir, words[len(words)-1]+ending))) {
			return testScript{runner: tape, start: words[:at+1], options: words[at+1:], builds: s.builds, opaque: s.opaque}
		}
	}
	return s
}

// NamesTests implements lang.Namer. The root of a workspace that leaves the tests to its members answers as they do.
func (js *JavaScript) NamesTests(job lang.Job) bool {
	p := js.project(job)
	if s := p.scriptOf(p.tester(path.Join(p.Project, "file"))); s.startsTests() {
		return s.namesTests()
	}
	testing := slices.DeleteFunc(p.members(p.Project), func(dir string) bool { return !lang.Within(p.Project, dir) || !p.scriptOf(dir).startsTests() })
	return len(testing) == 0 || len(p.testFiles()) > 0 || slices.ContainsFunc(testing, func(dir string) bool { return p.scriptOf(dir).namesTests() })
}

// testScript says how the project's tests run.
func (p project) testScript(files []string) testScript {
	s := p.scriptOf(p.Project)
	if s.startsTests() {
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
	// Settings cannot tell whether aliases lead past every build, so the tests are tried without.
	others := p.uses(p.Project)
	if _, known := js.unaliased.Load(p.Project); !known && len(others) > 0 && len(s.builds) == 0 && !p.testsImport(p.output(p.Project)) && p.hasAliases() {
		js.dropStale(p, others)
		if run, err = js.buildAndTest(ctx, s, nil); err != nil || !p.missesOutput(run, others) {
			return run, err
		}
		js.unaliased.Store(p.Project, true)
	}
	return js.buildAndTest(ctx, s, append(others, p.Project))
}

func (js *JavaScript) buildAndTest(ctx context.Context, s session, packages []string) (run lang.TestRun, err error) {
	p, report := s.project, script.NewReport(s.Job)
	failed, err := js.build(ctx, p, packages)
	switch {
	case err != nil:
		return run, err
	case failed != nil:
		for _, file := range append(slices.Clone(s.files), "") {
			report.Break(file, lang.Failure{File: path.Join(p.Project, "package.json"), Rule: lang.RuleCompile, Text: failed.Failure().Reason})
		}
	case s.runner != "":
		err = s.run(ctx, report)
	case len(s.files) > 0:
		report.Note("No test runner was found in " + s.Project + ", so its tests did not run.")
	}
	report.Declare(declaredTests)
	wanted, testers := s.opts.Suites, map[string]string{}
	return report.Only(func(suite string) bool {
		if _, known := testers[suite]; !known {
			testers[suite] = p.tester(path.Join(suite, "file"))
		}
		return (wanted == nil || slices.Contains(wanted, suite)) && testers[suite] == p.Project
	}), err
}

func (s session) run(ctx context.Context, report *script.Report) (err error) {
	if s.scratch, err = os.MkdirTemp(s.Scratch, "javascript-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(s.scratch) }()
	if err := os.CopyFS(s.scratch, listeners); err != nil {
		return err
	}
	if len(s.others) > 0 {
		report.Note("Of the test script in " + s.Project + ", only the command that starts " + string(s.runner) + " was run.")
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
	var files []string
	for _, test := range picked {
		files = append(files, test.File)
	}
	again := script.NewReport(s.Job)
	if _, err := s.listen(ctx, again, sorted(files), s.runner.only(picked), nil); err != nil {
		return err
	}
	report.Unsettle(picked, again)
	return nil
}
