package suite

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/eval"
)

// What a lift fixture's folder holds.
const (
	scenarioFile  = "scenario.md"
	rubricFile    = "rubric.md"
	skillFile     = "SKILL.md"
	starterFolder = "starter"
)

func (l *loader) isFixture(dir string) bool {
	return l.find(dir, scenarioFile)+l.find(dir, rubricFile) != ""
}

// fixtures adds one fixture, or each of those in a folder.
func (l *loader) fixtures(dir string, defaults eval.Case) {
	if l.isFixture(dir) {
		l.fixture(dir, defaults, true)
		return
	}
	entries, err := os.ReadDir(dir)
	found := false
	for _, entry := range entries {
		if sub := filepath.Join(dir, entry.Name()); !strings.HasPrefix(entry.Name(), ".") && l.isFixture(sub) {
			l.fixture(sub, defaults, false)
			found = true
		}
	}
	if !found {
		l.problems = append(l.problems, cmp.Or(err, fmt.Errorf("%s holds no suite: it needs a suite.yaml, an evals.json, or folders that each have %s and %s", dir, scenarioFile, rubricFile)))
	}
}

func (l *loader) fixture(dir string, c eval.Case, alone bool) {
	file := func(name string) string { return cmp.Or(l.find(dir, name), filepath.Join(dir, name)) }
	c.Name = baseName(dir)
	c.Group = c.Name
	at := place{cmp.Or(l.find(dir, scenarioFile), file(rubricFile)), 1}
	skill := cmp.Or(l.namedSkill(c.Name), l.find(dir, skillFile))
	if skill == "" && alone && l.Skills != "" {
		skill = l.find(l.Skills, skillFile)
	}
	if skill != "" {
		c.Skills = append(slices.Clip(c.Skills), l.skill(at, skill))
	} else if len(c.Skills) == 0 {
		l.fail(at, "there is no skill for this scenario: put %s beside it, or pass --skills with a folder that has %s/%[1]s", skillFile, c.Name)
	}
	c.Rubric = l.rubric(at, file(rubricFile))
	if starter := l.find(dir, starterFolder); starter != "" {
		l.start(at, starter, &c)
		l.hide(starter) // Trials get the board's copy, and so the whole fixture can be hidden as one.
	}
	l.scenarios(at, file(scenarioFile), c)
}

// Limits of a fixture, which every trial copies, and of the files that a board keeps with its suite.
const (
	maxFixtureFiles = 200_000
	maxKept         = 32 << 20
)

var instructionFiles = []string{"AGENTS.md", "CLAUDE.md", "GEMINI.md", skillFile}

// start makes a folder what the case's trials begin with.
func (l *loader) start(at place, dir string, c *eval.Case) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		l.fail(at, "the fixture %s is not a folder", dir)
		return
	}
	c.Start.Folder = absolute(dir)
	files := 0
	l.check(at, filepath.WalkDir(c.Start.Folder, func(path string, entry fs.DirEntry, err error) error {
		files++
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case files > maxFixtureFiles:
			return fmt.Errorf("the fixture %s has more than %d files, which is the limit", dir, maxFixtureFiles)
		case slices.Contains(instructionFiles, entry.Name()):
			c.Contaminated = cmp.Or(c.Contaminated, fmt.Sprintf("the fixture of %s holds %s", c.Name, entry.Name()))
		}
		return nil
	}))
}

// files reads a file or all of a folder, which is to be at the given path in a working copy.
func (l *loader) files(at place, source, target string) (files []eval.File) {
	source, size := absolute(source), 0
	l.check(at, filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := readAtMost(path, maxKept)
		size += len(content)
		if size > maxKept {
			return fmt.Errorf("%s is larger than the limit of %d MB", source, maxKept>>20)
		}
		inside, _ := filepath.Rel(source, path)
		files = append(files, eval.File{Path: filepath.ToSlash(filepath.Join(target, inside)), Content: content})
		return err
	}))
	return files
}
