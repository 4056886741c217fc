package scoreboard

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dualring/dualring/internal/board"
	"github.com/dualring/dualring/internal/eval"
)

// PageFile is the name of a board's page.
const PageFile = "board.html"

// WriteFiles puts a report in a folder in every form, with any prediction files.
func WriteFiles(dir string, suite *eval.Suite, results eval.Results, r *eval.Report) error {
	var errs []error
	write := func(name string, content []byte, err error) {
		if err == nil {
			path := filepath.Join(dir, name)
			err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644))
		}
		errs = append(errs, err)
	}
	content, err := json.MarshalIndent(r, "", "  ")
	write("board.json", append(content, '\n'), err)
	content, err = junit(r)
	write("junit.xml", content, err)
	var html bytes.Buffer
	err = Page(&html, r)
	write(PageFile, html.Bytes(), err)
	for file, list := range predictions(suite, results) {
		content, extension, err := file.format.Predictions(list)
		write(filepath.Join("predictions", file.name+extension), content, err)
	}
	return errors.Join(errs...)
}

type predictionFile struct {
	name   string
	format eval.Format
}

// predictions has a file for each subject, arm and run. A trial that failed predicts an empty patch, which a harness counts as unresolved.
func predictions(suite *eval.Suite, results eval.Results) map[predictionFile][]eval.Prediction {
	files := map[predictionFile][]eval.Prediction{}
	for _, t := range suite.Trials() {
		if format, facts := suite.Cases[t.Case].Task.Format, results.Facts[t]; format != "" && facts != nil {
			model := fmt.Sprintf("%s-%s", board.FileName(facts.Subject.Name), t.Arm)
			file := predictionFile{fmt.Sprintf("%s-%d", model, t.Run), format}
			files[file] = append(files[file], eval.Prediction{Instance: facts.Case, Model: model, Patch: facts.Diff})
		}
	}
	return files
}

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
			c.Failure, suite.Failures = remark, suite.Failures+1
		} else if gate.Status != eval.Pass {
			c.Error, suite.Errors = remark, suite.Errors+1
		}
		suite.Cases = append(suite.Cases, c)
	}
	content, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	return []byte(xml.Header + string(content) + "\n"), err
}
