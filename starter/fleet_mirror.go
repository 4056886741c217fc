package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/uuid"
	"go.temporal.io/sdk/converter"

	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/workspace"
)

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
