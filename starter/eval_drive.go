package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dualring/dualring/activities"
	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/board"
	"github.com/dualring/dualring/internal/cast"
	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/scoreboard"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/view"
	"github.com/dualring/dualring/worker"
	"github.com/dualring/dualring/workflows"
)

// driveBoard is the board's worker until the board ends or the person interrupts, and then shows it.
func (a *app) driveBoard(ctx context.Context, b *board.Board, o evalOptions, fresh bool) error {
	unlock, err := b.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := adjustBoard(b, o); err != nil {
		return err
	}
	var stopped *spend.Failure
	if len(spansLeft(b)) > 0 {
		if err := checkBoardHost(b); err != nil {
			return err
		}
		a.say("Board %s: %s and %s, %d at a time. It stops at $%.2f or %d tokens.",
			b.ID, plural.Count(len(b.Trials), "trial"), plural.Count(len(b.Judgings), "judging"), b.Jobs, b.Limits.Cost, b.Limits.Tokens)
		err = a.serve(ctx, b.Files(), func(ctx context.Context, p post) (err error) {
			stopped, err = a.workOnBoard(ctx, b, p)
			return err
		})
	}
	unreached, isUnreached := errors.AsType[*unreachedError](err)
	switch {
	case ctx.Err() != nil:
		a.say("Board %s is paused. Go on with \"dualring resume %[1]s\".", b.ID)
		return exitInterrupted
	case isUnreached && fresh:
		return errors.Join(unreached, b.Remove())
	case stopped != nil && stopped.Class == activities.BrokenFixture:
		// Nothing was spent, so nothing is kept, and the id is free again.
		return errors.Join(fmt.Errorf("no trial was run, as %s", stopped.Message), b.Remove())
	case stopped != nil && stopped.Class != spend.Capped:
		err = errors.New(strings.TrimSpace(stopped.Message + "\n" + stopped.Cure))
	}
	if err != nil {
		return fmt.Errorf("%w\nNothing is lost: once that is fixed, go on with \"dualring resume %s\"", err, b.ID)
	}
	return a.endBoard(b, stopped != nil)
}

// adjustBoard applies the flags that a board takes at any time.
func adjustBoard(b *board.Board, o evalOptions) error {
	limits, err := o.caps.over(b.Limits)
	if err != nil {
		return err
	}
	if limits != nil {
		b.Limits = *limits
	}
	if o.given("jobs") {
		b.Jobs = o.jobs
	}
	if o.out != "" {
		b.Out, _ = filepath.Abs(o.out)
		if err = os.MkdirAll(b.Out, 0o755); err != nil {
			return fmt.Errorf("--out cannot be written: %w", err)
		}
	}
	return b.SaveHeader()
}

// checkBoardHost finds what this shell lacks before a trial is lost to it.
func checkBoardHost(b *board.Board) error {
	err := cmp.Or(sameCluster(&record.Run{Spec: record.Spec{ID: b.ID, Cluster: b.Cluster}}), requireSandbox(b.Settings))
	called := b.Suite.Judges
	if b.Rescores == "" {
		called = slices.Concat(b.Suite.Subjects, called)
	}
	for _, subject := range called {
		err = cmp.Or(err, cast.Check(b.Settings, subject.Agent, os.Environ()))
	}
	return err
}

// spansLeft has each stage from its first job that has no result on disk.
func spansLeft(b *board.Board) (spans []workflows.Span) {
	for _, stage := range []board.Stage{board.Canary, board.Trial, board.Judge} {
		span := workflows.Span{Stage: stage, Count: b.Count(stage)}
		for span.Next < span.Count && b.Done(board.Job{Stage: stage, Index: span.Next}) {
			span.Next++
		}
		if span.Next < span.Count && (stage != board.Canary || b.Rescores == "") {
			spans = append(spans, span)
		}
	}
	return spans
}

