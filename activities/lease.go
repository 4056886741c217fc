package activities

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/notify"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/secret"
	"github.com/dualring/dualring/internal/tree"
	"github.com/dualring/dualring/internal/workspace"
)

// MovedType is the type of the error with which a host says that it does not have a run, or is leaving.
const MovedType = "Moved"

var errMoved = errors.New("this host does not have the run")

// abandonedAfter is how long a run may leave its host idle before it is taken to have moved on.
const abandonedAfter = time.Minute

// lease is a host's hold on a fleet run. It is lost the moment that another host pushes.
type lease struct {
	epoch int64
	used  atomic.Int64
	lost  atomic.Bool
	// delivering makes every push take the branches along, so that none can tell of a delivery without them.
	delivering atomic.Bool

	mu     sync.Mutex
	remote *workspace.Remote
	// named are trees that another host would need, besides those that the coder's folder held at a push.
	named []tree.ID
	// keyless is the last tree that was found to hold none of the worker's keys.
	keyless tree.ID
}

func (l *lease) touch() { l.used.Store(time.Now().UnixNano()) }

func (l *lease) end(s *session) {
	l.lost.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = s.Store.Remove(s.run.Spec.ID), disk.Remove(s.run.Spec.Repo)
}

// admit turns an action away from a host that has lost the run, or is draining and has not begun it.
func (a *Activities) admit(s *session, seq int) error {
	if s.lease == nil {
		return nil
	}
	s.lease.touch()
	// What is in flight is still stopped and counted here, as only this host knows what it spent.
	if current, busy := s.jobs.state(); !s.lease.lost.Load() && (!a.host.Fleet.Draining.Load() || current == seq || busy) {
		return nil
	}
	_ = a.release(s.run.Spec.ID)
	return errMoved
}

// sweep lets go of fleet runs that have been idle for that long, and returns how many are left.
func (a *Activities) sweep(idle time.Duration) int {
	a.mu.Lock()
	held := slices.Collect(maps.Values(a.sessions))
	left := len(held) + len(a.claiming)
	a.mu.Unlock()
	for _, s := range held {
		if _, busy := s.jobs.state(); busy && !s.lease.lost.Load() {
			s.lease.touch()
		} else if time.Since(time.Unix(0, s.lease.used.Load())) > idle {
			_ = a.release(s.run.Spec.ID)
			left--
		}
	}
	return left
}

// Held says how many fleet runs a worker has, after letting go of those that have moved on.
func Held(a *Activities) int {
	if a.host.Fleet.Draining.Load() {
		return a.sweep(3 * time.Second)
	}
	return a.sweep(abandonedAfter)
}

// Push is Publish for a fleet run: it goes to the remote, where readers anywhere can see it.
func (a *Activities) Push(ctx context.Context, in PublishInput) error {
	s, err := a.session(in.Run)
	if err != nil || s.lease == nil {
		return asFault(errMoved)
	}
	state := &in.Checkpoint.State
	err = beating(ctx, func() error {
		if err := s.publishTo(in); err != nil {
			return err
		}
		if err := s.push(ctx); err != nil || !state.AtRest() && state.Next != loop.Wait {
			return err
		}
		if rec, err := s.run.Record(); err == nil && state.AtRest() {
			if err := notify.Send(ctx, s.run.Spec.Settings.Notify, rec); err != nil {
				s.Fleet.Log.Warn("could not notify", zap.String("run", in.Run), zap.Error(err))
			}
		}
		_ = a.release(in.Run)
		return nil
	})
	if err != nil && ctx.Err() == nil {
		return asFault(err)
	}
	return err
}

func (s *session) publishTo(in PublishInput) error {
	s.lease.mu.Lock()
	defer s.lease.mu.Unlock()
	if s.lease.lost.Load() {
		return errMoved
	}
	for _, note := range in.Entry.Notes {
		if decision := note.Decision; decision != nil && decision.BlueprintText != "" {
			if _, err := s.run.SaveBlueprint(decision.BlueprintText); err != nil {
				return err
			}
			decision.BlueprintText = ""
		}
	}
	return s.publish(in)
}

