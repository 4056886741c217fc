package javascript

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/finding"
)

// configFiles lists a settings file under each ending that tools accept.
func configFiles(stems ...string) []string {
	var names []string
	for _, stem := range stems {
		for _, ending := range []string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".json", ".jsonc", ".json5", ".yaml", ".yml", ".toml", ""} {
			names = append(names, stem+ending)
		}
	}
	return names
}

func dependency(name string) *regexp.Regexp { return regexp.MustCompile(`"` + name + `"\s*:\s*"`) }

func inPackage(pattern string) map[string]*regexp.Regexp {
	return map[string]*regexp.Regexp{"package.json": regexp.MustCompile(pattern)}
}

// options matches each of some options, which are given without their first dash.
func options(names string) *regexp.Regexp {
	return regexp.MustCompile(`^-(` + strings.Join(strings.Fields(names), "|") + `)$`)
}

var (
	flatConfig = script.Choice{Files: configFiles("eslint.config")}
	eslint     = linter{
		gate: "eslint", programs: map[string]string{"eslint": "eslint"},
		settings: script.Choice{Files: configFiles("eslint.config", ".eslintrc"), Sections: inPackage(`"eslintConfig"\s*:`)},
		valued: options(`[cfo] -config -env -ext -global -parser(-options)? -plugin -rule(sdir)? -resolve-plugins-relative-to -ignore-pat(h|tern) -format
			-output-file -max-warnings -cache-\w+ -fix-type -flag -concurrency -report-unused-disable-directives-severity -suppressions-location`),
		dropped: options(`[fo] -format -output-file -fix.* -cache.* -color -debug`),
		idle:    regexp.MustCompile(`--(init|version|print-config|inspect-config|stdin|suppress-|prune-)`),
	}
	prettier = linter{
		gate: "prettier", programs: map[string]string{"prettier": "prettier"},
		settings: script.Choice{Files: configFiles(".prettierrc", "prettier.config"), Sections: inPackage(`"prettier"\s*:\s*(\{|"(@|\./|prettier-))`)},
		valued: options(`-config(-precedence)? -ignore-path -plugin(-search-dir)? -parser -(print|tab)-width -trailing-comma -arrow-parens -end-of-line
			-prose-wrap -quote-props -object-wrap -log-?level -cache-\w+`),
		dropped: options(`[wclu]+ -write -check -list-different -cache.* -log-?level -experimental-cli`),
		idle:    regexp.MustCompile(`--(version|stdin|find-config-path)`),
	}
	biome             = biomeFor("biome", "lint", "linter")
	biomeFormat       = biomeFor("biome-format", "format", "formatter")
	dependencyCruiser = linter{
		gate: "dependency-cruiser", settings: script.Choice{Files: configFiles(".dependency-cruiser")},
		programs: map[string]string{"depcruise": "dependency-cruiser", "dependency-cruise": "dependency-cruiser", "dependency-cruiser": "dependency-cruiser"},
		valued:   options(`[TfxIXFcv] -output-(type|to) -exclude -include-only -do-not-follow -focus -config -validate -ts-config -webpack-config -cache-strategy`),
		dropped:  options(`[Tfp] -output-(type|to) -progress -cache.*`),
		idle:     regexp.MustCompile(`--(init|version)|(-T|--output-type)[ =](\w*dot|archi|flat|mermaid|d2|html|baseline)`),
	}
)

// biomeFor is one of Biome's jobs, with the subcommand that does only that, and its name in Biome's options.
func biomeFor(gate, subcommand, job string) linter {
	return linter{
		gate: gate, programs: map[string]string{"biome": "@biomejs/biome"}, settings: script.Choice{Files: []string{"biome.json", "biome.jsonc"}},
		subcommands: []string{subcommand, "check", "ci"},
		valued:      options(`-config-path -only -skip -reporter -max-diagnostics -diagnostic-level -since -colors -indent-\w+ -line-\w+`),
		dropped:     options(`-write -fix -unsafe -apply.* -reporter -max-diagnostics -staged -changed -since -colors -no-errors-on-unmatched -files-ignore-unknown`),
		idle:        regexp.MustCompile(`--` + job + `-enabled[ =]false`),
	}
}

// linting is a linter with what runs one of its uses on the project's files.
type linting struct {
	linter
	run func(ctx context.Context, p project, u use, files []string) ([]finding.Finding, error)
}

// always is a choice that every project has made. A use has already shown that it has.
var always = regexp.MustCompile(``)

