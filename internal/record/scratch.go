package record

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"github.com/dualring/dualring/internal/disk"
)

// WritersLock names the file that is locked for as long as any child of a worker lives.
const WritersLock = "writers.lock"

// ScratchID names a workspace that belongs to one command, not to a run. No run's id looks like it.
func ScratchID(uid string) string { return "_" + uid[:8] }

// ClaimScratch makes a workspace's folder for a command on a repository. Build caches know code by its path,
// so the id is the same each time, unless another command has it. Only then is caches, where the command may
// keep things for the next, "".
func (s Store) ClaimScratch(repo string) (id, caches string, err error) {
	id = ScratchID(hashOf([]byte(repo)))
	if err := cmp.Or(MakeDir(s.WorkDir("")), MakeDir(s.ScratchCaches())); err != nil {
		return "", "", err
	}
	if err := os.Mkdir(s.WorkDir(id), 0o700); !errors.Is(err, fs.ErrExist) {
		return id, filepath.Join(s.ScratchCaches(), id), err
	}
	s.SweepScratch()
	id = ScratchID(uuid.NewString())
	return id, "", os.Mkdir(s.WorkDir(id), 0o700)
}

// ScratchCaches holds what commands have kept for the next.
func (s Store) ScratchCaches() string { return filepath.Join(s.CacheDir(), "tools") }

// SweepScratch removes the workspaces of commands that were killed.
func (s Store) SweepScratch() {
	for _, dir := range folders(s.WorkDir("")) {
		info, err := os.Stat(dir)
		if err != nil || filepath.Base(dir)[0] != '_' || time.Since(info.ModTime()) < time.Hour {
			continue
		}
		lock := flock.New(filepath.Join(dir, WritersLock))
		if free, _ := lock.TryLock(); free {
			_ = disk.Remove(dir)
		}
		_ = lock.Close()
	}
}

// RemoveRuns clears away what a fleet worker had when it was killed. All that counted is on the remotes.
func (s Store) RemoveRuns() error {
	return errors.Join(disk.Remove(s.WorkDir("")), disk.Remove(s.runDir("")), disk.Remove(filepath.Join(s.Home, "clones")))
}
