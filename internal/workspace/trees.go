package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/tree"
)

// Files lists every file in a tree, sorted. Submodules are left out, as they cannot be read.
func (w *Workspace) Files(ctx context.Context, id tree.ID) (paths []string, err error) {
	if err := checkIDs(id); err != nil {
		return nil, err
	}
	err = w.objects.walk(ctx, string(id), "", func(path string, e entry) {
		if e.mode != modeSubmodule {
			paths = append(paths, path)
		}
	})
	return paths, err
}

// Read implements tree.Store.
func (w *Workspace) Read(ctx context.Context, id tree.ID, path string) ([]byte, error) {
	e, err := w.objects.find(ctx, id, path)
	if err != nil {
		return nil, err
	}
	if e.mode == modeTree || e.mode == modeSubmodule {
		return nil, notInTree(path)
	}
	return w.objects.read(ctx, e.id, "blob")
}

// Changes implements tree.Store.
func (w *Workspace) Changes(ctx context.Context, from, to tree.ID) (changes []tree.Change, err error) {
	if err := checkIDs(from, to); err != nil {
		return nil, err
	}
	err = w.objects.compare(ctx, string(from), string(to), "", func(path string, was, now entry) {
		status := tree.Modified
		if was.id == "" {
			status = tree.Added
		} else if now.id == "" {
			status = tree.Deleted
		}
		changes = append(changes, tree.Change{Path: path, Status: status, Link: now.mode == modeLink, Submodule: now.mode == modeSubmodule})
	})
	return changes, err
}

// Compose implements tree.Store. An edit with From may name a folder.
func (w *Workspace) Compose(ctx context.Context, base tree.ID, edits []tree.Edit) (tree.ID, error) {
	if err := checkIDs(base); err != nil || len(edits) == 0 {
		return base, err
	}
	var records []string
	for _, edit := range edits {
		more, err := w.editRecords(ctx, base, edit)
		if err != nil {
			return "", err
		}
		records = append(records, more...)
	}
	return w.buildTree(ctx, base, records)
}

func (w *Workspace) editRecords(ctx context.Context, base tree.ID, edit tree.Edit) (records []string, err error) {
	// git would skip such a path in silence.
	if !fs.ValidPath(edit.Path) || edit.Path == "." || strings.Contains(edit.Path, "\x00") ||
		slices.Contains(strings.Split(strings.ToLower(edit.Path), "/"), ".git") {
		return nil, fmt.Errorf("%q cannot be a path in a repository", edit.Path)
	}
	was, err := w.entryOrNone(ctx, base, edit.Path)
	if err != nil {
		return nil, err
	}
	now, err := w.editedEntry(ctx, edit, was)
	if err != nil {
		return nil, err
	}
	record := func(path string, e entry) { records = append(records, w.indexRecord(path, e)) }
	record(edit.Path, entry{})
	err = errors.Join(
		w.objects.walk(ctx, was.subtree(), edit.Path+"/", func(path string, _ entry) { record(path, entry{}) }),
		w.objects.walk(ctx, now.subtree(), edit.Path+"/", record))
	if now.mode != modeTree {
		record(edit.Path, now)
	}
	return records, err
}

func (w *Workspace) editedEntry(ctx context.Context, edit tree.Edit, was entry) (entry, error) {
	if edit.From != "" {
		return w.entryOrNone(ctx, edit.From, edit.Path)
	}
	mode := modeFile
	if was.mode == modeExecutable {
		mode = modeExecutable
	}
	id, err := w.git.feed(ctx, string(edit.Content), "hash-object", "-w", "--stdin")
	return entry{mode: mode, id: id}, err
}

func (w *Workspace) entryOrNone(ctx context.Context, id tree.ID, path string) (entry, error) {
	e, err := w.objects.find(ctx, id, path)
	if errors.Is(err, fs.ErrNotExist) {
		return entry{}, nil
	}
	return e, err
}

// indexRecord sets a path through update-index --index-info. The zero entry removes it.
func (w *Workspace) indexRecord(path string, e entry) string {
	if e.id == "" {
		e = entry{mode: "0", id: strings.Repeat("0", len(w.manifest.Base))}
	}
	return e.mode + " " + e.id + "\t" + path
}

// buildTree applies index records to a tree, or to nothing if base is "".
func (w *Workspace) buildTree(ctx context.Context, base tree.ID, records []string) (tree.ID, error) {
	scratch, err := os.MkdirTemp(w.git.dir, "scratch-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	g := w.git.withIndex(filepath.Join(scratch, "index"))
	if base != "" {
		if err := g.run(ctx, "read-tree", string(base)); err != nil {
			return "", err
		}
	}
	if err := g.updateIndex(ctx, records, "--index-info"); err != nil {
		return "", err
	}
	return writeTree(ctx, g)
}

func writeTree(ctx context.Context, g git) (tree.ID, error) {
	id, err := g.output(ctx, "write-tree")
	return tree.ID(id), err
}

// Merge joins what ours and theirs each changed of base. The files in conflicts are left with markers.
func (w *Workspace) Merge(ctx context.Context, base, ours, theirs tree.ID) (merged tree.ID, conflicts []string, err error) {
	if err := checkIDs(base, ours, theirs); err != nil {
		return "", nil, err
	}
	// merge-tree takes commits, and writes their ids into the markers.
	ancestor, err := w.commitTree(ctx, base, "base")
	if err != nil {
		return "", nil, err
	}
	left, leftErr := w.commitTree(ctx, ours, "side", ancestor)
	right, rightErr := w.commitTree(ctx, theirs, "side", ancestor)
	if err := errors.Join(leftErr, rightErr); err != nil {
		return "", nil, err
	}
	id, conflicts, err := mergeTree(ctx, w.git, left, right)
	if err != nil {
		return "", nil, err
	}
	return tree.ID(id), conflicts, w.keep("snapshots/merge", tree.ID(id))
}
