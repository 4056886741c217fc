package trial

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/tree"
)

// marks are the trees before and after a subject's turn. They are kept so that a crash does not
// count what the runner's own commands wrote as the subject's.
type marks struct {
	Before, After tree.ID
	StubCalls     []eval.StubCall
}

func (c *Copy) marksPath() string { return filepath.Join(c.RoomDir(c.slot), "marks.json") }

func (c *Copy) request(room site.Room, who eval.Subject, run int) agent.Request {
	b := c.ground.Board
	if who.Model != "" {
		room.Env = append(room.Env, "DUALRING_MODEL="+who.Model)
	}
	return agent.Request{
		Run: b.ID, Step: run, Dir: c.dir(), Env: room.Env, Sandbox: room.Sandbox, Scratch: room.Scratch, Timeout: b.Limits.Turn, Idle: b.Limits.Idle,
	}
}

// SubjectRequest makes the copy fresh, and gives the call that a trial is.
func (c *Copy) SubjectRequest(ctx context.Context, t eval.Trial) (agent.Request, error) {
	room, err := c.reset(ctx, c.Workspace.BaseTree())
	if err == nil && c.of.Setup != "" {
		var before marks
		if before.Before, err = c.Workspace.SnapshotSlot(ctx, c.slot); err == nil {
			err = record.WriteJSON(c.marksPath(), before)
		}
	}
	suite := &c.ground.Board.Suite
	room.Env = append(room.Env, "DUALRING_EVENTS="+filepath.Join(room.Temp, eventsFile))
	request := c.request(room, suite.Subjects[t.Subject], t.Run)
	// The bare agent of an autonomy suite has the instruction files that the same agent has in the loop.
	request.Role = "coder"
	request.Phase = "eval"
	request.Prompt = suite.Prompt(t)
	request.Clean = !suite.Ambient && t.Arm != eval.Bare
	return request, err
}

// Observe adds to facts what the subject did, as the copy and the call's archive show it.
func (c *Copy) Observe(ctx context.Context, facts *eval.Facts, archive string) error {
	room, err := c.room(true)
	if err != nil {
		return err
	}
	if facts.Subject.Kind == "command" {
		err = c.reportedEvents(facts, room)
	} else {
		err = c.archivedEvents(facts, archive)
	}
	if err != nil {
		return err
	}
	m, err := c.mark(ctx, room)
	if err != nil {
		return err
	}
	facts.StubCalls, facts.After = m.StubCalls, map[string]eval.Ran{}
	for _, command := range c.of.AfterCommands() {
		if _, done := facts.After[command]; !done {
			if facts.After[command], err = c.shell(ctx, command); err != nil {
				return err
			}
		}
	}
	return c.Grade(ctx, facts, m.Before, m.After)
}

func (c *Copy) mark(ctx context.Context, room site.Room) (m marks, err error) {
	m.Before = c.Workspace.BaseTree()
	if err := record.ReadJSON(c.marksPath(), &m); m.After != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return m, err
	}
	if len(c.of.Stubs) > 0 {
		log, err := readLeft(room.Temp, stubLog)
		if err != nil {
			return m, &Broken{Why: "the stubs' log cannot be read: " + err.Error()}
		}
		for call := range strings.SplitSeq(c.Redactor.String(string(log)), "\x00") {
			if name, args, ok := strings.Cut(call, " "); ok {
				m.StubCalls = append(m.StubCalls, eval.StubCall{Name: name, Args: args})
			}
		}
	}
	if m.After, err = c.Workspace.SnapshotSlot(ctx, c.slot); err != nil && ctx.Err() == nil {
		return m, &Broken{Why: "the agent left files that cannot be recorded: " + err.Error()}
	} else if err != nil || len(c.of.AfterCommands()) == 0 {
		return m, err
	}
	return m, record.WriteJSON(c.marksPath(), m)
}

// maxDiff is the most of a diff that is kept.
const maxDiff = 8 << 20

