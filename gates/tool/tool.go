// Package tool holds what the gates that wrap an outside program have in common.
package tool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/proc"
)

// Program is a tool that is looked for on PATH.
type Program struct {
	Name string
	// Install is a shell command that installs it.
	Install string
}

// Installed reports whether the program is on the job's PATH. It starts no process.
func (p Program) Installed(job lang.Job) bool { return p.Identity(job) != "" }

// Identity changes when the program is replaced, and is "" if it is not installed. It starts no process.
func (p Program) Identity(job lang.Job) string {
	path, _ := proc.LookPath(p.Name, job.Root, job.Environ) // no path has no file
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(p.Name, info.Size(), info.ModTime().Unix())
}

// Require returns a *lang.Unavailable if the program is not installed.
func (p Program) Require(job lang.Job) error {
	if p.Installed(job) {
		return nil
	}
	return Unavailable("%s is not on PATH; install it: %s", p.Name, p.Install)
}

// Prospect says that a gate will run, as the note describes, or that it lacks this program.
func (p Program) Prospect(job lang.Job, note string) lang.Prospect {
	if p.Installed(job) {
		return lang.Prospect{Outlook: lang.WillRun, Note: note}
	}
	return p.Gap(job, p.Name+" is not installed")
}

// Gap says why a gate will not run, and how to install the program if it is missing too.
func (p Program) Gap(job lang.Job, why string) lang.Prospect {
	gap := lang.Prospect{Outlook: lang.Gap, Note: why}
	if !p.Installed(job) {
		gap.Install = p.Install
	}
	return gap
}

// Command runs the program in the job's project.
func (p Program) Command(job lang.Job, args ...string) lang.Command {
	return lang.Command{Argv: append([]string{p.Name}, args...), Dir: job.Abs(job.Project)}
}

// Output runs the program in the job's project: see Run.
func (p Program) Output(ctx context.Context, job lang.Job, args ...string) ([]byte, error) {
	if err := p.Require(job); err != nil {
		return nil, err
	}
	return Run(ctx, job, p.Command(job, args...))
}

// Run returns a command's standard output. An exit code that is neither 0 nor listed is a *lang.Unavailable.
func Run(ctx context.Context, job lang.Job, cmd lang.Command, okCodes ...int) ([]byte, error) {
	stdout := &proc.Tail{Limit: lang.MaxFile}
	cmd.Stdout = stdout
	out, err := job.Run(ctx, cmd)
	if err == nil && (out.TimedOut || out.ExitCode != 0 && !slices.Contains(okCodes, out.ExitCode)) {
		if strings.TrimSpace(out.Tail) == "" && !cmd.Unlogged {
			out.Tail = stdout.String()
		}
		err = Failed(cmd.Argv[0], out)
	}
	return []byte(stdout.String()), err
}

// Report runs a command that writes to a new file, whose path it is given, and returns that file.
func Report(ctx context.Context, job lang.Job, command func(file string) lang.Command, okCodes ...int) ([]byte, error) {
	dir, err := os.MkdirTemp(job.Scratch, "report-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	cmd := command(filepath.Join(dir, "report"))
	out, err := job.Run(ctx, cmd)
	if err != nil {
		return nil, err
	}
	report, err := lang.Job{Root: dir}.ReadFile("report")
	if err != nil || len(bytes.TrimSpace(report)) == 0 || out.TimedOut || out.ExitCode != 0 && !slices.Contains(okCodes, out.ExitCode) {
		return nil, Failed(cmd.Argv[0], out)
	}
	return report, nil
}

// Unavailable says why a tool could not run.
func Unavailable(format string, args ...any) error {
	return &lang.Unavailable{Reason: fmt.Sprintf(format, args...)}
}

// Failed is the *lang.Unavailable for a program that gave no result.
func Failed(name string, out lang.Output) error {
	if out.TimedOut {
		return Unavailable("%s was stopped at its time limit: %s", name, lang.UsefulEnd(out.Tail))
	}
	return Unavailable("%s exited with %d and gave no result: %s", name, out.ExitCode, lang.UsefulEnd(out.Tail))
}

// Unreadable is the *lang.Unavailable for a report that did not parse, or nil if it did.
func Unreadable(name string, err error) error {
	if err == nil {
		return nil
	}
	return Unavailable("%s's report cannot be read: %v", name, err)
}

// Introduced scans the tree, and only if that finds anything the base too, and returns what is new.
// So a slow tool costs the baseline nothing, and an advisory published meanwhile is not blamed on the change.
func Introduced(ctx context.Context, job lang.Job, scan func(context.Context, lang.Job) ([]finding.Finding, error)) (lang.Outcome, error) {
	now, err := scan(ctx, job)
	if err != nil || len(now) == 0 {
		return lang.Outcome{}, err
	}
	base, err := job.AtBase(ctx)
	if err != nil {
		return lang.Outcome{}, err
	}
	var old []finding.Finding
	if len(base.Diff.To.Under(base.Project)) > 0 {
		old, err = scan(ctx, base)
	}
	if reason, ok := errors.AsType[*lang.Unavailable](err); ok {
		for i := range now {
			now[i].Severity = finding.Warning
		}
		return lang.Outcome{Findings: now, Coverage: []string{"The base could not be checked, so these findings may be old: " + reason.Reason}}, nil
	}
	outcome := lang.Outcome{Findings: lang.OnlyNew(relative(base, old), relative(job, now), func(file string) bool { return !job.Diff.To.Has(file) })}
	if left := len(now) - len(outcome.Findings); left > 0 {
		outcome.Coverage = []string{fmt.Sprintf("Left out, as the base has them too: %d.", left)}
	}
	return outcome, err
}

func relative(job lang.Job, found []finding.Finding) []finding.Finding {
	for i := range found {
		found[i].Detail = strings.ReplaceAll(found[i].Detail, job.Root+"/", "")
	}
	return found
}
