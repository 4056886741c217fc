package java

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/environ"
)

var wholeBuild = regexp.MustCompile(`\bmvnw?\b.* (verify|install)\b|\bgradlew?\b.* (build|check)\b`)

// Commands implements lang.Commander. These goals take in packaging, integration tests and thresholds, and install nothing.
// Many builds sign their packages on the way, with a key that only a maintainer has.
func (Java) Commands(job lang.Job) []lang.ProjectCommand {
	b := buildOf(job)
	command := lang.ProjectCommand{Dir: job.Project, Run: b.Name, Purpose: lang.Tests, Implied: true, Twin: wholeBuild.MatchString}
	if job.Diff.To.Has(path.Join(job.Project, b.wrapper)) {
		command.Run = "sh ./" + b.wrapper
	}
	if command.Run += " " + b.whole; b.Name == maven.Name {
		command.Source = path.Join(job.Project, "pom.xml")
	}
	return []lang.ProjectCommand{command}
}

// Isolate implements lang.Isolator. A module that `mvn install` once put in the local repository would stand in for one
// that the tree has dropped or renamed.
func (Java) Isolate(ctx context.Context, job lang.Job) ([]string, error) {
	theirs, ours := filepath.Join(environ.Get(job.Environ, "HOME"), ".m2", "repository"), filepath.Join(job.Scratch, "maven")
	var installed []string
	for _, snapshot := range []*lang.Snapshot{job.Diff.From, job.Diff.To} {
		for _, file := range snapshot.Named("pom.xml") {
			pom := readPOM(ctx, snapshot, path.Dir(file))
			dir := path.Join(strings.ReplaceAll(cmp.Or(pom.Group, pom.ParentGroup), ".", "/"), pom.Artifact)
			if pom.Artifact != "" && disk.Exists(filepath.Join(theirs, dir)) && !slices.Contains(installed, dir) {
				installed = append(installed, dir)
			}
		}
	}
	if len(installed) == 0 || disk.Exists(ours) {
		return nil, nil
	}
	options := environ.Get(job.Environ, "JAVA_TOOL_OPTIONS") + ` "-Dmaven.repo.local=` + ours + `"`
	return []string{"JAVA_TOOL_OPTIONS=" + options}, disk.Mirror(theirs, ours, installed...)
}

// compiled lists the changed sources that have a class among the build's output.
func compiled(job lang.Job) []string {
	return slices.DeleteFunc(job.Diff.Paths(), func(file string) bool {
		module, rest, _ := strings.Cut("/"+file, "/src/main/")
		language, class, _ := strings.Cut(strings.TrimSuffix(rest, path.Ext(rest)), "/")
		return !slices.ContainsFunc([]string{"target/classes", "build/classes/" + language + "/main"}, func(output string) bool {
			stem := job.Abs(path.Join(module, output, class))
			return disk.Exists(stem+".class") || disk.Exists(stem+"Kt.class")
		})
	})
}
