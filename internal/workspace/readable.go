package workspace

import (
	"bytes"
	"context"
	"io"
	"unicode"
	"unicode/utf8"

	"github.com/dualring/dualring/internal/tree"
)

// ReadableDiff is Diff for a reader. It also shows the text and the code that git calls binary, as it does any file
// with a NUL byte. Those are shown as ␀, so the result is no patch to apply.
func (w *Workspace) ReadableDiff(ctx context.Context, from, to tree.ID, isCode func(path string) bool, out io.Writer) error {
	stat, err := w.Stat(ctx, from, to)
	if err != nil {
		return err
	}
	var texts, others []string
	for _, file := range stat.Files {
		if !file.Binary {
			continue
		}
		// A file that has gone, or is too large to read, has nothing to show.
		if content, err := w.Read(ctx, to, file.Path); err == nil && (isCode(file.Path) || isText(content)) {
			texts, others = append(texts, ":(literal)"+file.Path), append(others, ":(literal,exclude)"+file.Path)
		}
	}
	if err := diffTrees(ctx, w.git, from, to, out, []string{"--patch"}, others...); err != nil || len(texts) == 0 {
		return err
	}
	return diffTrees(ctx, w.git, from, to, visibleNULs{out}, []string{"--patch", "--text"}, texts...)
}

// isText reports whether nine in ten characters are printable, NULs aside, as UTF-16 has one in every other byte.
func isText(content []byte) bool {
	printable, other := 0, 0
	for _, r := range string(content[:min(len(content), 1<<20)]) {
		if r != utf8.RuneError && (unicode.IsGraphic(r) || unicode.IsSpace(r)) {
			printable++
		} else if r != 0 {
			other++
		}
	}
	return printable > 0 && printable >= 9*(other-len("\xff\xfe"))
}

type visibleNULs struct{ io.Writer }

func (v visibleNULs) Write(p []byte) (int, error) {
	_, err := v.Writer.Write(bytes.ReplaceAll(p, []byte{0}, []byte("␀")))
	return len(p), err
}
