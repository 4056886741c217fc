package activities

import (
	"context"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/workspace"
)

// Recalled is a fleet run as its remote has it.
type Recalled struct {
	// Order has the commit that its Base named when the run was first claimed.
	Order record.Order `json:"order"`
	// State is zero for a run that no worker has claimed.
	State loop.State `json:"state"`
}

// Recall reads a fleet run's migrated checkpoint. It builds no workspace, and so takes no slot.
func (a *Activities) Recall(ctx context.Context, order record.Order) (recalled Recalled, err error) {
	err = beating(ctx, func() (err error) {
		recalled, err = a.recall(ctx, order)
		return err
	})
	if err != nil && ctx.Err() == nil {
		err = refusal(err)
	}
	return recalled, err
}

func (a *Activities) recall(ctx context.Context, order record.Order) (Recalled, error) {
	if err := a.checkOrder(order); err != nil {
		return Recalled{}, err
	}
	dir := a.host.Store.CloneDir(uuid.NewString())
	defer func() { _ = disk.Remove(dir) }()
	remote := workspace.NewRemote(filepath.Join(dir, "mirror.git"), order.Repo, order.ID)
	head, err := remote.Fetch(ctx, false)
	if err != nil {
		return Recalled{}, remoteError{err}
	}
	if head.Commit == "" {
		return Recalled{Order: order}, nil
	}
	stored, err := unpack(ctx, remote, head, dir, order)
	if err != nil {
		return Recalled{}, err
	}
	order.Base = stored.Base
	checkpoint, err := record.ReadCheckpoint(dir)
	return Recalled{Order: order, State: checkpoint.State}, err
}
