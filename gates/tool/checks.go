package tool

import (
	"bytes"
	"context"
	"os"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// Audit is the gate for a dependency audit. It runs when a manifest changes, and judges what is new.
// It is never required, as it needs the network.
func Audit(language lang.Language, survey func(context.Context, lang.Job) lang.Prospect,
	scan func(context.Context, lang.Job) ([]finding.Finding, error),
) lang.Check {
	return lang.Check{
		Name: language.Name() + "-audit", Tier: finding.TierDeep, Survey: survey,
		Applies: func(job lang.Job) bool {
			return len(Changed(job, func(file string) bool { return language.Role(file) == lang.Manifest })) > 0
		},
		Run: func(ctx context.Context, job lang.Job) (lang.Outcome, error) { return Introduced(ctx, job, scan) },
	}
}

// WhenAudited is the note of an Audit that will run.
const WhenAudited = "when a manifest changes; it needs the network"

// Unconfigured is a gate for which the repository has no settings. It only shows in a survey.
func Unconfigured(name string, survey func(context.Context, lang.Job) lang.Prospect) lang.Check {
	return lang.Check{Name: name, Applies: func(lang.Job) bool { return false }, Survey: survey}
}

// Style is a formatter that works as a filter.
type Style struct {
	Program
	Wants func(file string) bool
	// Chosen says that the project names this formatter. If not, it is held only to files that already follow it.
	Chosen bool
	// Filter formats standard input as the given file.
	Filter func(ctx context.Context, job lang.Job, file string) lang.Command
}

func (s Style) filter(ctx context.Context, job lang.Job, file string, content []byte) ([]byte, error) {
	if err := s.Require(job); err != nil {
		return content, err
	}
	cmd := s.Filter(ctx, job, file)
	cmd.Stdin, cmd.Unlogged = bytes.NewReader(content), true
	formatted, err := Run(ctx, job, cmd)
	if err != nil || len(formatted) == 0 {
		return content, err
	}
	return formatted, nil
}

// wasUnformatted reports whether the base has the file, and not as the formatter would write it.
func (s Style) wasUnformatted(ctx context.Context, job lang.Job, file string) bool {
	old, err := job.Diff.From.Read(ctx, job.Diff.Formerly(ctx, file))
	if err != nil {
		return false
	}
	formatted, err := s.filter(ctx, job, file, old)
	return err != nil || !bytes.Equal(old, formatted)
}

// Format does the work of lang.Formatter.
func (s Style) Format(ctx context.Context, job lang.Job, file string, content []byte) ([]byte, error) {
	if !s.Wants(file) || Foreign(file) {
		return content, nil
	}
	formatted, _ := s.filter(ctx, job, file, content) // what does not parse stays as it is, and the gate tells of a missing tool
	if !s.Chosen && !bytes.Equal(formatted, content) && s.wasUnformatted(ctx, job, file) {
		return content, ctx.Err()
	}
	return formatted, ctx.Err()
}

// Check is the gate that holds changed files to the style.
func (s Style) Check(name string, required bool) lang.Check {
	return lang.Check{
		Name: name, Tier: finding.TierFast, Required: required, Run: s.check,
		Survey: func(_ context.Context, job lang.Job) lang.Prospect {
			return s.Prospect(job, s.Name+" on changed files")
		},
	}
}

func (s Style) check(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	outcome := lang.Outcome{Coverage: []string{"Only changed files are checked."}}
	files := Changed(job, s.Wants)
	probed := false
	// A formatter that fails on no input at all is broken. One that fails on a file has met a syntax error.
	probe := func() error {
		probed = true
		_, err := s.filter(ctx, job, job.Project+"/probe", []byte("\n"))
		return err
	}
	if job.Baseline {
		return outcome, probe()
	}
	for _, file := range files {
		if info, err := os.Lstat(job.Abs(file)); err != nil || !info.Mode().IsRegular() {
			continue
		}
		content, err := job.Diff.To.Read(ctx, file)
		if err != nil {
			return outcome, err
		}
		formatted, err := s.filter(ctx, job, file, content)
		switch {
		case err != nil:
			if !probed {
				if err := probe(); err != nil {
					return lang.Outcome{}, err
				}
			}
			outcome.Coverage = append(outcome.Coverage, s.Name+" could not read "+file+".")
		case bytes.Equal(formatted, content):
		case s.wasUnformatted(ctx, job, file):
			outcome.Coverage = append(outcome.Coverage, file+" was not formatted on the base either.")
		default:
			outcome.Findings = append(outcome.Findings, lang.Unformatted(s.Name, file, content, formatted))
		}
	}
	return outcome, s.Require(job)
}

// Touched reports whether the change has a file of the language in the job's project.
func Touched(job lang.Job, language lang.Language) bool {
	return slices.ContainsFunc(job.Diff.Paths(), func(file string) bool {
		return lang.Within(job.Project, file) && language.Role(file) != lang.Unclaimed
	})
}
