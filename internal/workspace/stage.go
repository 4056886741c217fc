package workspace

import (
	"context"
	"crypto/sha1" //nolint:gosec // git's object names
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// staging says which index to bring up to date with which files.
type staging struct {
	git git
	// rules are ignored on top of the standard ones, and pathspec narrows the work.
	rules, pathspec []string
	// ofUser is for the user's checkout, where a nested repository is a project of its own.
	ofUser bool
}

// stage does the work of `git add -A`, and returns the paths that it staged. That command itself would run
// git in a nested repository, under the agent's settings, and record a commit id in place of its files.
func (w *Workspace) stage(ctx context.Context, s staging) ([]string, error) {
	args := slices.Concat([]string{"ls-files", "-z", "-t", "--stage", "--modified", "--others", "--exclude-standard"},
		excludeFlags(s.rules), excludeFlags(w.copyRules()), s.pathspec)
	for entered := map[string]bool{}; ; {
		records, err := s.git.list(ctx, args...)
		if err != nil {
			return nil, err
		}
		found := s.sort(records)
		var placeholders []string
		for _, dir := range found.nested {
			if s.ofUser {
				w.note("%s is a repository of its own, and was left out", dir)
			} else if !entered[dir] {
				// git enters a nested repository once the index has a file there. The next round finds it gone.
				entered[dir] = true
				placeholders = append(placeholders, w.indexRecord(dir+".dualring-placeholder", entry{mode: modeFile, id: w.manifest.Base}))
			}
		}
		if len(placeholders) == 0 {
			return slices.Concat(found.gone, found.changed), w.apply(ctx, s.git, found)
		}
		if err := s.git.updateIndex(ctx, placeholders, "--index-info"); err != nil {
			return nil, err
		}
	}
}

// differences is how a folder differs from its index.
type differences struct{ changed, gone, nested []string }

func (w *Workspace) apply(ctx context.Context, g git, d differences) error {
	// Options apply to the paths that follow them, so one process can do both unless very many are gone.
	const maxArguments = 200
	if len(d.gone) > maxArguments || len(d.changed) == 0 {
		if err := g.updateIndex(ctx, d.gone, "--force-remove", "--stdin"); err != nil {
			return err
		}
		d.gone = nil
	}
	args := []string{"--force-remove"}
	for _, path := range d.gone {
		args = append(args, "./"+path)
	}
	return g.updateIndex(ctx, d.changed, append(args, "--no-force-remove", "--add", "--remove", "--replace", "--stdin")...)
}

// sort reads the records of ls-files: "? path" for a new file, and "C mode id stage\tpath" for a changed one.
func (s staging) sort(records []string) (d differences) {
	for _, record := range records {
		switch tag, rest := record[0], record[2:]; {
		case tag == '?' && strings.HasSuffix(rest, "/"):
			d.nested = append(d.nested, rest)
		case tag == '?':
			d.changed = append(d.changed, rest)
		case tag == 'C':
			details, path, _ := strings.Cut(rest, "\t")
			fields := strings.Fields(details)
			indexed, merged := entry{mode: fields[0], id: fields[1]}, fields[2] == "0"
			info, there := lstatInside(s.git.dir, path)
			switch {
			case there && info.IsDir() && indexed.mode == modeSubmodule:
				if s.ofUser {
					d.changed = append(d.changed, path)
				}
			case !there || !info.Mode().IsRegular() && info.Mode()&os.ModeSymlink == 0:
				d.gone = append(d.gone, path)
			case !merged || !isVerbatim(filepath.Join(s.git.dir, path), info, indexed):
				d.changed = append(d.changed, path)
			}
		}
	}
	return d
}

// lstatInside describes a path under dir as git sees it: what lies beyond a link is not there.
func lstatInside(dir, path string) (info os.FileInfo, there bool) {
	for name := range strings.SplitSeq(path, "/") {
		if info != nil && !info.IsDir() {
			return nil, false
		}
		dir = filepath.Join(dir, name)
		var err error
		if info, err = os.Lstat(dir); err != nil {
			return nil, false
		}
	}
	return info, true
}

// isVerbatim reports whether a file is byte for byte what the index has. git calls such a file modified if it
// was committed against the repository's own line-ending or filter rules, though nobody has touched it.
func isVerbatim(path string, info os.FileInfo, indexed entry) bool {
	mode := modeFile
	if info.Mode()&0o100 != 0 {
		mode = modeExecutable
	}
	if !info.Mode().IsRegular() || mode != indexed.mode {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	hash := sha1.New() //nolint:gosec // git's object names
	if len(indexed.id) == sha256Length {
		hash = sha256.New()
	}
	_, _ = fmt.Fprintf(hash, "blob %d\x00", info.Size())
	_, err = io.Copy(hash, file)
	return err == nil && hex.EncodeToString(hash.Sum(nil)) == indexed.id
}

// within reports whether path is one of the roots, or under one.
func within(path string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}
