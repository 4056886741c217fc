package builtin_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/finding"
)

func TestATestCannotHideAFileFromTheChecksBesideIt(t *testing.T) {
	t.Parallel()
	tested := t.TempDir() + "/tested"
	// This linter is slow to start: it reads the file only when the test has run.
	lint := lang.Check{Name: "lint", Tier: finding.TierBuild, Required: true, BesideTests: true}
	lint.Run = func(ctx context.Context, job lang.Job) (outcome lang.Outcome, _ error) {
		for !job.Baseline && !disk.Exists(tested) && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		if text, _ := job.ReadFile("code.txt"); len(text) > 0 {
			outcome.Findings = []finding.Finding{{Severity: finding.Blocker, Rule: "untidy", File: "code.txt"}}
		}
		return outcome, nil
	}
	run := gatetest.NewRun(t, func(opts gates.Options) *gates.Runner {
		opts.Settings.Commands = []gates.Command{{Name: "unit", JUnit: "out.xml", Run: `
			if [ -e code.txt ]; then sleep 0.05; : >code.txt; touch ` + tested + `; sleep 0.2; git checkout -q code.txt; fi
			echo '<testsuite><testcase name="one"/></testsuite>' >out.xml`}}
		return gates.New(opts, nil, lint)
	}, prose)
	assert.Contains(t, run.Judge(gatetest.Files{"code.txt": "untidy\n"}), "blocker untidy: code.txt")
}
