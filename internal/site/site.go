// Package site joins a workspace, its sandboxes and its gates, for a run or for a check.
package site

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/builtin"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/environ"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/sandbox"
	"github.com/dualring/dualring/internal/secret"
	"github.com/dualring/dualring/internal/workspace"
)

// Options says what a site is of.
type Options struct {
	Store record.Store
	// Spec gives the repository, the base, the settings and the held-out tests' source.
	Spec record.Spec
	// GatesDir and HoldoutDir are out of every child's reach. HoldoutDir may be "".
	GatesDir, HoldoutDir string
	Proc                 proc.Runner
	// Env is this process's environment, secrets and all.
	Env []string
}

// Site is where one run's or one check's children work.
type Site struct {
	Workspace *workspace.Workspace
	Gates     *gates.Runner
	Redactor  *secret.Redactor
	opts      Options
	dir       string
	gatesTemp string
	temps     temps
	// base is listed when the coder first needs it.
	base *lang.Snapshot
}

// Open creates the site, or reopens it.
func Open(ctx context.Context, opts Options) (*Site, error) {
	settings := opts.Spec.Settings
	s := &Site{opts: opts, dir: opts.Store.WorkDir(opts.Spec.ID)}
	s.Redactor = Redactor(settings, opts.Env)
	var err error
	if s.Workspace, err = OpenWorkspace(ctx, opts.Store, opts.Spec); err != nil {
		return nil, err
	}
	forGates, err := s.Room("gates", s.Workspace.SlotsDir(), true)
	if err != nil {
		return nil, errors.Join(err, s.Workspace.Close(), s.temps.close())
	}
	s.gatesTemp = forGates.Temp
	if forGates.Sandbox != nil {
		// The command that takes a service down signals what an earlier command started.
		forGates.Sandbox.SignalOthers = settings.Services != config.Services{}
		// Node looks for packages in every folder above a checkout, up to the user's home and beyond.
		for dir := range lang.Ancestors(s.dir) {
			if modules := filepath.Join(dir, "node_modules"); disk.Exists(modules) && !slices.Contains(settings.Sandbox.Read, modules) {
				forGates.Sandbox.Hide = append(forGates.Sandbox.Hide, modules)
			}
		}
	}
	temp := environ.Get(forGates.Env, "TMPDIR")
	forSetup := s.policy(sandbox.Policy{Write: []string{s.Workspace.AgentDir(), forGates.Temp, temp}})
	commands := make([]gates.Command, len(settings.Gates.Commands))
	for i, command := range settings.Gates.Commands {
		commands[i] = gates.Command(command)
	}
	s.Gates = builtin.New(gates.Options{
		Trees: s.Workspace, Base: s.Workspace.BaseTree(), Subdir: opts.Spec.Subdir, Origin: opts.Spec.Repo,
		Proc: toolRunner{s.Workspace.AgentDir(), proc.Confined(opts.Proc, forSetup), proc.Confined(opts.Proc, forGates.Sandbox)},
		Env:  secret.ForGates(forGates.Env, settings.KeyNames()...),
		Settings: gates.Settings{
			Detect: settings.Gates.Detect, Mutation: settings.Gates.Mutation, TDD: settings.TDD, Skip: settings.Gates.Skip,
			Setup: settings.Setup, CleanRoom: settings.Gates.CleanRoom, Services: gates.Services(settings.Services), Commands: commands,
		},
		StateDir: opts.GatesDir, CacheDir: opts.Store.CacheDir(), Scratch: forGates.Temp, Holdout: opts.HoldoutDir,
		Temp: temp, HomePaths: s.homePaths(), Ignores: (&workspace.Repo{Root: opts.Spec.Repo}).Ignores,
		Denied: func(output string) string { return sandbox.Explain(output, forGates.Sandbox) },
	})
	return s, nil
}

// homePaths are the user's own files that the gates' private home has too: those that the settings let them use.
func (s *Site) homePaths() []string {
	allowed := s.opts.Spec.Settings.Sandbox
	paths := slices.Concat(allowed.Read, allowed.Write)
	if !allowed.Enabled {
		paths = append(paths, sandbox.Credentials(environ.Get(s.opts.Env, "HOME"), s.opts.Env)...)
	}
	return paths
}

// Redactor knows the environment's secrets, and the keys that the settings name.
func Redactor(settings config.Settings, env []string) *secret.Redactor {
	var keys []string
	for _, variable := range env {
		if name, value, _ := strings.Cut(variable, "="); slices.Contains(settings.KeyNames(), name) {
			keys = append(keys, value)
		}
	}
	return secret.New(env, keys...)
}

// OpenWorkspace opens just the snapshots, as is safe while another process works on the run.
func OpenWorkspace(ctx context.Context, store record.Store, spec record.Spec) (*workspace.Workspace, error) {
	return workspace.Open(ctx, workspace.Options{
		RepoRoot: spec.Repo, Base: spec.Base, Branch: spec.BaseBranch, Dir: filepath.Join(store.WorkDir(spec.ID), "git"), Copy: spec.Settings.Copy,
	})
}

// Close stops the services that the gates started.
func (s *Site) Close(ctx context.Context) error {
	return errors.Join(s.Gates.Close(ctx), s.Workspace.Close(), s.temps.close())
}