func (a *app) workOnBoard(ctx context.Context, b *board.Board, p post) (*spend.Failure, error) {
	silence, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer silence.Close()
	quiet := app{Streams: Streams{silence, silence, silence}, store: a.store, newEngine: a.newEngine}
	open, err := p.TakeOver(ctx, b.Workflow(), b.Queue())
	if err != nil {
		return nil, err
	}
	poller, err := worker.StartEval(p.Client, activities.BoardHost{
		Host: p.host, Board: b, Told: a.boardProgress(b),
		StartRun: func(ctx context.Context, trial int, repo string) (*record.Run, error) {
			return quiet.startTrialRun(ctx, b, trial, repo)
		},
		DriveRun: func(ctx context.Context, run *record.Run) error {
			checkpoint, err := run.Checkpoint()
			var o driveOptions
			if checkpoint.State.AtRest() || checkpoint.State.Rules.Limits != b.Limits {
				o.decision = &loop.Decision{Continue: checkpoint.State.AtRest(), Limits: &b.Limits}
			}
			if err == nil {
				_, err = quiet.drive(ctx, run, o)
			}
			return err
		},
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = poller.Stop() }()
	for ; ; open = false {
		if !open {
			in := workflows.EvalInput{Spans: spansLeft(b), Jobs: b.Jobs}
			if err := startWorkflow(ctx, p.Connection, startOptions(b.Workflow(), b.Queue(), "Eval: "+b.Suite.Name), workflows.Eval, in); err != nil {
				return nil, err
			}
		}
		var result workflows.EvalResult
		err := persist(ctx, func() error { return p.GetWorkflow(ctx, b.Workflow(), "").Get(ctx, &result) })
		// A workflow that was taken over may have been stopping for a reason that has since been cured.
		if err != nil || !open || result.Stopped == nil {
			return result.Stopped, err
		}
	}
}

// startTrialRun creates a run with the fixture's own gates, and the board's agents, limits and sandbox.
func (a app) startTrialRun(ctx context.Context, b *board.Board, trial int, repo string) (*record.Run, error) {
	t := b.Trials[trial]
	c, subject := &b.Suite.Cases[t.Case], b.Suite.Subjects[t.Subject]
	o := runOptions{task: c.Prompt, base: "HEAD", id: b.RunID(trial), quick: c.Task.Quick, yes: true, demand: undeclared}
	o.demand.Attended = false
	o.adjust = func(s *config.Settings) {
		s.Agents = b.Settings.Agents
		s.Roles = b.Settings.Roles
		s.Sandbox = b.Settings.Sandbox
		s.Limits = b.Settings.Limits.With(b.Limits)
		s.TDD = s.TDD && b.Settings.TDD
		s.Refactor = s.Refactor && b.Settings.Refactor
		s.Gates.Mutation = s.Gates.Mutation && b.Settings.Gates.Mutation
		s.Roles.Coder = subject.Agent
		if subject.Scripted {
			s.Roles = config.Roles{Coder: subject.Agent}
		}
		if c.Setup != "" {
			s.Setup = []string{c.Setup}
		}
	}
	if c.Task.Blueprint != "" {
		o.blueprint = repo + ".blueprint.md"
		if err := record.WriteFile(o.blueprint, []byte(c.Task.Blueprint)); err != nil {
			return nil, err
		}
	}
	a.repo = repo
	return a.create(ctx, o)
}

// boardProgress tells of each job on a line of its own.
func (a *app) boardProgress(b *board.Board) func(board.Job, activities.EvalResult) {
	var mu sync.Mutex
	done := map[board.Stage]int{}
	for job := range b.Finished() {
		done[job.Stage]++
	}
	return func(job board.Job, result activities.EvalResult) {
		mu.Lock()
		defer mu.Unlock()
		if setback := result.Setback; setback != nil && (setback.Class == spend.RateLimited || setback.Class == spend.Transient) {
			a.say("Waiting for the provider of %s", view.OneLine(setback.Message, 200))
		}
		if result.Setback != nil || job.Stage == board.Canary {
			return
		}
		done[job.Stage]++
		line := fmt.Sprintf("%s %d/%d", job.Stage, done[job.Stage], b.Count(job.Stage))
		if job.Stage == board.Trial {
			line += "  " + b.Suite.Title(b.Trials[job.Index])
		}
		if result.Error != "" {
			line += "  error: " + view.OneLine(result.Error, 200)
		}
		a.say("%s", line)
	}
}

// endBoard writes the board's reports, shows it, and returns the exit code that says how it stands.
func (a *app) endBoard(b *board.Board, capped bool) error {
	report, results, err := b.Report()
	if err != nil {
		return err
	}
	if capped {
		report.Stopped = fmt.Sprintf("The budget of $%.2f or %d tokens ran out. Go on with \"dualring resume %s\" and a higher --max-cost or --max-tokens.", b.Limits.Cost, b.Limits.Tokens, b.ID)
	} else {
		b.Verdict = report.Verdict
		err = errors.Join(b.SaveHeader(), b.Tidy())
	}
	dir := cmp.Or(b.Out, b.Dir)
	if err = errors.Join(err, scoreboard.WriteFiles(dir, &b.Suite, results, report)); err == nil && b.Out != "" {
		err = b.CopyAnswers(results, b.Out)
	}
	if a.json {
		scoreboard.Table(a.Err, report)
	}
	if err := errors.Join(a.print(report, func(w io.Writer) { scoreboard.Table(w, report) }), err); err != nil {
		return err
	}
	a.say("The page is %s, beside the JSON, JUnit and raw answers.", filepath.Join(dir, scoreboard.PageFile))
	if report.Verdict != eval.Pass && report.Verdict != eval.Ungraded {
		return exitFailed
	}
	return nil
}
