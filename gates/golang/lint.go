package golang

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/mod/modfile"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/sarif"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/finding"
)

var (
	golangci    = tool.Program{Name: "golangci-lint", Install: "go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@latest"}
	govulncheck = tool.Program{Name: "govulncheck", Install: "go install golang.org/x/vuln/cmd/govulncheck@latest"}
)

func golangciSettings(snapshot *lang.Snapshot, project string) string {
	return tool.Nearest(snapshot, project, ".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json")
}

const lintStarter = `# Layer rules for golangci-lint, which dualring runs. This one is an example: replace it with your own.
version: "2"
linters:
  default: none
  enable: [depguard]
  settings:
    depguard:
      rules:
        libraries:
          files: ["**/internal/**", "**/pkg/**"]
          deny:
            - {pkg: %s/cmd, desc: libraries do not import commands}
`

// lintCheck runs where the base has settings for golangci-lint, and has adopted it.
func (g *Go) lintCheck(job lang.Job) lang.Check {
	const name = "go-lint"
	if golangciSettings(job.Diff.From, job.Project) == "" || golangciSettings(job.Diff.To, job.Project) == "" {
		return tool.Unconfigured(name, func(ctx context.Context, job lang.Job) lang.Prospect {
			module := modfile.ModulePath([]byte(tool.Text(ctx, job.Diff.To, path.Join(job.Project, "go.mod"))))
			gap := golangci.Gap(job, "there is no .golangci.yml, so no layer rule is checked")
			gap.Starter = &lang.Starter{Path: path.Join(job.Project, ".golangci.yml"), Content: fmt.Sprintf(lintStarter, module)}
			return gap
		})
	}
	if settings := golangciSettings(job.Diff.From, job.Project); !tool.Adopted(job, golangci.Name, settings) {
		return tool.NotAdopted(name, finding.TierBuild, golangci.Name, settings)
	}
	return lang.Check{
		Name: name, Tier: finding.TierBuild, Linter: true, BesideTests: true, Run: g.lint,
		Survey: func(ctx context.Context, job lang.Job) lang.Prospect {
			return toolProspect(ctx, job, golangci, "golangci-lint, with your settings")
		},
	}
}

// declares reports whether the module pins a program with a tool directive.
func declares(ctx context.Context, job lang.Job, program tool.Program) bool {
	manifest, err := modfile.Parse("go.mod", []byte(tool.Text(ctx, job.Diff.To, path.Join(job.Project, "go.mod"))), nil)
	return err == nil && slices.ContainsFunc(manifest.Tool, func(t *modfile.Tool) bool { return path.Base(t.Path) == program.Name })
}

func toolProspect(ctx context.Context, job lang.Job, program tool.Program, note string) lang.Prospect {
	if declares(ctx, job, program) {
		return lang.Prospect{Outlook: lang.WillRun, Note: note}
	}
	return program.Prospect(job, note)
}

// toolCommand runs the module's own copy of a program, or else the one on PATH, in the go command's environment.
func (m *module) toolCommand(ctx context.Context, job lang.Job, program tool.Program, args ...string) (lang.Command, error) {
	cmd := m.command(job, append([]string{"tool", program.Name}, args...)...)
	if declares(ctx, job, program) {
		return cmd, nil
	}
	cmd.Argv = append([]string{program.Name}, args...)
	return cmd, program.Require(job)
}