// toolRunner keeps set-up in the coder's folder apart from the gates, which see held-out tests.
type toolRunner struct {
	agentDir     string
	setup, gates proc.Runner
}

func (r toolRunner) Run(ctx context.Context, spec proc.Spec) (proc.Result, error) {
	if _, inside := disk.Inside(r.agentDir, spec.Dir); inside {
		return r.setup.Run(ctx, spec)
	}
	return r.gates.Run(ctx, spec)
}

// Room is what one role's children are given.
type Room struct {
	Env []string
	// Sandbox is nil when the sandbox is off.
	Sandbox *sandbox.Policy
	// Temp is a folder that they may write beside their TMPDIR, and that outlasts this process. Scratch is for an agent's own state.
	Temp, Scratch string
}

// ForgetLogins removes agents' own state, in which a worker that was killed leaves a copy of the user's login.
func (s *Site) ForgetLogins() error {
	roles, err := os.ReadDir(s.dir)
	for _, role := range roles {
		if role.IsDir() {
			err = errors.Join(err, disk.Remove(filepath.Join(s.dir, role.Name(), "state")))
		}
	}
	return err
}

// InputsDir holds files that every agent may read, such as the design reference.
func (s *Site) InputsDir() string { return filepath.Join(s.dir, "inputs") }

// CachesDir holds what the gates' tools have built, and can build again.
func (s *Site) CachesDir() string { return filepath.Join(s.gatesTemp, lang.Caches) }

// RoomDir holds a role's own folders.
func (s *Site) RoomDir(role string) string { return filepath.Join(s.dir, role) }

// RemoveRoom deletes a role's own folders.
func (s *Site) RemoveRoom(role string) error {
	return errors.Join(disk.Remove(s.RoomDir(role)), s.temps.remove(role))
}

// Room prepares a role's folders, and a policy that opens dir to it.
func (s *Site) Room(role, dir string, writable bool) (Room, error) {
	room := Room{Temp: filepath.Join(s.RoomDir(role), "tmp"), Scratch: filepath.Join(s.RoomDir(role), "state")}
	short, err := s.temps.of(role, room.Temp)
	if err := errors.Join(err, os.MkdirAll(room.Temp, 0o700), os.MkdirAll(room.Scratch, 0o700)); err != nil {
		return room, err
	}
	room.Env = sandbox.WithTemp(secret.ForAgents(s.opts.Env), short)
	own := sandbox.Policy{Write: []string{room.Temp, short, room.Scratch}, Read: []string{s.InputsDir()}}
	if writable {
		own.Write = append(own.Write, dir)
	} else {
		own.Read = append(own.Read, dir)
	}
	room.Sandbox = s.policy(own)
	return room, nil
}

func (s *Site) policy(own sandbox.Policy) *sandbox.Policy {
	spec := s.opts.Spec
	if !spec.Settings.Sandbox.Enabled {
		return nil
	}
	home, _ := os.UserHomeDir()
	shared := sandbox.Policy{
		Hide:  slices.DeleteFunc(append([]string{s.opts.Store.Home, s.opts.Store.Outer, config.UserFile(), spec.Holdout, spec.Hidden, spec.NotifyFrom}, spec.Settings.Sandbox.Hide...), func(path string) bool { return path == "" }),
		Read:  slices.Concat(s.Workspace.ReadPaths(), spec.Settings.Sandbox.Read, []string{spec.Repo}),
		Write: spec.Settings.Sandbox.Write,
	}
	policy := sandbox.Default(home, s.opts.Env).With(shared).With(own)
	return &policy
}

// maxPerGate bounds the findings stored for one gate. Its coverage notes say when some were left out.
const maxPerGate = 1000

// Scrub redacts and bounds gate results, before they are stored or shown.
func (s *Site) Scrub(results []finding.GateResult) []finding.GateResult {
	results = slices.Clone(results)
	for i := range results {
		r := &results[i]
		r.Reason, r.Coverage = s.Redactor.String(r.Reason), slices.Clone(r.Coverage)
		for j, note := range r.Coverage {
			r.Coverage[j] = s.Redactor.String(note)
		}
		if len(r.Findings) > maxPerGate {
			r.Coverage = append(r.Coverage, "There were more findings than the first thousand, which are listed.")
		}
		r.Findings = s.ScrubFindings(slices.Concat(finding.Blockers(r.Findings), finding.Warnings(r.Findings)), maxPerGate)
	}
	return results
}

// ScrubFindings redacts the first n findings, and then clips them, so that no half of a secret is left.
func (s *Site) ScrubFindings(findings []finding.Finding, n int) []finding.Finding {
	findings = slices.Clone(findings[:min(len(findings), n)])
	for i := range findings {
		f := &findings[i]
		f.Test, f.Detail, f.Suggestion = s.Redactor.String(f.Test), s.Redactor.String(f.Detail), s.Redactor.String(f.Suggestion)
	}
	return finding.Capped(findings, n)
}

// ScrubPhrases redacts texts.
func (s *Site) ScrubPhrases(texts []string) (scrubbed []string) {
	for _, text := range texts {
		scrubbed = append(scrubbed, s.Redactor.String(text))
	}
	return scrubbed
}

// Proc starts the site's children. It confines only those whose spec has a Room's policy.
func (s *Site) Proc() proc.Runner { return s.opts.Proc }
