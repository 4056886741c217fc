package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/tree"
)

// submodules is what a tree's submodules hold. Their files are laid into each folder as plain files, from
// the user's copies. A branch of this repository cannot carry an edit to them, so gates never see one.
type submodules struct {
	paths []string
	// content is a tree of their files alone, at their full paths. It is "" if the base has no submodules.
	content tree.ID
}

func (s submodules) pathspec() []string {
	spec := []string{"--"}
	for _, path := range s.paths {
		spec = append(spec, ":(literal)"+path)
	}
	return spec
}

func (w *Workspace) findSubmodules(ctx context.Context) (paths []string, err error) {
	listed, err := w.entryOrNone(ctx, w.BaseTree(), ".gitmodules")
	if err != nil || listed.id == "" {
		return nil, err
	}
	err = w.objects.walk(ctx, string(w.BaseTree()), "", func(path string, e entry) {
		if e.mode == modeSubmodule {
			paths = append(paths, path)
		}
	})
	return paths, err
}

// submoduleTree gathers those of the base's submodules that a tree still has, at the commits that it names.
func (w *Workspace) submoduleTree(ctx context.Context, id tree.ID) (s submodules, err error) {
	if len(w.manifest.Submodules) == 0 {
		return s, nil
	}
	var commits []string
	for _, path := range w.manifest.Submodules {
		e, err := w.entryOrNone(ctx, id, path)
		if err != nil {
			return s, err
		}
		if e.mode == modeSubmodule {
			s.paths, commits = append(s.paths, path), append(commits, e.id)
		}
	}
	w.modulesMu.Lock()
	defer w.modulesMu.Unlock()
	key := fmt.Sprint(s.paths, commits)
	if s.content = w.modules[key]; s.content != "" {
		return s, nil
	}
	var records []string
	for i, path := range s.paths {
		if records, err = w.appendSubmodule(ctx, records, path, commits[i]); err != nil {
			return s, err
		}
	}
	s.content, err = w.buildTree(ctx, "", records)
	w.modules[key] = s.content
	return s, err
}

// appendSubmodule adds the index records of a submodule's files, and of its own submodules' files.
func (w *Workspace) appendSubmodule(ctx context.Context, records []string, path, id string) ([]string, error) {
	commit, err := w.objects.read(ctx, id, "commit")
	if errors.Is(err, errNoObject) {
		found, linkErr := w.linkSubmodule(ctx, path)
		if linkErr != nil {
			return nil, linkErr
		}
		if !found {
			w.note("the submodule %s is empty, as it is in your checkout; `git submodule update --init --recursive` fills it", path)
			return records, nil
		}
		commit, err = w.objects.read(ctx, id, "commit")
	}
	if err != nil {
		return nil, fmt.Errorf("the submodule %s lacks its commit; run `git submodule update --init --recursive`: %w", path, err)
	}
	var nested []entry
	err = w.objects.walk(ctx, parseCommit(string(commit)).tree, path+"/", func(path string, e entry) {
		if e.mode == modeSubmodule {
			nested = append(nested, entry{id: e.id, name: path})
		} else {
			records = append(records, w.indexRecord(path, e))
		}
	})
	for _, e := range nested {
		if err == nil {
			records, err = w.appendSubmodule(ctx, records, e.name, e.id)
		}
	}
	return records, err
}

// linkSubmodule takes a submodule's objects from the user's checkout or, for a linked worktree, the main one.
func (w *Workspace) linkSubmodule(ctx context.Context, path string) (found bool, err error) {
	super, err := findGitDirs(ctx, w.manifest.RepoRoot)
	if err != nil {
		return false, err
	}
	for _, root := range []string{w.manifest.RepoRoot, filepath.Dir(super.common)} {
		if !disk.Exists(filepath.Join(root, path, ".git")) {
			continue
		}
		dirs, err := findGitDirs(ctx, filepath.Join(root, path))
		if err != nil {
			return false, err
		}
		return true, linkObjects(dirs.objects(), w.historyObjects())
	}
	return false, nil
}

func (w *Workspace) fillSubmodules(ctx context.Context, f *folder, id tree.ID) error {
	modules, err := w.submoduleTree(ctx, id)
	if err != nil || modules.content == "" {
		return err
	}
	if err := f.modules.run(ctx, "read-tree", "--reset", "-u", string(modules.content)); err != nil {
		return err
	}
	if len(modules.paths) < len(w.manifest.Submodules) {
		// Removing a submodule's files may have removed ordinary files that took their places.
		return f.git.run(ctx, "read-tree", "--reset", "-u", string(id))
	}
	return nil
}

const submoduleEditRefs = "submodule-edits"

// keepSubmoduleEdits saves what the agent changed inside submodules, which no snapshot can hold.
func (w *Workspace) keepSubmoduleEdits(ctx context.Context, f *folder) (paths []string, err error) {
	modules, err := w.submoduleTree(ctx, f.holds)
	if err != nil || len(modules.paths) == 0 {
		return nil, err
	}
	if _, err := w.stage(ctx, staging{git: f.modules, pathspec: modules.pathspec()}); err != nil {
		return nil, err
	}
	edited, err := writeTree(ctx, f.modules)
	if err != nil || edited == modules.content {
		return nil, err
	}
	changes, err := w.Changes(ctx, modules.content, edited)
	for _, c := range changes {
		if within(c.Path, modules.paths) {
			paths = append(paths, c.Path)
		}
	}
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	return paths, w.keep(submoduleEditRefs, edited)
}

// SubmoduleEdits lists the files inside submodules that the agent has changed. They are kept, but are in no
// snapshot: gates do not see them and they are not delivered, so the agent should be told.
func (w *Workspace) SubmoduleEdits(ctx context.Context) (paths []string, err error) {
	if len(w.manifest.Submodules) == 0 {
		return nil, nil
	}
	err = w.use(ctx, agentFolder, w.AgentDir(), func(f *folder) error {
		if f.holds, err = writeTree(ctx, f.git); err == nil {
			paths, err = w.keepSubmoduleEdits(ctx, f)
		}
		return err
	})
	return paths, err
}

func (w *Workspace) submoduleNotes() []string {
	if refs, _ := os.ReadDir(w.inStore("refs", submoduleEditRefs)); len(refs) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The agent edited files inside a submodule. Those edits were not tested and are not on the branch; "+
		"they are kept under refs/%s/ in %s.", submoduleEditRefs, w.git.dir)}
}

func (w *Workspace) noteDirtySubmodules(ctx context.Context) error {
	if len(w.manifest.Submodules) == 0 {
		return nil
	}
	args := append([]string{"status", "--porcelain=v2", "-z", "--no-renames"}, submodules{paths: w.manifest.Submodules}.pathspec()...)
	records, err := userGit(w.manifest.RepoRoot).list(ctx, args...)
	for _, record := range records {
		// The third field is S<c><m><u>: another commit, modified files, untracked files.
		if fields := strings.SplitN(record, " ", 9); len(fields) == 9 && len(fields[2]) == 4 && fields[2][2:] != ".." {
			w.note("uncommitted changes inside the submodule %s were left out; commit them there", fields[8])
		}
	}
	return err
}
