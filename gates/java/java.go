// Package java is the gates' language for Java, through Maven or Gradle.
package java

import (
	"context"
	"encoding/xml"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
)

// Java implements lang.Language. It needs no set-up: both build tools fetch what they need.
type Java struct{}

var _ interface {
	lang.Language
	lang.Narrower
	lang.Formatter
	lang.Refitter
	lang.Surveyor
} = Java{}

// Name implements lang.Language.
func (Java) Name() string { return "java" }

var (
	manifestFile = regexp.MustCompile(`(^|/)(pom\.xml|[^/]*\.gradle(\.kts)?|gradle\.(properties|lockfile)|libs\.versions\.toml|(maven|gradle)-wrapper\.properties)$`)
	settingsFile = regexp.MustCompile(`(^|/)(mvnw|gradlew|\.mvn/[^/]*|(gradle|maven)-wrapper\.jar|checkstyle/[^/]*\.xml|[^/]*(checkstyle|import-?control|suppressions)[^/]*\.xml)$`)
	sourceFile   = regexp.MustCompile(`\.(java|kt|groovy|scala)$`)
	testFolder   = regexp.MustCompile(`(^|/)src/(test\w*|\w+Test)/`)
)

// Role implements lang.Language.
func (Java) Role(file string) lang.Role {
	switch isSource, inTests := sourceFile.MatchString(file), testFolder.MatchString(file); {
	case isSource && inTests:
		return lang.TestCode
	case isSource && strings.Contains("/"+file, "/src/main/"):
		return lang.Product
	case inTests && strings.Contains(file, "/resources/"):
		return lang.Fixture
	case manifestFile.MatchString(file):
		return lang.Manifest
	case settingsFile.MatchString(file):
		return lang.Settings
	case isSource && !plainTest.MatchString(file):
		return lang.Product
	case isSource:
		return lang.TestCode
	}
	return lang.Unclaimed
}

// plainTest is a test outside the standard layout.
var plainTest = regexp.MustCompile(`(^|/)tests?/|Tests?\.\w+$`)

var (
	gradleSettings = []string{"settings.gradle", "settings.gradle.kts"}
	gradleBuilds   = []string{"build.gradle", "build.gradle.kts"}
)

// pom is what the gates need of a pom.xml.
type pom struct {
	Group       string   `xml:"groupId"`
	ParentGroup string   `xml:"parent>groupId"`
	Artifact    string   `xml:"artifactId"`
	Modules     []string `xml:"modules>module"`
	Optional    []string `xml:"profiles>profile>modules>module"`
}

func readPOM(ctx context.Context, snapshot *lang.Snapshot, dir string) (p pom) {
	decoder := xml.NewDecoder(strings.NewReader(tool.Text(ctx, snapshot, path.Join(dir, "pom.xml"))))
	decoder.CharsetReader = charset.NewReaderLabel
	_ = decoder.Decode(&p) // Maven will say what is wrong with it
	return p
}

// Projects implements lang.Language. A build with modules is one project.
func (Java) Projects(ctx context.Context, snapshot *lang.Snapshot) ([]string, error) {
	poms, modules := tool.Folders(snapshot, "pom.xml"), map[string]bool{}
	for _, dir := range poms {
		pom := readPOM(ctx, snapshot, dir)
		for _, module := range append(pom.Modules, pom.Optional...) {
			modules[path.Join(dir, strings.TrimSuffix(strings.TrimSpace(module), "pom.xml"))] = true
		}
	}
	dirs := slices.DeleteFunc(poms, func(dir string) bool { return modules[dir] })
	for _, dir := range tool.Folders(snapshot, slices.Concat(gradleSettings, gradleBuilds)...) {
		root := tool.Nearest(snapshot, dir, gradleSettings...)
		if (root == "" || path.Dir(root) == dir) && !modules[dir] && path.Base(dir) != "buildSrc" && !isAppShell(snapshot, dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return !slices.ContainsFunc(snapshot.Under(dir), sourceFile.MatchString) }), nil
}

// isAppShell recognises the untested Android wrapper of a React Native or Flutter app.
func isAppShell(snapshot *lang.Snapshot, dir string) bool {
	return path.Base(dir) == "android" && !slices.ContainsFunc(snapshot.Under(dir), testFolder.MatchString)
}

// Version implements lang.Language. It starts no process, as a JVM is slow to.
func (Java) Version(_ context.Context, job lang.Job) (string, error) {
	b := buildOf(job)
	return jvm.Identity(job) + b.Identity(job) + checkstyle.Identity(job) + formatter.Identity(job), b.require(job)
}

// Checks implements lang.Language.
func (j Java) Checks(job lang.Job) []lang.Check {
	return []lang.Check{formatCheck(job), checkstyleCheck(job), tool.Audit(j, surveyAudit, audit)}
}

// Survey implements lang.Surveyor.
func (Java) Survey(_ context.Context, job lang.Job) []lang.Prospect {
	b := buildOf(job)
	tests := lang.Prospect{Outlook: lang.WillRun, Note: b.Name + " test, through its JUnit XML"}
	if b.require(job) != nil {
		tests = b.Gap(job, b.Name+" is not installed")
	}
	tests.Gate, tests.Required = "java-test", true
	coverage := lang.Prospect{Gate: "coverage", Outlook: lang.WillRun, Note: "JaCoCo, as your build has it"}
	if !mentions(job, jacocoPlugin) {
		coverage.Outlook, coverage.Note = lang.Gap, noJacoco
	}
	return []lang.Prospect{tests, coverage}
}
