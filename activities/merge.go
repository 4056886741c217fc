package activities

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"regexp"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/internal/finding"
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

func (s *session) merge(ctx context.Context) (tree.ID, []string, error) {
	part := s.run.Spec.Part
	return s.site.Workspace.Merge(ctx, part.Ancestor, s.site.Workspace.BaseTree(), part.Theirs)
}

// seed gives a run that belongs to a plan what it starts from.
func (s *session) seed(ctx context.Context, prepared *loop.Prepared) error {
	if s.run.Spec.Part != nil {
		prepared.Origin = s.run.Spec.Part.Origin
	}
	if s.run.Spec.Role() != loop.PartMerge {
		return nil
	}
	merged, conflicts, err := s.merge(ctx)
	if err != nil {
		return err
	}
	prepared.Merged = merged
	for _, file := range conflicts[:min(len(conflicts), 100)] {
		prepared.Conflicts = append(prepared.Conflicts, conflict(file, 0))
	}
	return s.site.Workspace.Restore(ctx, merged)
}

func conflict(file string, line int) finding.Finding {
	return finding.Finding{
		Gate: "merge", Severity: finding.Blocker, Rule: "conflict", File: file, Line: line,
		Detail: "This task and another changed it in ways that conflict.", Suggestion: "Keep what both meant, and remove the markers.",
	}
}

var marker = regexp.MustCompile(`(?m)^(<{7}|>{7})( |\r?$)`)

// blockConflicts catches markers in files that no gate would read, such as documents.
func (s *session) blockConflicts(ctx context.Context, id tree.ID, report *gates.Report) error {
	if s.run.Spec.Role() != loop.PartMerge {
		return nil
	}
	_, conflicts, err := s.merge(ctx)
	var found []finding.Finding
	for _, file := range conflicts {
		text, err := s.site.Workspace.Read(ctx, id, file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if at := marker.FindIndex(text); at != nil {
			found = append(found, conflict(file, 1+bytes.Count(text[:at[0]], []byte("\n"))))
		}
	}
	block(report, found)
	return err
}
