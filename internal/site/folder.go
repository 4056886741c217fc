package site

import (
	"context"
	"os"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/mergeable"
	"github.com/dualring/dualring/internal/workspace"
)

// CoderFolder is the coder's folder, as the gates ask about it.
type CoderFolder struct{ *workspace.Workspace }

var _ gates.Folder = CoderFolder{}

// Dropped implements gates.Folder.
func (f CoderFolder) Dropped(ctx context.Context) ([]string, error) {
	ignored, err := f.Ignored(ctx)
	if err != nil || len(ignored) == 0 {
		return nil, err
	}
	root, err := os.OpenRoot(f.AgentDir())
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	files := mergeable.Dropped(root.FS(), os.DirFS(f.SlotDir(gates.WarmSlot)), ignored)
	return files, f.KeepIgnored(ctx, files)
}
