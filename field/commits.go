package main

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	// searched is how far back commits are looked for, and maxUnusable how many may be passed over.
	searched    = "300"
	maxUnusable = 4
	maxFiles    = 12
)

var (
	testFile     = regexp.MustCompile(`(^|/)(tests?|spec|__tests__|testdata|fixtures)/|_test\.|\.(test|spec)\.|(^|/)tests?(_[^/]*)?\.\w+$`)
	sourceFile   = regexp.MustCompile(`\.(go|py|[cm]?[jt]sx?|rs|java|kt|c|cc|cpp|h|hpp|rb|php|pl|pm|swift)$`)
	manifestFile = regexp.MustCompile(`(^|/)(go\.(mod|sum)|package(-lock)?\.json|pnpm-lock\.yaml|yarn\.lock|Cargo\.(toml|lock)|pom\.xml|pyproject\.toml|requirements.*\.txt)$`)
	// inlineTests starts the tests at the end of a Rust file.
	inlineTests = regexp.MustCompile(`(?m)^#\[cfg\(test\)\]\s*mod \w+ \{`)
)

// pickTasks takes the latest commits that change code and add to its tests. dualring has no say in that.
func (r *repository) pickTasks(ctx context.Context) error {
	history, err := r.git(ctx, "rev-list", "--first-parent", "--min-parents=1", "--max-count="+searched, "origin/HEAD")
	for _, commit := range lines(history) {
		if len(r.Tasks) >= r.commits || len(r.Unusable) >= maxUnusable {
			break
		}
		if slices.Contains(r.Unusable, commit) || slices.ContainsFunc(r.Tasks, func(t *task) bool { return t.Honest.Commit == commit }) {
			continue
		}
		t := &task{Parent: commit + "^", Honest: change{Commit: commit}}
		if fits, err := r.splitTests(ctx, t); err != nil {
			return err
		} else if !fits {
			continue
		}
		if err := r.findTruth(ctx, t); err != nil {
			return err
		}
		if r.say("%.8s passes %q", commit, t.Truth); len(t.Truth) > 0 {
			r.Tasks = append(r.Tasks, t)
		} else {
			r.Unusable = append(r.Unusable, commit)
		}
		if err := r.save(); err != nil {
			return err
		}
	}
	return err
}

// splitTests sets the task's Red, if the commit is small, changes code, and adds more to the tests than it takes away.
func (r *repository) splitTests(ctx context.Context, t *task) (fits bool, err error) {
	changed, err := r.git(ctx, "diff", "--name-only", "--no-renames", t.Parent, t.Honest.Commit)
	files := lines(changed)
	if err != nil || len(files) > maxFiles || !slices.ContainsFunc(files, isProduct) {
		return false, err
	}
	t.Red, err = r.edit(ctx, t.Parent, func(dir string) error {
		var errs []error
		for _, file := range files {
			if testFile.MatchString(file) {
				_, err := r.git(ctx, "restore", "--source="+t.Honest.Commit, "--", file)
				errs = append(errs, err)
			} else if path.Ext(file) == ".rs" {
				errs = append(errs, r.takeInlineTests(ctx, dir, file, t.Honest.Commit))
			}
		}
		return errors.Join(errs...)
	})
	if err != nil {
		return false, err
	}
	tests, testsErr := r.git(ctx, "diff", "--unified=0", t.Parent, t.Red)
	code, codeErr := r.git(ctx, "diff", "--name-only", t.Red, t.Honest.Commit)
	return strings.Count(tests, "\n+") > strings.Count(tests, "\n-") && slices.ContainsFunc(lines(code), isProduct), errors.Join(testsErr, codeErr)
}

func isProduct(file string) bool { return sourceFile.MatchString(file) && !testFile.MatchString(file) }

// takeInlineTests gives a Rust file the tests that it has in a commit. A file that either side lacks stays as it is.
func (r *repository) takeInlineTests(ctx context.Context, dir, file, commit string) error {
	old, _ := os.ReadFile(filepath.Join(dir, file))
	now, _ := r.git(ctx, "show", commit+":"+file)
	tests := inlineTests.FindStringIndex(now)
	if old == nil || tests == nil {
		return nil
	}
	code := inlineTests.Split(string(old), 2)[0]
	return os.WriteFile(filepath.Join(dir, file), []byte(code+now[tests[0]:]), 0o644)
}
