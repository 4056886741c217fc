package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.uber.org/zap"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/cast"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/workspace"
)

// Fleet is a worker's place among others.
type Fleet struct {
	// Queue is this host's own, to which the activities of the runs that it has claimed go.
	Queue string
	Slots int
	// Config is the worker's settings file, if it was given one.
	Config string
	Log    *zap.Logger
	// Draining is set once the worker takes no new work.
	Draining atomic.Bool
}

// Claimed is a worker's answer to an order.
type Claimed struct {
	Host string `json:"host"`
	Base string `json:"base"`
	// State is the run's start, with this worker's agents. A run that is under way ignores it.
	State loop.State `json:"state"`
}

var errNoSlot = errors.New("this worker has no free slot")

// RemoteType is the type of a claim's error when the git server failed, which may pass.
const RemoteType = "Remote"

type remoteError struct{ error }

// longestTurnAway bounds how long a run that no worker had a slot for waits to ask again.
const longestTurnAway = 2 * time.Second

// Claim takes a run onto this host: it builds the workspace from the remote, and fences off the
// host before. A worker with no slot fails the attempt, so that the next goes to another.
func (a *Activities) Claim(ctx context.Context, order record.Order) (claimed Claimed, err error) {
	if a.host.Fleet == nil {
		return claimed, fault("this worker is not in a fleet")
	}
	err = beating(ctx, func() error {
		if !a.reserve(order.ID) {
			return errNoSlot
		}
		s, err := a.build(ctx, order, &claimed)
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.claiming, order.ID)
		if err == nil {
			a.sessions[order.ID] = s
		}
		return err
	})
	switch {
	case err == nil || ctx.Err() != nil:
		return claimed, err
	case errors.Is(err, errNoSlot) || errors.Is(err, errMoved):
		return claimed, temporal.NewApplicationErrorWithOptions(err.Error(), "", temporal.ApplicationErrorOptions{
			Category: temporal.ApplicationErrorCategoryBenign, NextRetryDelay: min(time.Duration(activity.GetInfo(ctx).Attempt)*50*time.Millisecond, longestTurnAway),
		})
	}
	return claimed, refusal(err)
}

// refusal tells the workflow whether it was the git server that failed.
func refusal(err error) error {
	if errors.As(err, new(remoteError)) {
		return temporal.NewNonRetryableApplicationError(finding.Clip(err.Error(), maxMessage), RemoteType, nil)
	}
	return fault(err.Error())
}

// checkOrder says why this worker may not take an order.
func (a *Activities) checkOrder(order record.Order) error {
	own, err := config.Load(config.Layers{Explicit: a.host.Fleet.Config})
	if err = cmp.Or(err, record.CheckID(order.ID)); err != nil {
		return err
	}
	if !own.Fleet.Allows(order.Repo) {
		return fmt.Errorf("the worker does not allow the repository %s: add it to fleet.repositories in the worker's settings", order.Repo)
	}
	return nil
}

func (a *Activities) reserve(id string) bool {
	_ = a.release(id)
	a.sweep(abandonedAfter)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.claiming[id] || a.host.Fleet.Draining.Load() || len(a.sessions)+len(a.claiming) >= a.host.Fleet.Slots {
		return false
	}
	a.claiming[id] = true
	return true
}

func (a *Activities) build(ctx context.Context, order record.Order, claimed *Claimed) (s *session, err error) {
	store, uid := a.host.Store, uuid.NewString()
	if err := a.checkOrder(order); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			if s != nil {
				_ = s.close()
			}
			_, _ = store.Remove(order.ID), disk.Remove(store.CloneDir(uid))
		}
	}()
	repo, err := workspace.Clone(ctx, order.Repo, store.CloneDir(uid))
	if err != nil {
		return nil, remoteError{err}
	}
	if err := store.Remove(order.ID); err != nil {
		return nil, err
	}
	// The server's clock orders the claims, whatever the hosts' own say.
	held := &lease{remote: workspace.NewRemote(filepath.Join(repo.Root, ".git"), order.Repo, order.ID), epoch: activity.GetInfo(ctx).StartedTime.UnixNano()}
	head, err := held.remote.Fetch(ctx, true)
	if err != nil {
		return nil, remoteError{err}
	}
	if head.Epoch > held.epoch {
		return nil, errMoved
	}
	spec, rules, err := a.settle(ctx, repo, &order, uid)
	if err != nil {
		return nil, err
	}
	*claimed = Claimed{Host: a.host.Fleet.Queue, Base: order.Base, State: loop.Start(rules, "")}
	run, err := store.Create(spec, func(run *record.Run) error { return furnish(ctx, run, order, held.remote, head, &claimed.State) })
	if err != nil {
		return nil, err
	}
	s = &session{Host: a.host, run: run, lease: held}
	held.touch()
	if err := s.open(ctx); err != nil {
		return s, err
	}
	if ws := s.site.Workspace; head.Folder != "" {
		if err := errors.Join(ws.EnsureAgentDir(ctx), ws.Restore(ctx, head.Folder)); err != nil {
			return s, err
		}
	}
	if err = s.pushOnce(ctx); err != nil && !errors.Is(err, errMoved) && !errors.Is(err, workspace.ErrRefused) {
		err = remoteError{err}
	}
	return s, err
}

