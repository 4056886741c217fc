package activities

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/dualring/dualring/gates/mergeable"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/review"
	"github.com/dualring/dualring/internal/tree"
)

// change is the coder's work, as a reader is shown it.
type change struct {
	diff []byte
	// formatted names the files whose formatting is dualring's, and left out of diff.
	formatted []string
	// whole is set when diff has only what an earlier review has not seen, and names every changed file.
	whole []string
}

// change is the way to a tree from the origin, or from a tree that has been reviewed if that way is shorter.
// formatted is the origin with dualring's formatting done, or "" if that is not known yet.
func (s *session) change(ctx context.Context, formatted, reviewed, id tree.ID) (c change, err error) {
	if formatted == "" {
		if formatted, err = s.site.Gates.StyleTree(ctx, s.origin(), id); err != nil {
			return c, err
		}
	}
	if c.formatted, err = s.changed(ctx, s.origin(), formatted); err != nil {
		return c, err
	}
	if c.diff, err = s.diff(ctx, formatted, id); err != nil || reviewed == "" {
		return c, err
	}
	seen, err := s.changed(ctx, s.origin(), reviewed)
	if err != nil {
		return c, err
	}
	var edits []tree.Edit
	for _, file := range c.formatted {
		if !slices.Contains(seen, file) {
			edits = append(edits, tree.Edit{Path: file, From: formatted})
		}
	}
	if len(edits) > 0 {
		if reviewed, err = s.site.Workspace.Compose(ctx, reviewed, edits); err != nil {
			return c, err
		}
	}
	since, err := s.diff(ctx, reviewed, id)
	if errors.Is(err, errDiffTooLarge) || len(since) >= len(c.diff) {
		return c, nil
	} else if err != nil {
		return c, err
	}
	c.diff = since
	c.whole, err = s.changed(ctx, s.origin(), id)
	return c, err
}

// changed names the files in which two trees differ.
func (s *session) changed(ctx context.Context, from, to tree.ID) (paths []string, err error) {
	if from == to {
		return nil, nil
	}
	changes, err := s.site.Workspace.Changes(ctx, from, to)
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths, err
}

var errDiffTooLarge = fmt.Errorf("the diff is larger than the limit of %d MB", review.MaxDiff>>20)

type boundedDiff struct {
	buffer   bytes.Buffer
	overflow bool
}

func (d *boundedDiff) Write(p []byte) (int, error) {
	d.overflow = d.overflow || d.buffer.Len()+len(p) > review.MaxDiff
	if d.overflow {
		return len(p), nil
	}
	return d.buffer.Write(p)
}

// diff is kept once made, so that each part is cut from the same text.
func (s *session) diff(ctx context.Context, from, to tree.ID) ([]byte, error) {
	path := s.run.DiffPath(from, to)
	if kept, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return kept, err
	}
	var diff boundedDiff
	redacted := s.site.Redactor.Writer(&diff)
	if err := errors.Join(s.site.Workspace.ReadableDiff(ctx, from, to, mergeable.IsSource, redacted), redacted.Close()); err != nil {
		return nil, err
	}
	if diff.overflow {
		return nil, errDiffTooLarge
	}
	return diff.buffer.Bytes(), record.WriteFile(path, diff.buffer.Bytes())
}
