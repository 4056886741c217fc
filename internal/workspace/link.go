package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/dualring/dualring/internal/disk"
)

var (
	looseFolder = regexp.MustCompile(`^[0-9a-f]{2}$`)
	objectFile  = regexp.MustCompile(`^([0-9a-f]{38,62}|[^.].*\.(pack|idx|rev|promisor))$`)
)

// maxAlternates is how deeply git follows repositories that borrow from one another.
const maxAlternates = 6

// linkObjects gives the folder to every object that from has or borrows, so that pruning from cannot hurt it.
func linkObjects(from, to string) error {
	var err error
	// A repack under way removes files that were just listed, once their objects are in a new pack.
	for range 5 {
		if err = linkBorrowed(from, to, maxAlternates); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("copy the repository's history: %w", err)
	}
	return nil
}

func linkBorrowed(from, to string, depth int) error {
	folders, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	// In this order, an object that moves from loose to packed meanwhile is found.
	for _, folder := range folders {
		if name := folder.Name(); looseFolder.MatchString(name) || name == "pack" {
			if err := linkFolder(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
				return err
			}
		}
	}
	for line := range strings.Lines(readIfThere(filepath.Join(from, "info", "alternates"))) {
		line = strings.TrimSpace(line)
		if lender := absoluteFrom(from, line); depth > 0 && line != "" && disk.Exists(lender) {
			if err := linkBorrowed(lender, to, depth-1); err != nil {
				return err
			}
		}
	}
	return nil
}

func linkFolder(from, to string) error {
	files, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	for _, file := range files {
		if name := file.Name(); objectFile.MatchString(name) {
			if err := linkOrCopy(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// linkTree links every file under from, if there is such a folder.
func linkTree(from, to string) error {
	if !disk.Exists(from) {
		return nil
	}
	return fs.WalkDir(os.DirFS(from), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if d.IsDir() {
			return os.MkdirAll(filepath.Join(to, name), 0o755)
		}
		return linkOrCopy(filepath.Join(from, name), filepath.Join(to, name))
	})
}

// linkOrCopy is for files that are named by their content: one that is already there is left alone.
func linkOrCopy(from, to string) error {
	if err := os.Link(from, to); err == nil || disk.Exists(to) {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := renameio.NewPendingFile(to, renameio.WithTempDir(filepath.Dir(to)), renameio.WithPermissions(0o444))
	if err != nil {
		return err
	}
	defer func() { _ = target.Cleanup() }()
	if _, err := io.Copy(target, source); err != nil {
		return err
	}
	return target.CloseAtomicallyReplace()
}
