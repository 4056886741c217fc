// Package junit reads JUnit XML, which most test runners can write.
package junit

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// MaxSize is the largest report that is read.
const MaxSize = 64 << 20

type testCase struct {
	Name     string   `xml:"name,attr"`
	Class    string   `xml:"classname,attr"`
	File     string   `xml:"file,attr"`
	Line     string   `xml:"line,attr"`
	Status   string   `xml:"status,attr"`
	Output   string   `xml:"system-out"`
	Failures []remark `xml:"failure"`
	Errors   []remark `xml:"error"`
	Skips    []remark `xml:"skipped"`
	// Surefire and Gradle write these for a test that passed when it was run again.
	FlakyFailures []remark `xml:"flakyFailure"`
	FlakyErrors   []remark `xml:"flakyError"`
}

type remark struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

// suite is a <testsuite> or <testsuites> that is being read.
type suite struct {
	name string
	// counted is whether its attributes count a failure, and shown whether a case in it has one.
	counted, shown bool
}

// reader holds what has been read of a report.
type reader struct {
	*xml.Decoder
	job      lang.Job
	open     []suite
	tests    []lang.Test
	isReport bool
	// unowned is the first failure that belongs to no test.
	unowned error
}

// Read returns a report's tests, from suites nested to any depth. Paths in it are taken from the job's project.
// A failure that belongs to no test is an error, which comes with the tests.
func Read(job lang.Job, from io.Reader) ([]lang.Test, error) {
	report, err := io.ReadAll(io.LimitReader(from, MaxSize+1))
	if err != nil {
		return nil, err
	} else if len(report) > MaxSize {
		return nil, fmt.Errorf("the report is larger than %d MB", MaxSize>>20)
	}
	text, err := repair(report)
	r := &reader{Decoder: xml.NewDecoder(strings.NewReader(text)), job: job}
	for err == nil {
		err = r.next()
	}
	switch {
	case !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("not JUnit XML: %w", err)
	case !r.isReport:
		return nil, errors.New("not JUnit XML: it has no <testsuite>")
	}
	return r.tests, r.unowned
}

func (r *reader) next() error {
	token, err := r.Token()
	switch element := token.(type) {
	case xml.EndElement:
		if isSuite(element.Name) {
			if ended := r.open[len(r.open)-1]; ended.counted && !ended.shown {
				r.failOutsideTests("the report counts it, and does not say what it was")
			}
			r.open = r.open[:len(r.open)-1]
		}
	case xml.StartElement:
		switch name := element.Name.Local; {
		case isSuite(element.Name):
			r.isReport, r.open = true, append(r.open, suiteOf(element))
		case name == "testcase":
			var c testCase
			err = r.DecodeElement(&c, &element)
			r.tests = append(r.tests, c.test(r.job, r.suiteName()))
			for i := range r.open {
				r.open[i].shown = r.open[i].shown || c.showsFailure()
			}
		case name == "failure" || name == "error":
			var outside remark
			err = r.DecodeElement(&outside, &element)
			r.failOutsideTests(outside.failure(r.job).Text)
		}
	}
	return err
}

func isSuite(name xml.Name) bool { return name.Local == "testsuite" || name.Local == "testsuites" }

func suiteOf(element xml.StartElement) (s suite) {
	for _, attr := range element.Attr {
		switch count, _ := strconv.Atoi(attr.Value); {
		case attr.Name.Local == "name" && element.Name.Local == "testsuite":
			s.name = attr.Value
		case attr.Name.Local == "failures" || attr.Name.Local == "errors":
			s.counted = s.counted || count > 0
		}
	}
	return s
}

func (r *reader) suiteName() string {
	var names []string
	for _, s := range r.open {
		if s.name != "" {
			names = append(names, s.name)
		}
	}
	return strings.Join(names, ".")
}

func (r *reader) failOutsideTests(text string) {
	if r.unowned == nil {
		r.unowned = fmt.Errorf("%s has a failure outside any test: %s", cmp.Or(r.suiteName(), "the run"), text)
	}
}

func (c testCase) showsFailure() bool {
	return len(c.Failures)+len(c.Errors)+len(c.FlakyFailures)+len(c.FlakyErrors) > 0 || c.Status == "fail"
}

// unstarted are the reasons for which CTest fails a test, and yet writes it as skipped.
var unstarted = []string{"Unable to find executable", "Required Files Missing", "Fixture dependency failed"}

func (c testCase) test(job lang.Job, suite string) lang.Test {
	test := lang.Test{Suite: cmp.Or(c.Class, suite), Name: c.Name, Status: lang.Passed}
	test.Suite = strings.ReplaceAll(test.Suite, job.Root+"/", "")
	test.Name = strings.ReplaceAll(test.Name, job.Root+"/", "")
	if c.File != "" {
		test.File, _ = job.Rel(c.File)
		test.Line, _ = strconv.Atoi(c.Line)
	}
	// PHPUnit 9 writes a risky test as an error, and passes it. Where it is told not to, its exit code says so.
	faults := slices.DeleteFunc(slices.Concat(c.Failures, c.Errors), func(r remark) bool { return r.Type == `PHPUnit\Framework\RiskyTestError` })
	if c.Status == "fail" {
		faults = append(faults, remark{})
	} else if c.Status == "notrun" && len(c.Skips) > 0 && slices.Contains(unstarted, c.Skips[0].Message) {
		faults = append(faults, c.Skips[0])
	}
	switch {
	case len(faults) > 0:
		if strings.TrimSpace(faults[0].Text) == "" { // CTest has only the test's output
			faults[0].Text = lang.UsefulEnd(plain(c.Output))
		}
		test.Status, test.Failure = lang.Failed, faults[0].failure(job)
	case len(c.Skips) > 0:
		test.Status, test.Failure = lang.Skipped, c.Skips[0].failure(job)
	case c.Status == "notrun" || c.Status == "disabled": // as GoogleTest and CTest say it
		test.Status = lang.Skipped
	}
	return test
}

func (r remark) failure(job lang.Job) *lang.Failure {
	message, body := plain(r.Message), plain(r.Text)
	text := finding.Clip(message, 400)
	switch {
	case strings.HasPrefix(body, message):
		text = finding.Clip(body, 850)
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
