// Package trial gives an eval's trials fresh, sandboxed copies to work in, and records what became of them.
package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/dualring/dualring/internal/board"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/workspace"
)

func startName(start eval.Start) string {
	encoded, _ := json.Marshal(start) // Strings and bytes always encode.
	return eval.Hash(string(encoded))
}

// Freeze makes the repository that a case begins from, unless the board has it. Later changes to the fixture do not reach it.
func Freeze(ctx context.Context, b *board.Board, start eval.Start) (repo, commit string, err error) {
	repo = b.StartDir(startName(start))
	if known, err := os.ReadFile(repo + ".commit"); err == nil {
		return repo, string(known), nil
	}
	commit = start.Commit
	if start.Repo != "" {
		if err = workspace.Excerpt(ctx, start.Repo, commit, repo, false); err != nil {
			err = fmt.Errorf("cannot fetch %.10s from %s: %w", commit, start.Repo, err)
		}
	} else {
		commit, err = importFiles(ctx, start, repo)
	}
	if err != nil {
		return "", "", err
	}
	return repo, commit, record.WriteFile(repo+".commit", []byte(commit))
}

// Unchanged reports whether the board's fixture folders still hold what was frozen of them.
func Unchanged(ctx context.Context, b *board.Board) bool {
	scratch, err := os.MkdirTemp(b.Dir, "compare-")
	if err != nil {
		return false
	}
	defer func() { _ = disk.Remove(scratch) }()
	compared := map[string]bool{"": true}
	for _, c := range b.Suite.Cases {
		if compared[c.Start.Folder] {
			continue
		}
		compared[c.Start.Folder] = true
		_, frozen, _ := Freeze(ctx, b, c.Start)
		if now, err := workspace.Import(ctx, c.Start.Folder, scratch); err != nil || now != frozen {
			return false
		}
	}
	return true
}

func importFiles(ctx context.Context, start eval.Start, repo string) (commit string, err error) {
	if len(start.Files) > 0 {
		start.Folder = repo + ".files"
		defer func() { _ = disk.Remove(start.Folder) }()
		if err := writeFiles(start.Folder, start.Files); err != nil {
			return "", err
		}
	}
	return workspace.Import(ctx, start.Folder, repo)
}

func writeFiles(dir string, files []eval.File) error {
	for _, file := range files {
		path := filepath.Join(dir, file.Path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, file.Content, 0o700)); err != nil {
			return err
		}
	}
	return nil
}

// Ground is where a board's trials take place. Cases with the same start share a site.
type Ground struct {
	Board *board.Board
	Proc  proc.Runner
	// Env is this process's environment, secrets and all.
	Env []string

	mu    sync.Mutex
	sites map[string]*sharedSite
}

type sharedSite struct {
	opening sync.Mutex
	*site.Site
	users int
}

// idleSites is how many sites stay open with nobody in them. Each holds a process.
const idleSites = 16

// Open gives a job its own copy's name in the case's site. The name says nothing of the arm.
func (g *Ground) Open(ctx context.Context, c *eval.Case, job board.Job) (*Copy, error) {
	name := startName(c.Start)
	g.mu.Lock()
	if g.sites == nil {
		g.sites = map[string]*sharedSite{}
	}
	if g.sites[name] == nil {
		g.sites[name] = &sharedSite{}
	}
	shared := g.sites[name]
	shared.users++
	g.mu.Unlock()

	shared.opening.Lock()
	defer shared.opening.Unlock()
	if shared.Site == nil {
		repo, commit, err := Freeze(ctx, g.Board, c.Start)
		if err == nil {
			shared.Site, err = g.site(ctx, record.Spec{ID: filepath.Join(g.Board.WorkID(), name[:8]), Repo: repo, Base: commit, Settings: g.Board.Settings})
		}
		if err != nil {
			return nil, err
		}
	}
	return g.copyIn(shared.Site, c, job, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		shared.users--
		if shared.users == 0 && len(g.sites) > idleSites {
			delete(g.sites, name)
			_ = shared.Site.Close(context.Background())
		}
	}), nil
}

// OpenRun gives a job a copy in the workspace of a run that has come to rest, whose trees it is to grade.
func (g *Ground) OpenRun(ctx context.Context, c *eval.Case, job board.Job, run *record.Run) (*Copy, error) {
	s, err := g.site(ctx, run.Spec)
	if err != nil {
		return nil, err
	}
	return g.copyIn(s, c, job, func() { _ = s.Close(context.WithoutCancel(ctx)) }), nil
}

// site opens one whose gates are never run.
func (g *Ground) site(ctx context.Context, spec record.Spec) (*site.Site, error) {
	store := g.Board.Store
	return site.Open(ctx, site.Options{Store: store, Spec: spec, GatesDir: filepath.Join(store.WorkDir(g.Board.WorkID()), "gates"), Proc: g.Proc, Env: g.Env})
}

func (g *Ground) copyIn(s *site.Site, c *eval.Case, job board.Job, release func()) *Copy {
	return &Copy{Site: s, ground: g, of: c, slot: eval.Hash(g.Board.UID, fmt.Sprint(job))[:10], Close: release}
}

// Close closes every site, once no job is running.
func (g *Ground) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for name, shared := range g.sites {
		delete(g.sites, name)
		if shared.Site != nil {
			_ = shared.Workspace.Close()
		}
	}
}
