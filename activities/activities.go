// Package activities carries out the loop's actions in the world.
//
// Every activity is idempotent. A red gate or a failed agent is a result; an error means that
// dualring itself could not go on.
package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/site"
)

// Ref names one action of one run.
type Ref struct {
	Run string `json:"run"`
	Seq int    `json:"seq"`
}

// Host is what a worker gives its activities.
type Host struct {
	Store record.Store
	Proc  proc.Runner
	// Env is the worker's environment, which agents and gates inherit.
	Env []string
	// Ready returns once no child of an earlier worker is left.
	Ready func(context.Context) error
	// Published, if set, hears of each checkpoint, or of why it could not be written.
	Published func(error)
	// NoAgents is for a worker that is only there to cancel a run: it starts no agent.
	NoAgents bool
	// Fleet is set for a worker that takes runs from a shared queue.
	Fleet *Fleet
}

// Activities are the methods that a worker registers.
type Activities struct {
	host Host
	// life outlasts any one attempt at an activity, and ends with the worker.
	life context.Context
	end  context.CancelFunc

	mu       sync.Mutex
	sessions map[string]*session
	// claiming holds the runs whose workspaces are being built, which take a slot already.
	claiming map[string]bool
}

// New returns the activities, and a function that stops all that they have running.
func New(host Host) (*Activities, func() error) {
	a := &Activities{host: host, sessions: map[string]*session{}, claiming: map[string]bool{}}
	a.life, a.end = context.WithCancel(context.Background())
	return a, a.close
}

// session is one run on this worker.
type session struct {
	Host
	run  *record.Run
	jobs jobs
	// lease is set on a fleet.
	lease *lease
	// site is set by the first job.
	site    *site.Site
	opening sync.Mutex
	// viewed is the Seq for which the reviewers' folder was last prepared.
	viewing sync.Mutex
	viewed  int
	viewDir string
	// reviewing counts the reviews that are under way.
	reviewing atomic.Int32
}

func (a *Activities) session(id string) (*session, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s, ok := a.sessions[id]; ok {
		return s, nil
	}
	if a.host.Fleet != nil {
		return nil, errMoved
	}
	run, err := a.host.Store.Open(id)
	if err != nil {
		return nil, err
	}
	a.sessions[id] = &session{Host: a.host, run: run}
	return a.sessions[id], nil
}

func (s *session) open(ctx context.Context) error {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.site != nil {
		return nil
	}
	if err := s.Ready(ctx); err != nil {
		return err
	}
	opts := site.Options{Store: s.Store, Spec: s.run.Spec, GatesDir: s.run.GatesDir(), Proc: s.Proc, Env: s.Env}
	// A plan's held-out tests are about the whole, and would fail each task.
	if role := s.run.Spec.Role(); s.run.Spec.Holdout != "" && (role == "" || role == loop.PartWhole) {
		opts.HoldoutDir = s.run.HoldoutDir()
		if _, err := os.Stat(opts.HoldoutDir); err != nil {
			return fmt.Errorf("the run's held-out tests are gone: %w", err)
		}
	}
	var err error
	if s.site, err = site.Open(ctx, opts); err != nil {
		return err
	}
	return s.site.ForgetLogins()
}

// closeTime is how long services get to stop.
const closeTime = time.Minute

func (s *session) close() error {
	s.jobs.stopAll()
	// On a fleet all that counts is on the remote, so a run leaves nothing on a host.
	if s.lease != nil {
		defer s.lease.end(s)
	}
	if s.site == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTime)
	defer cancel()
	return s.site.Close(ctx)
}

func (a *Activities) close() error {
	a.end()
	a.mu.Lock()
	defer a.mu.Unlock()
	var errs []error
	for id, s := range a.sessions {
		errs = append(errs, s.close())
		delete(a.sessions, id)
	}
	return errors.Join(errs...)
}

// PublishInput is the state after an event, and what the event added to the journal.
type PublishInput struct {
	Run        string
	Checkpoint record.Checkpoint
	Entry      record.Entry
}

// Publish writes what readers see, since a paused run has no worker to answer their queries.
// It is a local activity, so its input never enters the history.
func (a *Activities) Publish(_ context.Context, in PublishInput) (err error) {
	if a.host.Published != nil {
		defer func() { a.host.Published(err) }()
	}
	s, err := a.session(in.Run)
	if err != nil {
		return err
	}
	return s.publish(in)
}

func (s *session) publish(in PublishInput) error {
	if len(in.Entry.Notes) > 0 {
		if err := s.run.Append(in.Entry); err != nil {
			return err
		}
	}
	return s.run.SaveCheckpoint(in.Checkpoint)
}

// Release lets go of a run that has come to rest on a worker that goes on, and stops its services.
func (a *Activities) Release(ctx context.Context, run string) error {
	return beating(ctx, func() error {
		if err := a.release(run); err != nil {
			activity.GetLogger(ctx).Warn("letting go of a run failed", "run", run, "error", err)
		}
		return nil
	})
}

func (a *Activities) release(run string) error {
	a.mu.Lock()
	s, ok := a.sessions[run]
	delete(a.sessions, run)
	a.mu.Unlock()
	if !ok {
		return nil
	}
	return s.close()
}
