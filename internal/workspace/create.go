package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/dualring/dualring/internal/tree"
)

// create builds the store under another name, so that a store that exists is whole.
func create(ctx context.Context, dir string, opts Options) (_ manifest, err error) {
	root, err := filepath.Abs(opts.RepoRoot)
	if err != nil {
		return manifest{}, err
	}
	w := newWorkspace(dir, filepath.Join(dir, "store.new"), manifest{Version: formatVersion, RepoRoot: root, Base: opts.Base, Branch: opts.Branch})
	discard := func() error { return errors.Join(os.RemoveAll(w.git.dir), os.RemoveAll(w.historyDir())) }
	defer func() {
		w.objects.close()
		if err != nil {
			err = errors.Join(err, discard())
		}
	}()
	if err := discard(); err != nil {
		return manifest{}, err
	}
	if err := w.fill(ctx, opts.Copy); err != nil {
		return manifest{}, err
	}
	data, err := json.Marshal(w.manifest)
	if err != nil {
		return manifest{}, err
	}
	if err := writeDurably(w.inStore(manifestName), string(data)); err != nil {
		return manifest{}, err
	}
	return w.manifest, os.Rename(w.git.dir, filepath.Join(dir, "store"))
}

func (w *Workspace) fill(ctx context.Context, copies []string) error {
	m := &w.manifest
	if !isObjectID(m.Base) {
		return fmt.Errorf("the base %q is not a full commit id", m.Base)
	}
	user := userGit(m.RepoRoot)
	dirs, err := findGitDirs(ctx, m.RepoRoot)
	if err != nil {
		return err
	}
	settings, err := readSettings(ctx, user)
	if err != nil {
		return err
	}
	// Tags are there for builds that take their version from `git describe`.
	tags, branches, err := w.readRefs(ctx, user)
	if err != nil {
		return err
	}
	if err := linkObjects(dirs.objects(), w.historyObjects()); err != nil {
		return err
	}
	// git-lfs looks beside the objects that a repository borrows.
	if err := linkTree(settings.largeFiles(dirs), filepath.Join(w.historyDir(), "lfs", "objects")); err != nil {
		return err
	}
	if err := w.fetchMissing(ctx, user, settings.promisor()); err != nil {
		return err
	}
	shared := settings.shared(m.RepoRoot, len(m.Base))
	if err := writeFiles(w.git.dir, map[string]string{
		"HEAD":                    m.Base + "\n",
		"config":                  shared + storeSettings,
		"objects/info/alternates": w.historyObjects() + "\n",
		"refs/heads/":             "",
		"indexes/":                "",
		"info/attributes":         readIfThere(filepath.Join(dirs.common, "info", "attributes")),
		"info/exclude":            alwaysIgnored + settings.excludes(m.RepoRoot) + "\n" + readIfThere(filepath.Join(dirs.common, "info", "exclude")) + "\n",
		"shallow":                 readIfThere(filepath.Join(dirs.common, "shallow")),
		"clone/config":            shared,
		"clone/packed-refs":       tags,
		"clone/branches":          branches,
	}); err != nil {
		return err
	}

	commit, err := w.objects.read(ctx, m.Base, "commit")
	if err != nil {
		return fmt.Errorf("read the base from %s: %w", m.RepoRoot, err)
	}
	m.BaseTree = tree.ID(parseCommit(string(commit)).tree)
	if m.Submodules, err = w.findSubmodules(ctx); err != nil {
		return err
	}
	if err := w.checkFilters(ctx, settings); err != nil {
		return err
	}
	m.Copy, err = w.expandCopies(ctx, copies)
	return err
}

// fetchMissing gets what a partial clone lacks of the base, into our history and not the user's repository.
func (w *Workspace) fetchMissing(ctx context.Context, user git, remote string) error {
	if remote == "" {
		return nil
	}
	g := user.withEnv("GIT_OBJECT_DIRECTORY="+w.historyObjects()).withConfig("fetch.negotiationAlgorithm=noop", "fetch.writeCommitGraph=false")
	// A clone without trees takes two rounds: the trees, then the files that they name.
	for range 2 {
		out, err := g.output(ctx, "rev-list", "--objects", "--no-walk", "--no-object-names", "--missing=print", w.manifest.Base)
		if err != nil {
			return err
		}
		var missing strings.Builder
		for line := range strings.Lines(out + "\n") {
			if id, ok := strings.CutPrefix(line, "?"); ok {
				missing.WriteString(id)
			}
		}
		if missing.Len() == 0 {
			break
		}
		_, err = g.feed(ctx, missing.String(), "fetch", "--quiet", "--no-tags", "--no-write-fetch-head",
			"--recurse-submodules=no", "--filter=blob:none", "--stdin", "--", remote)
		if err != nil {
			return fmt.Errorf("this partial clone lacks files of the base; make sure that `git fetch %s` works: %w", remote, err)
		}
	}
	return nil
}

// writeFiles creates files under dir. A name that ends in a slash is a folder; an empty file is left out.
func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		if err := os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755); err != nil {
			return err
		}
		if content == "" {
			continue
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func writeDurably(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(content), 0o644, renameio.WithTempDir(filepath.Dir(path)))
}

// readIfThere reads one of git's optional files, which git too treats as empty when it cannot be read.
func readIfThere(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimPrefix(string(data), byteOrderMark)
}

const byteOrderMark = "\ufeff"
