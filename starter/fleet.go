package starter

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/record"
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
