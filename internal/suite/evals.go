package suite

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/internal/eval"
)

func isEvals(path string) bool {
	data, _ := readData(path)
	var top struct{ Evals json.RawMessage }
	return strings.EqualFold(filepath.Base(path), "evals.json") || json.Unmarshal(data, &top) == nil && top.Evals != nil
}

// evals reads a skill's evals.json, which is in the skill's folder or in evals/ under it.
func (l *loader) evals(path string) {
	var doc struct {
		SkillName string `json:"skill_name"`
		Evals     []json.RawMessage
	}
	top := place{path, 1}
	data, err := readData(path)
	if !l.check(top, err) || !l.check(top, explainJSON(json.Unmarshal(data, &doc), data, 1)) {
		return
	}
	l.hide(path)
	here := filepath.Dir(path)
	roots := []string{filepath.Join(here, ".."), here}
	skill := cmp.Or(l.namedSkill(doc.SkillName), l.find(here, skillFile), l.find(roots[0], skillFile))
	if skill == "" || len(doc.Evals) == 0 {
		l.fail(top, `this needs a list of "evals", and %s beside it, in the folder above, or under --skills`, skillFile)
		return
	}
	skills := []eval.Skill{l.skill(top, skill)}
	l.begin(eval.Lift, cmp.Or(doc.SkillName, skills[0].Name))
	file := jsonFile{path: path, data: data}
	for i, raw := range doc.Evals {
		var one struct {
			ID                              json.RawMessage
			Prompt                          string
			ExpectedOutput                  string `json:"expected_output"`
			Files, Expectations, Assertions []string
		}
		at := file.next(raw)
		if !l.check(at, explainJSON(json.Unmarshal(raw, &one), raw, at.line)) {
			continue
		}
		c := eval.Case{
			Name:  l.Name + " " + cmp.Or(strings.Trim(string(one.ID), `"`), fmt.Sprint(i+1)),
			Group: l.Name, Prompt: strings.TrimSpace(one.Prompt), Skills: skills,
		}
		c.Rubric.Items = append(one.Expectations, one.Assertions...)
		if len(c.Rubric.Items) == 0 && one.ExpectedOutput != "" {
			c.Rubric.Items = []string{"The output is as expected: " + one.ExpectedOutput}
		}
		if c.Prompt == "" || len(c.Rubric.Items) == 0 || len(c.Rubric.Items) > eval.MaxItems {
			l.fail(at, `an eval needs a "prompt", and from 1 to %d "expectations"`, eval.MaxItems)
		}
		for _, name := range one.Files {
			c.Start.Files = append(c.Start.Files, l.inputFiles(at, roots, name)...)
		}
		if len(one.Files) > 0 {
			c.Prompt += "\n\nInput files: " + strings.Join(one.Files, ", ")
		}
		l.add(at, c)
	}
}

func (l *loader) inputFiles(at place, roots []string, name string) []eval.File {
	for _, root := range roots {
		if _, err := os.Stat(filepath.Join(root, name)); err == nil && filepath.IsLocal(name) {
			return l.files(at, filepath.Join(root, name), name)
		}
	}
	l.fail(at, "there is no file %s in the skill's folder", name)
	return nil
}
