package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func absolute(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func baseName(path string) string {
	path, _ = filepath.Abs(path)
	return filepath.Base(path)
}

// find gives the path of a folder's entry, whatever its case, or nothing.
func (l *loader) find(dir, name string) string {
	if l.listings[dir] == nil {
		l.listings[dir] = map[string][]string{}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			folded := strings.ToLower(entry.Name())
			l.listings[dir][folded] = append(l.listings[dir][folded], entry.Name())
		}
	}
	switch spellings := l.listings[dir][strings.ToLower(name)]; {
	case slices.Contains(spellings, name):
		return filepath.Join(dir, name)
	case len(spellings) > 0:
		return filepath.Join(dir, spellings[0])
	}
	return ""
}

func readAtMost(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no file %s", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s is larger than the limit of %d KB", path, limit>>10)
	}
	return os.ReadFile(path)
}

// maxData is the largest JSON or CSV file that is read.
const maxData = 512 << 20

func readData(path string) ([]byte, error) {
	saved, err := readAtMost(path, maxData)
	if err == nil {
		saved, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	}
	return saved, err
}
