package worker

import (
	"go.temporal.io/sdk/client"

	"github.com/dualring/dualring/activities"
)

// StartEval begins to poll a board's own queue.
func StartEval(c client.Client, host activities.BoardHost) (*Worker, error) {
	acts, closeActivities, err := activities.NewEvals(host)
	if err != nil {
		return nil, err
	}
	return poll(c, host.Board.Queue(), acts, closeActivities)
}
