package golang

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/proc"
)

const affectedOnly = "Packages that the change cannot affect are as on the base, and were not checked again."

// maxDiagnostics is how much of a tool's complaints is read.
const maxDiagnostics = 16 << 20

// scope is the packages to check, and an outcome that says if they are not all.
func (m *module) scope(job lang.Job) (dirs []string, outcome lang.Outcome) {
	if dirs = m.toCheck(job); len(dirs) < len(m.packages) {
		outcome.Coverage = []string{affectedOnly}
	}
	return dirs, outcome
}

func (g *Go) build(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	m, err := g.module(ctx, job)
	if err != nil {
		return lang.Outcome{}, err
	}
	dirs, outcome := m.scope(job)
	outcome.Findings = m.escapes(job)
	if err := m.buildElsewhere(ctx, job, &outcome); err != nil {
		return outcome, err
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		pkg := m.packages[dir]
		return len(pkg.GoFiles)+len(pkg.CgoFiles)+len(pkg.InvalidGoFiles) == 0
	})
	if len(dirs) == 0 {
		return outcome, nil
	}
	printed := &proc.Tail{Limit: maxDiagnostics}
	cmd := m.command(job, append([]string{"build", "-o", os.DevNull}, m.patterns(dirs)...)...)
	cmd.Stderr = printed
	out, err := finished(job.Run(ctx, cmd))
	if err == nil && out.ExitCode != 0 {
		outcome.Findings = append(outcome.Findings, m.diagnose(job, printed.String())...)
	}
	return outcome, err
}

// finished counts a tool that ran out of time as one that could not run.
func finished(out lang.Output, err error) (lang.Output, error) {
	if err == nil && out.TimedOut {
		err = &lang.Unavailable{Reason: "the go command was stopped at its time limit: " + lang.UsefulEnd(out.Tail)}
	}
	return out, err
}

// escapes finds replacements that would build the user's checkout in place of the tree.
func (m *module) escapes(job lang.Job) []finding.Finding {
	if m.manifest == nil || job.Origin == "" {
		return nil
	}
	var found []finding.Finding
	for _, replace := range m.manifest.Replace {
		if filepath.IsAbs(replace.New.Path) && lang.Within(job.Origin, filepath.Clean(replace.New.Path)) {
			f := compileError(path.Join(m.dir, "go.mod"), replace.Syntax.Start.Line, replace.Old.Path+" is taken from the user's checkout, not from this tree")
			f.Suggestion = "Give the replacement as a relative path."
			found = append(found, f)
		}
	}
	return found
}

func compileError(file string, line int, message string) finding.Finding {
	f := finding.Finding{Severity: finding.Blocker, Rule: lang.RuleCompile, File: file, Line: line, Detail: message, Suggestion: "Make it compile."}
	switch {
	case strings.Contains(message, "go.sum") || strings.Contains(message, "no required module") || strings.Contains(message, "updates to go.mod"):
		f.Suggestion = "Run go mod tidy, and keep its changes to go.mod and go.sum."
	case strings.HasPrefix(message, "undefined: "):
		f.Suggestion = "Declare it, or correct the name. A file that git ignores is not part of the work."
	case strings.Contains(message, "not used"):
		f.Suggestion = "Use it or remove it."
	}
	return f
}

var diagnostic = regexp.MustCompile(`^(?:vet: )?(\S.*?\.(?:go|mod|work|s|c|h)):(\d+)(?::\d+)?: (.*)`)

// diagnose reads the complaints of a go command that failed. It returns at least one.
func (m *module) diagnose(job lang.Job, printed string) []finding.Finding {
	var found []finding.Finding
	var loose []string
	continues := false
	for line := range strings.Lines(printed) {
		line = strings.TrimRight(line, "\r\n")
		match := diagnostic.FindStringSubmatch(line)
		switch {
		case continues && strings.HasPrefix(line, "\t"):
			found[len(found)-1].Detail += "\n" + line
			continue
		case match != nil && match[3] != "too many errors":
			number, _ := strconv.Atoi(match[2])
			if file, ok := job.Rel(match[1]); ok {
				found = append(found, compileError(file, number, match[3]))
			} else {
				found = append(found, compileError(path.Join(m.dir, "go.mod"), 0, line))
			}
		case match == nil && !strings.HasPrefix(line, "go: downloading "):
			loose = append(loose, line)
		}
		continues = match != nil && len(found) > 0
	}
	if len(found) == 0 {
		return []finding.Finding{compileError(path.Join(m.dir, "go.mod"), 0, lang.UsefulEnd(strings.Join(loose, "\n")))}
	}
	return found
}

func (g *Go) vet(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	m, err := g.module(ctx, job)
	if err != nil {
		return lang.Outcome{}, err
	}
	dirs, outcome := m.scope(job)
	if len(dirs) == 0 {
		return outcome, nil
	}
	// Before Go 1.26 the reports come on standard error, between the compiler's complaints.
	stdout, stderr := &proc.Tail{Limit: maxDiagnostics}, &proc.Tail{Limit: maxDiagnostics}
	cmd := m.command(job, append([]string{"vet", "-json"}, m.patterns(dirs)...)...)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	out, err := finished(job.Run(ctx, cmd))
	if err != nil {
		return outcome, err
	}
	var report, complaints bytes.Buffer
	for line := range strings.Lines(stdout.String() + "\n" + stderr.String()) {
		if report.Len() == 0 && !strings.HasPrefix(line, "{") {
			complaints.WriteString(line)
			continue
		}
		report.WriteString(line)
		if end := strings.TrimRight(line, "\r\n"); end == "}" || end == "{}" {
			found, err := vetFindings(job, report.Bytes())
			if err != nil {
				return outcome, &lang.Unavailable{Reason: "go vet's report cannot be read: " + err.Error()}
			}
			outcome.Findings = append(outcome.Findings, found...)
			report.Reset()
		}
	}
	if out.ExitCode != 0 {
		outcome.Findings = append(outcome.Findings, m.diagnose(job, complaints.String())...)
	}
	return outcome, nil
}

func vetFindings(job lang.Job, report []byte) ([]finding.Finding, error) {
	var byPackage map[string]map[string]json.RawMessage
	if err := json.Unmarshal(report, &byPackage); err != nil {
		return nil, err
	}
	var found []finding.Finding
	for _, byAnalyzer := range byPackage {
		for analyzer, raw := range byAnalyzer {
			var diagnostics []struct{ Posn, Message string }
			if json.Unmarshal(raw, &diagnostics) != nil {
				return nil, fmt.Errorf("the analyzer %s failed: %.200s", analyzer, raw)
			}
			for _, d := range diagnostics {
				f := finding.Finding{
					Severity: finding.Blocker, Rule: analyzer, Detail: d.Message,
					Suggestion: "Fix it: `go tool vet help " + analyzer + "` explains the check.",
				}
				if match := diagnostic.FindStringSubmatch(d.Posn + ": "); match != nil {
					f.File, _ = job.Rel(match[1])
					f.Line, _ = strconv.Atoi(match[2])
				}
				if !slices.Contains(found, f) {
					found = append(found, f)
				}
			}
		}
	}
	return found, nil
}
