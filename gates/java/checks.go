package java

import (
	"bytes"
	"context"
	"encoding/xml"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/sarif"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/proc"
)

var (
	formatter  = tool.Program{Name: "google-java-format", Install: "brew install google-java-format"}
	checkstyle = tool.Program{Name: "checkstyle", Install: "brew install checkstyle"}

	formatPlugin     = regexp.MustCompile(`google-?[jJ]ava-?[fF]ormat|fmt-maven-plugin`)
	aospStyle        = regexp.MustCompile(`(?i)<style>aosp|\.aosp\(\)`)
	checkstylePlugin = regexp.MustCompile(`maven-checkstyle-plugin|(id|plugin:)[ (]*["']checkstyle["']|(?m:^\s*checkstyle\s*$)`)
	auditPlugin      = regexp.MustCompile(`dependency-check-maven|org\.owasp\.dependencycheck`)
)

func isJava(file string) bool { return path.Ext(file) == ".java" }

func style(job lang.Job) tool.Style {
	return tool.Style{Program: formatter, Wants: isJava, Chosen: true, Pure: true, Filter: func(context.Context, lang.Job, string) lang.Command {
		cmd := formatter.Command(job, "-")
		if mentions(job, aospStyle) {
			cmd = formatter.Command(job, "--aosp", "-")
		}
		cmd.Env = quickStart(job, "JAVA_TOOL_OPTIONS")
		return cmd
	}}
}

// Format implements lang.Formatter.
func (Java) Format(ctx context.Context, job lang.Job, file string, content []byte) ([]byte, error) {
	if !mentions(job, formatPlugin) {
		return content, nil
	}
	return style(job).Format(ctx, job, file, content)
}

func formatCheck(job lang.Job) lang.Check {
	const name = "java-format"
	if mentions(job, formatPlugin) {
		check := style(job).Check(name)
		check.BesideTests = true
		return check
	}
	return tool.Unconfigured(name, func(context.Context, lang.Job) lang.Prospect {
		return lang.Prospect{Outlook: lang.Idle, Note: "the build does not choose google-java-format, and no style is imposed"}
	})
}

func checkstyleSettings(job lang.Job) string {
	return tool.Nearest(job.Diff.From, job.Project, "checkstyle.xml", "config/checkstyle/checkstyle.xml", "config/checkstyle.xml")
}

const checkstyleStarter = `<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN" "https://checkstyle.org/dtds/configuration_1_3.dtd">
<!-- dualring runs Checkstyle with these settings. -->
<module name="Checker">
  <module name="TreeWalker">
    <module name="IllegalImport"/>
    <!-- For layers, write the rules as https://checkstyle.org/checks/imports/importcontrol.html shows, and add:
    <module name="ImportControl"><property name="file" value="${config_loc}/import-control.xml"/></module> -->
  </module>
</module>
`

func checkstyleCheck(job lang.Job) lang.Check {
	check := lang.Check{Name: "java-checkstyle", Tier: finding.TierBuild, Linter: true, Run: checkstyleByBuild}
	switch {
	case mentions(job, checkstylePlugin):
	case checkstyleSettings(job) != "" && !tool.Adopted(job, checkstyle.Name, checkstyleSettings(job)):
		return tool.NotAdopted(check.Name, check.Tier, checkstyle.Name, checkstyleSettings(job))
	case checkstyleSettings(job) != "":
		check.Run, check.BesideTests = checkstyleByProgram, true
		check.Survey = func(_ context.Context, job lang.Job) lang.Prospect {
			return checkstyle.Prospect(job, "with "+checkstyleSettings(job))
		}
	default:
		return tool.Unconfigured(check.Name, func(_ context.Context, job lang.Job) lang.Prospect {
			gap := checkstyle.Gap(job, "there is no checkstyle.xml, so no layer rule is checked")
			gap.Starter = &lang.Starter{Path: path.Join(job.Project, "checkstyle.xml"), Content: checkstyleStarter}
			return gap
		})
	}
	return check
}

func checkstyleByBuild(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	b := buildOf(job)
	var compileErrors []finding.Finding
	// Gradle compiles first.
	out, reports, err := b.run(ctx, job, b.checkstyle, lang.Command{}, func(line string) { compileErrors = readDiagnostic(job, line, compileErrors) })
	if err != nil {
		return lang.Outcome{}, err
	}
	var outcome lang.Outcome
	for _, report := range reports {
		found, err := readCheckstyle(job, report.content)
		if err != nil {
			return lang.Outcome{}, err
		}
		outcome.Findings = append(outcome.Findings, found...)
	}
	if len(outcome.Findings) == 0 { // Maven prints Checkstyle's own findings as it does the compiler's
		outcome.Findings = compileErrors
	}
	if out.TimedOut || len(outcome.Findings) == 0 && (out.ExitCode != 0 || len(reports) == 0) {
		return lang.Outcome{}, tool.Failed(b.Name, out)
	}
	return outcome, nil
}

