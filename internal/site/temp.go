package site

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/sandbox"
)

// temps gives each role a TMPDIR with a short path.
type temps struct {
	mu     sync.Mutex
	short  *sandbox.ShortTemp
	byRole map[string]string
	made   int
}

// of returns otherwise on a machine that has no place for short ones.
func (t *temps) of(role, otherwise string) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byRole == nil {
		t.byRole = map[string]string{}
		t.short, _ = sandbox.NewShortTemp()
	}
	if t.short == nil {
		return otherwise, nil
	}
	if t.byRole[role] == "" {
		t.made++
		t.byRole[role] = filepath.Join(t.short.Dir, strconv.FormatInt(int64(t.made), 36))
	}
	return t.byRole[role], os.MkdirAll(t.byRole[role], 0o700)
}

func (t *temps) remove(role string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	dir := t.byRole[role]
	delete(t.byRole, role)
	return disk.Remove(dir)
}

func (t *temps) close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.short == nil {
		return nil
	}
	return t.short.Remove()
}
