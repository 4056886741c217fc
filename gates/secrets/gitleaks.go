package secrets

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/finding"
)

var gitleaks = tool.Program{Name: "gitleaks", Install: "go install github.com/zricethezav/gitleaks/v8@latest"}

const (
	gitleaksSettings = ".gitleaks.toml"
	gitleaksIgnore   = ".gitleaksignore"
)

// gitleaksCheck is the gate for repositories that configure gitleaks, and so require it, or for the others.
func (s scanner) gitleaksCheck(configured bool) lang.Check {
	fits := func(job lang.Job) bool { return job.Diff.From.Has(gitleaksSettings) == configured }
	return lang.Check{
		Name: "gitleaks", Tier: finding.TierDeep, Required: configured, Run: s.gitleaks,
		Applies: func(job lang.Job) bool { return fits(job) && (configured || changes(job) && gitleaks.Installed(job)) },
		Survey: func(_ context.Context, job lang.Job) lang.Prospect {
			if !fits(job) {
				return lang.Prospect{}
			}
			return gitleaks.Prospect(job, "on added lines")
		},
	}
}

// gitleaks scans copies of the changed files under the base's settings, so that a change cannot excuse itself.
func (s scanner) gitleaks(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	if err := gitleaks.Require(job); err != nil {
		return lang.Outcome{}, err
	}
	c, err := readChange(ctx, job.Diff)
	outcome := lang.Outcome{Coverage: append(c.coverage, "Only added lines of text are judged.")}
	if err != nil || len(c.additions) == 0 {
		return outcome, err
	}
	dir, err := os.MkdirTemp(job.Scratch, "gitleaks-")
	if err != nil {
		return lang.Outcome{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := c.copyTo(ctx, dir, job.Diff.From); err != nil {
		return lang.Outcome{}, err
	}
	report, err := tool.Report(ctx, job, func(file string) lang.Command {
		return lang.Command{Dir: dir, Argv: []string{
			gitleaks.Name, "dir", "--no-banner", "--redact", "--ignore-gitleaks-allow", "--exit-code=0", "--report-format=json", "--report-path=" + file, ".",
		}}
	})
	if err != nil {
		return lang.Outcome{}, err
	}
	var leaks []struct {
		RuleID, File       string
		StartLine, EndLine int
	}
	err = tool.Unreadable(gitleaks.Name, json.Unmarshal(report, &leaks))
	for _, leak := range leaks {
		i := slices.IndexFunc(c.additions, func(a addition) bool { return a.file == path.Clean(leak.File) })
		if i < 0 || !c.additions[i].brings(leak.StartLine, leak.EndLine) {
			continue
		}
		f := s.leak(c.additions[i], leak.StartLine, leak.RuleID, "what gitleaks takes for a secret, by its rule "+leak.RuleID)
		if leak.RuleID == "generic-api-key" { // a guess from a name and entropy
			f.Severity = finding.Warning
		}
		outcome.Findings = append(outcome.Findings, f)
	}
	return outcome, err
}

func (a addition) brings(first, last int) bool {
	return first >= 1 && first <= len(a.fresh) && slices.Contains(a.fresh[first-1:min(max(first, last), len(a.fresh))], true)
}

func (c change) copyTo(ctx context.Context, dir string, base *lang.Snapshot) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, a := range c.additions {
		if a.file != gitleaksSettings && a.file != gitleaksIgnore {
			err = errors.Join(err, root.MkdirAll(filepath.Dir(a.file), 0o700), root.WriteFile(a.file, slices.Concat(a.lines...), 0o600))
		}
	}
	for _, name := range []string{gitleaksSettings, gitleaksIgnore} {
		if base.Has(name) {
			err = errors.Join(err, root.WriteFile(name, []byte(tool.Text(ctx, base, name)), 0o600))
		}
	}
	return err
}
