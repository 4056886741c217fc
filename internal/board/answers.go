package board

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/record"
)

// ReadAnswers finds the raw answers under a folder: a board's, or a copy that --out made.
func ReadAnswers(dir string) (answers []*eval.Facts, err error) {
	if _, err := os.Stat(filepath.Join(dir, "runs")); err == nil {
		dir = filepath.Join(dir, "runs")
	}
	err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, factsSuffix) {
			return err
		}
		answers = append(answers, new(eval.Facts))
		return record.ReadJSON(path, answers[len(answers)-1])
	})
	if err == nil && len(answers) == 0 {
		err = fmt.Errorf("%s has no files that end in %s", dir, factsSuffix)
	}
	return answers, err
}

// CopyAnswers puts the raw answers and the judges' marks under another folder, with each answer as text too.
func (b *Board) CopyAnswers(results eval.Results, dir string) error {
	for job := range b.Finished() {
		source := b.resultPath(job)
		content, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		if err := Export(dir, strings.TrimPrefix(source, b.Dir), content); err != nil {
			return err
		}
	}
	for trial, facts := range results.Facts {
		if err := Export(dir, b.answerPath(trial)+".md", []byte(facts.Answer)); err != nil {
			return err
		}
	}
	return nil
}

// Export writes a result that is for people and their tools, and so is not private as the board's own files are.
func Export(dir, name string, content []byte) error {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
