package workspace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/tree"
)

// Import makes dir a repository whose one commit holds a folder's files. With no folder, the
// commit is empty. It checks nothing out.
func Import(ctx context.Context, folder, dir string) (commit string, err error) {
	g, err := initRepo(ctx, dir)
	if err != nil {
		return "", err
	}
	// A fixed author and date give the same files the same commit.
	g = g.withEnv("GIT_AUTHOR_DATE=2000-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2000-01-01T00:00:00Z").
		withConfig("user.name=dualring", "user.email=dualring@localhost")
	if folder != "" {
		source := g.withEnv("GIT_WORK_TREE=" + folder)
		source.dir = folder
		if err := source.run(ctx, "add", "--all"); err != nil {
			return "", err
		}
	}
	if err := g.run(ctx, "commit", "--quiet", "--allow-empty", "--message=Start"); err != nil {
		return "", err
	}
	return g.output(ctx, "rev-parse", "HEAD")
}

// Excerpt makes dir a repository with one commit of another, and none of its past or future.
func Excerpt(ctx context.Context, source, commit, dir string, checkOut bool) error {
	g, err := initRepo(ctx, dir)
	if err != nil {
		return err
	}
	if err := userGit(dir).run(ctx, "fetch", "--quiet", "--depth=1", "--no-tags", "--no-write-fetch-head", "--", source, commit); err != nil {
		return err
	}
	if err := g.run(ctx, "update-ref", "HEAD", commit); err != nil || !checkOut {
		return err
	}
	return g.run(ctx, "read-tree", "--reset", "-u", commit)
}

func initRepo(ctx context.Context, dir string) (git, error) {
	g := storeGit(filepath.Join(dir, ".git")).withEnv("GIT_WORK_TREE="+dir).withConfig("core.excludesFile="+os.DevNull, "maintenance.auto=false")
	g.dir = dir
	if err := disk.Remove(dir); err != nil {
		return g, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return g, err
	}
	return g, g.run(ctx, "init", "--quiet", "--template=", "--initial-branch=main")
}

// SlotDir is the named slot's folder.
func (w *Workspace) SlotDir(slot string) string { return filepath.Join(w.SlotsDir(), slot) }

// FreshSlot makes the slot a new clone at the base. Unlike Checkout it keeps nothing, ignored or not.
func (w *Workspace) FreshSlot(ctx context.Context, slot string) error {
	if err := w.RemoveSlot(slot); err != nil {
		return err
	}
	return w.use(ctx, slotFolder(slot), w.SlotDir(slot), func(*folder) error { return nil })
}

// SnapshotSlot is Snapshot for a slot in which an agent has worked.
func (w *Workspace) SnapshotSlot(ctx context.Context, slot string) (id tree.ID, err error) {
	if !disk.Exists(w.SlotDir(slot)) {
		return "", fmt.Errorf("the folder %s is gone", w.SlotDir(slot))
	}
	err = w.use(ctx, slotFolder(slot), w.SlotDir(slot), func(f *folder) error {
		id, err = w.snapshot(ctx, f, "slots")
		return err
	})
	return id, err
}

// RemoveSlot deletes a slot that nobody is using.
func (w *Workspace) RemoveSlot(slot string) error {
	if !slotName.MatchString(slot) {
		return fmt.Errorf("%q cannot name a slot", slot)
	}
	w.mu.Lock()
	delete(w.folders, slotFolder(slot))
	w.mu.Unlock()
	return (&folder{dir: w.SlotDir(slot), index: w.inStore("indexes", slotFolder(slot)+".index")}).discard()
}

// Patch writes a diff that `git apply` takes, binary files included.
func (w *Workspace) Patch(ctx context.Context, from, to tree.ID, out io.Writer) error {
	return w.diffTree(ctx, from, to, out, "--patch", "--binary", "--no-renames")
}
