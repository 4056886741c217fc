package starter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/sandbox"
	"github.com/dualring/dualring/internal/workspace"
)

// settingsSource says which repository's settings to read.
type settingsSource struct {
	// repo is nil outside a repository.
	repo *workspace.Repo
	// commit is where the repository's file is read, or "" for the working tree.
	commit   string
	explicit string
	horizon  int
}

// load also returns a notice when the checkout's file is not the one that counts.
func (s settingsSource) load(ctx context.Context) (settings config.Settings, notice string, err error) {
	layers := config.Layers{Explicit: s.explicit, Horizon: s.horizon}
	if s.repo != nil {
		if layers.Repository, notice, err = s.repositoryFile(ctx); err != nil {
			return settings, "", err
		}
	}
	settings, err = config.Load(layers)
	return settings, notice, err
}

// repositoryFile finds the nearest file, from the folder that the run is about up to the root.
func (s settingsSource) repositoryFile(ctx context.Context) (text []byte, notice string, err error) {
	explicit, _ := within(s.repo.Root, s.explicit)
	for dir := path.Clean(s.repo.Subdir); ; dir = path.Dir(dir) {
		name := path.Join(dir, config.FileName)
		working, err := os.ReadFile(filepath.Join(s.repo.Root, name))
		text = working
		if s.commit != "" {
			text, err = s.repo.ReadFile(ctx, s.commit, name)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, "", err
		}
		if name != explicit && !bytes.Equal(bytes.ReplaceAll(working, []byte("\r"), nil), bytes.ReplaceAll(text, []byte("\r"), nil)) {
			notice = fmt.Sprintf("The checkout's %s is uncommitted or differs from the base's, and is NOT used: commit it, or pass it with --config.", name)
		}
		if err == nil || dir == "." {
			return text, notice, nil
		}
	}
}

// noticeError lets an error mention the settings that were not used, as they may be its cause.
func noticeError(notice string) error {
	if notice == "" {
		return nil
	}
	return errors.New(notice)
}

func requireSandbox(settings config.Settings) error {
	if !settings.Sandbox.Enabled {
		return nil
	}
	if err := sandbox.Available(); err != nil {
		return fmt.Errorf("there is no sandbox here (%w)\nTo run unconfined, set \"sandbox: {enabled: false}\" in %s", err, config.UserFile())
	}
	return nil
}

// checkHoldout returns the folder's full path. commit is what the coder is given, or "" for the whole checkout.
func checkHoldout(ctx context.Context, repo *workspace.Repo, commit, dir string) (string, error) {
	if dir == "" {
		return "", nil
	}
	var files []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, name)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		return "", fmt.Errorf("--holdout %s is not a folder with files in it: give one that holds tests at their paths in the repository", dir)
	}
	if rel, inside := within(repo.Root, dir); inside {
		if _, err := repo.ReadFile(ctx, commit, path.Join(rel, files[0])); commit == "" || err == nil {
			return "", fmt.Errorf("the held-out tests in %s are in the repository, where the coder would see them: move them outside it", dir)
		}
	}
	return filepath.Abs(dir)
}
