package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/forge"
	"github.com/dualring/dualring/internal/notify"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/view"
)

// conclude does what is left once a run is at rest, shows how it stands, and returns its exit code.
func (a *app) conclude(ctx context.Context, run *record.Run) error {
	failure := a.aftermath(ctx, run)
	ended := a.show(run, a.end)
	return cmp.Or(failure, ended)
}

// aftermath opens the pull request and notifies, each once however often a run is resumed.
func (a *app) aftermath(ctx context.Context, run *record.Run) error {
	checkpoint, err := run.Checkpoint()
	if err != nil || !checkpoint.State.AtRest() || checkpoint.State.Stop == nil || ctx.Err() != nil || run.Spec.Fleet != nil {
		return err
	}
	unlock, err := run.Lock(ctx)
	if errors.Is(err, record.ErrLive) {
		return nil // its worker sees to it
	} else if err != nil {
		return err
	}
	defer unlock()
	done, err := run.Aftermath()
	if err != nil {
		return err
	}
	failure := a.openPullRequest(ctx, run, &done)
	if done.Notified != checkpoint.State.Seq {
		if err := a.notify(ctx, run, done); err != nil {
			a.say("Could not notify: %s", redact(err.Error()))
		} else {
			done.Notified = checkpoint.State.Seq
		}
	}
	return errors.Join(failure, run.SaveAftermath(done))
}

func (a *app) openPullRequest(ctx context.Context, run *record.Run, done *record.Aftermath) error {
	if run.Spec.PullRequest == nil {
		return nil
	}
	gathered, err := a.gather(ctx, run)
	if err != nil || gathered.Outcome != record.Converged || gathered.Commit == done.Pushed {
		return err
	}
	var body strings.Builder
	if run.Spec.Issue != "" {
		body.WriteString("Closes " + run.Spec.Issue + "\n\n")
	}
	if err := gathered.Markdown(&body); err != nil {
		return err
	}
	address, err := run.Spec.PullRequest.Open(ctx, forge.Request{Repo: run.Spec.Repo, Branch: gathered.Branch, Title: view.OneLine(cmp.Or(gathered.Subject, gathered.Title), 200), Body: body.String()})
	if err != nil {
		return fmt.Errorf("the run converged, but has no pull request: %w\nOnce that is fixed, \"dualring resume %s\" opens it", err, run.Spec.ID)
	}
	done.PullRequest, done.Pushed = address, gathered.Commit
	return nil
}

// notify reads its settings afresh, because a webhook's address is a secret that no run stores.
func (a *app) notify(ctx context.Context, run *record.Run, done record.Aftermath) error {
	settings, err := config.Load(config.Layers{Explicit: run.Spec.NotifyFrom})
	if err != nil || settings.Notify == (config.Notify{}) {
		return err
	}
	rec, err := run.Record()
	if err != nil {
		return err
	}
	rec.PullRequest = done.PullRequest
	return notify.Send(ctx, settings.Notify, rec)
}
