package tool

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
)

var foreignFolder = regexp.MustCompile(`(^|/)(node_modules|vendor|third_party|testdata|test-data|test_data|(__)?fixtures(__)?|Pods|Carthage|src/test/resources|src/it)/`)

// Foreign reports whether a file is in a folder of other people's code, or of samples that tests read.
func Foreign(file string) bool { return foreignFolder.MatchString(file) }

// Files lists the project's own files that are wanted.
func Files(job lang.Job, want func(file string) bool) []string {
	var files []string
	for _, file := range job.Diff.To.Under(job.Project) {
		if want(file) && !Foreign(file) {
			files = append(files, file)
		}
	}
	return files
}

// Changed lists the project's own files that are wanted, and that the change adds or modifies.
func Changed(job lang.Job, want func(file string) bool) []string {
	var files []string
	for _, change := range job.Diff.Changes {
		if file := change.Path; lang.Within(job.Project, file) && job.Diff.To.Has(file) && want(file) && !Foreign(file) {
			files = append(files, file)
		}
	}
	return files
}

// Nearest is the first file of one of the names in a folder or above it, or "".
func Nearest(snapshot *lang.Snapshot, dir string, names ...string) string {
	for dir := range lang.Ancestors(path.Join(dir, "file")) {
		for _, name := range names {
			if snapshot.Has(path.Join(dir, name)) {
				return path.Join(dir, name)
			}
		}
	}
	return ""
}

// Folders lists the folders that hold a file of one of the names, but for foreign and hidden ones.
func Folders(snapshot *lang.Snapshot, names ...string) []string {
	var dirs []string
	for _, file := range snapshot.Named(names...) {
		if !Foreign(file) && !strings.Contains("/"+file, "/.") {
			dirs = append(dirs, path.Dir(file))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// Text is a file of the tree, or "" if it cannot be read.
func Text(ctx context.Context, snapshot *lang.Snapshot, file string) string {
	content, _ := snapshot.Read(ctx, file)
	return strings.TrimPrefix(string(content), "\ufeff")
}
