package scoreboard

import (
	"encoding/xml"

	"github.com/dualring/dualring/internal/eval"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Failure *junitRemark `xml:"failure"`
	Error   *junitRemark `xml:"error"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitRemark struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
}

// junit has a test for each gate. One that is inconclusive or invalid is an error, so that CI never shows it green.
func junit(r *eval.Report) ([]byte, error) {
	gates := r.Gates
	if r.Stopped != "" {
		gates = append([]eval.Gate{{Subject: "board", Name: "finished", Status: eval.Inconclusive, Detail: r.Stopped}}, gates...)
	}
	suite := junitSuite{Name: r.Suite, Tests: len(gates)}
	for _, gate := range gates {
		c := junitCase{Name: gate.Name, Class: r.Suite + "." + gate.Subject, Output: gate.Detail}
		if remark := (&junitRemark{gate.Detail, string(gate.Status)}); gate.Status == eval.Fail {
			c.Failure = remark
			suite.Failures++
		} else if gate.Status != eval.Pass {
			c.Error = remark
			suite.Errors++
		}
		suite.Cases = append(suite.Cases, c)
	}
	content, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	return []byte(xml.Header + string(content) + "\n"), err
}
