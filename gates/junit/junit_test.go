package junit_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/junit"
	"github.com/dualring/dualring/gates/lang"
)

const report = "<?xml version='1.0' encoding='ISO-8859-1'?>\r\n" + `<testsuites><testsuite name="outer"><testsuite name="inner">
<testcase name="caf` + "\xe9" + `"/></testsuite>
<testcase classname="tests.test_a" name="test_add[1]" file="tests/test_a.py" line="3">
  <failure message="assert 1 == 2">File "/usr/lib/runner.py", line 9
tests/test_a.py:5: AssertionError</failure></testcase>
<testcase classname="A" name="later"><skipped message="offline"/></testcase>
<testcase classname="A" name="off" status="notrun"/>
<testcase classname="A" name="lucky"><flakyFailure message="once"/></testcase>
</testsuite></testsuites>`

func TestRead(t *testing.T) {
	job := gatetest.Job(t, gatetest.Files{"api/tests/test_a.py": ""})
	job.Project = "api"
	tests, err := junit.Read(job, strings.NewReader(report))
	require.NoError(t, err)
	assert.Equal(t, []lang.Test{
		{Suite: "outer.inner", Name: "café", Status: lang.Passed},
		{Suite: "tests.test_a", Name: "test_add[1]", Status: lang.Failed, File: "api/tests/test_a.py", Line: 3, Failure: &lang.Failure{
			File: "api/tests/test_a.py", Line: 5, Text: "assert 1 == 2\nFile \"/usr/lib/runner.py\", line 9\ntests/test_a.py:5: AssertionError",
		}},
		{Suite: "A", Name: "later", Status: lang.Skipped, Failure: &lang.Failure{Text: "offline"}},
		{Suite: "A", Name: "off", Status: lang.Skipped},
		{Suite: "A", Name: "lucky", Status: lang.Passed},
	}, tests)

	tests, err = junit.Read(job, strings.NewReader("\ufeff<testsuite><testcase name='a'/></testsuite>"))
	require.NoError(t, err)
	assert.Len(t, tests, 1)
}

func TestACutReportIsNeverRead(t *testing.T) {
	job := gatetest.Job(t, nil)
	rapid.Check(t, func(t *rapid.T) {
		_, err := junit.Read(job, strings.NewReader(report[:rapid.IntRange(0, len(report)-1).Draw(t, "length")]))
		require.ErrorContains(t, err, "not JUnit XML")
	})
}

// Each report has the form that its runner writes.
var written = map[string]struct{ report, want string }{
	"a raw colour code":      {"<testsuite><testcase name='a'><failure><![CDATA[\x1b[31mx]]\x1b[0m>\x00\xff]]></failure></testcase></testsuite>", "a failed x]]>␀\ufffd"},
	"a control in a name":    {"<testsuite><testcase name='a\x01'/><testcase name='a&#2;'/></testsuite>", "a␁ passed|a␂ passed"},
	"forbidden references":   {`<testsuite><testcase name="a"><error message="&#x1b;[1mx&#xD83D;&#99999999999;&#60;"/></testcase></testsuite>`, "a failed x\ufffd\ufffd<"},
	"XML 1.1":                {`<?xml version="1.1" encoding="UTF-8"?><testsuite><testcase name="a"/></testsuite>`, "a passed"},
	"UTF-16":                 {"\xff\xfe" + strings.Join(strings.Split(`<?xml version="1.0" encoding="UTF-16"?><testsuite><testcase name="a"/></testsuite>`, ""), "\x00") + "\x00", "a passed"},
	"pytest's colour":        {`<testsuite failures="2"><testcase name="a"><failure message="#x1B[31mx"/><failure/></testcase></testsuite>`, "a failed x"},
	"Gradle's merged reruns": {`<testsuite failures="1"><testcase name="a"><flakyFailure><stackTrace>x</stackTrace></flakyFailure></testcase></testsuite>`, "a passed"},
	"Surefire's reruns":      {`<testsuite><testcase name="a"><flakyError/></testcase><testcase name="b"><error>x</error><rerunError/></testcase></testsuite>`, "a passed|b failed x"},
	"PHPUnit's risky test":   {`<testsuite errors="1"><testcase name="a"><error type="PHPUnit\Framework\RiskyTestError"/></testcase></testsuite>`, "a passed"},
	"CTest": {`<testsuite failures="1"><testcase name="a" status="fail"><failure message=""/><system-out>[NON-XML-CHAR-0x1B][31mx</system-out></testcase>
		<testcase name="b" status="notrun"><skipped message="Unable to find executable"/></testcase>
		<testcase name="c" status="notrun"><skipped message="SKIP_RETURN_CODE=7"/></testcase></testsuite>`,
		"a failed x|b failed Unable to find executable|c skipped SKIP_RETURN_CODE=7"},
	"a count alone": {`<testsuites failures="1"/>`, "the run has a failure outside any test: the report counts it, and does not say what it was"},
	"a count beside another suite's failure": {`<testsuites><testsuite><testcase name="a"><failure>x</failure></testcase></testsuite>
		<testsuite name="rspec" errors="1"><testcase name="b"/></testsuite></testsuites>`,
		"a failed x|b passed|rspec has a failure outside any test: the report counts it, and does not say what it was"},
	"a suite's own error": {`<testsuite name="a.test.js"><error>x</error></testsuite>`, "a.test.js has a failure outside any test: x"},
}

func TestReportsAsRunnersWriteThem(t *testing.T) {
	job := gatetest.Job(t, nil)
	for name, c := range written {
		tests, err := junit.Read(job, strings.NewReader(c.report))
		var said []string
		for _, test := range tests {
			if said = append(said, fmt.Sprint(test.Name, " ", test.Status)); test.Failure != nil {
				said[len(said)-1] += " " + test.Failure.Text
			}
		}
		if err != nil {
			said = append(said, err.Error())
		}
		assert.Equal(t, c.want, strings.Join(said, "|"), name)
	}
}

// No input makes the reader panic, and nothing that a test prints hides its failure.
func FuzzRead(f *testing.F) {
	f.Add(report)
	for _, c := range written {
		f.Add(c.report)
	}
	job := lang.Job{Root: "/work", Project: ".", Diff: lang.Diff{To: &lang.Snapshot{}}}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = junit.Read(job, strings.NewReader(text))
		printed := strings.ReplaceAll(text, "]]>", "]]]]><![CDATA[>")
		tests, err := junit.Read(job, strings.NewReader("<testsuite><testcase><failure><![CDATA["+printed+"]]></failure></testcase></testsuite>"))
		require.NoError(t, err)
		require.Len(t, tests, 1)
		require.Equal(t, lang.Failed, tests[0].Status)
		require.True(t, utf8.ValidString(tests[0].Failure.Text))
		require.NotContains(t, tests[0].Failure.Text, "\x1b")
	})
}
