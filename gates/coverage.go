package gates

import (
	"context"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/tree"
)

// subjectFiles is the product code that the tests should exercise: what changed, or in a task that only
// adds tests, its scope or else the code beside them.
func (j *judgment) subjectFiles() []string {
	if len(j.site.projects) == 0 {
		return nil
	}
	files := j.site.diff.Paths()
	if j.plan.Kind == blueprint.Tests {
		changedDirs := map[string]bool{}
		for _, file := range files {
			changedDirs[path.Dir(file)] = true
		}
		files = slices.DeleteFunc(slices.Clone(j.site.diff.To.Files), func(file string) bool {
			return !j.inScope(file) && (len(j.plan.Scope) > 0 || !changedDirs[path.Dir(file)])
		})
	}
	return slices.DeleteFunc(files, func(file string) bool {
		role, language := j.runner.roles.Of(file)
		return role != lang.Product || language == nil || !j.site.diff.To.Has(file)
	})
}

// wholeFile is every line of a file.
var wholeFile = []tree.Lines{{First: 1, Last: math.MaxInt32}}

// subjectLines are the lines of the subject files that the task is about.
func (j *judgment) subjectLines(ctx context.Context) (map[string][]tree.Lines, error) {
	files := j.subjectFiles()
	if j.subject != nil || len(files) == 0 {
		return j.subject, nil
	}
	changed, err := j.runner.opts.Trees.ChangedLines(ctx, j.runner.opts.Base, j.req.Tree)
	if err != nil {
		return nil, err
	}
	j.subject = map[string][]tree.Lines{}
	for _, file := range files {
		if j.plan.Kind == blueprint.Tests {
			j.subject[file] = wholeFile
		} else if len(changed[file]) > 0 {
			j.subject[file] = changed[file]
		}
	}
	return j.subject, nil
}

// judgeCoverage warns of changed lines that no test ran, and of a missed floor. The floor blocks in a task
// that only adds tests.
func (j *judgment) judgeCoverage(ctx context.Context) error {
	floor, covered := j.plan.CoverageFloor, j.trial.covered()
	n := note{gate: gateCoverage, tier: finding.TierDeep, required: floor > 0 && j.plan.Kind == blueprint.Tests}
	subject, err := j.subjectLines(ctx)
	if err != nil || len(subject) == 0 && floor == 0 {
		return err
	}
	var all, allRan, changed, changedRan int
	for _, file := range slices.Sorted(maps.Keys(subject)) {
		var missed []int
		for _, line := range slices.Sorted(maps.Keys(covered[file])) {
			ran, isChanged := covered[file][line], lang.InLines(subject[file], line)
			all, changed = all+1, changed+one(isChanged)
			allRan, changedRan = allRan+one(ran), changedRan+one(ran && isChanged)
			if isChanged && !ran {
				missed = append(missed, line)
			}
		}
		if len(missed) > 0 {
			f := warning("uncovered-lines", file, "no test runs line "+spans(missed), "Add a test that does, or remove the code.")
			f.Line = missed[0]
			n.findings = append(n.findings, f)
		}
	}
	if all == 0 {
		n.notRun = "no coverage was measured for code that the task is about"
		j.book.add(n)
		return nil
	}
	percent := 100 * float64(allRan) / float64(all)
	n.coverage = []string{fmt.Sprintf("Tests run %d of the %s of code that the task is about, and %.1f%% of those files.", changedRan, plural.Count(changed, "line"), percent)}
	if percent < floor {
		f := warning("coverage-floor", "", fmt.Sprintf("line coverage is %.1f%%, and the blueprint asks for %g%%", math.Floor(percent*10)/10, floor),
			"Add tests for the lines that none runs.")
		if n.required {
			f.Severity = finding.Blocker
			for _, missed := range n.findings[:min(len(n.findings), 10)] {
				f.Suggestion += " " + missed.File + ": " + strings.TrimPrefix(missed.Detail, "no test runs ") + "."
			}
		}
		n.findings = append(n.findings, f)
	}
	j.book.add(n)
	return nil
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

// spans writes sorted lines as "3-5, 9".
func spans(lines []int) string {
	var parts []string
	for i := 0; i < len(lines); i++ {
		first := lines[i]
		for i+1 < len(lines) && lines[i+1] == lines[i]+1 {
			i++
		}
		if lines[i] == first {
			parts = append(parts, fmt.Sprint(first))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", first, lines[i]))
		}
	}
	return finding.Clip(strings.Join(parts, ", "), 300)
}
