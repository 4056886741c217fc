package golang

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

var (
	framing     = regexp.MustCompile(`^\s*(=== (RUN|PAUSE|CONT|NAME|ATTR)\s|--- (PASS|FAIL|SKIP): )|^(PASS|FAIL|exit status \d+|coverage: .*|(ok  |FAIL)\t.*)\n?$`)
	crashStart  = regexp.MustCompile(`^(panic: |fatal error: |runtime: goroutine stack exceeds)`)
	logged      = regexp.MustCompile(`^\s+(\S+\.go):(\d+): ?(.*)`)
	stackFrame  = regexp.MustCompile(`(?m)^\t(\S.*\.go):(\d+)`)
	loggingOnly = regexp.MustCompile(`\.Logf?\(`)
	recovered   = regexp.MustCompile(` \[recovered.*\]$`)
)

const maxMessage = 900

// explainer reads the failures of one suite.
type explainer struct {
	job lang.Job
	dir string
	// sources has the lines of the files that failures have named.
	sources map[string][]string
}

// explain reads how a test failed, or why it was skipped, from what it printed. It is nil if that is nothing.
func (e explainer) explain(output *clipped) *lang.Failure {
	if len(output.crash) > 0 {
		return explainCrash(e.job, string(output.crash))
	}
	text := output.String()
	var messages []lang.Failure
	indent := ""
	for line := range strings.Lines(lang.Plain(text)) {
		line = strings.TrimRight(line, "\n")
		if match := logged.FindStringSubmatch(line); match != nil && (indent == "" || !strings.HasPrefix(line, indent)) {
			number, _ := strconv.Atoi(match[2])
			messages = append(messages, lang.Failure{File: path.Join(e.dir, match[1]), Line: number, Text: match[3]})
			indent = line[:len(line)-len(strings.TrimLeft(line, " "))] + "    "
		} else if rest, ok := strings.CutPrefix(line, indent); ok && indent != "" && !strings.Contains(rest, "Error Trace:") {
			messages[len(messages)-1].Text += "\n" + strings.TrimSpace(rest)
		}
	}
	if len(messages) == 0 {
		if end := lang.UsefulEnd(text); end != "" {
			return &lang.Failure{Text: end}
		}
		return nil
	}
	return e.summarize(messages)
}

// summarize joins the messages of assertions, leaving out those that were only logged, and takes the first one's place.
func (e explainer) summarize(messages []lang.Failure) *lang.Failure {
	var asserted []lang.Failure
	for _, message := range messages {
		if !e.job.Diff.To.Has(message.File) {
			message.File, message.Line = "", 0
		} else if e.sources[message.File] == nil {
			content, _ := e.job.ReadFile(message.File)
			e.sources[message.File] = strings.Split(string(content), "\n")
		}
		if lines := e.sources[message.File]; message.Line < 1 || message.Line > len(lines) || !loggingOnly.MatchString(lines[message.Line-1]) {
			asserted = append(asserted, message)
		}
	}
	if len(asserted) == 0 {
		asserted = messages[len(messages)-1:]
	}
	failure := asserted[0]
	for _, message := range asserted[1:] {
		failure.Text += "\n" + message.Text
	}
	failure.Text = finding.Clip(strings.TrimSpace(failure.Text), maxMessage)
	return &failure
}

// explainCrash gives the headline of a panic, at the innermost frame of the repository's own code.
func explainCrash(job lang.Job, report string) *lang.Failure {
	headline, _, _ := strings.Cut(report, "\n")
	failure := &lang.Failure{Rule: lang.RulePanic, Text: finding.Clip(recovered.ReplaceAllString(lang.Plain(headline), ""), maxMessage)}
	if strings.HasPrefix(headline, "panic: test timed out") {
		failure.Rule = lang.RuleTimeout
	}
	for _, frame := range stackFrame.FindAllStringSubmatch(report, -1) {
		if file, ok := job.Rel(frame[1]); ok && job.Diff.To.Has(file) && !vendored(file) {
			failure.File = file
			failure.Line, _ = strconv.Atoi(frame[2])
			break
		}
	}
	return failure
}
