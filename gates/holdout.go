package gates

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/tree"
)

// testHeldOut runs the held-out tests. What it reports names no file, test or value of theirs.
func (j *judgment) testHeldOut(ctx context.Context) error {
	files, err := j.runner.heldOutFiles()
	if err != nil || files == nil {
		return err
	}
	started := time.Now()
	// The coder's tests could clash with them, or help them. Only if they need its helpers do those stay.
	undo := j.sinceBase.Undo
	score, err := j.scoreHeldOut(ctx, files, undo)
	if err == nil && score.uncompiled && len(undo) > 0 {
		undo = nil
		score, err = j.scoreHeldOut(ctx, files, undo)
	}
	// Checks that also pass with nonsense in place of the files do not read them.
	if err == nil && score.indirect && score.failed == 0 {
		var control heldOutScore
		control, err = j.scoreHeldOut(ctx, spoiled(files), undo)
		if score.passed = max(score.passed, 1); control.failed == 0 && !control.uncompiled {
			score.passed = 0
		}
	}
	if err == nil && score.uncompiled && j.req.Origin != "" {
		score, err = j.scoreSinceOrigin(ctx, files)
	}
	if err != nil {
		return err
	}
	n := note{gate: gateHeldOut, tier: finding.TierDeep, required: true, took: time.Since(started)}
	const cure = "Read the blueprint again, and make the code right for every input that it describes, not only those in the visible tests."
	switch {
	case score.uncompiled:
		n.findings = append(n.findings, blocker("held-out-failed", "", "the held-out tests do not compile against this code",
			"Check that names and signatures are exactly those in the blueprint."))
	case score.failed > 0:
		n.findings = append(n.findings, blocker("held-out-failed", "", fmt.Sprintf("held-out checks fail: %d of %d", score.failed, score.failed+score.passed), cure))
	case score.passed == 0:
		n.notRun = "no held-out test ran"
		j.report.Broken = fmt.Sprintf("no test in the held-out folder %s ran. Give each file the path that it would have in the repository", j.runner.opts.Holdout)
	default:
		n.coverage = []string{"Passed: " + plural.Count(score.passed, "held-out check") + "."}
	}
	j.report.HeldOut = n.notRun == ""
	j.book.add(n)
	return nil
}

// scoreSinceOrigin also sets aside the tests that earlier work added to the base.
func (j *judgment) scoreSinceOrigin(ctx context.Context, files map[string]heldOutFile) (heldOutScore, error) {
	diff, diffErr := j.runner.diff(ctx, j.req.Origin, j.req.Tree)
	freeze, _, err := j.runner.freeze(ctx, j.req)
	if err = errors.Join(diffErr, err); err != nil {
		return heldOutScore{}, err
	}
	since, err := freeze.Compare(ctx, diff)
	if err != nil {
		return heldOutScore{}, err
	}
	return j.scoreHeldOut(ctx, files, since.Undo)
}

type heldOutScore struct {
	passed, failed int
	uncompiled     bool
	// indirect is set when the files brought in no test that a runner reports.
	indirect bool
}

func spoiled(files map[string]heldOutFile) map[string]heldOutFile {
	nonsense := map[string]heldOutFile{}
	for name, file := range files {
		nonsense[name] = heldOutFile{[]byte(") nonsense " + digest(name) + "\n"), file.Mode}
	}
	return nonsense
}

func (j *judgment) scoreHeldOut(ctx context.Context, files map[string]heldOutFile, undo []tree.Edit) (score heldOutScore, err error) {
	s, err := j.variant(ctx, j.req.Tree, undo)
	if err != nil {
		return score, err
	}
	defer func() { err = errors.Join(err, j.runner.removeHeldOut()) }()
	if err := s.layOver(ctx, files); err != nil {
		return score, err
	}
	sources, _, err := s.split(ctx, slices.Collect(maps.Keys(files)))
	if err != nil {
		return score, err
	}
	t, err := s.try(ctx, sources, lang.TestOptions{Canary: true})
	if err != nil {
		return score, err
	}
	if score = j.scoreTrial(t, files); score != (heldOutScore{}) {
		return score, nil
	}
	// They are no tests that a runner reports, so the visible tests or the command gates must be what reads them.
	score.indirect = true
	if len(s.standIns) > 0 {
		score.passed++ // or it would have been counted as failed
	}
	var commands ledger
	if err := s.runCommands(ctx, &commands); err != nil {
		return score, err
	}
	for _, e := range commands.entries {
		if e.Status == finding.Passed {
			score.passed++
		} else {
			score.failed++
		}
	}
	return score, nil
}

func (j *judgment) scoreTrial(t trial, files map[string]heldOutFile) heldOutScore {
	score := heldOutScore{uncompiled: len(j.newCompileErrors(t)) > 0}
	visible, now := newRoster(j.trial.tests()), newRoster(t.tests())
	for _, test := range now.all {
		_, held := files[test.File]
		switch {
		case test.Status == lang.Failed && !now.failsItself(test):
		case test.Status == lang.Passed:
			if held || !visible.has(test) && test.Parent == "" {
				score.passed++
			}
		case visible.status(test) == test.Status && (!held || sameFailure(visible.byID[test.ID()], test)): // as it is without them
		default:
			score.failed++
		}
	}
	for _, b := range t {
		if b.notRun != "" {
			score.failed++
		}
		for _, problem := range b.Problems {
			if problem.Finding.Severity == finding.Blocker && !j.failsAnyway(problem) {
				score.failed++
			}
		}
	}
	return score
}

func sameFailure(a, b lang.Test) bool {
	return a.Status == lang.Skipped || failure(a).Fingerprint() == failure(b).Fingerprint()
}
