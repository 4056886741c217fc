package suite

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/markdown"
)

// text reads Markdown that no subject may see. from is where it was asked for.
func (l *loader) text(from place, path string) (text string, ok bool) {
	saved, err := readAtMost(path, markdown.MaxSize)
	if !l.check(from, err) {
		return "", false
	}
	l.hide(path)
	text, err = markdown.Decode(saved)
	return text, l.check(place{path, 1}, err)
}

// skill takes a skill's file or its folder.
func (l *loader) skill(from place, path string) eval.Skill {
	if inside := l.find(path, skillFile); inside != "" {
		path = inside
	}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if strings.EqualFold(name, "skill") {
		name = baseName(filepath.Dir(path))
	}
	text, ok := l.text(from, path)
	text = strings.TrimSpace(eval.WithoutFrontMatter(text))
	if ok && text == "" {
		l.fail(place{path, 1}, "the skill is empty")
	}
	return eval.Skill{Name: name, Text: text}
}

// namedSkill is the file of a skill under --skills, or nothing.
func (l *loader) namedSkill(name string) string {
	if l.Skills == "" {
		return ""
	}
	return cmp.Or(l.find(cmp.Or(l.find(l.Skills, name), filepath.Join(l.Skills, name)), skillFile), l.find(l.Skills, name+".md"))
}

func (l *loader) rubric(from place, path string) eval.Rubric {
	text, ok := l.text(from, path)
	if !ok {
		return eval.Rubric{}
	}
	rubric, err := eval.ParseRubric(text)
	l.check(place{path, 1}, err)
	return rubric
}

// scenarios adds a copy of the case for each prompt in a file.
func (l *loader) scenarios(from place, path string, c eval.Case) {
	text, ok := l.text(from, path)
	if !ok {
		return
	}
	scenarios, err := eval.ParseScenarios(text)
	if !l.check(place{path, 1}, err) {
		return
	}
	for i, scenario := range scenarios {
		one := c
		one.Prompt = scenario.Prompt
		if len(scenarios) > 1 {
			one.Name = strings.TrimSpace(fmt.Sprintf("%s %d %s", c.Name, i+1, scenario.Name))
		}
		l.add(from, one)
	}
}
