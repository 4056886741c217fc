package record

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// WritersLock names the file that is locked for as long as any child of a worker lives.
const WritersLock = "writers.lock"

// ScratchID names a workspace that belongs to one command, not to a run. No run's id looks like it.
func ScratchID(uid string) string { return "_" + uid[:8] }

// SweepScratch removes the workspaces of commands that were killed.
func (s Store) SweepScratch() {
	for _, dir := range folders(s.WorkDir("")) {
		info, err := os.Stat(dir)
		if err != nil || filepath.Base(dir)[0] != '_' || time.Since(info.ModTime()) < time.Hour {
			continue
		}
		lock := flock.New(filepath.Join(dir, WritersLock))
		if free, _ := lock.TryLock(); free {
			_ = RemoveTree(dir)
		}
		_ = lock.Close()
	}
}

// RemoveRuns clears away what a fleet worker had when it was killed. All that counted is on the remotes.
func (s Store) RemoveRuns() error {
	return errors.Join(RemoveTree(s.WorkDir("")), RemoveTree(s.runDir("")), RemoveTree(filepath.Join(s.Home, "clones")))
}
