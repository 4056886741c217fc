package activities

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/dualring/dualring/internal/finding"
)

// HeartbeatEvery is how often a waiting activity tells the server that its worker lives.
const HeartbeatEvery = time.Second

// A job is an action's work, apart from any one attempt at its activity. When the machine sleeps or
// the engine restarts, the server gives up on the attempt and sends another, which joins the job
// instead of killing an agent in mid-turn.
type job struct {
	cancel context.CancelFunc
	done   chan struct{}
	result any
	err    error
}

// jobs are those of a run's latest action. Starting a later action stops them first, so that a
// workspace never has two writers.
type jobs struct {
	mu     sync.Mutex
	seq    int
	byName map[string]*job
}

var errSuperseded = errors.New("the run has moved on")

func (js *jobs) join(life context.Context, seq int, name string, work func(context.Context) (any, error)) (*job, error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	switch {
	case life.Err() != nil:
		return nil, life.Err()
	case seq < js.seq:
		return nil, errSuperseded
	case seq > js.seq:
		js.stop()
		js.seq, js.byName = seq, map[string]*job{}
	}
	if j, ok := js.byName[name]; ok {
		return j, nil
	}
	ctx, cancel := context.WithCancel(life)
	j := &job{cancel: cancel, done: make(chan struct{})}
	js.byName[name] = j
	go func() {
		defer close(j.done)
		defer func() {
			if p := recover(); p != nil {
				j.err = fmt.Errorf("this is a bug in dualring: %v\n%s", p, debug.Stack())
			}
		}()
		j.result, j.err = work(ctx)
	}()
	return j, nil
}

func (js *jobs) stop() {
	for _, j := range js.byName {
		j.cancel()
	}
	for _, j := range js.byName {
		<-j.done
	}
}

// state says which action the jobs are of, and whether any still runs.
func (js *jobs) state() (seq int, busy bool) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, j := range js.byName {
		select {
		case <-j.done:
		default:
			busy = true
		}
	}
	return js.seq, busy
}

func (js *jobs) stopAll() {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.stop()
}

// FaultType is the type of the errors that no retry would cure.
const FaultType = "Fault"

// once does an action's work one time on this worker, however many attempts ask for it.
func once[T any](ctx context.Context, a *Activities, ref Ref, name string, work func(context.Context, *session) (T, error)) (T, error) {
	var none T
	s, err := a.session(ref.Run)
	if err == nil {
		err = a.admit(s, ref.Seq)
	}
	if err != nil {
		return none, asFault(err)
	}
	j, err := s.jobs.join(a.life, ref.Seq, name, func(ctx context.Context) (any, error) {
		if err := s.open(ctx); err != nil {
			return nil, err
		}
		result, err := work(ctx, s)
		if err == nil {
			// On a fleet an action is finished once it is pushed.
			err = s.push(ctx)
		}
		if err != nil && !errors.Is(err, errMoved) {
			err = errors.New(s.site.Redactor.String(err.Error()))
		}
		return result, err
	})
	if err != nil {
		return none, err
	}
	return outcome[T](ctx, a.life, j)
}

// outcome waits for a job on behalf of one attempt. life ends with the worker.
func outcome[T any](ctx, life context.Context, j *job) (T, error) {
	var none T
	if err := await(ctx, j); err != nil {
		return none, err
	}
	switch {
	case life.Err() != nil:
		// The worker is stopping, which may have cut the work short. The next worker asks again.
		return none, errors.New("the run was paused")
	case j.err != nil:
		return none, asFault(j.err)
	}
	result, _ := j.result.(T)
	return result, nil
}

// beating does work that needs no job, as doing it twice does no harm, and heartbeats meanwhile.
func beating(ctx context.Context, work func() error) error {
	j := &job{done: make(chan struct{})}
	go func() {
		defer close(j.done)
		j.err = work()
	}()
	if err := await(ctx, j); err != nil {
		<-j.done
		return err
	}
	return j.err
}

func await(ctx context.Context, j *job) error {
	beat := time.NewTicker(HeartbeatEvery)
	defer beat.Stop()
	for {
		select {
		case <-j.done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-beat.C:
			activity.RecordHeartbeat(ctx)
		}
	}
}

func asFault(err error) error {
	if errors.Is(err, errMoved) {
		return temporal.NewNonRetryableApplicationError(err.Error(), MovedType, nil)
	}
	return fault(err.Error())
}

func fault(message string) error {
	return temporal.NewNonRetryableApplicationError(finding.Clip(message, maxMessage), FaultType, nil)
}

// maxMessage bounds any one message that enters the history.
const maxMessage = 3000