// push sends the run's files and snapshots to the remote, and waits out a server that is down.
func (s *session) push(ctx context.Context) error {
	if s.lease == nil {
		return nil
	}
	return s.persist(ctx, s.pushOnce)
}

// persist repeats a call to the git server until that answers it.
func (s *session) persist(ctx context.Context, call func(context.Context) error) error {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 30*time.Second) {
		err := call(ctx)
		if err == nil || errors.Is(err, errMoved) || errors.Is(err, workspace.ErrRefused) {
			return err
		}
		s.Fleet.Log.Warn("the git server failed, and will be tried again", zap.String("run", s.run.Spec.ID), zap.Error(err))
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

func (s *session) pushOnce(ctx context.Context) error {
	l, ws := s.lease, s.site.Workspace
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.touch()
	if l.lost.Load() {
		return errMoved
	}
	err := l.remote.Push(ctx, workspace.Upload{
		Dir: s.run.Dir, Names: record.Travelling, Epoch: l.epoch, From: ws, Branches: l.delivering.Load(),
		Snapshots: func() ([]tree.ID, error) {
			if _, err := os.Stat(ws.AgentDir()); err != nil {
				return nil, nil
			}
			folder, err := ws.Snapshot(ctx, "pushed")
			if err == nil && folder != l.keyless {
				err = s.refuseKeys(ctx, folder)
			}
			return append([]tree.ID{folder}, l.named...), err
		},
	})
	if errors.Is(err, workspace.ErrFenced) {
		l.lost.Store(true)
		return errMoved
	}
	return err
}

// shortestKey is the length below which a key is a stand-in, such as a local model takes.
const shortestKey = 20

// refuseKeys keeps the worker's keys for its agents off the remote, which a snapshot reaches before any gate sees it.
func (s *session) refuseKeys(ctx context.Context, id tree.ID) error {
	ws, harmless := s.site.Workspace, secret.ForGates(s.Env, s.run.Spec.Settings.KeyNames()...)
	var diff bytes.Buffer
	for _, entry := range secret.ForAgents(s.Env) {
		name, key, _ := strings.Cut(entry, "=")
		if len(key) < shortestKey || filepath.IsAbs(key) || slices.Contains(harmless, entry) {
			continue
		}
		if diff.Len() == 0 {
			if err := ws.Diff(ctx, ws.BaseTree(), id, &diff); err != nil {
				return err
			}
		}
		for line := range bytes.Lines(diff.Bytes()) {
			if line[0] == '+' && bytes.Contains(line, []byte(key)) {
				return fmt.Errorf("%w: the coder wrote the worker's %s into a file, so that turn is dropped", workspace.ErrRefused, name)
			}
		}
	}
	s.lease.keyless = id
	return nil
}

// name has a tree pushed, whatever the coder's folder holds by then.
func (s *session) name(id tree.ID) {
	if s.lease != nil {
		s.lease.mu.Lock()
		defer s.lease.mu.Unlock()
		s.lease.named = append(s.lease.named, id)
	}
}

// pushingBranches makes a fleet's delivery reach the remote, in one push with the note that it has.
func (s *session) pushingBranches(ctx context.Context, seq int, deliver func() (loop.Delivered, error)) (delivered loop.Delivered, err error) {
	if s.lease == nil {
		return deliver()
	}
	path := s.run.DeliveryPath(seq)
	if record.ReadJSON(path, &delivered) == nil {
		return delivered, nil
	}
	err = s.persist(ctx, func(ctx context.Context) error {
		s.lease.mu.Lock()
		defer s.lease.mu.Unlock()
		_, err := s.lease.remote.FetchBranches(ctx, record.Branch(s.run.Spec.ID))
		return err
	})
	if err != nil {
		return delivered, err
	}
	if delivered, err = deliver(); err != nil {
		return delivered, err
	}
	s.lease.delivering.Store(true)
	defer s.lease.delivering.Store(false)
	if err = record.WriteJSON(path, delivered); err == nil {
		err = s.push(ctx)
	}
	if err != nil {
		_ = os.Remove(path)
	}
	return delivered, err
}
