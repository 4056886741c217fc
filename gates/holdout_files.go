package gates

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/environ"
	"github.com/dualring/dualring/internal/gocache"
)

const maxHeldOut = 64 << 20

// heldOutFiles reads the held-out folder. One that cannot serve is an *lang.Unavailable.
func (r *Runner) heldOutFiles() (map[string]heldOutFile, error) {
	if r.opts.Holdout == "" {
		return nil, nil
	}
	files, size := map[string]heldOutFile{}, int64(0)
	folder := os.DirFS(r.opts.Holdout)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := fs.Stat(folder, name)
		if err != nil {
			return err
		}
		if size += info.Size(); size > maxHeldOut {
			return fmt.Errorf("it holds more than %d MB", maxHeldOut>>20)
		}
		content, err := fs.ReadFile(folder, name)
		files[name] = heldOutFile{content, info.Mode().Perm()}
		return err
	})
	if err == nil && len(files) == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return nil, &lang.Unavailable{Reason: fmt.Sprintf("the held-out folder %s cannot be used: %v", r.opts.Holdout, err)}
	}
	return files, nil
}

type heldOutFile struct {
	Content []byte
	Mode    fs.FileMode
}

// laidOut notes where held-out files are about to be written, so that a crash cannot leave them there.
type laidOut struct {
	Root  string
	Files []string
}

func (r *Runner) laidOutFile() string { return filepath.Join(r.opts.StateDir, "held-out-laid.json") }

// heldOutCache takes what the go command builds from them.
func (r *Runner) heldOutCache() string { return filepath.Join(r.opts.Scratch, "held-out-cache") }

func (r *Runner) removeHeldOut() error {
	var laid laidOut
	if r.opts.Holdout == "" || !load(r.laidOutFile(), &laid) {
		return nil
	}
	r.entered = nil
	root, err := os.OpenRoot(laid.Root)
	if err == nil {
		defer func() { _ = root.Close() }()
		for _, file := range laid.Files {
			_ = root.RemoveAll(file) // it fails only for a path that leads out of the checkout, where nothing was written
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return disk.Remove(r.heldOutCache(), r.laidOutFile())
}

// layOver writes the held-out files into the site's checkout. They never enter the store.
func (s *site) layOver(ctx context.Context, files map[string]heldOutFile) error {
	if err := store(s.runner.laidOutFile(), laidOut{s.root, slices.Sorted(maps.Keys(files))}); err != nil {
		return err
	}
	root, err := os.OpenRoot(s.root)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	contents := map[string][]byte{}
	for name, file := range files {
		contents[name] = file.Content
		if errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.RemoveAll(name), root.WriteFile(name, file.Content, file.Mode|0o600)) != nil {
			return &lang.Unavailable{Reason: "the held-out tests cannot be laid over this tree: a file or link is where they need a folder"}
		}
	}
	private, err := gocache.Private(s.runner.heldOutCache(), s.environ)
	if err != nil {
		return err
	}
	s.environ = environ.With(s.environ, private...)
	s.label, s.diff.To = "", s.diff.To.Overlaid(contents)
	return s.detect(ctx, s.diff.Paths())
}
