package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
)

// A CLI keeps its settings, its login and its working files in one folder, and must create files there.
// Whoever may do that may also plant settings and hooks for the user's own sessions. So the CLI gets a
// private folder, with links to the user's files, which the sandbox keeps read-only, and a copy of the login.

// mirror makes the private folder `name`, links the user's entries into it, and returns its path.
func (l *launch) mirror(name, users string, entries ...string) (string, error) {
	private := filepath.Join(l.dir, name)
	if err := os.MkdirAll(private, 0o700); err != nil || users == "" {
		return private, err
	}
	for _, entry := range entries {
		matches, _ := fs.Glob(os.DirFS(users), entry)
		for _, match := range matches {
			if err := os.Symlink(filepath.Join(users, match), filepath.Join(private, match)); err != nil {
				return "", err
			}
			l.allowRead(filepath.Join(users, match))
		}
	}
	return private, nil
}

const (
	loginSyncPeriod = 50 * time.Millisecond
	maxLogin        = 1 << 20
)

// syncLogin gives the CLI a copy of the login. A link would not do: to save a refreshed token, a CLI makes a new
// file beside the real one. A refresh token works only once, so a change on either side is copied to the
// other at once, not when the call ends.
func (l *launch) syncLogin(private, users, name string) error {
	path, err := filepath.EvalSymlinks(filepath.Join(users, name))
	if users == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// The agent controls the private folder, and could turn any path through it into a link.
	root, err := os.OpenRoot(private)
	if err != nil {
		return err
	}
	login := &sharedLogin{users: path, private: root, name: name}
	if err := login.sync(); err != nil {
		return errors.Join(err, root.Close())
	}
	l.undo = append(l.undo, root.Close, repeat(loginSyncPeriod, login.sync))
	return nil
}

type sharedLogin struct {
	users, name string
	private     *os.Root
	// agreed is what both files last held.
	agreed []byte
}

func (s *sharedLogin) sync() error {
	users, err := os.ReadFile(s.users)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // The user has signed out, which we do not undo.
	} else if err != nil {
		return err
	}
	if json.Valid(users) && !bytes.Equal(users, s.agreed) {
		const draft = "login.new"
		s.agreed = users
		_ = s.private.Remove(draft)
		return errors.Join(s.private.WriteFile(draft, users, 0o600), s.private.Rename(draft, s.name))
	}
	if private := readRegular(s.private, s.name, 0, maxLogin); json.Valid(private) && !bytes.Equal(private, s.agreed) {
		if err := renameio.WriteFile(s.users, private, 0o600); err != nil {
			return fmt.Errorf("saving the agent's refreshed login: %w", err)
		}
		s.agreed = private
	}
	return nil
}