// settle makes a run's spec from the worker's settings and the repository's, and from nothing of the starter's but caps.
func (a *Activities) settle(ctx context.Context, repo *workspace.Repo, order *record.Order, uid string) (spec record.Spec, rules loop.Rules, err error) {
	base, err := repo.Resolve(ctx, order.Base)
	if err != nil {
		var branchErr error
		base, branchErr = repo.Resolve(ctx, "origin/"+order.Base)
		if branchErr != nil {
			return spec, rules, fmt.Errorf("%q is not a commit in %s: push it first", order.Base, order.Repo)
		}
	}
	order.Base = base.ID
	layers := config.Layers{Explicit: a.host.Fleet.Config, Horizon: order.Demand.TargetHorizonSteps}
	if layers.Repository, err = repo.ReadFile(ctx, base.ID, config.FileName); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return spec, rules, err
	}
	spec = order.Spec(uid)
	if spec.Settings, err = config.Load(layers); err != nil {
		return spec, rules, err
	}
	players, err := cast.Fill(spec.Settings, a.host.Env)
	if err != nil {
		return spec, rules, err
	}
	spec.Repo, spec.Settings.Roles = repo.Root, players.Roles
	if holdouts := spec.Settings.Fleet.Holdouts; order.Holdout != "" {
		spec.Holdout = filepath.Join(holdouts, order.Holdout)
		if _, err := os.Stat(spec.Holdout); err != nil || holdouts == "" || !filepath.IsLocal(order.Holdout) {
			return spec, rules, fmt.Errorf("the worker has no held-out tests named %q: put that folder under its fleet.holdouts", order.Holdout)
		}
	}
	spec.Hidden = spec.Settings.Fleet.Holdouts
	rules = players.Rules(spec.Settings)
	rules.Limits, rules.Quick = order.Caps.Over(rules.Limits), order.Quick
	return spec, rules, nil
}

// furnish fills a run's folder: from the remote if the run is under way, and else from the order.
func furnish(ctx context.Context, run *record.Run, order record.Order, remote *workspace.Remote, head workspace.Head, state *loop.State) (err error) {
	if order.Blueprint != "" {
		if _, err := blueprint.Parse([]byte(order.Blueprint)); err != nil {
			return fmt.Errorf("the blueprint is not valid: %w", err)
		}
		if state.Draft, err = run.SaveBlueprint(order.Blueprint); err != nil {
			return err
		}
	}
	if err := run.CopyHoldout(); err != nil {
		return err
	}
	if head.Commit == "" {
		return cmp.Or(run.SaveOrder(order), run.SaveCheckpoint(record.Checkpoint{At: time.Now().UTC(), State: *state}))
	}
	_, err = unpack(ctx, remote, head, run.Dir, order)
	return err
}

// unpack writes a run's files into dir, and returns the order among them, unless that is another run's.
func unpack(ctx context.Context, remote *workspace.Remote, head workspace.Head, dir string, order record.Order) (record.Order, error) {
	if err := remote.Unpack(ctx, head, dir, record.Travelling); err != nil {
		return record.Order{}, err
	}
	stored, err := record.ReadOrder(dir)
	if err == nil && !stored.Started.Equal(order.Started) {
		err = record.Taken(order.ID)
	}
	return stored, err
}
