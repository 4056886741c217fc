package tool

import (
	"context"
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

// Touched reports whether the change has a file of the language in the job's project.
func Touched(job lang.Job, language lang.Language) bool {
	return slices.ContainsFunc(job.Diff.Paths(), func(file string) bool {
		return lang.Within(job.Project, file) && language.Role(file) != lang.Unclaimed
	})
}
