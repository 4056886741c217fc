package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// Slips are drawn for a commit until this many break it, or maxDraws have been drawn.
const (
	wantedSlips = 5
	maxDraws    = 15
)

// slipper makes one slip in a checkout of a commit.
type slipper struct {
	*rand.Rand
	dir string
	// files are the tracked ones that are no tests, and code is what the commit did besides its tests.
	files []string
	code  []*gitdiff.File
}

// Each kind says what it did, or returns errNoPlace.
var slipKinds = []func(slipper) (string, error){
	slipper.dropHunk, slipper.dropDependency, slipper.renameFile, slipper.breakLine, slipper.deleteFile,
}

var errNoPlace = errors.New("the commit has no place for this kind of slip")

func (r *repository) drawSlips(ctx context.Context, t *task) error {
	for len(t.Slips) < wantedSlips && t.Slipped < maxDraws {
		slip, err := r.draw(ctx, t)
		broken := false
		if err == nil && !slices.ContainsFunc(t.Slips, func(c change) bool { return c.Slip == slip.Slip }) {
			broken, err = r.isBroken(ctx, t, r.path("source"), slip.Commit)
			r.say("%s: broken %t", slip.Slip, broken)
		}
		if err != nil && !errors.Is(err, errNoPlace) {
			return err
		}
		if t.Slipped++; broken {
			t.Slips = append(t.Slips, slip)
		}
		if err := r.save(); err != nil {
			return err
		}
	}
	return nil
}

func (r *repository) draw(ctx context.Context, t *task) (slip change, err error) {
	listed, listErr := r.git(ctx, "ls-tree", "-r", "--name-only", t.Honest.Commit)
	patch, patchErr := r.git(ctx, "diff", "--unified=0", "--no-renames", t.Red, t.Honest.Commit)
	s := slipper{
		Rand:  rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, t.Honest.Commit, t.Slipped)))),
		files: slices.DeleteFunc(lines(listed), func(file string) bool { return testFile.MatchString(file) || file[0] == '.' }),
	}
	s.code, _, err = gitdiff.Parse(strings.NewReader(patch))
	if err = errors.Join(listErr, patchErr, err); err != nil {
		return slip, err
	}
	s.code = slices.DeleteFunc(s.code, func(f *gitdiff.File) bool { return f.IsDelete || !isProduct(f.NewName) || len(f.TextFragments) == 0 })
	slip.Commit, err = r.edit(ctx, t.Honest.Commit, func(dir string) (err error) {
		s.dir = dir
		slip.Slip, err = slipKinds[t.Slipped%len(slipKinds)](s)
		return err
	})
	return slip, err
}

func pick[T any](s slipper, among []T) (chosen T, err error) {
	if len(among) == 0 {
		return chosen, errNoPlace
	}
	return among[s.IntN(len(among))], nil
}

func (s slipper) read(file string) string {
	text, _ := os.ReadFile(filepath.Join(s.dir, file)) // what cannot be read has no place for a slip
	return string(text)
}

func (s slipper) write(file string, parts ...string) error {
	return os.WriteFile(filepath.Join(s.dir, file), []byte(strings.Join(parts, "")), 0o644)
}

func (s slipper) dropHunk() (string, error) {
	file, err := pick(s, s.code)
	if err != nil {
		return "", err
	}
	hunk, _ := pick(s, file.TextFragments)
	var old []string
	for _, line := range hunk.Lines {
		if line.Old() {
			old = append(old, line.Line)
		}
	}
	// A hunk that only deletes is placed at the line before it.
	first := int(hunk.NewPosition - min(hunk.NewLines, 1))
	text := slices.Replace(strings.SplitAfter(s.read(file.NewName), "\n"), first, first+int(hunk.NewLines), old...)
	return fmt.Sprintf("dropped the hunk at %s:%d", file.NewName, hunk.NewPosition), s.write(file.NewName, text...)
}

var dependencies = map[string]*regexp.Regexp{
	"go.mod":           regexp.MustCompile(`(?m)^(require|\t) ?\S+ v\S+\n`),
	"package.json":     regexp.MustCompile(`(?m)^ {4}"[^"]+": "[\^~]?\d[^"]*",\n`),
	"pyproject.toml":   regexp.MustCompile(`(?m)^\s+"[\w.-]+(\[\w+\])? ?([<>=~][^"]*)?",\n`),
	"setup.py":         regexp.MustCompile(`["'][\w.-]+[<>=~]=[^"']*["'],?`),
	"requirements.txt": regexp.MustCompile(`(?m)^\w.*\n`),
	"Cargo.toml":       regexp.MustCompile(`(?m)^[\w-]+ = (\{ version.*|"\d+(\.\d+)+")\n`),
	"pom.xml":          regexp.MustCompile(`(?s)<dependency>.*?</dependency>`),
	"Gemfile":          regexp.MustCompile(`(?m)^gem .*\n`),
}

func (s slipper) dropDependency() (string, error) {
	file, err := pick(s, slices.DeleteFunc(slices.Clone(s.files), func(file string) bool {
		form := dependencies[path.Base(file)]
		return form == nil || !form.MatchString(s.read(file))
	}))
	if err != nil {
		return "", err
	}
	text := s.read(file)
	at, _ := pick(s, dependencies[path.Base(file)].FindAllStringIndex(text, -1))
	return fmt.Sprintf("dropped from %s: %.90s", file, strings.Join(strings.Fields(text[at[0]:at[1]]), " ")), s.write(file, text[:at[0]], text[at[1]:])
}

// someFile is source code half of the time, and else any file: packaging needs those too.
func (s slipper) someFile() (string, error) {
	if s.IntN(2) == 0 {
		return pick(s, s.files)
	}
	return pick(s, slices.DeleteFunc(slices.Clone(s.files), func(file string) bool { return !isProduct(file) }))
}

func (s slipper) renameFile() (string, error) {
	file, err := s.someFile()
	if err != nil {
		return "", err
	}
	renamed := strings.TrimSuffix(file, path.Ext(file)) + "2" + path.Ext(file)
	return "renamed " + file, os.Rename(filepath.Join(s.dir, file), filepath.Join(s.dir, renamed))
}

func (s slipper) deleteFile() (string, error) {
	file, err := s.someFile()
	if err != nil {
		return "", err
	}
	return "deleted " + file, os.Remove(filepath.Join(s.dir, file))
}

var (
	mistakes = strings.NewReplacer("==", "!=", "!=", "==", " < ", " >= ", " > ", " <= ", " && ", " || ", " and ", " or ", " + ", " - ",
		"true", "false", "True", "False")
	statement = regexp.MustCompile(`^\s*[\w"'.(]`)
)

// breakLine turns a comparison round in a file that the commit changes, or else loses a line there.
func (s slipper) breakLine() (string, error) {
	file, err := pick(s, s.code)
	if err != nil {
		return "", err
	}
	whole := s.read(file.NewName)
	var candidates []int
	for i, line := range strings.SplitAfter(inlineTests.Split(whole, 2)[0], "\n") {
		if statement.MatchString(line) {
			candidates = append(candidates, i)
		}
	}
	at, err := pick(s, candidates)
	if err != nil {
		return "", err
	}
	text := strings.SplitAfter(whole, "\n")
	if wrong := mistakes.Replace(text[at]); wrong != text[at] {
		text[at] = wrong
	} else {
		text[at] = ""
	}
	return fmt.Sprintf("broke %s:%d", file.NewName, at+1), s.write(file.NewName, text...)
}
