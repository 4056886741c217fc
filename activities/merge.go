package activities

import (
	"context"

	"github.com/dualring/dualring/gates/mergeable"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/tree"
)

// origin is the tree that reviewers see the change against.
func (s *session) origin() tree.ID {
	if s.run.Spec.Role() == loop.PartWhole {
		return s.run.Spec.Part.Origin
	}
	return s.site.Workspace.BaseTree()
}

// seed gives a run that belongs to a plan what it starts from.
func (s *session) seed(ctx context.Context, prepared *loop.Prepared) error {
	if s.run.Spec.Part != nil {
		prepared.Origin = s.run.Spec.Part.Origin
	}
	if s.run.Spec.Role() != loop.PartMerge {
		return nil
	}
	part := s.run.Spec.Part
	merged, conflicts, err := s.site.Workspace.Merge(ctx, part.Ancestor, s.site.Workspace.BaseTree(), part.Theirs)
	if err != nil {
		return err
	}
	prepared.Merged = merged
	for _, file := range conflicts[:min(len(conflicts), 100)] {
		prepared.Conflicts = append(prepared.Conflicts, mergeable.Conflict(file))
	}
	return s.site.Workspace.Restore(ctx, merged)
}
