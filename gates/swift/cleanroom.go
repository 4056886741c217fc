package swift

import (
	"path"
	"regexp"

	"github.com/dualring/dualring/gates/lang"
)

var swiftTest = regexp.MustCompile(`\bswift test\b`)

// Commands implements lang.Commander. The package manager's own sandbox cannot start inside ours.
func (Swift) Commands(job lang.Job) []lang.ProjectCommand {
	return []lang.ProjectCommand{{
		Dir: job.Project, Run: "swift test --disable-sandbox", Purpose: lang.Tests, Source: path.Join(job.Project, "Package.swift"), Implied: true, Twin: swiftTest.MatchString,
	}}
}
