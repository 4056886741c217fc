// Package disk has the operations on files that several packages need.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Exists reports whether the path leads to anything.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Inside gives the slash-separated way from dir to path, if that is dir or lies under it. It follows no links.
func Inside(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(rel) {
		return "", false
	}
	return filepath.ToSlash(rel), true
}

// Remove deletes files and folders, even where tools have left read-only folders in them.
func Remove(paths ...string) error {
	for _, path := range paths {
		if os.RemoveAll(path) == nil {
			continue
		}
		Unlock(path)
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

// Unlock undoes the read-only folders that tests and package managers leave.
func Unlock(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o755)
		}
		return nil
	})
}

// Mirror fills a new folder with links to all that another holds, but for some slash-separated paths in it.
func Mirror(from, to string, omit ...string) error {
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(from) // a folder that is not there holds nothing
	var errs []error
	for _, entry := range entries {
		name := entry.Name()
		var below []string
		for _, path := range omit {
			if rest, ok := strings.CutPrefix(path, name+"/"); ok {
				below = append(below, rest)
			}
		}
		switch {
		case slices.Contains(omit, name):
		case len(below) > 0:
			errs = append(errs, Mirror(filepath.Join(from, name), filepath.Join(to, name), below...))
		default:
			errs = append(errs, os.Symlink(filepath.Join(from, name), filepath.Join(to, name)))
		}
	}
	return errors.Join(errs...)
}
