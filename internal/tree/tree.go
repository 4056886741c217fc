// Package tree names snapshots of a repository, and what may be asked of the store that keeps them.
package tree

import "context"

// ID is a git tree's object name.
type ID string

// Short abbreviates the name for people.
func (id ID) Short() string { return string(id[:min(len(id), 10)]) }

// Status says how a file differs between two trees. A move is a deletion and an addition.
type Status string

// The statuses.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
)

// Change is one file that differs. Paths are slash-separated and relative to the repository's root.
type Change struct {
	Path   string
	Status Status
	// Link is set if the path is now a symbolic link, and Submodule if it is now one of those.
	Link, Submodule bool
}

// Lines is a range of lines, counted from 1, with both ends included.
type Lines struct{ First, Last int }

// Edit sets one path in a composed tree: to Content if From is empty, and otherwise to whatever
// that path is in From, which deletes it if From lacks it.
type Edit struct {
	Path    string
	From    ID
	Content []byte
}

// Store reads and composes trees. It is safe for concurrent use, one caller to a slot.
type Store interface {
	// Files lists every path in a tree, sorted.
	Files(ctx context.Context, id ID) ([]string, error)
	// Read returns a file as git stores it. The error is fs.ErrNotExist when the tree lacks it.
	Read(ctx context.Context, id ID, path string) ([]byte, error)
	// Changes lists the files that differ, sorted.
	Changes(ctx context.Context, from, to ID) ([]Change, error)
	// ChangedLines gives, by path, the lines of to that from lacks. It follows moved files.
	ChangedLines(ctx context.Context, from, to ID) (map[string][]Lines, error)
	// Compose returns the tree that base becomes with the edits.
	Compose(ctx context.Context, base ID, edits []Edit) (ID, error)
	// CheckoutCommitted makes the named slot's folder a clone in which the tree is committed on top of the base, and returns
	// that folder. It undoes what was written there since, but keeps what the base's ignore rules cover, such as installed packages.
	CheckoutCommitted(ctx context.Context, slot string, id ID) (string, error)
	// Altered lists the tracked files of a slot that are no longer as they were checked out.
	Altered(ctx context.Context, slot string) ([]string, error)
	// RemoveSlot deletes a slot, so that its next checkout starts from an empty folder.
	RemoveSlot(slot string) error
}
