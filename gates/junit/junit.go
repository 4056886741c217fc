// Package junit reads JUnit XML, which most test runners can write.
package junit

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// MaxSize is the largest report that is read.
const MaxSize = 64 << 20

var errTooLarge = fmt.Errorf("the report is larger than %d MB", MaxSize>>20)

type testCase struct {
	Name     string   `xml:"name,attr"`
	Class    string   `xml:"classname,attr"`
	File     string   `xml:"file,attr"`
	Line     string   `xml:"line,attr"`
	Status   string   `xml:"status,attr"`
	Failures []remark `xml:"failure"`
	Errors   []remark `xml:"error"`
	Skips    []remark `xml:"skipped"`
	// Surefire writes these for a test that passed only when it was run again.
	FlakyFailures []remark `xml:"flakyFailure"`
	FlakyErrors   []remark `xml:"flakyError"`
}

type remark struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// Read returns a report's tests, from suites nested to any depth. Paths in it are taken from the job's project.
func Read(job lang.Job, r io.Reader) ([]lang.Test, error) {
	limited := &io.LimitedReader{R: r, N: MaxSize + 1}
	decoder := xml.NewDecoder(limited)
	decoder.CharsetReader = charset.NewReaderLabel
	var tests []lang.Test
	var suites []string
	isReport := false
	for {
		token, err := decoder.Token()
		switch {
		case limited.N == 0:
			return nil, errTooLarge
		case errors.Is(err, io.EOF) && isReport:
			return tests, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("not JUnit XML: it has no <testsuite>")
		case err != nil:
			return nil, fmt.Errorf("not JUnit XML: %w", err)
		}
		switch element := token.(type) {
		case xml.EndElement:
			if element.Name.Local == "testsuite" {
				suites = suites[:len(suites)-1]
			}
		case xml.StartElement:
			switch element.Name.Local {
			case "testsuites":
				isReport = true
			case "testsuite":
				isReport, suites = true, append(suites, nameOf(element))
			case "testcase":
				var c testCase
				if err := decoder.DecodeElement(&c, &element); err != nil && limited.N > 0 {
					return nil, fmt.Errorf("not JUnit XML: %w", err)
				}
				tests = append(tests, c.test(job, strings.Join(suites, ".")))
			}
		}
	}
}

func nameOf(element xml.StartElement) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == "name" {
			return attr.Value
		}
	}
	return ""
}

func (c testCase) test(job lang.Job, suite string) lang.Test {
	test := lang.Test{Suite: cmp.Or(c.Class, suite), Name: c.Name, Status: lang.Passed}
	test.Suite = strings.ReplaceAll(test.Suite, job.Root+"/", "")
	test.Name = strings.ReplaceAll(test.Name, job.Root+"/", "")
	if c.File != "" {
		test.File, _ = job.Rel(c.File)
		test.Line, _ = strconv.Atoi(c.Line)
	}
	for _, outcome := range []struct {
		remarks []remark
		status  lang.TestStatus
	}{
		{c.Failures, lang.Failed}, {c.Errors, lang.Failed}, {c.Skips, lang.Skipped},
		{c.FlakyFailures, lang.Unsteady}, {c.FlakyErrors, lang.Unsteady},
	} {
		if len(outcome.remarks) > 0 {
			test.Status, test.Failure = outcome.status, outcome.remarks[0].failure(job)
			return test
		}
	}
	if c.Status == "notrun" || c.Status == "disabled" { // as GoogleTest and CTest say it
		test.Status = lang.Skipped
	}
	return test
}

func (r remark) failure(job lang.Job) *lang.Failure {
	message, body := strings.TrimSpace(r.Message), strings.TrimSpace(r.Text)
	text := finding.Clip(lang.Plain(message), 400)
	switch {
	case strings.HasPrefix(body, message):
		text = finding.Clip(lang.Plain(body), 850)
	case body != "":
		text += "\n" + lang.UsefulEnd(body)
	}
	failure := &lang.Failure{Text: text}
	failure.File, failure.Line = Locate(job, body+"\n"+message)
	return failure
}

var place = regexp.MustCompile(`([^\s:"'()\[\]]+\.\w+)(?::|", line )(\d+)`)

// Locate finds the first file:line in a message or stack trace that is a file of the job's tree.
func Locate(job lang.Job, text string) (file string, line int) {
	for _, match := range place.FindAllStringSubmatch(text, 200) {
		if rel, ok := job.Rel(match[1]); ok && job.Diff.To.Has(rel) {
			line, _ = strconv.Atoi(match[2])
			return rel, line
		}
	}
	return "", 0
}
