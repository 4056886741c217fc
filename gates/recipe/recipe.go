// Package recipe finds a project's own test, build and lint commands, and reads what each would run. It runs nothing.
package recipe

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
)

// Command is one of a project's own commands.
type Command struct {
	lang.ProjectCommand
	// Given commands come from the user's settings, and are run whatever they do.
	Given bool
	// Languages names those whose tests it runs.
	Languages []string
	// Text is all the shell code that it leads to, as far as that can be read.
	Text string
	// Inside names the command that runs this one anyway, or is "". This one then need only run if that fails.
	Inside string
	// Withheld says why it must not be run, or is "".
	Withheld string
	// reaches holds the targets and scripts that it runs, and own is the one that it names.
	reaches map[target]bool
	own     target
	// programs are the commands that it starts, other than task runners that only pass it on.
	programs []string
}

// plainRun matches a command with no variable, redirection or path outside, and no option that could pick other tests.
var plainRun = regexp.MustCompile(`^[a-z][\w-]*( +(\w[\w/*.-]*|\./[\w/*.-]*|-[mqv]+|-(count=1|race|cover)|--(all|ci|coverage|test|verbose|workspace)))*$`)

// OnlyTests reports whether the command does nothing but start a language's test runner in the usual way.
func (c Command) OnlyTests() bool {
	return len(c.Languages) > 0 && (c.Implied || len(c.programs) == 1 && plainRun.MatchString(c.programs[0]))
}

// String names the command for people. It is the same in every tree.
func (c Command) String() string {
	if c.Dir == "." {
		return "`" + c.Run + "`"
	}
	return "`" + c.Run + "` in " + c.Dir
}

// Find lists the commands of a tree: those of the task runners in dirs, and those that languages propose.
// Those that are Inside another come last.
func Find(ctx context.Context, tree *lang.Snapshot, dirs []string, proposed []Command) []Command {
	r := newReader(ctx, tree)
	var all, distinct []Command
	for _, dir := range dirs {
		all = append(all, r.offered(dir)...)
	}
	for _, c := range append(all, proposed...) {
		if i := slices.IndexFunc(distinct, func(seen Command) bool { return seen.String() == c.String() }); i < 0 {
			distinct = append(distinct, r.follow(c))
		} else if distinct[i].Languages = append(distinct[i].Languages, c.Languages...); c.Given {
			distinct[i] = r.follow(c)
		}
	}
	for i, c := range slices.Backward(distinct) {
		j := slices.IndexFunc(distinct, func(other Command) bool { return other.Inside == "" && other.includes(c) })
		if j < 0 {
			continue
		}
		outer := &distinct[j]
		outer.Languages, outer.Purpose = slices.Concat(outer.Languages, c.Languages), max(outer.Purpose, c.Purpose)
		for k := range distinct {
			if k == i || distinct[k].Inside == c.String() {
				distinct[k].Inside = outer.String()
			}
		}
	}
	rank := func(c Command) int { return min(len(c.Inside), 1)*int(lang.Tests+1) + int(c.Purpose) }
	slices.SortStableFunc(distinct, func(a, b Command) int { return cmp.Compare(rank(a), rank(b)) })
	return distinct
}

// Follow reads what a command would run in another tree.
func Follow(ctx context.Context, tree *lang.Snapshot, c Command) Command {
	return newReader(ctx, tree).follow(c)
}

func (c Command) includes(other Command) bool {
	if c.Withheld != "" || other.Given || c.String() == other.String() {
		return false
	}
	near := c.Dir == other.Dir || other.Member && lang.Within(c.Dir, other.Dir)
	return c.reaches[other.own] || near && other.Twin != nil && other.Twin(c.Text)
}

// usualTargets are the names under which task runners keep a project's checks.
var usualTargets = map[lang.Purpose][]string{
	lang.Build: {"build"},
	lang.Lint:  {"lint", "vet", "typecheck", "type-check", "typing", "types", "mypy", "flake8", "rubocop"},
	lang.Tests: {"test", "check", "tests", "spec", "unit", "test-unit", "unit-test", "test-race", "race", "integration", "test-integration", "integration-test", "doctest"},
}

var (
	cmakeProject = regexp.MustCompile(`(?im)^\s*project\s*\(`)
	cmakeTests   = regexp.MustCompile(`(?i)enable_testing|include\s*\(\s*CTest`)
	ctest        = regexp.MustCompile(`\b(ctest|cmake)\b`)
)

// usualCommands are how contributors run the tests where no task runner says how. The first that applies counts.
var usualCommands = []struct {
	file  string
	holds *regexp.Regexp
	run   string
}{
	{"composer.json", regexp.MustCompile(`"scripts"[\s\S]*"test"\s*:`), "composer install --no-interaction && composer test"},
	{"composer.json", regexp.MustCompile(`"phpunit/phpunit"`), "composer install --no-interaction && vendor/bin/phpunit"},
	{"Gemfile", regexp.MustCompile(`\brspec\b`), "(bundle check || bundle install) && bundle exec rspec"},
	{".rspec", regexp.MustCompile(``), "(bundle check || bundle install) && bundle exec rspec"},
}

// offered lists the commands of the task runners and build systems in a folder.
func (r *reader) offered(dir string) (found []Command) {
	add := func(run, source string, purpose lang.Purpose, twin func(string) bool) {
		found = append(found, Command{ProjectCommand: lang.ProjectCommand{Dir: dir, Run: run, Source: source, Purpose: purpose, Twin: twin}})
	}
	for _, runner := range []*runner{&makeRunner, &justRunner, &rakeRunner, &toxRunner} {
		file, rules := r.rules(runner, dir)
		for purpose := lang.Build; purpose <= lang.Tests; purpose++ {
			for _, name := range slices.Concat(usualTargets[purpose], runner.more[purpose]) {
				if _, defined := rules[name]; defined {
					add(runner.start(r.tree, dir)+name, file, purpose, nil)
				}
			}
		}
	}
	for _, usual := range usualCommands {
		source := path.Join(dir, usual.file)
		if !slices.ContainsFunc(found, func(c Command) bool { return c.Purpose == lang.Tests }) && r.tree.Has(source) && usual.holds.MatchString(r.read(source)) {
			add(usual.run, source, lang.Tests, nil)
		}
	}
	lists := path.Join(dir, "CMakeLists.txt")
	if text := tool.Text(r.ctx, r.tree, lists); cmakeProject.MatchString(text) {
		const build = "cmake -S . -B .cmake-build && cmake --build .cmake-build"
		if cmakeTests.MatchString(text) {
			add(build+" && cd .cmake-build && ctest --output-on-failure", lists, lang.Tests, ctest.MatchString)
		} else {
			add(build, lists, lang.Build, ctest.MatchString)
		}
	}
	return found
}