// Checks implements lang.Language.
func (js *JavaScript) Checks(job lang.Job) []lang.Check {
	p := js.project(job)
	family := func(gate, kind string, tier finding.Tier, lintings ...linting) (checks []lang.Check) {
		for _, l := range lintings {
			uses, whyNot := l.uses(p)
			if whyNot != "" {
				checks = append(checks, notRun(l.gate, tier, whyNot))
			}
			for _, u := range uses {
				if l.run == nil {
					checks = append(checks, js.style(l.linter, u).Checks(job)...)
					continue
				}
				checks = append(checks, script.Family[project]{Tier: tier, Checkers: []script.Checker[project]{{
					Name: l.gate, Choice: l.chosen(),
					Run: func(ctx context.Context, p project, files []string) ([]finding.Finding, error) {
						return l.run(ctx, p, u, files)
					},
				}}}.Checks(job, js.open)...)
			}
		}
		if len(checks) == 0 {
			return []lang.Check{script.Gap(gate, tier, kind)}
		}
		return checks
	}
	unbuilt := notRun("javascript-site", finding.TierBuild, "a website or demo beside the project is neither installed nor built")
	unbuilt.Survey = func(context.Context, lang.Job) lang.Prospect { return lang.Prospect{} }
	unbuilt.Applies = func(job lang.Job) bool {
		return slices.ContainsFunc(job.Diff.Paths(), func(file string) bool { return role(file) != lang.Unclaimed && lang.Owner(p.sites, file) != "" })
	}
	return slices.Concat(
		family("javascript-format", "formatter that dualring runs itself: Prettier or Biome", finding.TierFast, linting{linter: prettier}, linting{linter: biomeFormat}),
		[]lang.Check{{Name: "javascript-syntax", Tier: finding.TierFast, Required: true, Run: js.checkSyntax}, tool.Audit(js, js.surveyAudit, js.audit), unbuilt},
		family("javascript-lint", "linter that dualring runs itself: ESLint or Biome", finding.TierFast, linting{eslint, js.runESLint}, linting{biome, runBiome}),
		family("javascript-types", "type checker", finding.TierBuild, linting{typescript, js.runTsc}),
		family("javascript-architecture", "layer checker, such as dependency-cruiser", finding.TierBuild, linting{dependencyCruiser, runDependencyCruiser}))
}

// chosen is the linter's settings, as a choice that holds without them too.
func (l linter) chosen() script.Choice {
	choice := l.settings
	choice.Mention = always
	return choice
}

// notRun is a gate that only says why it does not run.
func notRun(gate string, tier finding.Tier, why string) lang.Check {
	return lang.Check{Name: gate, Tier: tier, Run: func(context.Context, lang.Job) (lang.Outcome, error) {
		return lang.Outcome{}, &lang.Unavailable{Reason: why}
	}}
}

// style formats as one command does, and only the files that it would. It is kept, as it remembers its results.
func (js *JavaScript) style(l linter, u use) *script.Style {
	argv := slices.Concat([]string{"prettier"}, u.options, []string{"--ignore-unknown", "--stdin-filepath"})
	if u.program == "biome" {
		argv = slices.Concat([]string{"biome", "format"}, u.options, []string{"--stdin-file-path"})
	}
	kept, _ := js.styles.LoadOrStore(fmt.Sprint(u), &script.Style{
		Formatters: []script.Formatter{{Name: l.gate, Choice: l.chosen(), Argv: argv}},
		Open: func(ctx context.Context, job lang.Job) (script.Tools, []string, error) {
			p, files, err := js.open(ctx, job)
			return p.at(u).Tools, u.reached(files), err
		},
	})
	style, _ := kept.(*script.Style)
	return style
}

// Format implements lang.Formatter.
func (js *JavaScript) Format(ctx context.Context, job lang.Job, file string, content []byte) (_ []byte, err error) {
	for _, l := range []linter{prettier, biomeFormat} {
		uses, _ := l.uses(js.project(job))
		for _, u := range uses {
			if content, err = js.style(l, u).Format(ctx, job, file, content); err != nil {
				return nil, err
			}
		}
	}
	return content, nil
}

// eslintReads reports whether a command of ESLint would look at a file. With the old kind of settings it reads any
// file that it is given, but of a folder only those with some endings.
func (p project) eslintReads(u use, file string, flat bool) bool {
	reached, byFolder := u.reach(file)
	if !reached || !byFolder || flat {
		return reached
	}
	ending := strings.TrimPrefix(path.Ext(file), ".")
	if listed := u.values("--ext"); len(listed) > 0 {
		return slices.Contains(strings.Split(strings.ReplaceAll(strings.Join(listed, ","), ".", ""), ","), ending)
	}
	settings := script.Text(p.tree, eslint.settings.Settings(p.tree, path.Dir(file)))
	return ending == "js" || p.major("eslint") >= 7 &&
		(strings.Contains(settings, "*."+ending) || typed.MatchString(file) && strings.Contains(settings, "plugin:@typescript-eslint/"))
}

