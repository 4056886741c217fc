package rust

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/proc"
)

// message is a line of Cargo's --message-format=json.
type message struct {
	Reason     string
	Executable string
	Target     target
	Message    struct {
		Level, Message string
		Code           struct{ Code string }
		Spans          []struct {
			File    string `json:"file_name"`
			Line    int    `json:"line_start"`
			Primary bool   `json:"is_primary"`
			Label   string
		}
		Children []struct{ Level, Message string }
	}
}

type target struct {
	Name    string
	Source  string `json:"src_path"`
	Doctest bool
}

func parseMessage(line string) (m message, ok bool) {
	return m, strings.HasPrefix(line, `{"reason":`) && json.Unmarshal([]byte(line), &m) == nil
}

var (
	compilerCode = regexp.MustCompile(`^(E\d+)?$`)
	summary      = regexp.MustCompile(`^aborting due to|warnings? emitted$`)
)

// finding is the message as one, if it is a diagnostic.
func (m message) finding(job lang.Job) (finding.Finding, bool) {
	d := m.Message
	isError := strings.HasPrefix(d.Level, "error")
	if m.Reason != "compiler-message" || !isError && (d.Level != "warning" || d.Code.Code == "") || summary.MatchString(d.Message) {
		return finding.Finding{}, false
	}
	f := tool.CompileError(path.Join(job.Project, "Cargo.toml"), 0, d.Message)
	for _, span := range d.Spans {
		if file, inside := job.Rel(span.File); span.Primary && inside {
			f.File, f.Line, f.Detail = file, span.Line, strings.TrimSuffix(d.Message+": "+span.Label, ": ")
		}
	}
	if !isError || !compilerCode.MatchString(d.Code.Code) {
		f.Rule, f.Suggestion = d.Code.Code, "Fix what the lint reports."
	}
	if !isError {
		f.Severity = finding.Warning
	}
	if i := slices.IndexFunc(d.Children, func(c struct{ Level, Message string }) bool { return c.Level == "help" }); i >= 0 {
		f.Suggestion += " " + d.Children[i].Message
	}
	return f, true
}

var clippyLints = regexp.MustCompile(`(?m)^\[(workspace\.)?lints\.clippy\]`)

// clippyCheck blocks on denied lints where the manifest lists them, or the project has settings for Clippy and runs it. Elsewhere lints only warn.
func clippyCheck(job lang.Job) lang.Check {
	settings := tool.Nearest(job.Diff.From, job.Project, "clippy.toml", ".clippy.toml")
	configured := settings != "" && tool.Adopted(job, "clippy", settings) ||
		clippyLints.MatchString(tool.Text(context.Background(), job.Diff.From, path.Join(job.Project, "Cargo.toml")))
	return lang.Check{
		Name: "rust-clippy", Tier: finding.TierBuild, Linter: configured, BesideTests: true,
		Run: func(ctx context.Context, job lang.Job) (lang.Outcome, error) { return lint(ctx, job, configured) },
		Survey: func(_ context.Context, job lang.Job) lang.Prospect {
			return clippy.Prospect(job, map[bool]string{true: "denied lints block", false: "warnings only, as the project does not ask for more"}[configured])
		},
	}
}

func lint(ctx context.Context, job lang.Job, configured bool) (lang.Outcome, error) {
	var outcome lang.Outcome
	if err := clippy.Require(job); err != nil {
		return outcome, err
	}
	if !job.Baseline && !tool.Touched(job, Rust{}) {
		return lang.Outcome{Coverage: []string{"Projects that the change leaves alone were not checked again."}}, nil
	}
	// Not --all-targets: benchmarks often need a nightly compiler.
	cmd := command(job, "clippy", "--workspace", "--tests", "--keep-going", "--message-format=json")
	if !configured {
		cmd.Argv = append(cmd.Argv, "--", "--cap-lints=warn")
	}
	var rest []string
	out, err := tool.Lines(ctx, job, cmd, func(line string) {
		m, ok := parseMessage(line)
		if !ok {
			rest = append(rest, line)
		} else if f, ok := m.finding(job); ok && !slices.Contains(outcome.Findings, f) {
			outcome.Findings = append(outcome.Findings, f)
		}
	})
	if out.Tail = strings.Join(rest, "\n"); err == nil && (out.TimedOut || out.ExitCode != 0 && len(finding.Blockers(outcome.Findings)) == 0) {
		return lang.Outcome{}, tool.Failed("cargo clippy", out)
	}
	if out.ExitCode != 0 {
		outcome.Coverage = []string{"Crates that depend on one with an error were not checked."}
	}
	return outcome, err
}

func audit(ctx context.Context, job lang.Job) ([]finding.Finding, error) {
	if err := auditor.Require(job); err != nil {
		return nil, err
	}
	lockfile := path.Join(job.Project, "Cargo.lock")
	if !job.Diff.To.Has(lockfile) {
		return nil, tool.Unavailable("%s is not committed", lockfile)
	}
	cmd := command(job, "audit", "--json")
	if tool.Nearest(job.Diff.To, job.Project, ".cargo/audit.toml") == "" {
		cmd.Argv = append(cmd.Argv, "--db", job.Scratch+"/advisory-db") // its usual place is not writable in the sandbox
	}
	stderr := &proc.Tail{Limit: 4 << 10}
	cmd.Stderr = stderr
	printed, err := tool.Run(ctx, job, cmd, 1)
	var report struct {
		Vulnerabilities struct {
			List []struct {
				Advisory struct{ ID, Title string }
				Package  struct{ Name string }
				Versions struct{ Patched []string }
			}
		}
	}
	if err == nil && json.Unmarshal(printed, &report) != nil {
		err = tool.Unavailable("cargo audit gave no report: %s", lang.UsefulEnd(stderr.String()))
	}
	var found []finding.Finding
	for _, v := range report.Vulnerabilities.List {
		found = append(found, finding.Finding{
			Severity: finding.Blocker, Rule: v.Advisory.ID, File: lockfile, Detail: v.Package.Name + ": " + v.Advisory.Title,
			Suggestion: fmt.Sprintf("Use another crate, or a patched version: %q.", v.Versions.Patched),
		})
	}
	return found, err
}
