package starter

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/view"
	"github.com/dualring/dualring/workflows"
)

// lookout tells a person what holds a fleet run up, each thing once.
type lookout struct {
	app *app
	*steering
	clear                func()
	trouble, unreachable string
}

func (l *lookout) tell(last *string, now, format string) {
	if now != *last && now != "" {
		l.clear()
		l.app.say(format, l.run.Spec.ID, view.OneLine(now, 600))
	}
	*last = now
}

// pull outlasts a git server that is away, as the run does.
func (l *lookout) pull(ctx context.Context) error {
	failure, err := l.check(ctx), l.app.pull(ctx, l.run)
	away := ""
	if errors.Is(err, errRemoteAway) && ctx.Err() == nil {
		away, err = err.Error(), nil
	}
	l.tell(&l.unreachable, away, "Still following run %s, but %s")
	return errors.Join(failure, err)
}

// check says why the workflow has ended without coming to rest, as when no worker may take it.
func (l *lookout) check(ctx context.Context) error {
	described, _ := l.DescribeWorkflowExecution(ctx, l.run.Spec.ID, "")
	info := described.GetWorkflowExecutionInfo()
	switch info.GetStatus() {
	case enums.WORKFLOW_EXECUTION_STATUS_RUNNING:
		var trouble string
		_ = converter.GetDefaultDataConverter().FromPayload(info.GetMemo().GetFields()[workflows.TroubleMemo], &trouble)
		l.tell(&l.trouble, trouble, "Run %s is held up, and keeps trying: %s")
		return nil
	case enums.WORKFLOW_EXECUTION_STATUS_UNSPECIFIED, enums.WORKFLOW_EXECUTION_STATUS_COMPLETED, enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
		return nil
	case enums.WORKFLOW_EXECUTION_STATUS_CANCELED, enums.WORKFLOW_EXECUTION_STATUS_TERMINATED:
		if checkpoint, err := l.run.Checkpoint(); err == nil && checkpoint.State.Seq == 0 {
			return cancelledUnclaimed(l.run, checkpoint)
		}
	}
	err := l.GetWorkflow(ctx, l.run.Spec.ID, "").Get(ctx, nil)
	if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return fmt.Errorf("the fleet cannot take the run: %s", refusal.Message())
	}
	return err
}

// cancelledUnclaimed ends a run here, as no worker has had it to do so on the remote.
func cancelledUnclaimed(run *record.Run, checkpoint record.Checkpoint) error {
	checkpoint.State.Next = loop.End
	checkpoint.State.Stop = &loop.Stop{Cause: loop.Manual, Diagnosis: "A person cancelled the run before any worker took it."}
	return run.SaveCheckpoint(checkpoint)
}
