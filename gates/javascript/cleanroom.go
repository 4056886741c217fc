package javascript

import (
	"context"
	"path"
	"regexp"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/environ"
)

// checkScripts are the names under which packages keep their checks.
var checkScripts = map[lang.Purpose][]string{
	lang.Build: {"build"},
	lang.Lint:  {"lint", "typecheck", "type-check", "check-types", "check:types", "lint:types", "test:types", "types"},
	lang.Tests: {"test"},
}

// Fresh implements lang.Forgetter.
func (*JavaScript) Fresh() lang.Language { return New() }

// Commands implements lang.Commander. The package manager runs each script, so that it has its variables, and its pre and post steps.
func (js *JavaScript) Commands(job lang.Job) (commands []lang.ProjectCommand) {
	p := js.project(job)
	m, _ := p.manager()
	add := func(dir string, purpose lang.Purpose) {
		for _, name := range checkScripts[purpose] {
			if code := p.manifests[dir].Scripts[name]; code != "" && !strings.Contains(code, "no test specified") {
				commands = append(commands, lang.ProjectCommand{
					Dir: dir, Run: m.name + " run " + name, Purpose: purpose, Source: path.Join(dir, "package.json"), Twin: inEveryMember(name).MatchString, Member: true,
				})
			}
		}
	}
	for _, dir := range append(p.uses(p.Project), p.Project) {
		add(dir, lang.Build)
	}
	add(p.Project, lang.Lint)
	add(p.Project, lang.Tests)
	return commands
}

// inEveryMember matches a command that runs a script all over a workspace.
func inEveryMember(script string) *regexp.Regexp {
	name := `[ =]` + regexp.QuoteMeta(script)
	return regexp.MustCompile(`(?m)(\bpnpm (run )?(-r|--recursive)|\bnpm (run )?(-ws|--workspaces)|\bturbo|\blerna run|\bnx run-many|\bworkspaces (foreach|run))[^&|;\n]*` +
		name + `( |$)|\bp?npm( run)?` + name + ` [^&|;\n]*(-r|--recursive|-ws|--workspaces)( |$)`)
}

// Isolate implements lang.Isolator.
func (js *JavaScript) Isolate(_ context.Context, job lang.Job) ([]string, error) {
	p := js.project(job)
	return p.Env, p.refuseLinks()
}

// Borrows implements lang.Borrower.
func (*JavaScript) Borrows(job lang.Job) bool { return environ.Get(job.Environ, "NODE_PATH") != "" }
