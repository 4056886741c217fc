package gates

import (
	"bytes"
	"context"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/tree"
)

// StyleTree returns from with those files formatted that were unformatted there, and that final
// changes and leaves formatted. It is from itself if there are none.
func (r *Runner) StyleTree(ctx context.Context, from, final tree.ID) (tree.ID, error) {
	return r.reformat(ctx, from, final, func(file formatting) []byte {
		if !bytes.Equal(file.now, file.nowFormatted) {
			return nil
		}
		return file.oldFormatted
	}, from)
}

// TidyTree returns the tree with those of its changed files formatted that were unformatted on the
// base too. It is the tree itself if there are none.
func (r *Runner) TidyTree(ctx context.Context, id tree.ID) (tree.ID, error) {
	return r.reformat(ctx, r.opts.Base, id, func(file formatting) []byte {
		if bytes.Equal(file.now, file.nowFormatted) {
			return nil
		}
		return file.nowFormatted
	}, id)
}

// formatting is a changed file before and after the change.
type formatting struct{ old, oldFormatted, now, nowFormatted []byte }

// reformat edits onto with what pick returns for each file that id changes, and that was unformatted in from.
func (r *Runner) reformat(ctx context.Context, from, id tree.ID, pick func(formatting) []byte, onto tree.ID) (tree.ID, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, err := r.site(ctx, id, r.measured)
	if err != nil {
		return "", err
	}
	diff := s.diff
	if from != r.opts.Base {
		if diff, err = r.diff(ctx, from, id); err != nil {
			return "", err
		}
	}
	var edits []tree.Edit
	for _, change := range diff.Changes {
		key := string(from) + ":" + change.Path
		_, language := r.roles.Of(change.Path)
		formatter, formats := language.(lang.Formatter)
		p, owned := s.owner(language, change.Path)
		if !formats || !owned || change.Status != tree.Modified || r.tidyOnBase[key] || r.skips(language.Name()+"-format") {
			continue
		}
		if r.entered != s {
			if err := s.enter(ctx); err != nil {
				return untouched(onto, err)
			}
		}
		read := func(snapshot *lang.Snapshot) (content, formatted []byte, err error) {
			if content, err = snapshot.Read(ctx, change.Path); err == nil {
				formatted, err = formatter.Format(ctx, s.job("format", p.dir), change.Path, content)
			}
			return content, formatted, err
		}
		var file formatting
		if file.old, file.oldFormatted, err = read(diff.From); err != nil {
			return untouched(onto, err)
		}
		if r.tidyOnBase[key] = bytes.Equal(file.old, file.oldFormatted); r.tidyOnBase[key] {
			continue
		}
		if file.now, file.nowFormatted, err = read(diff.To); err != nil {
			return untouched(onto, err)
		}
		if content := pick(file); content != nil {
			edits = append(edits, tree.Edit{Path: change.Path, Content: content})
		}
	}
	if len(edits) == 0 {
		return onto, nil
	}
	return r.opts.Trees.Compose(ctx, onto, edits)
}

// untouched leaves a tree as it is when the formatter cannot run, which the gates report.
func untouched(id tree.ID, err error) (tree.ID, error) {
	if _, ok := unavailable(err); ok {
		return id, nil
	}
	return "", err
}
