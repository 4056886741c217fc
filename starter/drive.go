package starter

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/dualring/dualring/activities"
	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/view"
	"github.com/dualring/dualring/worker"
)

type driveOptions struct {
	// fresh runs have no workflow yet.
	fresh    bool
	decision *loop.Decision
	// detach returns once a fleet has the run.
	detach bool
	// watch only follows a run that a fleet has.
	watch bool
	// prefix marks the lines of a run that shares the terminal.
	prefix string
}

// drive is the run's worker until the run comes to rest or the person interrupts, and returns its record.
func (a *app) drive(ctx context.Context, run *record.Run, o driveOptions) (record.Record, error) {
	if err := sameCluster(run); err != nil {
		return record.Record{}, err
	}
	if run.Spec.Fleet != nil {
		return a.driveFleet(ctx, run, o)
	}
	unlock, err := run.Lock(ctx)
	if err != nil {
		return record.Record{}, fmt.Errorf("run %s: %w", run.Spec.ID, err)
	}
	err = a.serve(ctx, run, func(ctx context.Context, p post) error { return a.work(ctx, run, o, p) })
	unlock()
	if err != nil && ctx.Err() == nil {
		return record.Record{}, fmt.Errorf("%w\nNothing is lost: once that is fixed, go on with \"dualring resume %s\"", err, run.Spec.ID)
	}
	return run.Record()
}

func sameCluster(run *record.Run) error {
	address, err := cluster.Outside()
	switch {
	case err != nil || address == run.Spec.Cluster:
		return err
	case run.Spec.Cluster == "":
		return fmt.Errorf("run %s is on the embedded engine: unset TEMPORAL_ADDRESS", run.Spec.ID)
	}
	return fmt.Errorf("run %s is on another cluster: set TEMPORAL_ADDRESS=%s", run.Spec.ID, run.Spec.Cluster)
}

// post is what a worker is started with.
type post struct {
	*cluster.Connection
	host activities.Host
	// halt ends the work, with the error that the command then gives.
	halt context.CancelCauseFunc
}

// serve does some work with a supervisor and a connection, whose lock and log are among the run's files.
func (a *app) serve(ctx context.Context, run *record.Run, work func(context.Context, post) error) (err error) {
	ctx, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	defer func() {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	supervisor, err := proc.StartSupervisor(run.WritersLockPath())
	if err != nil {
		return err
	}
	defer func() { _ = supervisor.Close() }()
	connection, closeConnection, err := a.connect(ctx, run.LogPath(), halt)
	if err != nil {
		return err
	}
	defer closeConnection()
	go watchDisk(ctx, a.store.Home, halt)
	return work(ctx, post{connection, activities.Host{Store: a.store, Proc: supervisor, Env: os.Environ(), Ready: supervisor.Ready}, halt})
}

func (a *app) work(ctx context.Context, run *record.Run, o driveOptions, p post) error {
	connection, halt := p.Connection, p.halt
	follower, err := newFollower(run, view.For(a.Err, run, o.prefix), o.fresh)
	if err != nil {
		return err
	}
	s := steering{Connection: connection, run: run}
	if !o.fresh {
		if err := s.takeOver(ctx); err != nil {
			return err
		}
	}
	poller, err := worker.Start(connection.Client, run.Spec.Queue(), activities.Host{
		Store: a.store, Proc: p.host.Proc, Env: p.host.Env, Ready: p.host.Ready,
		NoAgents: o.decision != nil && o.decision.Cancel,
		Published: func(err error) {
			if err != nil {
				halt(fmt.Errorf("cannot write the run's record: %w", err))
			}
			follower.wake()
		},
	})
	if err != nil {
		return err
	}
	defer func() {
		if err := poller.Stop(); err != nil {
			a.say("Stopping the services failed: %v", err)
		}
	}()
	return a.steerToRest(ctx, &s, follower, o.decision)
}

func (a *app) steerToRest(ctx context.Context, s *steering, follower *follower, decision *loop.Decision) error {
	checkpoint, err := s.run.Checkpoint()
	for err == nil {
		state := &checkpoint.State
		if state.Next == loop.Approve && (decision == nil || !decision.Cancel && decision.Blueprint == "") {
			if decision, err = a.approval(ctx, s.run, state, decision); err != nil {
				return err
			}
		}
		if err = s.steer(ctx, &checkpoint, decision); err != nil {
			return err
		}
		if checkpoint, err = follower.untilRest(ctx, restAfter(state)); err == nil && checkpoint.State.Next != loop.Approve {
			return s.confirm(ctx, &checkpoint.State)
		}
		decision = nil
	}
	return err
}

// approval adds the person's answer on the draft to whatever else they decided.
func (a *app) approval(ctx context.Context, run *record.Run, state *loop.State, decided *loop.Decision) (*loop.Decision, error) {
	answer, err := a.approve(ctx, run, state.Draft)
	if decided != nil {
		answer.Note, answer.Limits = decided.Note, decided.Limits
	}
	return &answer, err
}

// restAfter is the lowest Seq at which a rest is news.
func restAfter(state *loop.State) int {
	if state.AtRest() {
		return state.Seq + 1
	}
	return 0
}

// unreachedError is for a cluster that could not be reached at all, so that nothing has started on it.
type unreachedError struct{ error }

// engineFailures is how often in a row the engine may fail to come back before the command gives up.
const engineFailures = 5

// connect logs to a file, as the SDK's warnings are about faults that it goes on to cure.
func (a *app) connect(ctx context.Context, logPath string, halt func(error)) (*cluster.Connection, func(), error) {
	file, err := os.OpenFile(logPath, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, nil, err
	}
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	log := zap.New(zapcore.NewSamplerWithOptions(zapcore.NewCore(encoder, zapcore.Lock(file), zap.WarnLevel), time.Minute, 10, 0))
	var failures atomic.Int32
	connection, err := cluster.Connect(ctx, a.engine(), log, func(err error) {
		if err == nil {
			failures.Store(0)
		} else if failures.Add(1) >= engineFailures {
			halt(err)
		}
	})
	if err != nil {
		_ = file.Close()
		return nil, nil, &unreachedError{err}
	}
	return connection, func() { connection.Close(); _ = file.Close() }, nil
}

// end shows how a run stands, and returns the exit code that says so.
func (a *app) end(rec record.Record) error {
	if a.json {
		view.Ending(a.Err, rec)
	}
	if err := a.print(rec, func(w io.Writer) { view.Ending(w, rec) }); err != nil {
		return err
	}
	return exitFor(rec)
}

func exitFor(rec record.Record) error {
	switch {
	case rec.Outcome == record.Converged:
		return nil
	case rec.Outcome == record.Suspended:
		return exitSuspended
	case rec.Outcome == record.HardTerminated:
		return exitFailed
	case rec.Status == "refused":
		return exitUsage
	}
	return exitInterrupted
}
