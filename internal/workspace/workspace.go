// Package workspace gives a run private copies of the user's repository, keeps every tree that they come
// to hold, and hands the result back as a branch.
//
// A workspace's folder holds:
//
//	history/  the user's objects, hard-linked, which children may read
//	store/    our git directory, with snapshots and indexes, which children may not
//	agent/    the agent's clone
//	slots/    the checkouts in which trees are judged
//
// The last two have a .git of their own. Children control those, so git is never run on them from here.
package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/dualring/dualring/internal/tree"
)

// Options says what a workspace is of, and where it is.
type Options struct {
	RepoRoot string
	// Base is a commit's id.
	Base string
	// Branch is the full name of the ref that Base was taken from. If it is "", the branch that is checked out serves, if it holds Base.
	Branch string
	Dir    string
	// Copy names ignored files, folders or glob patterns, from RepoRoot, to bring into every folder.
	// They are never part of a snapshot.
	Copy []string
}

// Workspace is safe for concurrent use. Many processes may read one; only the holder of the run's lock may
// use its folders.
type Workspace struct {
	dir      string
	manifest manifest
	git      git
	objects  *objectReader

	mu      sync.Mutex
	folders map[string]*folder
	notes   []string

	// modulesMu is held while submodules' content is looked for.
	modulesMu sync.Mutex
	modules   map[string]tree.ID
	keepRules []string
}

var _ tree.Store = (*Workspace)(nil)

const (
	formatVersion = 1
	manifestName  = "workspace.json"
)

// manifest is what Open learns once, so that reopening starts no process.
type manifest struct {
	Version  int     `json:"version"`
	RepoRoot string  `json:"repo_root"`
	Base     string  `json:"base"`
	BaseTree tree.ID `json:"base_tree"`
	Branch   string  `json:"branch,omitempty"`
	// Copy is Options.Copy as single paths, none of which holds a tracked file.
	Copy []string `json:"copy"`
	// Submodules are the paths of the base's own submodules.
	Submodules []string `json:"submodules"`
}

// Open creates the workspace, or reopens it without writing anything. The caller must close it.
func Open(ctx context.Context, opts Options) (*Workspace, error) {
	dir, err := filepath.Abs(opts.Dir)
	if err != nil {
		return nil, err
	}
	m, err := readManifest(dir)
	if errors.Is(err, errNoStore) {
		m, err = createOnce(ctx, dir, opts)
	}
	if err != nil {
		return nil, err
	}
	if opts.Base != "" && m.Base != opts.Base {
		return nil, fmt.Errorf("the workspace in %s starts from %s, not %s; use another run id", dir, m.Base, opts.Base)
	}
	if opts.RepoRoot != "" {
		m.RepoRoot = opts.RepoRoot
	}
	return newWorkspace(dir, filepath.Join(dir, "store"), m), nil
}

func newWorkspace(dir, store string, m manifest) *Workspace {
	g := storeGit(store)
	return &Workspace{
		dir: dir, manifest: m, git: g, objects: &objectReader{git: g},
		folders: map[string]*folder{}, modules: map[string]tree.ID{},
	}
}

var errNoStore = errors.New("no store")

func readManifest(dir string) (manifest, error) {
	store := filepath.Join(dir, "store")
	if _, err := os.Stat(store); errors.Is(err, fs.ErrNotExist) {
		return manifest{}, errNoStore
	}
	var m manifest
	data, err := os.ReadFile(filepath.Join(store, manifestName))
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	if err == nil && m.Version > formatVersion {
		return m, fmt.Errorf("the workspace in %s was made by a newer dualring; upgrade to use it", dir)
	}
	if err == nil && m.BaseTree == "" {
		err = errors.New("it names no base")
	}
	if err != nil {
		return m, fmt.Errorf("the workspace in %s is damaged; take what you need from it and start a new run: %w", dir, err)
	}
	return m, nil
}

// createOnce lets one of several processes create the store.
func createOnce(ctx context.Context, dir string, opts Options) (manifest, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return manifest{}, err
	}
	lock := flock.New(filepath.Join(dir, "create.lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return manifest{}, err
	}
	defer func() { _ = lock.Unlock() }()
	if m, err := readManifest(dir); !errors.Is(err, errNoStore) {
		return m, err
	}
	return create(ctx, dir, opts)
}

// Close ends the process that reads objects.
func (w *Workspace) Close() error {
	w.objects.close()
	return nil
}

// BaseTree is the tree of the base commit.
func (w *Workspace) BaseTree() tree.ID { return w.manifest.BaseTree }

// AgentDir is the agent's clone. It exists after EnsureAgentDir.
func (w *Workspace) AgentDir() string { return filepath.Join(w.dir, "agent") }

// SlotsDir holds a folder for each slot that Checkout was asked for.
func (w *Workspace) SlotsDir() string { return filepath.Join(w.dir, "slots") }

// StoreDir is the git directory that keeps the snapshots, under refs/snapshots/.
func (w *Workspace) StoreDir() string { return w.git.dir }

// ReadPaths is what a sandboxed child must be able to read, beside its folder, for git to work there.
// It holds no snapshot, so held-out tests that were composed into a tree stay hidden.
func (w *Workspace) ReadPaths() []string { return []string{w.historyDir()} }

func (w *Workspace) historyDir() string { return filepath.Join(w.dir, "history") }

func (w *Workspace) historyObjects() string { return filepath.Join(w.historyDir(), "objects") }

func (w *Workspace) inStore(parts ...string) string {
	return filepath.Join(w.git.dir, filepath.Join(parts...))
}

// Notes lists, for a person, what this process found that it could not bring in, such as a submodule that
// the user has not checked out.
func (w *Workspace) Notes() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.notes)
}

func (w *Workspace) note(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if text := fmt.Sprintf(format, args...); !slices.Contains(w.notes, text) {
		w.notes = append(w.notes, text)
	}
}
