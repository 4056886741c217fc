package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/dualring/dualring/internal/disk"
)

// expandCopies turns Options.Copy into paths that hold nothing of the base, which must stay as committed.
func (w *Workspace) expandCopies(ctx context.Context, patterns []string) (paths []string, err error) {
	root := w.manifest.RepoRoot
	for _, pattern := range patterns {
		clean := path.Clean(filepath.ToSlash(pattern))
		if !filepath.IsLocal(clean) || clean == "." {
			return nil, fmt.Errorf("copy: %q is not a path inside the repository; name it from the repository's root", pattern)
		}
		matches := []string{clean}
		if !disk.Exists(filepath.Join(root, clean)) {
			if matches, err = doublestar.Glob(os.DirFS(root), clean); err != nil {
				return nil, fmt.Errorf("copy: %q: %w", pattern, err)
			}
		}
		if len(matches) == 0 {
			return nil, fmt.Errorf("copy: nothing in %s matches %q; create it, or take it out of `copy`", root, pattern)
		}
		for _, match := range matches {
			untracked, err := w.untrackedParts(ctx, match)
			if err != nil {
				return nil, err
			}
			paths = append(paths, untracked...)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

func (w *Workspace) untrackedParts(ctx context.Context, name string) (parts []string, err error) {
	if slices.Contains(strings.Split(name, "/"), ".git") {
		return nil, nil
	}
	e, err := w.objects.find(ctx, w.BaseTree(), name)
	if errors.Is(err, fs.ErrNotExist) {
		return []string{name}, nil
	}
	if err != nil || e.mode != modeTree {
		return nil, err
	}
	children, err := os.ReadDir(filepath.Join(w.manifest.RepoRoot, name))
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		more, err := w.untrackedParts(ctx, name+"/"+child.Name())
		if err != nil {
			return nil, err
		}
		parts = append(parts, more...)
	}
	return parts, nil
}

// copyRules are the ignore rules that cover the copied paths.
func (w *Workspace) copyRules() []string {
	rules := make([]string, len(w.manifest.Copy))
	for i, name := range w.manifest.Copy {
		rules[i] = literalRule(name)
	}
	return rules
}

// bringCopies makes real copies, as a child that wrote through a link would change the user's file.
func (w *Workspace) bringCopies(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, name := range w.manifest.Copy {
		source, err := filepath.EvalSymlinks(filepath.Join(w.manifest.RepoRoot, name))
		if err == nil {
			err = errors.Join(root.RemoveAll(name), root.MkdirAll(path.Dir(name), 0o755))
		}
		if err == nil {
			err = copyTree(source, root, name)
		}
		if err != nil {
			return fmt.Errorf("copy %s into the workspace: %w", name, err)
		}
	}
	return nil
}

func copyTree(source string, root *os.Root, name string) error {
	return filepath.Walk(source, func(from string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		to := name + strings.TrimPrefix(from, source)
		switch mode := info.Mode(); {
		case mode.IsDir():
			return root.Mkdir(to, mode.Perm()|0o700)
		case mode.IsRegular():
			return copyFile(from, root, to, info)
		case mode&fs.ModeSymlink != 0:
			target, err := os.Readlink(from)
			if err != nil {
				return err
			}
			return root.Symlink(target, to)
		}
		return nil
	})
}

// copyFile keeps the time of last change, by which build tools and git judge what is fresh.
func copyFile(from string, root *os.Root, to string, info fs.FileInfo) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := root.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), root.Chtimes(to, info.ModTime(), info.ModTime()))
}