func (g *Go) lint(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	m, err := g.module(ctx, job)
	if err != nil {
		return lang.Outcome{}, err
	}
	dirs, outcome := m.scope(job)
	if len(dirs) == 0 && !job.Baseline {
		return outcome, nil
	}
	settings := golangciSettings(job.Diff.To, job.Project)
	major, err := m.lintVersion(ctx, job)
	if err != nil {
		return outcome, err
	}
	if wanted := settingsVersion(tool.Text(ctx, job.Diff.To, settings)); wanted != major {
		return outcome, tool.Unavailable("%s is for golangci-lint %d, and version %d is installed", settings, wanted, major)
	}
	// The flags undo any setting that would hide, cap or fix a finding.
	cmd, err := m.toolCommand(ctx, job, golangci, "run", "--config", job.Abs(settings), "--issues-exit-code=0", "--max-issues-per-linter=0",
		"--max-same-issues=0", "--uniq-by-line=false", "--fix=false", "--new=false", "--new-from-rev=", "--new-from-patch=", "--allow-parallel-runners")
	if err != nil || len(dirs) == 0 {
		return outcome, err
	}
	// Its cache holds absolute paths, which another checkout must not be given.
	cmd.Env = append(slices.Clone(cmd.Env), "GOLANGCI_LINT_CACHE="+filepath.Join(job.Scratch, lang.Caches, "golangci-lint"))
	printed, err := tool.Report(ctx, job, func(file string) lang.Command {
		own := []string{"--output.json.path=" + file, "--timeout=0", "--path-mode=abs", "--new-from-merge-base="}
		if major == 1 { // most of whose releases take a limit of 0 at its word
			own = []string{"--out-format=json:" + file, "--timeout=24h", "--path-prefix="}
		}
		cmd.Argv = slices.Concat(cmd.Argv, own, m.patterns(dirs))
		return cmd
	})
	if err != nil {
		return outcome, err
	}
	return lintOutcome(job, printed, outcome)
}

// lintVersion is golangci-lint's major version. Some builds state none, so it goes by the flag for the report.
func (m *module) lintVersion(ctx context.Context, job lang.Job) (int, error) {
	cmd, err := m.toolCommand(ctx, job, golangci, "run", "--help")
	if err != nil {
		return 0, err
	}
	help, err := tool.Run(ctx, job, cmd)
	if bytes.Contains(help, []byte("--output.json.path")) {
		return 2, err
	}
	return 1, err
}

var secondVersion = regexp.MustCompile(`(?m)(^|[{,]\s*)["']?version["']?\s*[:=]\s*["']?2["']?\s*($|[,}#])`)

func settingsVersion(text string) int {
	if secondVersion.MatchString(text) {
		return 2
	}
	return 1
}

func lintOutcome(job lang.Job, printed []byte, outcome lang.Outcome) (lang.Outcome, error) {
	var report struct {
		Issues []struct {
			FromLinter, Text, Severity string
			Pos                        struct {
				Filename string
				Line     int
			}
		}
	}
	err := tool.Unreadable(golangci.Name, json.Unmarshal(printed, &report))
	for _, issue := range report.Issues {
		f := finding.Finding{
			Severity: finding.Blocker, Rule: issue.FromLinter, Line: issue.Pos.Line, Detail: issue.Text,
			Suggestion: "Fix what " + issue.FromLinter + " reports. The linter's settings are frozen.",
		}
		f.File, _ = job.Rel(issue.Pos.Filename)
		if issue.FromLinter == "typecheck" {
			if job.Baseline { // it then reports nothing else. A build that is older than the toolchain does so of sound code.
				return lang.Outcome{}, tool.Unavailable("golangci-lint cannot load the base's code: %s", lang.UsefulEnd(issue.Text))
			}
			f = compileError(f.File, f.Line, issue.Text)
			outcome.Coverage = append(outcome.Coverage, "Some code does not compile, and golangci-lint then reports nothing else.")
		}
		outcome.Findings = append(outcome.Findings, f)
	}
	return outcome, err
}

func (g *Go) auditCheck() lang.Check {
	survey := func(ctx context.Context, job lang.Job) lang.Prospect {
		return toolProspect(ctx, job, govulncheck, "govulncheck, "+tool.WhenAudited)
	}
	return tool.Audit(g, survey, g.audit)
}

// audit blocks on vulnerable code that is called, and warns of that which is only imported or required.
func (g *Go) audit(ctx context.Context, job lang.Job) ([]finding.Finding, error) {
	if !job.Diff.To.Has(path.Join(job.Project, "go.mod")) {
		return nil, nil
	}
	m, err := g.module(ctx, job)
	if err != nil {
		return nil, err
	}
	cmd, err := m.toolCommand(ctx, job, govulncheck, "-format", "sarif", "./...")
	if err != nil {
		return nil, err
	}
	printed, err := tool.Run(ctx, job, cmd)
	if err != nil {
		return nil, err
	}
	found, err := sarif.Read(job, bytes.NewReader(printed))
	for i := range found {
		found[i].Suggestion = "Use a version without " + found[i].Rule + ". " + found[i].Suggestion
	}
	return found, tool.Unreadable(govulncheck.Name, err)
}
