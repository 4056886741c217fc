package tool

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"sync"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// Style is a formatter that works as a filter.
type Style struct {
	Program
	Wants func(file string) bool
	// Chosen says that the project names this formatter. If not, it is held only to files that already follow it.
	Chosen bool
	// Pure says that it reads no settings file, so that what it has once left alone it always will.
	Pure bool
	// Filter formats standard input as the given file.
	Filter func(ctx context.Context, job lang.Job, file string) lang.Command
}

// settled holds sums of the runs of Pure formatters that changed nothing.
var settled sync.Map

func (s Style) filter(ctx context.Context, job lang.Job, file string, content []byte) ([]byte, error) {
	if err := s.Require(job); err != nil {
		return content, err
	}
	cmd := s.Filter(ctx, job, file)
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s", s.Identity(job), cmd.Argv, cmd.Dir, content))
	if _, known := settled.Load(key); known {
		return content, nil
	}
	cmd.Stdin, cmd.Unlogged = bytes.NewReader(content), true
	formatted, err := Run(ctx, job, cmd)
	if err != nil || len(formatted) == 0 {
		return content, err
	}
	if s.Pure && bytes.Equal(formatted, content) {
		settled.Store(key, nil)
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
func (s Style) Check(name string) lang.Check {
	return lang.Check{
		Name: name, Tier: finding.TierFast, Linter: true, Run: s.check,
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
