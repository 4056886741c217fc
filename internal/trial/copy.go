package trial

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/internal/environ"
	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/gocache"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/secret"
	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/tree"
)

// Copy is one job's working copy, with a sandbox that opens no other job's.
type Copy struct {
	*site.Site
	// Close lets go of the site. The files stay, for a job that has not finished.
	Close  func()
	ground *Ground
	of     *eval.Case
	slot   string
	// env is set for the runner's own commands.
	env []string
}

// Broken is the error of a fixture that is not as its suite says.
type Broken struct{ Why, Output string }

func (b *Broken) Error() string {
	return strings.TrimSpace(b.Why + "\n" + b.Output[max(len(b.Output)-1500, 0):])
}

func (c *Copy) dir() string { return c.Workspace.SlotDir(c.slot) }

// The files in a copy's temporary folder through which the runner hears of the subject.
const (
	stubsFolder = "stubs"
	stubLog     = "stubs.log"
	eventsFile  = "events.jsonl"
)

func (c *Copy) room(writable bool) (site.Room, error) {
	room, err := c.Room(c.slot, c.dir(), writable)
	if len(c.of.Stubs) > 0 {
		path := filepath.Join(room.Temp, stubsFolder) + string(filepath.ListSeparator) + environ.Get(room.Env, "PATH")
		room.Env = environ.With(room.Env, "PATH="+path)
	}
	return room, err
}

// Discard removes the copy and its temporary files.
func (c *Copy) Discard() error {
	return errors.Join(c.Workspace.RemoveSlot(c.slot), c.RemoveRoom(c.slot))
}

// reset makes the copy new, holding the given tree, and runs the case's set-up in it.
func (c *Copy) reset(ctx context.Context, id tree.ID) (site.Room, error) {
	err := c.Discard()
	if err == nil && id == c.Workspace.BaseTree() {
		err = c.Workspace.FreshSlot(ctx, c.slot)
	} else if err == nil {
		_, err = c.Workspace.Checkout(ctx, c.slot, id)
	}
	if err != nil {
		return site.Room{}, err
	}
	room, err := c.room(true)
	if err = errors.Join(err, writeFiles(filepath.Join(room.Temp, stubsFolder), c.stubs(room))); err == nil && c.of.Setup != "" {
		err = c.expect(ctx, "the set-up", eval.Command{Run: c.of.Setup})
	}
	if err == nil && len(c.of.Stubs) > 0 {
		err = emptyFile(room.Temp, stubLog)
	}
	return room, err
}

// emptyFile follows no link out of a folder that a child has had.
func emptyFile(dir, name string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	return errors.Join(root.RemoveAll(name), root.WriteFile(name, nil, 0o600), root.Close())
}

func (c *Copy) stubs(room site.Room) (files []eval.File) {
	log := proc.Quote(filepath.Join(room.Temp, stubLog))
	for name, stub := range c.of.Stubs {
		script := fmt.Sprintf("#!/bin/sh\nprintf '%%s\\000' \"%s $*\" >>%s\n%s\n", name, log, stub.Script)
		files = append(files, eval.File{Path: name, Content: []byte(script)})
	}
	return files
}

const maxOutput = 64 << 10

// run is for the runner's own commands. They run what an agent wrote, so they are confined and get no model's key.
func (c *Copy) run(ctx context.Context, stdin string, argv ...string) (eval.Ran, error) {
	room, err := c.room(true)
	if err != nil {
		return eval.Ran{}, err
	}
	output, b := newLimited(maxOutput), c.ground.Board
	result, err := c.ground.Proc.Run(ctx, proc.Spec{
		Argv: argv, Dir: c.dir(), Env: environ.With(secret.ForGates(room.Env, b.Settings.KeyNames()...), c.env...), Sandbox: room.Sandbox,
		Stdin: strings.NewReader(stdin), Stdout: output, Stderr: output, Timeout: b.Limits.Turn,
	})
	return eval.Ran{Exit: result.ExitCode, TimedOut: result.TimedOut, Output: c.Redactor.String(output.String())}, err
}

func (c *Copy) shell(ctx context.Context, script string, args ...string) (eval.Ran, error) {
	return c.run(ctx, "", append([]string{"sh", "-c", script, "sh"}, args...)...)
}

func (c *Copy) expect(ctx context.Context, what string, command eval.Command) error {
	ran, err := c.shell(ctx, command.Run)
	if why := command.Unmet(ran); err == nil && why != "" {
		return &Broken{what + " " + why, ran.Output}
	}
	return err
}

// Canary checks that the fixture is in the state that its suite declares, and that a task's held-out tests fail on it.
func (c *Copy) Canary(ctx context.Context) error {
	base := c.Workspace.BaseTree()
	if len(c.of.Canary) > 0 || c.of.Setup != "" {
		if _, err := c.reset(ctx, base); err != nil {
			return err
		}
		for _, command := range c.of.Canary {
			if err := c.expect(ctx, "the canary", command); err != nil {
				return err
			}
		}
	}
	if c.of.Task.Verify == "" {
		return nil
	}
	ran, err := c.verify(ctx, base)
	if why := (eval.Command{Run: c.of.Task.Verify, Expect: eval.Fail}).Unmet(ran); err == nil && why != "" {
		return &Broken{"before any work, the held-out tests' command " + why, ran.Output}
	}
	return err
}

// verify runs the held-out tests on a tree, in a copy that no agent has touched.
func (c *Copy) verify(ctx context.Context, id tree.ID) (eval.Ran, error) {
	edits, err := c.heldOut(ctx)
	if err == nil {
		id, err = c.Workspace.Compose(ctx, id, edits)
	}
	if err != nil {
		return eval.Ran{}, err
	}
	room, err := c.room(true)
	if err != nil {
		return eval.Ran{}, err
	}
	// Later trials' agents must not find these tests compiled.
	held := *c
	if held.env, err = gocache.Private(filepath.Join(room.Temp, "held-out-cache"), room.Env); err != nil {
		return eval.Ran{}, err
	}
	if _, err := held.reset(ctx, id); err != nil {
		return eval.Ran{}, err
	}
	return held.shell(ctx, c.of.Task.Verify, c.of.Task.Tests...)
}

// heldOut gives the tests as whole files, so that they replace whatever an agent made of the same ones.
func (c *Copy) heldOut(ctx context.Context) (edits []tree.Edit, err error) {
	for _, file := range c.of.Task.HeldOut {
		edits = append(edits, tree.Edit{Path: file.Path, Content: file.Content})
	}
	if c.of.Task.TestPatch == "" {
		return edits, nil
	}
	if err := errors.Join(c.Discard(), c.Workspace.FreshSlot(ctx, c.slot)); err != nil {
		return nil, err
	}
	if ran, err := c.run(ctx, c.of.Task.TestPatch, "git", "apply"); err != nil {
		return nil, err
	} else if !ran.Passed() {
		return nil, &Broken{"the test_patch does not apply", ran.Output}
	}
	patched, err := c.Workspace.SnapshotSlot(ctx, c.slot)
	if err != nil {
		return nil, err
	}
	changes, err := c.Workspace.Changes(ctx, c.Workspace.BaseTree(), patched)
	for _, change := range changes {
		edits = append(edits, tree.Edit{Path: change.Path, From: patched})
	}
	return edits, err
}
