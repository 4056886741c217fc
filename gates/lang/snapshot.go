package lang

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// Snapshot is a tree's files, readable without a checkout.
type Snapshot struct {
	ID tree.ID
	// Files is sorted.
	Files []string

	store tree.Store
	read  sync.Map // path to []byte
}

// Open lists a tree.
func Open(ctx context.Context, store tree.Store, id tree.ID) (*Snapshot, error) {
	files, err := store.Files(ctx, id)
	return &Snapshot{ID: id, Files: files, store: store}, err
}

// To returns the way from s to another tree. It costs one comparison, and no listing.
func (s *Snapshot) To(ctx context.Context, id tree.ID) (Diff, error) {
	if id == s.ID {
		return Diff{From: s, To: s}, nil
	}
	changes, err := s.store.Changes(ctx, s.ID, id)
	if err != nil {
		return Diff{}, err
	}
	return Diff{From: s, To: s.with(id, changes), Changes: changes}, nil
}

func (s *Snapshot) with(id tree.ID, changes []tree.Change) *Snapshot {
	files := make([]string, 0, len(s.Files)+len(changes))
	rest := s.Files
	for _, change := range changes {
		i, found := slices.BinarySearch(rest, change.Path)
		files, rest = append(files, rest[:i]...), rest[i:]
		if found {
			rest = rest[1:]
		}
		if change.Status != tree.Deleted {
			files = append(files, change.Path)
		}
	}
	return &Snapshot{ID: id, Files: append(files, rest...), store: s.store}
}

// Overlaid is the snapshot with files laid over it that never enter the store.
func (s *Snapshot) Overlaid(files map[string][]byte) *Snapshot {
	var added []tree.Change
	for name := range files {
		added = append(added, tree.Change{Path: name, Status: tree.Added})
	}
	slices.SortFunc(added, func(a, b tree.Change) int { return strings.Compare(a.Path, b.Path) })
	overlaid := s.with(s.ID, added)
	for name, content := range files {
		overlaid.read.Store(name, content)
	}
	return overlaid
}

// Has reports whether the tree holds the file.
func (s *Snapshot) Has(file string) bool {
	_, found := slices.BinarySearch(s.Files, file)
	return found
}

// Under lists the files in a folder and its subfolders.
func (s *Snapshot) Under(dir string) []string {
	if dir == "." {
		return s.Files
	}
	first, _ := slices.BinarySearch(s.Files, dir+"/")
	end, _ := slices.BinarySearch(s.Files, dir+"0") // '0' follows '/'
	return s.Files[first:end]
}

// Named lists the files, at any depth, that have one of the base names.
func (s *Snapshot) Named(names ...string) []string {
	var found []string
	for _, file := range s.Files {
		if slices.Contains(names, path.Base(file)) {
			found = append(found, file)
		}
	}
	return found
}

// Read returns a file's content, which the caller must not change, or fs.ErrNotExist.
func (s *Snapshot) Read(ctx context.Context, file string) ([]byte, error) {
	if !s.Has(file) {
		return nil, fs.ErrNotExist
	}
	if kept, ok := s.read.Load(file); ok {
		content, _ := kept.([]byte)
		return content, nil
	}
	content, err := s.store.Read(ctx, s.ID, file)
	if err == nil && len(content) < 1<<20 {
		s.read.Store(file, content)
	}
	return content, err
}

// Diff is the way from one snapshot to another.
type Diff struct {
	From, To *Snapshot
	Changes  []tree.Change
}

// Paths lists every changed path, also those deleted.
func (d Diff) Paths() []string {
	paths := make([]string, len(d.Changes))
	for i, change := range d.Changes {
		paths[i] = change.Path
	}
	return paths
}

// Introduced scans both sides of the wanted changes, and returns what only the new side has.
// Code that moved between files brings nothing in.
func (d Diff) Introduced(ctx context.Context, want func(path string) bool,
	scan func(path string, content []byte) []finding.Finding,
) ([]finding.Finding, error) {
	var sides [2][]finding.Finding
	for _, change := range d.Changes {
		for i, snapshot := range []*Snapshot{d.From, d.To} {
			if !want(change.Path) || !snapshot.Has(change.Path) {
				continue
			}
			content, err := snapshot.Read(ctx, change.Path)
			if err != nil {
				return nil, err
			}
			sides[i] = append(sides[i], scan(change.Path, content)...)
		}
	}
	return OnlyNew(sides[0], sides[1], func(string) bool { return true }), nil
}

// OnlyNew returns the findings of now that old does not account for, one for one, whatever their lines.
// An old finding in a file that may have moved accounts for the same one in any file.
func OnlyNew(old, now []finding.Finding, moved func(file string) bool) []finding.Finding {
	unmatchedOld, fresh := cancel(old, now, finding.Finding.Fingerprint)
	unmatchedOld = slices.DeleteFunc(unmatchedOld, func(f finding.Finding) bool { return !moved(f.File) })
	_, fresh = cancel(unmatchedOld, fresh, func(f finding.Finding) string {
		f.File = ""
		return f.Fingerprint()
	})
	return fresh
}

// cancel removes the pairs with equal keys, and returns what is left of each list.
func cancel(old, now []finding.Finding, key func(finding.Finding) string) (oldLeft, nowLeft []finding.Finding) {
	if len(old) == 0 || len(now) == 0 {
		return slices.Clone(old), now
	}
	waiting := map[string][]finding.Finding{}
	for _, f := range old {
		k := key(f)
		waiting[k] = append(waiting[k], f)
	}
	for _, f := range now {
		if k := key(f); len(waiting[k]) > 0 {
			waiting[k] = waiting[k][1:]
		} else {
			nowLeft = append(nowLeft, f)
		}
	}
	for _, left := range waiting {
		oldLeft = append(oldLeft, left...)
	}
	return oldLeft, nowLeft
}
