package scoreboard

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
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
			err = board.Export(dir, name, content)
		}
		errs = append(errs, err)
	}
	content, err := json.MarshalIndent(r, "", "  ")
	write("board.json", append(content, '\n'), err)
	content, err = junit(r)
	write("junit.xml", content, err)
	var html bytes.Buffer
	err = writePage(&html, r)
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
