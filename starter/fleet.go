package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/converter"

	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/view"
	"github.com/dualring/dualring/internal/workspace"
)

// startOnFleet hands a run to the workers. After that nothing of it depends on this machine.
func (a *app) startOnFleet(ctx context.Context, o runOptions) error {
	order, err := a.order(ctx, o)
	if err != nil {
		return err
	}
	run, err := a.standIn(order)
	if err != nil {
		return err
	}
	mirror := a.mirror(order.ID, order.Repo)
	head, err := mirror.Fetch(ctx, false)
	if err == nil && head.Commit != "" {
		err = record.Taken(order.ID)
	}
	if err != nil {
		return errors.Join(err, a.remove(run))
	}
	a.say("Run %s goes to the fleet on the queue %s, which will push %s to %s.", order.ID, order.Queue, record.Branch(order.ID), order.Repo)
	return a.seeOnFleet(ctx, run, driveOptions{fresh: true, detach: o.detach})
}

func (a *app) order(ctx context.Context, o runOptions) (order record.Order, err error) {
	repo := a.repo
	if !isURL.MatchString(repo) {
		if !isBare(repo) {
			return order, errors.New("workers cannot see this checkout: give --repo the URL of a repository that they can clone and push to")
		}
		if repo, err = filepath.Abs(repo); err != nil {
			return order, err
		}
	}
	if hasCredentials(repo) {
		return order, errors.New("the URL has credentials in it, which would be stored in the run's history: remove them, as workers use their own")
	}
	if o.config != "" || o.includeDirty {
		return order, errors.New("workers use their own settings and the pushed commit, so --fleet cannot go with --config or --include-dirty")
	}
	d := draft{runOptions: o}
	if err := d.readTask(ctx); err != nil {
		return order, err
	}
	order = record.Order{
		ID: cmp.Or(o.id, slug(d.spec.Title())+"-"+uuid.NewString()[:6]), Started: time.Now().UTC(), Queue: o.queue, Repo: repo, Base: o.base,
		Task: d.spec.Task, Holdout: o.holdout, Quick: o.quick, Caps: o.caps.Caps, Demand: o.demand,
	}
	if d.given != nil {
		order.Blueprint = d.redactor.String(d.given.text)
	}
	order.Cluster, err = cluster.Outside()
	return order, err
}

func isBare(repo string) bool {
	_, err := os.Stat(filepath.Join(repo, "objects"))
	return err == nil
}

// standIn stores the folder into which a fleet run's files are fetched. Its Seq is zero until then.
func (a *app) standIn(order record.Order) (*record.Run, error) {
	return a.store.Create(order.Spec(uuid.NewString()), func(run *record.Run) error {
		return run.SaveCheckpoint(record.Checkpoint{At: order.Started, State: loop.State{Next: loop.Prepare, Phase: loop.PhaseBaseline}})
	})
}

func (a *app) mirror(id, repo string) *workspace.Remote {
	return workspace.NewRemote(filepath.Join(a.store.WorkDir(id), "mirror.git"), repo, id)
}

var errRemoteAway = errors.New("its remote cannot be read")

// pull brings a fleet run's files up to date.
func (a *app) pull(ctx context.Context, run *record.Run) error {
	// Commands that look at one run at once share its mirror, and so take turns.
	unlock, err := run.Lock(ctx)
	for errors.Is(err, record.ErrLive) {
		unlock, err = run.Lock(ctx)
	}
	if err != nil {
		return err
	}
	defer unlock()
	mirror := a.mirror(run.Spec.ID, run.Spec.Repo)
	head, err := mirror.Fetch(ctx, false)
	if err != nil {
		return fmt.Errorf("%w: %w", errRemoteAway, err)
	}
	if head.Commit == "" {
		return nil
	}
	if err := mirror.Unpack(ctx, head, run.Dir, record.Travelling); err != nil {
		return err
	}
	order, err := record.ReadOrder(run.Dir)
	// Only the remote's account of what was asked is taken: where things are stays ours to say.
	order.ID, order.Repo = run.Spec.ID, run.Spec.Repo
	order.Cluster = cmp.Or(run.Spec.Cluster, order.Cluster)
	if err == nil {
		run.Spec = order.Spec(run.Spec.UID)
		run.Spec.FormatVersion = record.FormatVersion
	}
	return err
}

// adopt finds a fleet run that was started elsewhere: on the remote that --repo names, or through the cluster.
func (a *app) adopt(ctx context.Context, id string, notHere error) (*record.Run, error) {
	address, err := cluster.Outside()
	repo := a.repo
	if !isURL.MatchString(repo) && !isBare(repo) {
		repo = ""
		if address != "" {
			repo = a.repoOnCluster(ctx, id)
		}
	}
	if err != nil || repo == "" || record.CheckID(id) != nil {
		return nil, notHere
	}
	run, err := a.standIn(record.Order{ID: id, Repo: repo, Cluster: address, Queue: record.FleetQueue})
	if err != nil {
		return nil, err
	}
	if err := a.pull(ctx, run); err != nil || run.Spec.Started.IsZero() {
		return nil, errors.Join(cmp.Or(err, fmt.Errorf("%s has no run %s, or no worker has taken it yet", repo, id)), a.remove(run))
	}
	return run, run.SaveSpec()
}

