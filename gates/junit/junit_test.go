package junit_test

import (
	"strings"
	"testing"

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
		{Suite: "A", Name: "lucky", Status: lang.Unsteady, Failure: &lang.Failure{Text: "once"}},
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
