package eval

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Format is a benchmark's file format.
type Format string

// The formats.
const (
	SWEBench    Format = "swe-bench"
	SWEBenchPro Format = "swe-bench-pro"
)

// Instance is a task of SWE-bench or SWE-bench Pro. JSON's keys match in either case, as the two need.
// The reference patch is never read.
type Instance struct {
	ID           string    `json:"instance_id"`
	Repo         string    `json:"repo"`
	BaseCommit   string    `json:"base_commit"`
	Problem      string    `json:"problem_statement"`
	Requirements *string   `json:"requirements"`
	Interface    *string   `json:"interface"`
	DockerhubTag string    `json:"dockerhub_tag"`
	TestPatch    string    `json:"test_patch"`
	FailToPass   TestNames `json:"fail_to_pass"`
	PassToPass   TestNames `json:"pass_to_pass"`
}

// TestNames is a list, or a string that holds one as JSON or as a Python literal.
type TestNames []string

var (
	pythonString = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`)
	pythonList   = regexp.MustCompile(`^\s*\[\s*(?:(?:` + pythonString.String() + `)\s*(?:,\s*(?:` + pythonString.String() + `)\s*)*,?\s*)?\]\s*$`)
	toGoString   = strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`)
)

// UnmarshalJSON implements json.Unmarshaler.
func (t *TestNames) UnmarshalJSON(data []byte) error {
	var encoded string
	if json.Unmarshal(data, &encoded) != nil {
		return json.Unmarshal(data, (*[]string)(t))
	}
	if encoded == "" || json.Unmarshal([]byte(encoded), (*[]string)(t)) == nil {
		return nil
	}
	if !pythonList.MatchString(encoded) {
		return errors.New("a list of tests is neither JSON nor a Python list of strings")
	}
	for _, literal := range pythonString.FindAllString(encoded, -1) {
		name, err := strconv.Unquote(`"` + toGoString.Replace(literal[1:len(literal)-1]) + `"`)
		if err != nil {
			return fmt.Errorf("the test name %s has an unknown escape", literal)
		}
		*t = append(*t, name)
	}
	return nil
}

// Case makes the instance a task. Its Start.Repo is the repository's name, which the loader must locate.
func (i Instance) Case() (Case, error) {
	var p problems
	p.require(i.ID != "", "the instance has no instance_id")
	p.require(strings.TrimSpace(i.Problem) != "", "the instance has no problem_statement")
	p.require(matches(`\A\w[\w.-]*/\.?\w[\w.-]*\z`, i.Repo), "repo is %q, and must be owner/name", i.Repo)
	p.require(matches(`\A(?:[0-9a-f]{40}|[0-9a-f]{64})\z`, i.BaseCommit), "base_commit is %q, and must be a full commit id", i.BaseCommit)
	c := Case{
		Name: i.ID, Prompt: strings.TrimSpace(i.Problem), Start: Start{Repo: i.Repo, Commit: i.BaseCommit},
		Task: Task{Format: SWEBench, TestPatch: i.TestPatch, Tests: append(i.FailToPass, i.PassToPass...)},
	}
	if i.Requirements != nil || i.Interface != nil || i.DockerhubTag != "" {
		c.Task.Format = SWEBenchPro
	}
	c.Prompt += titled("Requirements", i.Requirements) + titled("New interfaces", i.Interface)
	return c, errors.Join(p...)
}

func titled(title string, text *string) string {
	if text == nil || strings.TrimSpace(*text) == "" {
		return ""
	}
	return fmt.Sprintf("\n\n%s:\n%s", title, strings.TrimSpace(*text))
}

// Prediction is one patch for a benchmark's own harness to grade.
type Prediction struct{ Instance, Model, Patch string }

// Predictions encodes a prediction file, and gives its extension.
func (f Format) Predictions(predictions []Prediction) (data []byte, extension string, err error) {
	if f == SWEBenchPro {
		type entry struct {
			Instance string `json:"instance_id"`
			Patch    string `json:"patch"`
			Prefix   string `json:"prefix"`
		}
		entries := []entry{}
		for _, p := range predictions {
			entries = append(entries, entry{p.Instance, p.Patch, p.Model})
		}
		data, err = json.MarshalIndent(entries, "", "  ")
		return append(data, '\n'), ".json", err
	}
	var lines bytes.Buffer
	for _, p := range predictions {
		err = errors.Join(err, json.NewEncoder(&lines).Encode(struct {
			Instance string `json:"instance_id"`
			Model    string `json:"model_name_or_path"`
			Patch    string `json:"model_patch"`
		}(p)))
	}
	return lines.Bytes(), ".jsonl", err
}
