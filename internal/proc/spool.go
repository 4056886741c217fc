package proc

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/dualring/dualring/internal/secret"
)

const exitSuffix = ".exit"

// ReadSpool opens what a child with this Spec.Spool wrote. If the child ended by itself, finished is true,
// the output is whole and exitCode is its own. The error is fs.ErrNotExist if no child was started.
func ReadSpool(path string) (output io.ReadCloser, exitCode int, finished bool, err error) {
	text, err := os.ReadFile(path + exitSuffix)
	if finished = err == nil; finished {
		if exitCode, err = strconv.Atoi(strings.TrimSpace(string(text))); err != nil {
			return nil, 0, false, fmt.Errorf("%s is damaged; remove it to run the step again: %w", path+exitSuffix, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, false, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, false, err
	}
	return file, exitCode, finished, nil
}

// RemoveSpool deletes a spool, if there is one.
func RemoveSpool(path string) error {
	for _, name := range []string{path + exitSuffix, path} {
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// spool stands between a child and its standard output, and keeps a redacted copy.
type spool struct {
	file     *os.File
	redacted io.WriteCloser
	onward   stdio
	// The pump for standard error keeps the child from a broken pipe when its reader has died.
	outPump, errPump *pump
}

// startSpool replaces the outputs in files with ones that pass through a new spool.
func startSpool(l launch, files *stdio) (*spool, error) {
	if err := errors.Join(RemoveSpool(l.Spool), os.MkdirAll(filepath.Dir(l.Spool), 0o700)); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(l.Spool, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	redactor := secret.New(append(os.Environ(), l.Env...), l.Secrets...)
	s := &spool{file: file, redacted: redactor.Writer(file), onward: stdio{nil, files[1], files[2]}}
	var stdout, stderr *os.File
	if s.outPump, stdout, err = startPump(s); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if s.errPump, stderr, err = startPump(files[2]); err != nil {
		return nil, errors.Join(err, stdout.Close(), s.outPump.finish(), file.Close())
	}
	files[1], files[2] = stdout, stderr
	return s, nil
}

func (s *spool) Write(p []byte) (int, error) {
	n, err := s.redacted.Write(p)
	_, _ = s.onward[1].Write(p) // the reader may have died, which is what a spool is for
	return n, err
}

// finish writes the exit code only once the output is safely on disk.
func (s *spool) finish(exitCode int, byItself bool) error {
	err := errors.Join(s.outPump.finish(), s.redacted.Close(), s.file.Sync(), s.file.Close())
	_ = s.errPump.finish()
	s.onward.close()
	if err != nil || !byItself {
		return err
	}
	name := s.file.Name()
	return renameio.WriteFile(name+exitSuffix, []byte(strconv.Itoa(exitCode)+"\n"), 0o600, renameio.WithTempDir(filepath.Dir(name)))
}
