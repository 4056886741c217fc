package workspace

import (
	"context"
	"os"
	"slices"

	"github.com/dualring/dualring/internal/tree"
)

const ignoredRefs = "ignored"

// Ignored lists what the ignore rules keep out of snapshots of the agent's folder. A folder's name ends in a slash.
func (w *Workspace) Ignored(ctx context.Context) (paths []string, err error) {
	err = w.use(ctx, agentFolder, w.AgentDir(), func(f *folder) error {
		paths, err = f.git.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
		return err
	})
	return paths, err
}

// KeepIgnored saves ignored files of the agent's folder as a tree, under refs/ignored/. Copied files are never saved.
func (w *Workspace) KeepIgnored(ctx context.Context, paths []string) error {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return within(path, w.manifest.Copy) })
	if len(paths) == 0 {
		return nil
	}
	return w.use(ctx, agentFolder, w.AgentDir(), func(f *folder) error {
		index := f.index + ".ignored"
		defer func() { _ = os.Remove(index) }()
		g := f.git.withIndex(index)
		if err := g.updateIndex(ctx, paths, "--add", "--stdin"); err != nil {
			return err
		}
		id, err := writeTree(ctx, g)
		if err != nil {
			return err
		}
		return w.keep(ignoredRefs, id)
	})
}

// KeptIgnored maps each ignored file that was saved, and that a tree lacks, to a saved tree that has it.
func (w *Workspace) KeptIgnored(ctx context.Context, lacking tree.ID) (map[string]tree.ID, error) {
	refs, _ := os.ReadDir(w.inStore("refs", ignoredRefs)) // most runs have none
	kept := map[string]tree.ID{}
	for _, ref := range refs {
		if !isObjectID(ref.Name()) {
			continue
		}
		err := w.objects.compare(ctx, string(lacking), ref.Name(), "", func(path string, was, _ entry) {
			if was.id == "" {
				kept[path] = tree.ID(ref.Name())
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return kept, nil
}
