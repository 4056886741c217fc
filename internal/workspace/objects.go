package workspace

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dualring/dualring/internal/tree"
)

// The modes of a tree's entries.
const (
	modeTree       = "40000"
	modeFile       = "100644"
	modeExecutable = "100755"
	modeLink       = "120000"
	modeSubmodule  = "160000"
)

// The lengths of object ids, in hexadecimal.
const (
	sha1Length   = 40
	sha256Length = 64
)

func isObjectID(s string) bool {
	return (len(s) == sha1Length || len(s) == sha256Length) && strings.Trim(s, "0123456789abcdef") == ""
}

// checkIDs keeps anything but an object's id out of git's arguments.
func checkIDs(ids ...tree.ID) error {
	for _, id := range ids {
		if !isObjectID(string(id)) {
			return fmt.Errorf("%q is not the id of a git object", id)
		}
	}
	return nil
}

// entry is one name in a tree. The zero entry is a name that is not there.
type entry struct{ mode, id, name string }

// errNoObject is not fs.ErrNotExist: a tree that is lost must never read as a tree without the file.
var errNoObject = errors.New("it is not in the workspace's store")

// maxCachedEntries bounds the memory that parsed trees take, to some tens of megabytes.
const maxCachedEntries = 200_000

// maxObject is the largest file that is read into memory. Larger ones can still be kept and delivered.
const maxObject = 100 << 20

// objectReader reads objects through one long-lived git process, which it starts when first needed.
type objectReader struct {
	git git

	mu       sync.Mutex
	requests *io.PipeWriter
	replies  *bufio.Reader
	stop     func()

	cacheMu sync.Mutex
	trees   map[string][]entry
	cached  int
}

func (r *objectReader) start() {
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		err := r.git.stream(context.Background(), stdin, stdout, "cat-file", "--batch")
		stdin.CloseWithError(err)
		stdout.CloseWithError(err)
	}()
	r.requests, r.replies = requests, bufio.NewReaderSize(replies, 32<<10)
	r.stop = func() {
		_, _ = requests.Close(), replies.Close()
		<-done
		r.stop = nil
	}
}

func (r *objectReader) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stop != nil {
		r.stop()
	}
}

// read returns the content of an object that must be of the given kind.
func (r *objectReader) read(ctx context.Context, id, kind string) ([]byte, error) {
	if err := errors.Join(ctx.Err(), checkIDs(tree.ID(id))); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stop == nil {
		r.start()
	}
	found, content, err := r.ask(id)
	if err != nil {
		r.stop()
	} else if found != kind {
		err = errNoObject
	}
	if err != nil {
		return nil, fmt.Errorf("read %s %s: %w", kind, id, err)
	}
	return content, nil
}

func (r *objectReader) ask(id string) (kind string, content []byte, err error) {
	if _, err := io.WriteString(r.requests, id+"\n"); err != nil {
		return "", nil, err
	}
	header, err := r.replies.ReadString('\n')
	fields := strings.Fields(header)
	if err != nil || len(fields) != 3 {
		return "missing", nil, err
	}
	size, err := strconv.Atoi(fields[2])
	if err != nil {
		return "", nil, err
	}
	if size > maxObject {
		return "", nil, fmt.Errorf("it has %d MiB, over the limit of %d; ignore the file, or keep it in LFS", size>>20, maxObject>>20)
	}
	content = make([]byte, size+len("\n"))
	_, err = io.ReadFull(r.replies, content)
	return fields[1], content[:size], err
}

// entries returns a tree's entries, which the caller must not change. The id "" is an empty tree.
func (r *objectReader) entries(ctx context.Context, id string) ([]entry, error) {
	r.cacheMu.Lock()
	entries, ok := r.trees[id]
	r.cacheMu.Unlock()
	if ok || id == "" {
		return entries, nil
	}
	data, err := r.read(ctx, id, "tree")
	if err != nil {
		return nil, err
	}
	for idSize := len(id) / 2; len(data) > 0; {
		label, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, _ := strings.Cut(string(label), " ")
		if len(rest) < idSize {
			return nil, fmt.Errorf("tree %s is damaged", id)
		}
		// Some old tools wrote a folder's mode with a leading zero.
		entries = append(entries, entry{strings.TrimPrefix(mode, "0"), hex.EncodeToString(rest[:idSize]), name})
		data = rest[idSize:]
	}
	r.cacheMu.Lock()
	defer r.cacheMu.Unlock()
	if r.cached += len(entries); r.trees == nil || r.cached > maxCachedEntries {
		r.trees, r.cached = map[string][]entry{}, len(entries)
	}
	r.trees[id] = entries
	return entries, nil
}

// find returns the entry at a path, or fs.ErrNotExist.
func (r *objectReader) find(ctx context.Context, root tree.ID, path string) (entry, error) {
	if err := checkIDs(root); err != nil {
		return entry{}, err
	}
	found := entry{mode: modeTree, id: string(root)}
	for name := range strings.SplitSeq(path, "/") {
		entries, err := r.entries(ctx, found.subtree())
		if err != nil {
			return entry{}, err
		}
		if found = entryNamed(entries, name); found.id == "" {
			return entry{}, notInTree(path)
		}
	}
	return found, nil
}

// entryNamed searches in git's order, in which a folder's name is followed by a slash.
func entryNamed(entries []entry, name string) entry {
	for _, key := range []string{name, name + "/"} {
		if i, ok := slices.BinarySearchFunc(entries, key, func(e entry, key string) int { return strings.Compare(e.sortKey(), key) }); ok {
			return entries[i]
		}
	}
	return entry{}
}

func (e entry) sortKey() string {
	if e.mode == modeTree {
		return e.name + "/"
	}
	return e.name
}

// subtree is the entry's id if it is a folder, and otherwise "".
func (e entry) subtree() string {
	if e.mode == modeTree {
		return e.id
	}
	return ""
}

// walk visits everything but folders in a tree, in the order of their paths.
func (r *objectReader) walk(ctx context.Context, id, prefix string, visit func(path string, e entry)) error {
	return r.compare(ctx, "", id, prefix, func(path string, _, e entry) { visit(path, e) })
}

// compare visits what differs between two trees, in the order of the paths, without entering equal folders.
func (r *objectReader) compare(ctx context.Context, from, to, prefix string, visit func(path string, was, now entry)) error {
	before, err := r.entries(ctx, from)
	if err != nil {
		return err
	}
	after, err := r.entries(ctx, to)
	if err != nil {
		return err
	}
	for len(before) > 0 || len(after) > 0 {
		var was, now entry
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].sortKey() < after[0].sortKey():
			was, before = before[0], before[1:]
		case len(before) == 0 || before[0].sortKey() > after[0].sortKey():
			now, after = after[0], after[1:]
		default:
			was, now, before, after = before[0], after[0], before[1:], after[1:]
		}
		if was == now {
			continue
		}
		path := prefix + cmp.Or(was.name, now.name)
		if was.mode != modeTree && now.mode != modeTree {
			visit(path, was, now)
		} else if err := r.compare(ctx, was.id, now.id, path+"/", visit); err != nil {
			return err
		}
	}
	return nil
}

// commitObject is what matters here of a commit's text.
type commitObject struct {
	tree, message string
	parents       []string
	signed        bool
}

func parseCommit(text string) commitObject {
	headers, message, _ := strings.Cut(text, "\n\n")
	c := commitObject{message: message}
	for line := range strings.SplitSeq(headers, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "tree":
			c.tree = value
		case "parent":
			c.parents = append(c.parents, value)
		case "gpgsig", "gpgsig-sha256":
			c.signed = true
		}
	}
	return c
}
