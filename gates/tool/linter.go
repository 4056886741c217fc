package tool

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

var (
	// runnerFile matches the files that run tools or depend on them, and runnerFolders hold more of those.
	runnerFile = regexp.MustCompile(`(?i)^(.+\.(mk|sh|gradle(\.kts)?)|.*requirements.*|(gnu)?makefile(\.\w+)?|\.?justfile|` +
		`\.?(taskfile|pre-commit-config|lefthook|gitlab-ci|travis|drone|azure-pipelines|environment)\.ya?ml|jenkinsfile|` +
		`(magefile|tools)\.go|tox\.(ini|toml)|(noxfile|tasks|setup)\.py|\.?mise\.toml|\.tool-versions|` +
		`go\.mod|pyproject\.toml|setup\.cfg|pipfile|package\.json)$`)
	runnerFolders = strings.Fields(".github/workflows .github/actions .circleci .buildkite .husky .githooks .ci ci script scripts hack requirements")
	// inert matches comments, and the headings of settings.
	inert = regexp.MustCompile(`(?m)(^|\s)#.*|^\[.*\]\s*$`)
)

// Adopted reports whether a project does more than keep settings for a program: a script, hook, workflow or list of
// dependencies names it, or the settings name dualring. The base counts as much as the tree, so no change can switch it off.
func Adopted(job lang.Job, program, settings string) bool {
	word := regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(program) + `(-action|-check)?($|[^\w.-])`)
	return slices.ContainsFunc([]*lang.Snapshot{job.Diff.From, job.Diff.To}, func(tree *lang.Snapshot) bool {
		text := func(file string) string { return Text(context.Background(), tree, file) }
		if strings.Contains(text(settings), "dualring") {
			return true
		}
		return slices.ContainsFunc(Runners(tree, job.Project), func(file string) bool {
			return strings.Contains(text(file), program) && word.MatchString(inert.ReplaceAllString(text(file), ""))
		})
	})
}

// Runners lists the files that could run a tool on a project.
func Runners(tree *lang.Snapshot, project string) (files []string) {
	for dir := range lang.Ancestors(path.Join(project, "file")) {
		for _, file := range tree.Under(dir) {
			if name := strings.TrimPrefix(file, dir+"/"); !strings.Contains(name, "/") && runnerFile.MatchString(name) {
				files = append(files, file)
			}
		}
		for _, folder := range runnerFolders {
			files = append(files, tree.Under(path.Join(dir, folder))...)
		}
	}
	return files
}

// NotAdopted is the gate of a program that has settings, and is not Adopted. It never runs, and says so.
func NotAdopted(gate string, tier finding.Tier, program, settings string) lang.Check {
	reason := fmt.Sprintf("%s has settings for %s, but no script, hook, workflow or dependency names it; "+
		"to have it run anyway, write dualring in a comment there", settings, program)
	return lang.Check{Name: gate, Tier: tier, Run: func(context.Context, lang.Job) (lang.Outcome, error) {
		return lang.Outcome{}, &lang.Unavailable{Reason: reason}
	}}
}
