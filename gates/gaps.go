package gates

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// The rules of findings that several gates make.
const (
	ruleFlaky       = "flaky"
	ruleFailsOnBase = "fails-on-base"
	ruleUntested    = "untested"
	ruleNotRun      = "not-run"
)

// gap records something that was not verified, as a phrase for people.
func (l *ledger) gap(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.gaps = append(l.gaps, fmt.Sprintf(format, args...))
}

const maxGaps = 30

func (l *ledger) cleanGaps(clean func(string) string) (gaps []string) {
	all := slices.Compact(slices.Sorted(slices.Values(l.gaps)))
	for _, gap := range all[:min(len(all), maxGaps)] {
		gaps = append(gaps, finding.Clip(clean(gap), 500))
	}
	if len(all) > maxGaps {
		gaps = append(gaps, fmt.Sprintf("%d more such things", len(all)-maxGaps))
	}
	return gaps
}

// some lists the first few names, and counts the rest.
func some(names []string) string {
	const few = 5
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}

// subjects names the tests, or else the files, that findings are about.
func subjects(found []finding.Finding) string {
	var names []string
	for _, f := range found {
		names = append(names, cmp.Or(f.Test, f.File, finding.Clip(f.String(), 80)))
	}
	return some(names)
}

// changedCode lists the product files of a project that the change touches.
func (s *site) changedCode(p project) []string {
	return slices.DeleteFunc(s.diff.Paths(), func(file string) bool {
		role, language := s.runner.roles.Of(file)
		owner, owned := s.owner(language, file)
		return role != lang.Product || !owned || owner.dir != p.dir || owner.testGate() != p.testGate()
	})
}

// nameUnseen names the changed code that no gate was seen to compile or to run, and what a clone may not get.
func (j *judgment) nameUnseen(context.Context) error {
	seen := map[string]bool{}
	for file, lines := range j.trial.covered() {
		seen[file] = len(lines) == 0 || slices.Contains(slices.Collect(maps.Values(lines)), true)
	}
	built := j.book.built
	for _, b := range j.trial {
		built = append(built, b.Built...)
	}
	for _, file := range built {
		seen[file] = true
	}
	unseen := slices.DeleteFunc(j.site.diff.Paths(), func(file string) bool {
		role, _ := j.runner.roles.Of(file)
		return role != lang.Product || seen[file] || !j.site.diff.To.Has(file)
	})
	for _, change := range j.site.diff.Changes {
		if change.Submodule {
			j.book.gap("the new commit of the submodule %s came from your checkout, and may not have been pushed", change.Path)
		}
	}
	if len(unseen) > 0 {
		j.book.gap("no gate was seen to build or run %s", some(unseen))
	}
	return nil
}

// Blockers lists those of every gate.
func Blockers(results []finding.GateResult) (blockers []finding.Finding) {
	for _, result := range results {
		blockers = append(blockers, finding.Blockers(result.Findings)...)
	}
	return blockers
}
