package gates

import (
	"context"
	"errors"

	"github.com/dualring/dualring/internal/finding"
)

// Folder is where a coder works. It may hold work that no snapshot of it can.
type Folder interface {
	// SubmoduleEdits lists the changed files that belong to a submodule.
	SubmoduleEdits(ctx context.Context) ([]string, error)
	// Dropped lists the new source files that an ignore rule leaves out, and keeps a copy of them.
	Dropped(ctx context.Context) ([]string, error)
}

const gateFolder = "workspace"

// judgeFolder keeps a run from converging without part of its work.
func judgeFolder(ctx context.Context, folder Folder, report *Report) error {
	edited, editedErr := folder.SubmoduleEdits(ctx)
	dropped, droppedErr := folder.Dropped(ctx)
	var found []finding.Finding
	for _, file := range edited {
		found = append(found, blocker("submodule-edit", file, "This file belongs to a submodule, so a change to it cannot be judged or delivered.",
			"Undo it, or answer that you are blocked if the task needs it."))
	}
	for _, file := range dropped {
		found = append(found, blocker("ignored-source", file, "An ignore rule covers this new file, so it is neither judged nor delivered, even if you commit it.",
			"Narrow the rule that `git check-ignore -v --no-index` names, or move the file. If it is only build output or scratch, delete it."))
	}
	if len(found) > 0 {
		var book ledger
		book.add(note{gate: gateFolder, tier: finding.TierIntegrity, required: true, findings: found})
		report.Tier, report.Results = finding.TierIntegrity, append(book.results(verbatim), report.Results...)
	}
	return errors.Join(editedErr, droppedErr)
}

func verbatim(text string) string { return text }
