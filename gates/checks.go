package gates

import (
	"context"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/plural"
)

// sideBySide is how many tools run at once. Each spends part of its time waiting.
var sideBySide = max(runtime.NumCPU(), 4)

const skipped = "it is named in gates.skip"

func (r *Runner) skips(gate string) bool { return slices.Contains(r.opts.Settings.Skip, gate) }

// runChecks runs the picked checks of every project side by side.
func (s *site) runChecks(ctx context.Context, book *ledger, pick func(lang.Check) bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sideBySide)
	start := func(dir string, checks []lang.Check) {
		for _, check := range checks {
			if pick(check) && (check.Applies == nil || check.Applies(s.job(check.Name, dir))) {
				group.Go(func() error { return s.runCheck(ctx, book, check, dir) })
			}
		}
	}
	for _, p := range s.projects {
		start(p.dir, p.language.Checks(s.job(p.language.Name(), p.dir)))
	}
	if s.runner.opts.Settings.Detect {
		start(".", s.runner.checks)
	}
	return group.Wait()
}

func (s *site) runCheck(ctx context.Context, book *ledger, check lang.Check, dir string) error {
	if s.runner.skips(check.Name) {
		book.add(note{gate: check.Name, tier: check.Tier, notRun: skipped, coverage: []string{"Nothing was checked: " + skipped + "."}})
		return nil
	}
	place := check.Name + " in " + dir
	if check.Linter && s.base != nil {
		reason, tried := s.base.Linters[place]
		if check.Required = tried; reason != "" { // without the base's findings, none could be told to be new
			book.add(note{gate: check.Name, tier: check.Tier, notRun: reason})
			return nil
		}
	}
	started := time.Now()
	outcome, err := check.Run(ctx, s.job(check.Name, dir))
	n := note{gate: check.Name, tier: check.Tier, required: check.Required, coverage: outcome.Coverage, built: outcome.Built, took: time.Since(started)}
	if reason, ok := unavailable(err); ok {
		n.notRun = reason
	} else if err != nil {
		return fmt.Errorf("gate %s: %w", check.Name, err)
	}
	if check.Linter {
		n.linter = map[string]string{place: s.clean(n.notRun)}
	}
	if check.Advisory {
		for i := range outcome.Findings {
			outcome.Findings[i].Severity = finding.Warning
		}
	}
	var old int
	if n.findings, old = s.onlyNew(check.Name, outcome.Findings); old > 0 {
		n.coverage = append(n.coverage, fmt.Sprintf("Left out, as the base has them too: %s.", plural.Count(old, "finding")))
	}
	book.add(n)
	return nil
}

// onlyNew drops the findings that the base had too, and counts them.
func (s *site) onlyNew(gate string, found []finding.Finding) ([]finding.Finding, int) {
	if s.base == nil || len(found) == 0 {
		return found, 0
	}
	var unverified, rest []finding.Finding
	for _, f := range found {
		f.Gate, f.Detail = gate, s.clean(f.Detail)
		if f.Rule == lang.RuleCompile && s.touches(path.Dir(f.File)) {
			unverified = append(unverified, f)
		} else {
			rest = append(rest, f)
		}
	}
	fresh := lang.OnlyNew(s.base.Findings[gate], rest, func(file string) bool { return file != "" && !s.diff.To.Has(file) })
	return append(unverified, fresh...), len(rest) - len(fresh)
}

// touches reports whether the change has code directly in a folder.
func (s *site) touches(dir string) bool {
	return slices.ContainsFunc(s.diff.Paths(), func(file string) bool {
		role, _ := s.runner.roles.Of(file)
		return path.Dir(file) == dir && role != lang.Unclaimed
	})
}

// clean makes a tool's text safe to keep, and the same in every checkout.
func (s *site) clean(text string) string {
	if s.root != "" {
		text = strings.ReplaceAll(text, s.root+"/", "")
	}
	return s.runner.redactor.String(text)
}
