package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/dualring/dualring/internal/disk"
)

// FormatVersion is the version of all that this package stores and prints, except the checkpoint.
const FormatVersion = 1

// WriteJSON is WriteFile for a value.
func WriteJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return WriteFile(path, data)
}

// WriteFile replaces a file whole or not at all, and returns once it is on disk.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// ReadJSON reads what WriteJSON wrote. The error for a missing file is fs.ErrNotExist.
func ReadJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return damaged(path, err)
	}
	return nil
}

// readIfThere gives the zero value for a missing file.
func readIfThere[T any](path string) (value T, err error) {
	if err = ReadJSON(path, &value); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return value, err
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged (%w), so nothing was run; the run's branches and snapshots are untouched: restore the file from a backup, or remove the run with \"dualring clean --force\" and its id", path, cause)
}

// readVersioned takes the field of into that has the version. That is stored first, so it is set even
// when the rest of a newer format cannot be decoded.
func readVersioned(path string, into any, version *int, newest int) error {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	switch {
	case *version > newest:
		return fmt.Errorf("%s has format version %d, and this dualring reads up to %d: use a newer dualring", path, *version, newest)
	case err != nil:
		return damaged(path, err)
	case *version < 1:
		return damaged(path, errors.New("it has no format version"))
	}
	return nil
}

// appendLine starts with a line break too, so that a line cut off by a crash spoils only itself.
func appendLine(path string, value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "\n%s\n", line)
	return errors.Join(err, file.Sync(), file.Close())
}

// MakeDir makes a folder in the state directory.
func MakeDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("cannot write the state directory (set DUALRING_HOME to another): %w", err)
	}
	return nil
}

// CreateDir makes the folder of a run or a board, whole or not at all: fill is given a draft beside it.
func CreateDir(dir, uid string, fill func(draft string) error) error {
	draft := filepath.Join(filepath.Dir(dir), ".new-"+uid)
	if err := MakeDir(draft); err != nil {
		return err
	}
	defer func() { _ = disk.Remove(draft) }()
	if err := fill(draft); err != nil {
		return err
	}
	err := os.Rename(draft, dir)
	if errors.Is(err, fs.ErrExist) {
		return Taken(filepath.Base(dir))
	}
	return err
}
