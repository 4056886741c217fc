package cluster

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/temporal"
)

// TakeOver readies a workflow whose only worker has died for the next one, which would otherwise
// wait for its timeouts. It reports whether that workflow is open on the given queue. The caller
// must hold the lock that makes it the queue's only worker, and must not have started polling.
func (c *Connection) TakeOver(ctx context.Context, id, queue string) (open bool, err error) {
	described, err := c.DescribeWorkflowExecution(ctx, id, "")
	if IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	info := described.GetWorkflowExecutionInfo()
	if info.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING || described.GetExecutionConfig().GetTaskQueue().GetName() != queue {
		return false, nil
	}
	// Both steps only save time, so a race with a timeout that fails either is harmless.
	_, _ = c.WorkflowService().ResetStickyTaskQueue(ctx, &workflowservice.ResetStickyTaskQueueRequest{Namespace: c.Namespace, Execution: info.GetExecution()})
	for _, pending := range described.GetPendingActivities() {
		if pending.GetState() == enums.PENDING_ACTIVITY_STATE_STARTED {
			orphaned := temporal.NewApplicationErrorWithOptions("its worker died", "Orphaned", temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond})
			_ = c.CompleteActivityByID(ctx, c.Namespace, id, info.GetExecution().GetRunId(), pending.GetActivityId(), nil, orphaned)
		}
	}
	for _, child := range described.GetPendingChildren() {
		if _, err := c.TakeOver(ctx, child.GetWorkflowId(), queue); err != nil {
			return false, err
		}
	}
	return true, nil
}

// IsNotFound reports whether the server knows of no such open workflow.
func IsNotFound(err error) bool {
	var notFound *serviceerror.NotFound
	return errors.As(err, &notFound)
}