func checkstyleByProgram(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	if err := checkstyle.Require(job); err != nil {
		return lang.Outcome{}, err
	}
	outcome := lang.Outcome{Coverage: []string{"Only changed files are checked."}}
	var targets []string
	for _, file := range tool.Changed(job, isJava) {
		targets = append(targets, job.Abs(file))
	}
	if job.Baseline {
		for _, file := range tool.Files(job, isJava) {
			targets = append(targets, job.Abs(file))
		}
	}
	settings := job.Abs(checkstyleSettings(job))
	properties, err := os.CreateTemp(job.Scratch, "checkstyle-")
	if err != nil {
		return outcome, err
	}
	defer func() { _ = os.Remove(properties.Name()) }()
	_, err = properties.WriteString("config_loc=" + path.Dir(settings) + "\nbasedir=" + job.Abs(job.Project) + "\n")
	if closeErr := properties.Close(); err != nil || closeErr != nil {
		return outcome, tool.Unavailable("cannot write to %s", job.Scratch)
	}
	const perCommandLine = 2000
	for files := range slices.Chunk(targets, perCommandLine) {
		report := &proc.Tail{Limit: lang.MaxFile}
		cmd := checkstyle.Command(job, append([]string{"-c", settings, "-p", properties.Name(), "-f", "xml"}, files...)...)
		cmd.Stdout, cmd.Env = report, quickStart(job, "JAVA_TOOL_OPTIONS")
		out, err := job.Run(ctx, cmd) // its exit code is the number of errors
		if err != nil {
			return outcome, err
		}
		found, err := readCheckstyle(job, []byte(report.String()))
		if err != nil {
			return checkstyleFailure(job, out)
		}
		outcome.Findings = append(outcome.Findings, found...)
	}
	return outcome, nil
}

var unparsed = regexp.MustCompile(`Exception was thrown while processing (.+\.java)`)

// checkstyleFailure tells a file with a syntax error from a tool that cannot run.
func checkstyleFailure(job lang.Job, out lang.Output) (lang.Outcome, error) {
	if match := unparsed.FindStringSubmatch(out.Tail); match != nil && !job.Baseline {
		file, _ := job.Rel(match[1])
		return lang.Outcome{Findings: []finding.Finding{tool.CompileError(file, 0, "Checkstyle cannot parse this file")}}, nil
	}
	out.Tail = runnerFrame.ReplaceAllString(out.Tail, "")
	return lang.Outcome{}, tool.Failed(checkstyle.Name, out)
}

func readCheckstyle(job lang.Job, report []byte) ([]finding.Finding, error) {
	var document struct {
		XMLName xml.Name `xml:"checkstyle"`
		Files   []struct {
			Name   string `xml:"name,attr"`
			Errors []struct {
				Line     int    `xml:"line,attr"`
				Severity string `xml:"severity,attr"`
				Message  string `xml:"message,attr"`
				Source   string `xml:"source,attr"`
			} `xml:"error"`
		} `xml:"file"`
	}
	err := xml.Unmarshal(report, &document)
	var found []finding.Finding
	for _, file := range document.Files {
		name, _ := job.Rel(file.Name)
		for _, e := range file.Errors {
			f := finding.Finding{
				Severity: finding.Warning, Rule: strings.TrimSuffix(e.Source[strings.LastIndex(e.Source, ".")+1:], "Check"),
				File: name, Line: e.Line, Detail: e.Message, Suggestion: "Fix what Checkstyle reports. Its settings are frozen.",
			}
			if e.Severity == "error" {
				f.Severity = finding.Blocker
			}
			found = append(found, f)
		}
	}
	return found, tool.Unreadable(checkstyle.Name, err)
}

const noAudit = "the build does not use OWASP dependency-check"

func surveyAudit(_ context.Context, job lang.Job) lang.Prospect {
	if !mentions(job, auditPlugin) {
		return lang.Prospect{Outlook: lang.Gap, Note: noAudit}
	}
	return lang.Prospect{Outlook: lang.WillRun, Note: "dependency-check, " + tool.WhenAudited}
}

// audit only warns: dependency-check matches by name, and often wrongly.
func audit(ctx context.Context, job lang.Job) ([]finding.Finding, error) {
	if !mentions(job, auditPlugin) {
		return nil, tool.Unavailable(noAudit)
	}
	b := buildOf(job)
	_, reports, err := b.reports(ctx, job, b.audit)
	if err != nil {
		return nil, err
	}
	found, err := sarif.Read(job, bytes.NewReader(reports[0].content))
	for i := range found {
		found[i].Severity = finding.Warning
	}
	return found, tool.Unreadable("dependency-check", err)
}
