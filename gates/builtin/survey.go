package builtin

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/javascript"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/python"
	"github.com/dualring/dualring/gates/tool"
)

// Python's and JavaScript's tools arrive with set-up, which a survey does not run. So it goes by their manifests.

type surveyedPython struct{ *python.Python }

const importLinterStarter = `# Layer rules for import-linter. This one forbids cycles: add your own.
[importlinter]
root_package = %s

[importlinter:contract:acyclic]
name = No cycles between sibling modules
type = acyclic_siblings
ancestors = %[1]s
`

// Survey implements lang.Surveyor.
func (py surveyedPython) Survey(ctx context.Context, job lang.Job) []lang.Prospect {
	prospects := []lang.Prospect{
		declared(ctx, job, py, "mutation", "mutmut", tool.Program{Name: "mutmut", Install: "pip install mutmut"}),
		declared(ctx, job, py, "python-audit", "pip-audit", tool.Program{Name: "pip-audit", Install: "pipx install pip-audit"}),
	}
	prospects = append(prospects, withoutRuntime(job, py, "uv python install --default", "python3", "python", "uv")...)
	packages := tool.Files(job, func(file string) bool { return path.Base(file) == "__init__.py" && py.Role(file) == lang.Product })
	if len(packages) == 0 {
		return prospects
	}
	top := path.Base(path.Dir(slices.MinFunc(packages, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })))
	return append(prospects, layerStarter(job, py, "python-architecture", "pip install import-linter", ".importlinter", fmt.Sprintf(importLinterStarter, top))...)
}

type surveyedJavaScript struct{ *javascript.JavaScript }

const cruiserStarter = `// Layer rules for dependency-cruiser, which dualring runs. This one forbids cycles: add your own.
module.exports = {
  forbidden: [{ name: "no-circular", severity: "error", from: {}, to: { circular: true } }],
  options: { doNotFollow: { path: "node_modules" } },
};
`

// Survey implements lang.Surveyor.
func (js surveyedJavaScript) Survey(ctx context.Context, job lang.Job) []lang.Prospect {
	stryker := tool.Program{Name: "stryker", Install: "npm install --save-dev @stryker-mutator/core"}
	return slices.Concat(
		layerStarter(job, js, "javascript-architecture", "npm install --save-dev dependency-cruiser", ".dependency-cruiser.cjs", cruiserStarter),
		js.JavaScript.Survey(ctx, job),
		[]lang.Prospect{declared(ctx, job, js, "mutation", "@stryker-mutator/core", stryker)})
}

// withoutRuntime is the gap in a language's tests if none of the programs that set-up starts from is on PATH.
func withoutRuntime(job lang.Job, language lang.Language, install string, names ...string) []lang.Prospect {
	if slices.ContainsFunc(names, func(name string) bool { return tool.Program{Name: name}.Installed(job) }) {
		return nil
	}
	return []lang.Prospect{{Gate: language.Name() + "-test", Outlook: lang.Gap, Required: true, Note: names[0] + " is not on PATH", Install: install}}
}

// declared is the prospect of a gate whose program is on PATH, or is a package that a manifest names.
func declared(ctx context.Context, job lang.Job, language lang.Language, gate, pkg string, program tool.Program) lang.Prospect {
	prospect := program.Prospect(job, program.Name)
	if slices.ContainsFunc(job.Diff.To.Files, func(file string) bool {
		return lang.Within(path.Dir(file), job.Project+"/file") && language.Role(file) == lang.Manifest && strings.Contains(tool.Text(ctx, job.Diff.To, file), pkg)
	}) {
		prospect = lang.Prospect{Outlook: lang.WillRun, Note: program.Name + ", after set-up"}
	}
	prospect.Gate = gate
	return prospect
}

// layerStarter offers settings, if the language has the gate that stands for a missing layer checker.
func layerStarter(job lang.Job, language lang.Language, gate, install, name, content string) []lang.Prospect {
	if !slices.ContainsFunc(language.Checks(job), func(check lang.Check) bool { return check.Name == gate }) {
		return nil
	}
	return []lang.Prospect{{
		Gate: gate, Outlook: lang.Gap, Note: "there is no " + name + ", so no layer rule is checked", Install: install,
		Starter: &lang.Starter{Path: path.Join(job.Project, name), Content: content},
	}}
}
