package workspace

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/internal/tree"
)

// Repo is the user's repository. Its methods only read.
type Repo struct {
	// Root is the top of the working tree.
	Root string
	// Subdir is the slash-separated way from Root to the folder that was asked about, or "" for Root itself.
	Subdir string
}

// Commit is a commit and its tree.
type Commit struct {
	ID   string
	Tree tree.ID
}

// Discover finds the repository that dir is in.
func Discover(ctx context.Context, dir string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; name a git repository with --repo", dir)
	}
	out, err := userGit(dir).output(ctx, "rev-parse", "--show-toplevel", "--show-prefix", "--verify", "--quiet", "HEAD")
	switch {
	case said(err, "not a git repository"):
		return nil, fmt.Errorf("%s is not a git repository; run `git init` there and commit, or name one with --repo", dir)
	case said(err, "must be run in a work tree"):
		return nil, fmt.Errorf("%s has no working tree; use a checkout of this repository", dir)
	case saidNo(err):
		return nil, fmt.Errorf("the repository at %s has no commits; make one with `git add -A && git commit`", dir)
	case err != nil:
		return nil, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 3 {
		return nil, fmt.Errorf("the path %q holds a line break; move the repository", dir)
	}
	return &Repo{Root: lines[0], Subdir: strings.TrimSuffix(lines[1], "/")}, nil
}

// Clone copies the repository at url, with its submodules, into dir. It never asks for a password.
func Clone(ctx context.Context, url, dir string) (*Repo, error) {
	if err := userGit("").run(ctx, "clone", "--quiet", "--recurse-submodules", "--", url, dir); err != nil {
		return nil, fmt.Errorf("cannot clone; check that `git clone` works with this address and asks for nothing: %w", err)
	}
	return Discover(ctx, dir)
}

// Resolve finds the commit that ref names.
func (r *Repo) Resolve(ctx context.Context, ref string) (Commit, error) {
	g := userGit(r.Root)
	id, err := g.output(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if saidNo(err) || strings.HasPrefix(id, "^") {
		return Commit{}, fmt.Errorf("%q is not a commit in %s; check the name, or fetch it", ref, r.Root)
	}
	if err != nil {
		return Commit{}, err
	}
	root, err := g.output(ctx, "rev-parse", id+"^{tree}")
	return Commit{ID: id, Tree: tree.ID(root)}, err
}

// BranchOf is the full name of the branch, local or remote, that ref names, or "".
func (r *Repo) BranchOf(ctx context.Context, ref string) string {
	name, _ := userGit(r.Root).output(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", ref)
	if BranchName(name) == name {
		return ""
	}
	return name
}

// MergeBase finds the best common ancestor of two refs.
func (r *Repo) MergeBase(ctx context.Context, a, b string) (Commit, error) {
	id, err := userGit(r.Root).output(ctx, "merge-base", "--end-of-options", a, b)
	if saidNo(err) {
		return Commit{}, fmt.Errorf("%s and %s share no history; in a shallow clone, run `git fetch --unshallow`", a, b)
	}
	if err != nil {
		return Commit{}, err
	}
	return r.Resolve(ctx, id)
}

// ReadFile returns a file, named from Root, as it is in a commit. It follows links within the commit.
// The error is fs.ErrNotExist when there is no such file.
func (r *Repo) ReadFile(ctx context.Context, commit, path string) ([]byte, error) {
	name := commit + ":" + filepath.ToSlash(filepath.Clean(path))
	if !filepath.IsLocal(path) || strings.Contains(name, "\n") {
		return nil, notInTree(path)
	}
	var out bytes.Buffer
	err := userGit(r.Root).stream(ctx, strings.NewReader(name+"\n"), &out, "cat-file", "--batch=%(objecttype)", "--follow-symlinks")
	if err != nil {
		return nil, err
	}
	content, ok := bytes.CutPrefix(out.Bytes(), []byte("blob\n"))
	if !ok {
		return nil, notInTree(path)
	}
	return bytes.TrimSuffix(content, []byte("\n")), nil
}

func notInTree(path string) error { return &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist} }

// Dirty lists the paths, from Root, that are changed, staged or untracked.
func (r *Repo) Dirty(ctx context.Context) ([]string, error) {
	records, err := userGit(r.Root).list(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
	if err != nil {
		return nil, err
	}
	for i, record := range records {
		records[i] = record[len("XY "):]
	}
	return records, nil
}

// Ignores reports whether git ignores a file, named from Root.
func (r *Repo) Ignores(ctx context.Context, file string) bool {
	return userGit(r.Root).run(ctx, "check-ignore", "--quiet", "--", "./"+file) == nil
}

// BranchExists reports whether there is a local branch of this name.
func (r *Repo) BranchExists(ctx context.Context, name string) (bool, error) {
	b, err := findBranch(ctx, userGit(r.Root), name)
	return b.commit != "", err
}

// gitDirs says where a repository keeps its parts. They differ in a linked worktree.
type gitDirs struct{ common, index string }

func findGitDirs(ctx context.Context, root string) (gitDirs, error) {
	out, err := userGit(root).output(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-path", "index")
	if err != nil {
		return gitDirs{}, err
	}
	common, index, _ := strings.Cut(out, "\n")
	if !filepath.IsAbs(common) {
		return gitDirs{}, fmt.Errorf("this git is too old; install git 2.38 or later")
	}
	return gitDirs{common, index}, nil
}

func (d gitDirs) objects() string { return filepath.Join(d.common, "objects") }
