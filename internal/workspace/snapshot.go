package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/tree"
)

// Snapshot keeps what the agent's folder holds, new files included, under refs/snapshots/<label>/.
func (w *Workspace) Snapshot(ctx context.Context, label string) (id tree.ID, err error) {
	err = w.use(ctx, agentFolder, w.AgentDir(), func(f *folder) error {
		id, err = w.snapshot(ctx, f, label)
		return err
	})
	return id, err
}

var notInRef = regexp.MustCompile(`[^\w-]+`)

func (w *Workspace) snapshot(ctx context.Context, f *folder, label string) (tree.ID, error) {
	changed, err := w.stage(ctx, staging{git: f.git})
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(changed, isIgnoreFile) {
		if err := w.dropNewlyIgnored(ctx, f); err != nil {
			return "", err
		}
	}
	if len(changed) > 0 || f.holds == "" {
		if f.holds, err = writeTree(ctx, f.git); err != nil {
			return "", err
		}
	}
	if _, err := w.keepSubmoduleEdits(ctx, f); err != nil {
		return "", err
	}
	label = notInRef.ReplaceAllString(label, "-")
	return f.holds, w.keep("snapshots/"+label[:min(len(label), 100)], f.holds)
}

// keep gives a tree a ref. The tree's id ends the name, so that no ref is ever moved.
func (w *Workspace) keep(under string, id tree.ID) error {
	ref := w.inStore("refs", under, string(id))
	if disk.Exists(ref) {
		return nil
	}
	return writeDurably(ref, string(id)+"\n")
}

// dropNewlyIgnored lets the agent take back build output that an earlier snapshot caught, by ignoring it.
func (w *Workspace) dropNewlyIgnored(ctx context.Context, f *folder) error {
	ignored, err := f.git.list(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	if err != nil {
		return err
	}
	var records []string
	for _, path := range ignored {
		inBase, err := w.entryOrNone(ctx, w.BaseTree(), path)
		if err != nil {
			return err
		}
		if inBase.id == "" {
			records = append(records, w.indexRecord(path, entry{}))
		}
	}
	return f.git.updateIndex(ctx, records, "--index-info")
}

// Restore makes the agent's folder hold exactly the tree, and whatever is ignored. What it replaces is
// kept first, under refs/snapshots/before-restore/.
func (w *Workspace) Restore(ctx context.Context, id tree.ID) error {
	if err := checkIDs(id); err != nil {
		return err
	}
	return w.use(ctx, agentFolder, w.AgentDir(), func(f *folder) error {
		// Putting ignore rules back can uncover files, among them more rules, which then have to go too.
		const maxRounds = 10
		for range maxRounds {
			rulesChanged, err := w.restoreOnce(ctx, f, id)
			if err != nil {
				return err
			}
			if !rulesChanged {
				break
			}
		}
		return w.fillSubmodules(ctx, f, id)
	})
}

func (w *Workspace) restoreOnce(ctx context.Context, f *folder, id tree.ID) (rulesChanged bool, err error) {
	const label = "before-restore"
	current, err := w.snapshot(ctx, f, label)
	if err != nil || current == id {
		return false, err
	}
	changes, err := w.Changes(ctx, current, id)
	if err != nil {
		return false, err
	}
	var inTheWay []string
	for _, c := range changes {
		rulesChanged = rulesChanged || isIgnoreFile(c.Path)
		if c.Status != tree.Added || within(c.Path, w.manifest.Copy) {
			continue
		}
		// A file that the snapshot lacks is an ignored one, and is about to be overwritten.
		if info, there := lstatInside(f.dir, c.Path); there && !info.IsDir() {
			inTheWay = append(inTheWay, c.Path)
		}
	}
	if len(inTheWay) > 0 {
		if err := f.git.updateIndex(ctx, inTheWay, "--add", "--replace", "--stdin"); err != nil {
			return false, err
		}
		if current, err = writeTree(ctx, f.git); err != nil {
			return false, err
		}
		if err := w.keep("snapshots/"+label, current); err != nil {
			return false, err
		}
	}
	// Given both trees, git touches only the files that differ.
	f.holds = id
	return rulesChanged, f.git.run(ctx, "read-tree", "--reset", "-u", string(current), string(id))
}

// SnapshotCheckout keeps the user's working tree, with its untracked files, and writes nothing there.
func (w *Workspace) SnapshotCheckout(ctx context.Context) (tree.ID, error) {
	root := w.manifest.RepoRoot
	dirs, err := findGitDirs(ctx, root)
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(w.git.dir, "scratch-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	// Their index knows what is staged, what a sparse checkout leaves out, and which files need no reading.
	if err := copyIndex(dirs.index, scratch); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if err := linkObjects(dirs.objects(), w.historyObjects()); err != nil {
		return "", err
	}
	g := userGit(root).withIndex(filepath.Join(scratch, "index")).withEnv("GIT_OBJECT_DIRECTORY="+w.inStore("objects")).
		withConfig("core.splitIndex=false", "core.safecrlf=false", "lfs.storage="+w.inStore("lfs"))
	s := staging{git: g, ofUser: true, rules: rulesFromRoot(".", alwaysIgnored)}
	if rel, inside := disk.Inside(root, w.dir); inside {
		s.rules = append(s.rules, literalRule(rel))
	}
	if _, err := w.stage(ctx, s); err != nil {
		return "", fmt.Errorf("read the working tree: %w", err)
	}
	id, err := writeTree(ctx, g)
	if err != nil {
		return "", err
	}
	return id, errors.Join(w.noteDirtySubmodules(ctx), w.keep("snapshots/checkout", id))
}
