package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/workspace"
)

// DeliverInput asks for a branch in the user's repository.
type DeliverInput struct {
	Ref
	Goal  Goal       `json:"goal"`
	Trees loop.Trees `json:"trees"`
	Stop  loop.Stop  `json:"stop"`
	// Branch and Wip are the run's earlier deliveries.
	Branch loop.Branch `json:"branch,omitzero"`
	Wip    loop.Branch `json:"wip,omitzero"`
	// Guidance ends with what a follow-up was asked to do.
	Guidance []string `json:"guidance,omitempty"`
	// Message is the coder's for the commit. FromTask and Refactor help to write one where it gave none.
	Message  string `json:"message,omitempty"`
	FromTask bool   `json:"from_task,omitempty"`
	Refactor bool   `json:"refactor,omitempty"`
}

// Deliver hands back the tree that passed, or else the best one as unfinished work.
func (a *Activities) Deliver(ctx context.Context, in DeliverInput) (loop.Delivered, error) {
	return once(ctx, a, in.Ref, "deliver", func(ctx context.Context, s *session) (loop.Delivered, error) {
		if in.Stop.Cause != loop.Suspended {
			defer func() { _ = disk.Remove(s.site.CachesDir()) }()
		}
		return s.pushingBranches(ctx, in.Seq, func() (loop.Delivered, error) {
			delivered, err := s.deliverRun(ctx, in)
			if err != nil {
				return delivered, err
			}
			return delivered, s.noteIgnored(ctx, in)
		})
	})
}

func (s *session) deliverRun(ctx context.Context, in DeliverInput) (loop.Delivered, error) {
	delivery := workspace.Delivery{Parent: in.Branch.Commit}
	if in.Stop.Cause != loop.Converged {
		delivery.Branch = cmp.Or(in.Wip.Name, record.WipBranch(in.Run))
		delivery.Replace = in.Wip.Commit
		delivery.Commits = s.unfinished(in)
		return s.deliver(ctx, in.Seq, delivery)
	}
	var err error
	delivery.Branch, delivery.Replace = cmp.Or(in.Branch.Name, record.Branch(in.Run)), in.Branch.Commit
	if delivery.Commits, err = s.finished(ctx, in); err != nil {
		return loop.Delivered{}, err
	}
	delivered, err := s.deliver(ctx, in.Seq, delivery)
	if err == nil {
		s.removeBranches(ctx, &delivered, in.Wip)
		s.noteMoved(ctx, &delivered)
	}
	return delivered, err
}

// noteMoved adds to a converged delivery how the base's branch has gone on meanwhile.
func (s *session) noteMoved(ctx context.Context, delivered *loop.Delivered) {
	if s.run.Spec.Part != nil {
		return // its plan does
	}
	moved, err := s.site.Workspace.BaseMoved(ctx, delivered.Branch.Commit, s.lease != nil || s.run.Spec.Repo == s.Store.CloneDir(s.run.Spec.UID))
	if err != nil {
		delivered.Notes = append(delivered.Notes, s.clip("whether it still merges is not known: "+err.Error()))
	} else if moved.Commits > 0 {
		delivered.Moved = &loop.Moved{Branch: moved.Branch, Commits: moved.Commits, Conflicts: firstNames(moved.Conflicts, maxLost)}
	}
}

// noteIgnored records the source files that git ignored, and that only the store has.
func (s *session) noteIgnored(ctx context.Context, in DeliverInput) error {
	ws, shown := s.site.Workspace, in.Trees.Passed
	if in.Stop.Cause != loop.Converged {
		shown = in.Trees.Current
		if _, err := (site.CoderFolder{Workspace: ws}).Dropped(ctx); err != nil { // a turn may have been cut short
			return err
		}
	}
	files, err := s.keptIgnored(ctx, shown)
	if err != nil {
		return err
	}
	return s.run.SaveIgnored(record.Ignored{Files: files, Store: ws.StoreDir()})
}

// removeBranches removes branches of ours that a delivery has made needless.
func (s *session) removeBranches(ctx context.Context, delivered *loop.Delivered, branches ...loop.Branch) {
	for _, branch := range branches {
		if branch.Name == "" {
			continue
		}
		if err := s.site.Workspace.RemoveBranch(ctx, branch.Name, branch.Commit); err != nil {
			delivered.Notes = append(delivered.Notes, fmt.Sprintf("%s is left as it is: %v", branch.Name, err))
		}
	}
}

// deliver takes another name if the user has taken the branch over: theirs is never moved.
func (s *session) deliver(ctx context.Context, seq int, delivery workspace.Delivery) (loop.Delivered, error) {
	var notes []string
	delivered, err := s.site.Workspace.Deliver(ctx, delivery)
	if errors.Is(err, workspace.ErrBranchInUse) {
		notes = append(notes, delivery.Branch+" is checked out or has been changed, so it is left alone")
		delivery.Branch, delivery.Replace = fmt.Sprintf("%s-%d", delivery.Branch, seq), ""
		delivered, err = s.site.Workspace.Deliver(ctx, delivery)
	}
	return loop.Delivered{Branch: loop.Branch{Name: delivery.Branch, Commit: delivered.Commit}, Notes: append(notes, delivered.Notes...)}, err
}
