// Package swift is the gates' language for Swift, through the Swift Package Manager.
package swift

import (
	"context"
	"encoding/json"
	"path"
	"regexp"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/finding"
)

// Swift implements lang.Language. It needs no set-up: the package manager fetches what it needs.
type Swift struct{}

var _ interface {
	lang.Language
	lang.Formatter
	lang.Refitter
	lang.Surveyor
} = Swift{}

var (
	swift     = tool.Program{Name: "swift", Install: "swiftly install latest"}
	formatter = tool.Program{Name: "swift-format", Install: "brew install swift-format"}
	swiftlint = tool.Program{Name: "swiftlint", Install: "brew install swiftlint"}
)

// Name implements lang.Language.
func (Swift) Name() string { return "swift" }

var (
	manifestName = regexp.MustCompile(`^Package(@swift-[\d.]+)?\.(swift|resolved)$`)
	testFolder   = regexp.MustCompile(`(^|/)(\w*Tests|tests)/`)
)

// Role implements lang.Language.
func (Swift) Role(file string) lang.Role {
	switch name := path.Base(file); {
	case manifestName.MatchString(name):
		return lang.Manifest
	case name == ".swift-format" || name == ".swiftlint.yml":
		return lang.Settings
	case isSource(file) && testFolder.MatchString(file):
		return lang.TestCode
	case isSource(file):
		return lang.Product
	case testData.MatchString(file):
		return lang.Fixture
	}
	return lang.Unclaimed
}

var testData = regexp.MustCompile(`(^|/)Tests/\w+Tests/(Resources|Fixtures|__Snapshots__)/`)

func isSource(file string) bool { return path.Ext(file) == ".swift" }

// Projects implements lang.Language. An Xcode project without a Package.swift is not one.
func (Swift) Projects(_ context.Context, snapshot *lang.Snapshot) ([]string, error) {
	var dirs []string
	for _, dir := range tool.Folders(snapshot, "Package.swift") {
		if !testFolder.MatchString(dir + "/") {
			dirs = append(dirs, dir)
		}
	}
	return dirs, nil
}

// Version implements lang.Language.
func (Swift) Version(ctx context.Context, job lang.Job) (string, error) {
	version, err := swift.Output(ctx, job, "--version")
	return string(version) + formatter.Identity(job) + swiftlint.Identity(job), err
}

func settings(job lang.Job, name string) string {
	return tool.Nearest(job.Diff.From, job.Project, name)
}

const lintStarter = `# Layer rules for SwiftLint. This one is an example: replace it with your own.
only_rules: [custom_rules]
custom_rules:
  no_ui_in_core:
    included: ".*/Sources/Core/.*\\.swift"
    regex: "^import (UIKit|SwiftUI|AppKit)"
    message: Core must not import a UI framework.
    severity: error
`

// Checks implements lang.Language.
func (Swift) Checks(job lang.Job) []lang.Check {
	format := tool.Unconfigured("swift-format", func(context.Context, lang.Job) lang.Prospect {
		return lang.Prospect{Outlook: lang.Idle, Note: "there is no .swift-format, and no style is imposed"}
	})
	if settings(job, ".swift-format") != "" {
		format = style(job).Check(format.Name)
	}
	lint := tool.Unconfigured("swift-lint", func(_ context.Context, job lang.Job) lang.Prospect {
		gap := swiftlint.Gap(job, "there is no .swiftlint.yml, so no layer rule is checked")
		gap.Starter = &lang.Starter{Path: path.Join(job.Project, ".swiftlint.yml"), Content: lintStarter}
		return gap
	})
	if settings(job, ".swiftlint.yml") != "" {
		lint = lang.Check{Name: lint.Name, Tier: finding.TierFast, Linter: true, Run: runSwiftLint, Survey: func(_ context.Context, job lang.Job) lang.Prospect {
			return swiftlint.Prospect(job, "SwiftLint, with your settings")
		}}
	}
	return []lang.Check{format, lint}
}

// Survey implements lang.Surveyor.
func (Swift) Survey(_ context.Context, job lang.Job) []lang.Prospect {
	tests := swift.Prospect(job, "swift test: XCTest and Swift Testing")
	tests.Gate, tests.Required = "swift-test", true
	return []lang.Prospect{
		tests, {Gate: "coverage", Outlook: lang.Gap, Note: "line coverage is not measured for Swift"},
		{Gate: "swift-audit", Outlook: lang.Gap, Note: "Swift has no dependency audit"},
	}
}

func style(job lang.Job) tool.Style {
	program, args := formatter, []string{"format"}
	if !formatter.Installed(job) && swift.Installed(job) { // since Swift 6 the toolchain has it
		program, args = swift, []string{"format", "format"}
	}
	return tool.Style{Program: program, Wants: isSource, Chosen: true, Filter: func(_ context.Context, job lang.Job, file string) lang.Command {
		return program.Command(job, append(args, "--assume-filename", job.Abs(file))...)
	}}
}

// Format implements lang.Formatter.
func (Swift) Format(ctx context.Context, job lang.Job, file string, content []byte) ([]byte, error) {
	if settings(job, ".swift-format") == "" {
		return content, nil
	}
	return style(job).Format(ctx, job, file, content)
}

func runSwiftLint(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	if err := swiftlint.Require(job); err != nil {
		return lang.Outcome{}, err
	}
	const violations = 2
	cmd := swiftlint.Command(job, "lint", "--quiet", "--no-cache", "--reporter", "json")
	cmd.Dir = job.Abs(path.Dir(settings(job, ".swiftlint.yml")))
	printed, err := tool.Run(ctx, job, cmd, violations)
	if err != nil {
		return lang.Outcome{}, err
	}
	var report []struct {
		File, Reason, Severity string
		Line                   int
		Rule                   string `json:"rule_id"`
	}
	err = tool.Unreadable(swiftlint.Name, json.Unmarshal(printed, &report))
	var outcome lang.Outcome
	for _, v := range report {
		f := finding.Finding{Severity: finding.Warning, Rule: v.Rule, Line: v.Line, Detail: v.Reason, Suggestion: "Fix what SwiftLint reports. Its settings are frozen."}
		if strings.EqualFold(v.Severity, "error") {
			f.Severity = finding.Blocker
		}
		if f.File, _ = job.Rel(v.File); lang.Within(job.Project, f.File) {
			outcome.Findings = append(outcome.Findings, f)
		}
	}
	return outcome, err
}