// Grade records the change between two trees, and for a task what its held-out tests make of the second.
func (c *Copy) Grade(ctx context.Context, facts *eval.Facts, before, after tree.ID) error {
	if before != after {
		changes, err := c.Workspace.Changes(ctx, before, after)
		diff := newLimited(maxDiff)
		if err = errors.Join(err, c.Workspace.Patch(ctx, before, after, diff)); err != nil {
			return err
		}
		for _, change := range changes {
			facts.Changed = append(facts.Changed, change.Path)
		}
		facts.Diff = strings.ToValidUTF8(c.Redactor.String(diff.String()), "?")
		facts.DiffAltered = facts.Diff != diff.String()
		if diff.cut() && c.of.Task.Format != "" {
			facts.Diff = ""
			return &Broken{Why: fmt.Sprintf("the patch is larger than the limit of %d MB", maxDiff>>20)}
		}
	}
	if c.of.Task.Verify == "" {
		return nil
	}
	// Held-out tests go in a copy of their own, so that a crash leaves the subject's as it was.
	grading := *c
	grading.slot += "-held-out"
	defer func() { _ = grading.Discard() }()
	ran, err := grading.verify(ctx, after)
	if broken, ok := errors.AsType[*Broken](err); ok {
		// The canary passed, so it is the subject's work that the set-up fails on.
		ran, err = eval.Ran{Exit: 1, Output: broken.Error()}, nil
	}
	facts.HeldOut = &ran
	return err
}

const maxLeft = 16 << 20

// readLeft reads a file that a subject could have swapped for a link or a pipe.
func readLeft(dir, name string) ([]byte, error) {
	info, err := os.Lstat(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxLeft {
		return nil, fmt.Errorf("%s is not a file of at most %d MB", name, maxLeft>>20)
	}
	return os.ReadFile(filepath.Join(dir, name))
}

// reportedEvents reads the tool calls of a command agent, whose output has only its answer.
func (c *Copy) reportedEvents(facts *eval.Facts, room site.Room) error {
	text, err := readLeft(room.Temp, eventsFile)
	facts.Blind = errors.Is(err, fs.ErrNotExist)
	if facts.Blind {
		return nil
	}
	for decoder := json.NewDecoder(bytes.NewReader(text)); err == nil && decoder.More(); {
		var event eval.Event
		err = decoder.Decode(&event)
		facts.Events = append(facts.Events, c.localized(event))
	}
	if err != nil {
		return &Broken{Why: "the file in DUALRING_EVENTS must hold one JSON object to a line: " + err.Error()}
	}
	return nil
}

func (c *Copy) archivedEvents(facts *eval.Facts, archive string) error {
	byID := map[string]int{}
	for event, err := range agent.Events(archive) {
		if err != nil {
			return err
		}
		if i, called := byID[event.ID]; called && event.Kind == agent.ToolResult {
			// What a file held is in the fixture, and need not be kept with every trial.
			facts.Events[i].Failed = event.Failed
			if facts.Events[i].Action == eval.ActionShell {
				facts.Events[i].Output = event.Text
			}
		} else if event.Kind == agent.ToolCall {
			byID[event.ID] = len(facts.Events)
			facts.Events = append(facts.Events, c.localized(eval.Event{Action: string(event.Action), Paths: event.Paths, Command: event.Text}))
		}
	}
	return nil
}

// localized redacts an event, and names the copy's files from its root.
func (c *Copy) localized(event eval.Event) eval.Event {
	resolved, _ := filepath.EvalSymlinks(c.dir())
	local := strings.NewReplacer(c.dir()+"/", "./", c.dir(), ".")
	if resolved != "" {
		local = strings.NewReplacer(resolved+"/", "./", resolved, ".", c.dir()+"/", "./", c.dir(), ".")
	}
	event.Command = c.Redactor.String(local.Replace(event.Command))
	event.Output = c.Redactor.String(event.Output)
	for i, path := range event.Paths {
		event.Paths[i] = filepath.Clean(c.Redactor.String(local.Replace(path)))
	}
	return event
}