func (a *app) repoOnCluster(ctx context.Context, id string) (repo string) {
	connection, closeConnection, err := a.connect(ctx, os.DevNull, func(error) {})
	if err != nil {
		return ""
	}
	defer closeConnection()
	if described, err := connection.DescribeWorkflowExecution(ctx, id, ""); err == nil {
		_ = converter.GetDefaultDataConverter().FromPayload(described.GetWorkflowExecutionInfo().GetMemo().GetFields()[repoMemo], &repo)
	}
	return repo
}

func (a *app) seeOnFleet(ctx context.Context, run *record.Run, o driveOptions) error {
	rec, err := a.driveFleet(ctx, run, o)
	switch {
	case ctx.Err() != nil:
		a.say("The fleet goes on with run %s: \"dualring watch %[1]s\" follows it, and \"dualring cancel %[1]s\" ends it.", run.Spec.ID)
		return exitInterrupted
	case err != nil:
		return err
	case o.detach:
		return a.printStatus(rec)
	}
	return a.end(rec)
}

// driveFleet steers a run that workers elsewhere carry out, and follows it through its remote.
func (a *app) driveFleet(ctx context.Context, run *record.Run, o driveOptions) (record.Record, error) {
	checkpoint, err := run.Checkpoint()
	if err != nil || o.watch && checkpoint.State.AtRest() {
		rec, recErr := run.Record()
		return rec, cmp.Or(err, recErr)
	}
	follower, err := newFollower(run, view.For(a.Err, run, o.prefix), o.fresh || o.watch)
	if err = cmp.Or(err, sameCluster(run)); err != nil {
		return record.Record{}, err
	}
	connection, closeConnection, err := a.connect(ctx, run.LogPath(), func(error) {})
	if err != nil {
		return record.Record{}, a.dropIfFresh(run, o, err)
	}
	defer closeConnection()
	s := steering{Connection: connection, run: run}
	if !o.fresh {
		described, err := connection.DescribeWorkflowExecution(ctx, run.Spec.ID, "")
		if err != nil && !cluster.IsNotFound(err) {
			return record.Record{}, err
		}
		s.open = described.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING
	}
	manned, watch := a.manned(ctx, &s), lookout{app: a, steering: &s, clear: follower.show.Clear}
	if s.open {
		// A decision waits behind whatever holds the run up, so that is told first.
		_ = watch.check(ctx)
	}
	if o.decision != nil && o.decision.Cancel && checkpoint.State.Seq == 0 && !manned {
		// No worker has seen it, so there is no work to keep, and nobody to answer an update.
		_ = connection.TerminateWorkflow(ctx, run.Spec.ID, "", "a person cancelled it")
		err = cancelledUnclaimed(run, checkpoint)
		o.detach = true
	} else if !o.watch {
		err = s.steer(ctx, &checkpoint, o.decision)
	}
	if err == nil && !o.detach {
		follower.pull = watch.pull
		_, err = follower.untilRest(ctx, restAfter(&checkpoint.State))
	}
	if err != nil {
		return record.Record{}, a.dropIfFresh(run, o, err)
	}
	return run.Record()
}

// dropIfFresh forgets a new run that the fleet never began.
func (a *app) dropIfFresh(run *record.Run, o driveOptions, cause error) error {
	if checkpoint, err := run.Checkpoint(); err == nil && o.fresh && checkpoint.State.Seq == 0 && !errors.Is(cause, context.Canceled) {
		_ = a.remove(run)
	}
	return cause
}

// recentPoll is a little longer than a worker's long poll, after which the server still lists one that has gone.
const recentPoll = 75 * time.Second

// manned reports whether any worker polls the run's queue, and tells the person if none does.
func (a *app) manned(ctx context.Context, s *steering) bool {
	queue := s.run.Spec.Queue()
	described, err := s.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	for _, poller := range described.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < recentPoll {
			return true
		}
	}
	if err == nil {
		a.say("No worker is polling the queue %s, so run %s waits until \"dualring worker\" is started on this cluster.", queue, s.run.Spec.ID)
	}
	return err != nil
}

// sayIfUnmanned explains a fleet run that is going nowhere.
func (a *app) sayIfUnmanned(ctx context.Context, run *record.Run) {
	if checkpoint, err := run.Checkpoint(); run.Spec.Fleet == nil || err != nil || checkpoint.State.AtRest() || sameCluster(run) != nil {
		return
	}
	if connection, closeConnection, err := a.connect(ctx, run.LogPath(), func(error) {}); err == nil {
		defer closeConnection()
		s := steering{Connection: connection, run: run}
		a.manned(ctx, &s)
		watch := lookout{app: a, steering: &s, clear: func() {}}
		if err := watch.check(ctx); err != nil {
			a.say("%v", err)
		}
	}
}
