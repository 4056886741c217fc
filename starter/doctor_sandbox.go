package starter

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/workspace"
)

// inScratchRepository opens a site on an empty repository, so that trials show an agent none of the user's code.
func (a *app) inScratchRepository(ctx context.Context, settings config.Settings, use func(s *site.Site, origin string)) error {
	dir, err := os.MkdirTemp(a.store.Home, "doctor-")
	if err != nil {
		return err
	}
	defer func() { _ = disk.Remove(dir) }()
	if err := commitAll(ctx, dir, "Start"); err != nil {
		return err
	}
	repo, err := workspace.Discover(ctx, dir)
	if err != nil {
		return err
	}
	settings.Copy = nil
	return a.atHead(ctx, repo, settings, func(s *site.Site) error {
		if err := s.Workspace.EnsureAgentDir(ctx); err != nil {
			return err
		}
		use(s, repo.Root)
		return nil
	})
}

func (a *app) tryOut(ctx context.Context, r *doctorReport, s *site.Site, origin string, settings config.Settings, live bool) {
	if !settings.Sandbox.Enabled {
		r.note("sandbox", notable, "off: agents and gates can read and write all that you can", nil)
	} else if !r.note("sandbox", healthy, "tried: a child wrote its workspace, but could not write the checkout or read dualring's state",
		trySandbox(ctx, s, origin)) {
		return
	}
	if live {
		a.callAgents(ctx, r, s, settings)
	}
}

// trySandbox has a confined shell make three attempts on scratch files, of which only the first may succeed.
func trySandbox(ctx context.Context, s *site.Site, origin string) error {
	room, err := s.Room("doctor", s.Workspace.AgentDir(), true)
	if err != nil {
		return err
	}
	state := filepath.Join(filepath.Dir(room.Temp), "state-file")
	if err := os.WriteFile(state, []byte("state\n"), 0o600); err != nil {
		return err
	}
	const script = `(: >probe) && echo workspace; (: >"$1/probe") && echo checkout; (read -r line <"$2") && echo state`
	var allowed bytes.Buffer
	_, err = s.Proc().Run(ctx, proc.Spec{
		Argv: []string{"/bin/sh", "-c", script, "sh", origin, state}, Dir: s.Workspace.AgentDir(), Env: room.Env, Sandbox: room.Sandbox, Stdout: &allowed,
	})
	if got := strings.Fields(allowed.String()); err == nil && strings.Join(got, " ") != "workspace" {
		err = fmt.Errorf("a confined child should reach its workspace alone, and reached %q; check sandbox.read and sandbox.write in %s", got, config.UserFile())
	}
	return err
}
