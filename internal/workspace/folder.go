package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/tree"
)

// folder is the agent's clone or a slot, as the store sees it: through indexes of the store's own.
type folder struct {
	mu  sync.Mutex
	dir string
	// index is for the repository's files. Its submodules' files have a second one beside it.
	index        string
	git, modules git
	// holds is the tree in the index, if this process knows it.
	holds tree.ID
}

// The files that lie beside a folder's index.
const (
	modulesSuffix = ".modules"
	readySuffix   = ".ready"
)

const agentFolder = "agent"

// use runs do with a folder to itself, after making the folder if need be.
func (w *Workspace) use(ctx context.Context, name, dir string, do func(*folder) error) error {
	w.mu.Lock()
	f := w.folders[name]
	if f == nil {
		g := w.git.withEnv("GIT_WORK_TREE=" + dir)
		g.dir = dir
		index := w.inStore("indexes", name+".index")
		f = &folder{dir: dir, index: index, git: g.withIndex(index), modules: g.withIndex(index + modulesSuffix)}
		w.folders[name] = f
	}
	w.mu.Unlock()

	f.mu.Lock()
	defer f.mu.Unlock()
	// Nobody else may use the folder, so a lock is what a killed git left.
	if err := disk.Remove(f.index+".lock", f.index+modulesSuffix+".lock"); err != nil {
		return err
	}
	// A child could have put a link in the folder's place, to have us clean some other folder.
	info, err := os.Lstat(dir)
	there, made := err == nil && info.IsDir(), disk.Exists(f.index+readySuffix)
	if made && !there && name == agentFolder {
		return fmt.Errorf("the agent's folder %s is gone; its snapshots are still in %s, and a new run can start over", dir, w.git.dir)
	}
	if !made || !there {
		if err := w.makeFolder(ctx, f); err != nil {
			return errors.Join(err, f.discard())
		}
	}
	if err := do(f); err != nil {
		f.holds = ""
		return err
	}
	return nil
}

func (f *folder) discard() error {
	return disk.Remove(f.index+readySuffix, f.index, f.index+modulesSuffix, f.dir)
}

func (w *Workspace) makeFolder(ctx context.Context, f *folder) error {
	if err := errors.Join(f.discard(), os.MkdirAll(f.dir, 0o755)); err != nil {
		return err
	}
	if err := f.git.run(ctx, "read-tree", "--reset", "-u", string(w.BaseTree())); err != nil {
		return fmt.Errorf("check out the base: %w", err)
	}
	f.holds = w.BaseTree()
	if err := w.fillSubmodules(ctx, f, w.BaseTree()); err != nil {
		return err
	}
	if err := errors.Join(w.bringCopies(f.dir), w.writePrivateGit(f, w.manifest.Base, "")); err != nil {
		return err
	}
	return writeDurably(f.index+readySuffix, "")
}

// writePrivateGit makes the folder a clone at a commit, for the children that run git in it. branches is lines for packed-refs.
func (w *Workspace) writePrivateGit(f *folder, head, branches string) error {
	dir := filepath.Join(f.dir, ".git")
	err := writeFiles(dir, map[string]string{
		"HEAD":                    "ref: refs/heads/work\n",
		"refs/heads/work":         head + "\n",
		"objects/info/alternates": w.historyObjects() + "\n",
		"config":                  readIfThere(w.inStore("clone", "config")),
		"packed-refs":             branches + readIfThere(w.inStore("clone", "packed-refs")),
		"shallow":                 readIfThere(w.inStore("shallow")),
		"info/attributes":         readIfThere(w.inStore("info", "attributes")),
		"info/exclude":            readIfThere(w.inStore("info", "exclude")) + strings.Join(w.copyRules(), "\n") + "\n",
	})
	if err != nil {
		return err
	}
	return copyIndex(f.index, dir)
}

// copyIndex copies an index into dir, with its time: git rereads the files that are not older than that.
func copyIndex(index, dir string) error {
	info, err := os.Stat(index)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	return errors.Join(copyFile(index, root, "index", info), root.Close())
}

// EnsureAgentDir makes the agent's clone, at the base, unless it is there already.
func (w *Workspace) EnsureAgentDir(ctx context.Context) error {
	return w.use(ctx, agentFolder, w.AgentDir(), func(*folder) error { return nil })
}

var slotName = regexp.MustCompile(`^\w[\w.-]*$`)

func slotFolder(slot string) string { return "slot-" + slot }

// Checkout makes a slot hold a tree as uncommitted changes to the base. It undoes what was written there since, but keeps
// what the base's ignore rules cover. A slot's name is made of letters, digits, dots, dashes and underscores.
func (w *Workspace) Checkout(ctx context.Context, slot string, id tree.ID) (string, error) {
	if !slotName.MatchString(slot) {
		return "", fmt.Errorf("%q cannot name a slot", slot)
	}
	if err := checkIDs(id); err != nil {
		return "", err
	}
	rules, err := w.baseRules(ctx)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(w.SlotsDir(), slot)
	return dir, w.use(ctx, slotFolder(slot), dir, func(f *folder) error {
		err := w.reset(ctx, f, id, rules)
		if _, refused := errors.AsType[*gitError](err); refused {
			disk.Unlock(dir)
			err = w.reset(ctx, f, id, rules)
		}
		return err
	})
}

// reset makes a slot hold a tree, and otherwise only what the rules cover.
func (w *Workspace) reset(ctx context.Context, f *folder, id tree.ID, rules []string) error {
	clean := append([]string{"clean", "-ffdxq"}, excludeFlags(rules)...)
	// Cleaning comes first, or a stray .gitattributes would shape the files that are written.
	if err := f.git.run(ctx, clean...); err != nil {
		return err
	}
	modules, err := w.submoduleTree(ctx, id)
	if err != nil {
		return err
	}
	if err := f.git.run(ctx, "read-tree", "--reset", "-u", string(id)); err != nil {
		return err
	}
	if err := w.fillSubmodules(ctx, f, id); err != nil || len(modules.paths) == 0 {
		return err
	}
	return f.modules.run(ctx, slices.Concat(clean, modules.pathspec())...)
}
