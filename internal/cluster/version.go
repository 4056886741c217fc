package cluster

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
)

// TerminateOutdated ends an open workflow and its children, unless its history records the given version
// of a change. One that records a later version is an error, and is left as it is.
func (c *Connection) TerminateOutdated(ctx context.Context, id, change string, version int) (terminated bool, err error) {
	described, err := c.DescribeWorkflowExecution(ctx, id, "")
	if err != nil {
		return false, err
	}
	switch recorded := recordedVersion(described, change); {
	case recorded == version:
		return false, nil
	case recorded > version:
		return false, fmt.Errorf("the history of %s has %s of version %d, and this dualring has version %d: use a newer dualring", id, change, recorded, version)
	}
	// The server would end the children too, but only later, when the next worker may have taken their tasks.
	ids := []string{id}
	for _, child := range described.GetPendingChildren() {
		ids = append(ids, child.GetWorkflowId())
	}
	for _, id := range ids {
		if err := c.TerminateWorkflow(ctx, id, "", "dualring was upgraded, and goes on from the checkpoint"); err != nil && !IsNotFound(err) {
			return false, err
		}
	}
	return true, nil
}

// recordedVersion reads what workflow.GetVersion leaves in a search attribute, or else returns zero.
func recordedVersion(described *workflowservice.DescribeWorkflowExecutionResponse, change string) int {
	var marks []string
	attributes := described.GetWorkflowExecutionInfo().GetSearchAttributes().GetIndexedFields()
	_ = converter.GetDefaultDataConverter().FromPayload(attributes["TemporalChangeVersion"], &marks)
	for _, mark := range marks {
		if number, ok := strings.CutPrefix(mark, change+"-"); ok {
			version, _ := strconv.Atoi(number)
			return version
		}
	}
	return 0
}