func (js *JavaScript) runESLint(ctx context.Context, p project, u use, files []string) ([]finding.Finding, error) {
	flat := flatConfig.Settings(p.tree, u.dir) != ""
	if files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !p.eslintReads(u, file, flat) }); len(files) == 0 {
		return nil, nil
	}
	if err := js.buildTypes(ctx, p); err != nil {
		return nil, err
	}
	if p = p.at(u); u.asked && !flat {
		p.Env = append(p.Env, "ESLINT_USE_FLAT_CONFIG=false")
	}
	js.emitting.RLock()
	defer js.emitting.RUnlock()
	answer, err := p.Ask(ctx, slices.Concat([]string{"eslint", "--format=json"}, u.options, p.Arguments(files))...)
	if err != nil {
		return nil, err
	}
	var results []struct {
		FilePath string
		Messages []struct {
			RuleID, Message string
			Severity, Line  int
		}
	}
	if answer.ExitCode > 1 || json.Unmarshal(jsonIn(answer.Stdout), &results) != nil {
		return nil, answer.Failure()
	}
	var found []finding.Finding
	for _, result := range results {
		for _, m := range result.Messages {
			f := p.Complaint("eslint", m.RuleID, result.FilePath, m.Line, m.Message)
			if m.Severity < 2 && !slices.Contains(u.values("--max-warnings"), "0") {
				f.Severity = finding.Warning
			}
			if m.RuleID != "" || m.Severity == 2 { // not the remark that a file is ignored
				found = append(found, f)
			}
		}
	}
	return found, nil
}

var jsonStart = regexp.MustCompile(`(?m)^(\[\s*[{\]]|\{)`)

// jsonIn skips what plug-ins print before a tool's answer.
func jsonIn(printed []byte) []byte {
	if at := jsonStart.FindIndex(printed); at != nil {
		return printed[at[0]:]
	}
	return nil
}

var biomeError = regexp.MustCompile(`(?m)^::error title=(?P<rule>[^,]+),file=(?P<file>[^,]+),line=(?P<line>\d+),.*?::(?P<text>.*)$`)

func runBiome(ctx context.Context, p project, u use, files []string) ([]finding.Finding, error) {
	if p, files = p.at(u), u.reached(files); len(files) == 0 {
		return nil, nil
	}
	argv := []string{"biome", "lint", "--reporter=github", "--max-diagnostics=none", "--no-errors-on-unmatched", "--files-ignore-unknown=true"}
	answer, err := p.Ask(ctx, slices.Concat(argv, u.options, p.Arguments(files))...)
	if err != nil {
		return nil, err
	}
	return p.Complaints(answer, biomeError)
}

func runDependencyCruiser(ctx context.Context, p project, u use, files []string) ([]finding.Finding, error) {
	var targets []string
	for _, file := range u.reached(files) {
		if top, _, _ := strings.Cut(script.Relative(p.Project, file), "/"); role(file) == lang.Product && !scanner.Tooling(file) {
			targets = append(targets, path.Join(p.Project, top))
		}
	}
	if len(targets) == 0 {
		return nil, nil
	}
	owner := p.Project
	p = p.at(u)
	args := slices.Concat(u.paths, u.options) // last, as some take a value only if one follows
	if u.asked {
		args = append(p.Arguments(sorted(targets)), "--config="+path.Base(dependencyCruiser.settings.Settings(p.tree, p.Project)))
	}
	answer, err := p.Ask(ctx, append([]string{"depcruise", "--output-type=json", "--no-cache"}, args...)...)
	if err != nil {
		return nil, err
	}
	var result struct {
		Summary struct {
			TotalCruised int
			Violations   []struct {
				From, To string
				Rule     struct{ Name, Severity string }
			}
		}
	}
	if json.Unmarshal(jsonIn(answer.Stdout), &result) != nil {
		return nil, answer.Failure()
	} else if result.Summary.TotalCruised == 0 {
		return nil, &lang.Unavailable{Reason: "dependency-cruiser read no file; for TypeScript, install it and typescript in the project"}
	}
	var found []finding.Finding
	for _, v := range result.Summary.Violations {
		f := p.Complaint("dependency-cruiser", "layer-violation", v.From, 0, fmt.Sprintf("%s -> %s breaks the rule %s", v.From, v.To, v.Rule.Name))
		f.Line, f.Suggestion = p.importLine(f.File, v.To), "Remove the import, or turn the dependency around."
		if v.Rule.Severity == "warn" {
			f.Severity = finding.Warning
		}
		if (v.Rule.Severity == "warn" || v.Rule.Severity == "error") && lang.Owner(p.dirs, f.File) == owner {
			found = append(found, f)
		}
	}
	return found, nil
}

// importLine is the first line on which a file names a module, or 0.
func (p project) importLine(file, module string) int {
	stem := func(name string) string {
		return path.Base(strings.TrimSuffix(strings.TrimSuffix(name, path.Ext(name)), "/index"))
	}
	content, _ := p.ReadFile(file)
	tokens, _ := lex(content)
	for _, token := range tokens {
		if token.Kind == script.String && stem(token.Value()) == stem(module) {
			return token.Line
		}
	}
	return 0
}
