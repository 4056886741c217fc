package activities

import (
	"context"
	"fmt"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/tree"
)

// SnapshotInput asks for a snapshot of the coder's folder.
type SnapshotInput struct {
	Ref
	Step int `json:"step"`
	// AfterTurn is set when the snapshot is about to be judged.
	AfterTurn bool `json:"after_turn,omitempty"`
}

// Snapshot keeps what the coder's folder holds.
func (a *Activities) Snapshot(ctx context.Context, in SnapshotInput) (loop.Snapshotted, error) {
	return once(ctx, a, in.Ref, "snapshot", func(ctx context.Context, s *session) (loop.Snapshotted, error) {
		return s.snapshot(ctx, in.Step, in.AfterTurn)
	})
}

func (s *session) snapshot(ctx context.Context, step int, afterTurn bool) (loop.Snapshotted, error) {
	id, err := s.site.Workspace.Snapshot(ctx, fmt.Sprintf("step-%d", step))
	s.name(id)
	if err != nil || !afterTurn {
		return loop.Snapshotted{Tree: id}, err
	}
	// Old formatting is dualring's to mend, so that it can go in a commit of its own.
	tidy, err := s.site.Gates.TidyTree(ctx, id)
	if err == nil && tidy != id {
		s.name(tidy)
		err = s.site.Workspace.Restore(ctx, tidy)
	}
	return loop.Snapshotted{Tree: tidy}, err
}

// RestoreInput asks for the coder's folder, which holds From, to hold To.
type RestoreInput struct {
	Ref
	From tree.ID `json:"from"`
	To   tree.ID `json:"to"`
}

const maxLost = 30

// Restore puts an earlier tree back. The one that it replaces stays among the snapshots.
func (a *Activities) Restore(ctx context.Context, in RestoreInput) (loop.Restored, error) {
	return once(ctx, a, in.Ref, "restore", func(ctx context.Context, s *session) (loop.Restored, error) {
		lost, err := s.changed(ctx, in.To, in.From)
		if err != nil {
			return loop.Restored{}, err
		}
		return loop.Restored{Lost: firstNames(lost, maxLost)}, s.site.Workspace.Restore(ctx, in.To)
	})
}
