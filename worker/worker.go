// Package worker builds the activities, registers them with the workflows, and polls.
package worker

import (
	"errors"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/dualring/dualring/activities"
	"github.com/dualring/dualring/workflows"
)

func init() {
	// Otherwise the SDK hashes the whole executable when the first worker starts, for a third of a second.
	worker.SetBinaryChecksum("dualring")
}

// Worker polls one task queue.
type Worker struct {
	poller worker.Worker
	close  func() error
}

// Start begins to poll.
func Start(c client.Client, queue string, host activities.Host) (*Worker, error) {
	acts, closeActivities := activities.New(host)
	return poll(c, queue, acts, closeActivities)
}

func poll(c client.Client, queue string, acts any, closeActivities func() error) (*Worker, error) {
	poller := worker.New(c, queue, options())
	workflows.Register(poller)
	poller.RegisterActivity(acts)
	if err := poller.Start(); err != nil {
		return nil, errors.Join(err, closeActivities())
	}
	return &Worker{poller, closeActivities}, nil
}

// Stop ends polling, and then every agent and gate that is still running.
func (w *Worker) Stop() error {
	w.poller.Stop()
	return w.close()
}

func options() worker.Options {
	return worker.Options{
		MaxHeartbeatThrottleInterval: activities.HeartbeatEvery,
		StickyScheduleToStartTimeout: time.Second,
		// The workflow never blocks, but a busy or sleeping machine can make it look so.
		DeadlockDetectionTimeout: time.Minute,
	}
}
