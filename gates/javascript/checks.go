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

var (
	eslint            = script.Choice{Files: configFiles("eslint.config", ".eslintrc"), Sections: inPackage(`"eslintConfig"\s*:`)}
	biome             = script.Choice{Files: []string{"biome.json", "biome.jsonc"}}
	dependencyCruiser = script.Choice{Files: configFiles(".dependency-cruiser")}
	typescript        = script.Choice{Files: []string{"tsconfig.json"}}

	formatters = []script.Formatter{
		{Name: "prettier", Argv: []string{"prettier", "--ignore-unknown", "--stdin-filepath"}, Choice: script.Choice{
			Files: configFiles(".prettierrc", "prettier.config"), Sections: inPackage(`"prettier"\s*:\s*(\{|"(@|\./|prettier-))`),
			Mention: regexp.MustCompile(`prettier (\S+ )*(--write|--check|-[wcl])\b|id: prettier`),
		}},
		{Name: "biome-format", Argv: []string{"biome", "format", "--stdin-file-path"}, Choice: script.Choice{
			Sections: map[string]*regexp.Regexp{"biome.json": biomeFormats, "biome.jsonc": biomeFormats},
			Mention:  regexp.MustCompile(`biome (format|check|ci)\b`),
		}},
	}
	biomeFormats = regexp.MustCompile(`"formatter"\s*:\s*\{[^{}]*("enabled"\s*:\s*true|"(indentStyle|lineWidth|quoteStyle)")`)
)

type checker = script.Checker[project]

// Checks implements lang.Language.
func (js *JavaScript) Checks(job lang.Job) []lang.Check {
	checks := append(js.style.Checks(job), lang.Check{Name: "javascript-syntax", Tier: finding.TierFast, Required: true, Run: js.checkSyntax},
		tool.Audit(js, js.surveyAudit, js.audit))
	for _, family := range []script.Family[project]{
		{Gate: "javascript-lint", Kind: "linter", Tier: finding.TierFast, Checkers: []checker{
			{Name: "eslint", Choice: eslint, Run: js.runESLint}, {Name: "biome", Choice: biome, Run: runBiome},
		}},
		{Gate: "javascript-types", Kind: "type checker", Tier: finding.TierBuild, Checkers: []checker{{Name: "tsc", Choice: typescript, Run: js.runTsc}}},
		{Gate: "javascript-architecture", Kind: "layer checker, such as dependency-cruiser", Tier: finding.TierBuild, Checkers: []checker{
			{Name: "dependency-cruiser", Choice: dependencyCruiser, Run: runDependencyCruiser},
		}},
	} {
		checks = append(checks, family.Checks(job, js.open)...)
	}
	return checks
}

// at returns the project with its tools running in the folder of their settings.
func (p project) at(choice script.Choice) project {
	if file := choice.Settings(p.tree, p.Project); file != "" {
		p.Project = path.Dir(file)
	}
	return p
}

// buildOthers builds what a tool needs to follow imports into other packages. A failure is the test gate's to report.
func (js *JavaScript) buildOthers(ctx context.Context, p project) error {
	_, err := js.build(ctx, p, p.uses(p.Project))
	return err
}

func (js *JavaScript) runESLint(ctx context.Context, p project, files []string) ([]finding.Finding, error) {
	if err := js.buildOthers(ctx, p); err != nil {
		return nil, err
	}
	if p = p.at(eslint); !strings.Contains(eslint.Settings(p.tree, p.Project), "eslint.config") {
		p.Env = append(slices.Clone(p.Env), "ESLINT_USE_FLAT_CONFIG=false")
	}
	js.emitting.RLock()
	defer js.emitting.RUnlock()
	answer, err := p.Ask(ctx, append([]string{"eslint", "--format=json"}, p.Arguments(files)...)...)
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
			if m.Severity < 2 {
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

func runBiome(ctx context.Context, p project, files []string) ([]finding.Finding, error) {
	p = p.at(biome)
	argv := []string{"biome", "lint", "--reporter=github", "--max-diagnostics=none", "--no-errors-on-unmatched", "--files-ignore-unknown=true"}
	answer, err := p.Ask(ctx, append(argv, p.Arguments(files)...)...)
	if err != nil {
		return nil, err
	}
	return p.Complaints(answer, biomeError)
}

func runDependencyCruiser(ctx context.Context, p project, files []string) ([]finding.Finding, error) {
	var targets []string
	for _, file := range files {
		if top, _, _ := strings.Cut(script.Relative(p.Project, file), "/"); role(file) == lang.Product && !scanner.Tooling(file) {
			targets = append(targets, path.Join(p.Project, top))
		}
	}
	if len(targets) == 0 {
		return nil, nil
	}
	p = p.at(dependencyCruiser)
	config := path.Base(dependencyCruiser.Settings(p.tree, p.Project))
	answer, err := p.Ask(ctx, append([]string{"depcruise", "--output-type=json", "--no-cache", "--config=" + config}, p.Arguments(sorted(targets))...)...)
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
		if v.Rule.Severity == "warn" || v.Rule.Severity == "error" {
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
