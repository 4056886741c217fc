package starter

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/site"
)

// withSite gives a command a site of its own, and removes all of it but its tools' caches afterwards.
func (a *app) withSite(ctx context.Context, spec record.Spec, use func(*site.Site) error) error {
	id, caches, err := a.store.ClaimScratch(spec.Repo)
	if err != nil {
		return err
	}
	spec.ID = id
	dir := a.store.WorkDir(id)
	defer func() { _ = disk.Remove(dir) }()
	supervisor, err := proc.StartSupervisor(filepath.Join(dir, record.WritersLock))
	if err != nil {
		return err
	}
	defer func() { _ = supervisor.Close() }()
	s, err := site.Open(ctx, site.Options{
		Store: a.store, Spec: spec, HoldoutDir: spec.Holdout, Proc: supervisor, Env: os.Environ(),
		// DUALRING_WORKSPACE is made from this, and must be new each time.
		GatesDir: filepath.Join(dir, "judging-"+uuid.NewString()),
	})
	if err != nil {
		return err
	}
	// What was built from held-out tests must not be there for a later tree to read.
	if caches != "" && spec.Holdout == "" {
		_ = os.Rename(caches, s.CachesDir())
		defer func() { _ = os.Rename(s.CachesDir(), caches) }()
	}
	return errors.Join(use(s), s.Close(context.WithoutCancel(ctx)))
}
