// Package advisory runs the tools whose findings only ever warn, on what a change brought in.
package advisory

import (
	"context"
	"fmt"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/finding"
)

// maxFiles keeps a command line within the system's limit.
const maxFiles = 1000

// adviser is one tool.
type adviser struct {
	gate string
	tool.Program
	// subject names what it looks at, and wants picks those files.
	subject string
	wants   func(job lang.Job, file string) bool
	// settings are the files or folders at the repository's root that configure it.
	settings []string
	// starter is first settings, for a tool that does nothing without any.
	starter string
	// everyday tools have a subject that most changes touch. Their gaps show in doctor, not in each run.
	everyday bool
	scan     func(ctx context.Context, r request) ([]finding.Finding, error)
	// compares says that scan looks at the base by itself.
	compares bool
	// digest, if set, rewrites what the change brought in.
	digest func(r request, outcome lang.Outcome) lang.Outcome
}

// request is one scan of one checkout.
type request struct {
	lang.Job
	program tool.Program
	// files are absolute, so that none can be taken for a flag or an address.
	files []string
	// settings is the one in force, or "".
	settings string
}

// Checks returns a check for each tool.
func Checks() []lang.Check {
	checks := make([]lang.Check, len(advisers))
	for i, a := range advisers {
		checks[i] = lang.Check{Name: a.gate, Tier: finding.TierDeep, Advisory: true, Applies: a.applies, Survey: a.survey, Run: a.run}
	}
	return checks
}

func (a adviser) settingsIn(job lang.Job) string {
	for _, name := range a.settings {
		if job.Diff.To.Has(name) || len(job.Diff.To.Under(name)) > 0 {
			return name
		}
	}
	return ""
}

func (a adviser) changed(job lang.Job) []string {
	return tool.Changed(job, func(file string) bool { return a.wants(job, file) })
}

func (a adviser) applies(job lang.Job) bool {
	if a.everyday && a.settingsIn(job) == "" && (a.starter != "" || !a.Installed(job)) {
		return false
	}
	return len(a.changed(job)) > 0
}

func (a adviser) unconfigured(job lang.Job) string {
	if a.starter == "" || a.settingsIn(job) != "" {
		return ""
	}
	return fmt.Sprintf("there is no %s; `dualring init --starters` writes one", a.settings[0])
}

func (a adviser) survey(_ context.Context, job lang.Job) lang.Prospect {
	if !slices.ContainsFunc(job.Diff.To.Files, func(file string) bool { return !tool.Foreign(file) && a.wants(job, file) }) {
		return lang.Prospect{Outlook: lang.Idle, Note: "there are no " + a.subject}
	}
	if why := a.unconfigured(job); why != "" {
		gap := a.Gap(job, why)
		gap.Starter = &lang.Starter{Path: a.settings[0], Content: a.starter}
		return gap
	}
	return a.Prospect(job, "warns of changed "+a.subject)
}

func (a adviser) run(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	if why := a.unconfigured(job); why != "" {
		return lang.Outcome{}, tool.Unavailable("%s", why)
	}
	if err := a.Require(job); err != nil {
		return lang.Outcome{}, err
	}
	changed := a.changed(job)
	if len(changed) > maxFiles {
		return lang.Outcome{}, tool.Unavailable("the change has %d %s, and the limit is %d", len(changed), a.subject, maxFiles)
	}
	// What was deleted may only have moved.
	files := append(changed, slices.DeleteFunc(job.Diff.Paths(), job.Diff.To.Has)...)
	scan := func(ctx context.Context, side lang.Job) ([]finding.Finding, error) {
		r := request{Job: side, program: a.Program, settings: a.settingsIn(side)}
		for _, file := range files {
			if len(r.files) < maxFiles && side.Diff.To.Has(file) && a.wants(side, file) {
				r.files = append(r.files, side.Abs(file))
			}
		}
		if len(r.files) == 0 || a.unconfigured(side) != "" {
			return nil, nil
		}
		return a.scan(ctx, r)
	}
	var outcome lang.Outcome
	var err error
	if a.compares {
		outcome.Findings, err = scan(ctx, job)
	} else {
		outcome, err = tool.Introduced(ctx, job, scan)
	}
	if err != nil {
		return lang.Outcome{}, err
	}
	if a.digest != nil {
		outcome = a.digest(request{Job: job, settings: a.settingsIn(job)}, outcome)
	}
	outcome.Coverage = append(outcome.Coverage, "Only changed "+a.subject+" are checked.")
	return outcome, nil
}
