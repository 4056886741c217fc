package activities

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dualring/dualring/internal/board"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/secret"
	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/trial"
)

// BoardHost is what a board's worker gives its activities.
type BoardHost struct {
	Host
	Board *board.Board
	// StartRun creates the run that an autonomy trial is, on a repository that is its own.
	StartRun func(ctx context.Context, trial int, repo string) (*record.Run, error)
	// DriveRun is a run's worker, until the run comes to rest or the context ends.
	DriveRun func(context.Context, *record.Run) error
	// Told hears of each job that this worker finishes or must put off.
	Told func(board.Job, EvalResult)
}

// Evals are the activities of one board.
type Evals struct {
	host     BoardHost
	life     context.Context
	jobs     jobs
	ground   trial.Ground
	ledger   ledger
	redactor *secret.Redactor
}

// NewEvals returns a board's activities, and a function that stops all that they have running.
func NewEvals(host BoardHost) (*Evals, func() error, error) {
	_, spent, err := host.Board.Results()
	if err != nil {
		return nil, nil, err
	}
	limits := host.Board.Limits
	life, end := context.WithCancel(context.Background())
	e := &Evals{
		host: host, life: life, redactor: site.Redactor(host.Board.Settings, host.Env), jobs: jobs{byName: map[string]*job{}},
		ground: trial.Ground{Board: host.Board, Proc: host.Proc, Env: host.Env},
		ledger: ledger{cap: loop.Allowance{Cost: limits.Cost, CapNotional: limits.CapNotional, Tokens: limits.Tokens}, byJob: map[board.Job]spend.Usage{}},
	}
	for job, usage := range spent {
		e.ledger.enter(job, usage)
	}
	return e, func() error {
		end()
		e.jobs.stopAll()
		e.ground.Close()
		return nil
	}, nil
}

// ledger holds what every job has spent, those in flight included, against the board's one cap.
type ledger struct {
	mu    sync.Mutex
	cap   loop.Allowance
	byJob map[board.Job]spend.Usage
	total spend.Usage
}

// enter takes a job's running total, and reports whether the budget is used up.
func (l *ledger) enter(job board.Job, usage spend.Usage) (exhausted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if before := l.byJob[job]; usage.Tokens() > before.Tokens() || usage.CostUSD > before.CostUSD {
		l.byJob[job] = usage
		l.total = l.total.Plus(usage).Plus(spend.Usage{
			InputTokens: -before.InputTokens, OutputTokens: -before.OutputTokens, CostUSD: -before.CostUSD, NotionalUSD: -before.NotionalUSD,
		})
	}
	// Sums of cents fall a hair short of the cap that they equal.
	return l.cap.Exhausted(loop.Spent{Usage: l.total.Plus(spend.Usage{CostUSD: 1e-9})})
}

// EvalInput is one job. Try counts the setbacks that the workflow has waited out for it.
type EvalInput struct {
	board.Job
	Try int `json:"try,omitempty"`
}

// EvalResult is empty for a job that finished well. What it found is on disk, not in the history.
type EvalResult struct {
	// Error is of a trial or a judging that finished, and counts neither way.
	Error string `json:"error,omitempty"`
	// Setback is why the job is still to do: the budget, the provider, or the fixture.
	Setback *spend.Failure `json:"setback,omitempty"`
}

// BrokenFixture is the class of a canary's setback.
const BrokenFixture spend.Class = "broken-fixture"

// setback carries a Setback out of a job.
type setback struct{ *spend.Failure }

func (s setback) Error() string { return s.Message }

// Canary checks a case's fixture, before any model is paid.
func (e *Evals) Canary(ctx context.Context, in EvalInput) (EvalResult, error) {
	return e.once(ctx, in, func(ctx context.Context) (problem string, err error) {
		c := &e.host.Board.Suite.Cases[in.Index]
		copied, err := e.ground.Open(ctx, c, in.Job)
		if err == nil {
			defer copied.Close()
			err = errors.Join(copied.Canary(ctx), copied.Discard())
		}
		if err != nil {
			return "", setback{&spend.Failure{Class: BrokenFixture, Message: fmt.Sprintf("the fixture of %s is broken: %v", c.Name, err)}}
		}
		return "", e.host.Board.Finish(in.Job, time.Now())
	})
}

// once does a job one time, however many attempts and workers ask for it.
func (e *Evals) once(ctx context.Context, in EvalInput, work func(context.Context) (problem string, err error)) (EvalResult, error) {
	j, err := e.jobs.join(e.life, 0, fmt.Sprint(in), func(ctx context.Context) (any, error) {
		var result EvalResult
		if err := e.host.Ready(ctx); err != nil || e.host.Board.Done(in.Job) {
			return result, err
		}
		problem, err := work(ctx)
		if held, ok := errors.AsType[setback](err); ok {
			result.Setback, err = held.Failure, nil
			held.Message = clip(e.redactor, held.Message)
		}
		if err != nil {
			return result, errors.New(e.redactor.String(err.Error()))
		}
		result.Error = problem
		if ctx.Err() == nil {
			e.host.Told(in.Job, result)
		}
		return result, nil
	})
	if err != nil {
		return EvalResult{}, err
	}
	return outcome[EvalResult](ctx, e.life, j)
}
