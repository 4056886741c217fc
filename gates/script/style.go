package script

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// Formatter is a program that formats standard input.
type Formatter struct {
	Name string
	Choice
	// Argv is followed by the file's path.
	Argv []string
}

// Style formats files with the formatters that their project chose, and with no other.
type Style struct {
	Gate       string
	Formatters []Formatter
	Open       Opener[Tools]

	// done keeps results, since delivery and the gate ask for the same ones. It is nil for a file that stays as it is.
	done sync.Map
}

// Format implements lang.Formatter.
func (s *Style) Format(ctx context.Context, job lang.Job, file string, content []byte) ([]byte, error) {
	for _, formatter := range s.Formatters {
		if used, _ := formatter.In(job); !used || formatter.unadopted(job) != "" {
			continue
		}
		tools, files, err := s.Open(ctx, job)
		if err == nil && slices.Contains(files, file) {
			content, err = s.apply(ctx, tools, formatter, file, content)
		}
		if err != nil {
			return nil, err
		}
	}
	return content, nil
}

func (s *Style) apply(ctx context.Context, tools Tools, formatter Formatter, file string, content []byte) ([]byte, error) {
	settings := Text(tools.Diff.To, formatter.Settings(tools.Diff.To, path.Dir(file)))
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s", formatter.Name, settings, file, content))
	if kept, ok := s.done.Load(key); ok {
		if formatted, differs := kept.([]byte); differs {
			return formatted, nil
		}
		return content, nil
	}
	argv := slices.Concat(formatter.Argv, tools.Arguments([]string{file}))
	answer, err := tools.AskWith(ctx, lang.Command{Argv: argv, Stdin: bytes.NewReader(content), Unlogged: true})
	if err != nil {
		return nil, err
	}
	formatted := answer.Stdout
	if answer.ExitCode != 0 {
		// Either the file does not parse, which other gates say, or the formatter is broken.
		probe, err := tools.AskWith(ctx, lang.Command{Argv: argv, Stdin: strings.NewReader("a = 1\n")})
		if err != nil {
			return nil, err
		} else if probe.ExitCode != 0 {
			return nil, probe.Failure()
		}
	}
	if answer.ExitCode != 0 || len(formatted) == 0 || bytes.Equal(formatted, content) { // some print nothing for a file that they ignore
		s.done.Store(key, nil)
		return content, nil
	}
	s.done.Store(key, formatted)
	return formatted, nil
}

// Checks has a gate for each formatter that the project uses.
func (s *Style) Checks(job lang.Job) []lang.Check {
	var checks []lang.Check
	for _, formatter := range s.Formatters {
		run := func(ctx context.Context, job lang.Job) (lang.Outcome, error) { return s.check(ctx, job, formatter) }
		checks = append(checks, formatter.gates(job, lang.Check{Name: formatter.Name, Tier: finding.TierFast, Run: run})...)
	}
	if len(checks) == 0 {
		return []lang.Check{Gap(s.Gate, finding.TierFast, "formatter")}
	}
	return checks
}

func (s *Style) check(ctx context.Context, job lang.Job, formatter Formatter) (lang.Outcome, error) {
	outcome := lang.Outcome{Coverage: []string{"Only changed files are checked."}}
	tools, files, err := s.Open(ctx, job)
	if err != nil || len(files) == 0 {
		return outcome, err
	}
	if job.Baseline { // it only has to be seen to run
		_, err = s.apply(ctx, tools, formatter, files[0], []byte("a = 1\n"))
		return outcome, err
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, file := range Changed(job, files) {
		group.Go(func() error {
			found, err := s.fault(ctx, tools, formatter, job.Diff.To, file)
			if err != nil || found == nil {
				return err
			}
			before, err := s.fault(ctx, tools, formatter, job.Diff.From, job.Diff.Formerly(ctx, file))
			mu.Lock()
			defer mu.Unlock()
			if before != nil {
				outcome.Coverage = append(outcome.Coverage, file+" was not formatted on the base either.")
			} else {
				outcome.Findings = append(outcome.Findings, found...)
			}
			return err
		})
	}
	err = group.Wait()
	slices.Sort(outcome.Coverage[1:])
	return outcome, err
}

// fault is the finding for a file that the formatter would change, or nil.
func (s *Style) fault(ctx context.Context, tools Tools, formatter Formatter, in *lang.Snapshot, file string) ([]finding.Finding, error) {
	if !in.Has(file) {
		return nil, nil
	}
	content, err := in.Read(ctx, file)
	if err != nil {
		return nil, err
	}
	want, err := s.apply(ctx, tools, formatter, file, content)
	if err != nil || bytes.Equal(want, content) {
		return nil, err
	}
	return []finding.Finding{lang.Unformatted(formatter.Name, file, content, want)}, nil
}
