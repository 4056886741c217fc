package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/tree"
)

const (
	localBranches  = "refs/heads/"
	originBranches = "refs/remotes/origin/"
)

// readRefs lists the user's tags, and the branches that a fresh clone would have, both in the form of packed-refs.
// It also finds the base's branch, if the run did not name one.
func (w *Workspace) readRefs(ctx context.Context, user git) (tags, branches string, err error) {
	listed, err := user.output(ctx, "for-each-ref", "--format=%(objectname) %(refname) %(HEAD)", "refs/tags", localBranches, originBranches)
	m, cloned := &w.manifest, map[string]string{}
	var tagged strings.Builder
	// git sorts by name, so a branch of origin's replaces the local one that stood in for it.
	for line := range strings.Lines(listed) {
		fields := strings.Fields(line)
		id, name := fields[0], fields[1]
		if m.Branch == "" && len(fields) > 2 && (id == m.Base || user.run(ctx, "merge-base", "--is-ancestor", m.Base, id) == nil) {
			m.Branch = name
		}
		if strings.HasPrefix(name, "refs/tags/") {
			fmt.Fprintln(&tagged, id, name)
		} else {
			cloned[originBranches+BranchName(name)] = id
		}
	}
	if name := BranchName(m.Branch); name != "" {
		cloned[localBranches+name] = m.Base
		for _, ref := range []string{originBranches + name, originBranches + "HEAD"} {
			if cloned[ref] == "" {
				cloned[ref] = m.Base
			}
		}
	}
	var packed strings.Builder
	for _, name := range slices.Sorted(maps.Keys(cloned)) {
		fmt.Fprintln(&packed, cloned[name], name)
	}
	return tagged.String(), packed.String(), err
}

// BranchName is a branch's own name, without the refs/heads/ or the remote before it.
func BranchName(ref string) string {
	if remote, ok := strings.CutPrefix(ref, "refs/remotes/"); ok {
		_, name, _ := strings.Cut(remote, "/")
		return name
	}
	return strings.TrimPrefix(ref, localBranches)
}

// CheckoutCommitted implements tree.Store.
func (w *Workspace) CheckoutCommitted(ctx context.Context, slot string, id tree.ID) (string, error) {
	dir, err := w.Checkout(ctx, slot, id)
	if err != nil {
		return "", err
	}
	return dir, w.use(ctx, slotFolder(slot), dir, func(f *folder) error {
		// A child has had this .git, so none of it is kept or written through.
		if err := disk.Remove(filepath.Join(dir, ".git")); err != nil {
			return err
		}
		head := w.manifest.Base
		if id != w.BaseTree() {
			if head, err = w.commitTree(ctx, id, "chore: the change that is being judged", head); err != nil {
				return err
			}
		}
		if err := w.writePrivateGit(f, head, readIfThere(w.inStore("clone", "branches"))); err != nil || id == w.BaseTree() {
			return err
		}
		// Children cannot read the store, so they get the objects that the base lacks.
		packs := filepath.Join(dir, ".git", "objects", "pack")
		wanted := fmt.Sprintf("%s\n^%s\n", head, w.manifest.Base)
		mkdirErr := os.MkdirAll(packs, 0o755)
		_, err := w.git.feed(ctx, wanted, "pack-objects", "--quiet", "--revs", "--window=0", filepath.Join(packs, "pack"))
		return errors.Join(mkdirErr, err)
	})
}

// commitTree gives the same commit each time that it is asked for it.
func (w *Workspace) commitTree(ctx context.Context, id tree.ID, message string, parents ...string) (string, error) {
	const date = "=@1000000000 +0000"
	args := []string{"commit-tree", "-m", message, string(id)}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return w.git.withEnv(fallbackIdentity...).withEnv("GIT_AUTHOR_DATE"+date, "GIT_COMMITTER_DATE"+date).output(ctx, args...)
}

// Altered implements tree.Store.
func (w *Workspace) Altered(ctx context.Context, slot string) (paths []string, err error) {
	err = w.use(ctx, slotFolder(slot), w.SlotDir(slot), func(f *folder) error {
		records, err := f.git.list(ctx, "ls-files", "-z", "-t", "--stage", "--modified")
		found := staging{git: f.git}.sort(records)
		paths = slices.Sorted(slices.Values(slices.Concat(found.changed, found.gone)))
		return err
	})
	return paths, err
}
