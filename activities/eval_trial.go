package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/board"
	"github.com/dualring/dualring/internal/cast"
	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/trial"
)

// question is what a job asks of an agent.
type question struct {
	board.Job
	who eval.Subject
	// request prepares a try. The complaint is what was wrong with the one before.
	request func(complaint string) (agent.Request, error)
	// check, if set, may find an answer unusable.
	check func(answer string) error
	// chances is how many failures of the agent's own it takes to give up.
	chances int
}

// reply is an agent's last try, with what all of them spent.
type reply struct {
	agent.Result
	spent   loop.Spent
	archive string
}

// notTheAgents are the failures that say nothing of the agent, and so are never a trial's result.
var notTheAgents = []spend.Class{spend.Capped, spend.RateLimited, spend.Transient, spend.Fatal}

// ask goes through a job's tries from the first, which costs nothing for those that have finished.
func (e *Evals) ask(ctx context.Context, q question) (r reply, err error) {
	b := e.host.Board
	player, err := cast.Agent(b.Settings, q.who.Agent, e.host.Proc)
	if err != nil {
		return r, err
	}
	defer func() {
		if err != nil && r.spent.Usage != (spend.Usage{}) {
			err = errors.Join(err, b.SaveUnfinished(q.Job, r.spent.Usage))
		}
	}()
	complaint := ""
	for try := 1; ; try++ {
		folder, before := b.Call(q.Job, try), r.spent
		replayed := len(folder.Attempts()) > 0
		exhausted := func(spent loop.Spent) bool { return e.ledger.enter(q.Job, before.Usage.Plus(spent.Usage)) }
		var spent loop.Spent
		r.Result, spent, err = caller{
			player: player, folder: folder, redactor: e.redactor, exhausted: exhausted,
			request: func() (agent.Request, error) {
				replayed = false
				request, err := q.request(complaint)
				if err == nil {
					request.Archive, err = folder.NewAttempt()
				}
				return request, err
			},
		}.call(ctx)
		exhausted(spent)
		r.spent = (loop.Spent{Usage: before.Usage.Plus(spent.Usage), Worked: spent.Worked})
		if err != nil {
			return r, err
		}
		if r.Failure == nil && q.check != nil {
			if problem := q.check(r.Answer); problem != nil {
				r.Failure, complaint = invalid(problem.Error()), problem.Error()
			}
		}
		if r.Failure != nil && slices.Contains(notTheAgents, r.Failure.Class) {
			if !replayed {
				r.Failure.Message = q.who.Name + ": " + r.Failure.Message
				return r, setback{r.Failure}
			}
		} else if q.chances--; r.Failure == nil || q.chances == 0 {
			attempts := folder.Attempts()
			r.archive = attempts[len(attempts)-1]
			return r, nil
		}
	}
}

// Trial has a subject try a case, and stores the facts.
func (e *Evals) Trial(ctx context.Context, in EvalInput) (EvalResult, error) {
	return e.once(ctx, in, func(ctx context.Context) (string, error) {
		b := e.host.Board
		t := b.Trials[in.Index]
		facts := &eval.Facts{
			Case: b.Suite.Cases[t.Case].Name, Subject: b.Suite.Subjects[t.Subject], Arm: t.Arm, Run: t.Run,
			PromptHash: eval.Hash(b.Suite.Prompt(t)), Exposed: b.Suite.Exposed,
		}
		try := e.oneTurn
		if t.Arm == eval.Loop {
			try = e.wholeRun
		}
		copied, err := try(ctx, in.Job, facts)
		if copied != nil {
			defer copied.Close()
		}
		if broken, ok := errors.AsType[*trial.Broken](err); ok {
			facts.Error, err = clip(e.redactor, broken.Error()), nil
		}
		if err == nil {
			err = b.Finish(in.Job, facts)
		}
		if err == nil && copied != nil {
			_ = copied.Discard() // What is left goes when the board ends.
		}
		return facts.Error, err
	})
}

// oneTurn is never repeated for a crash of the agent's own, as keeping only the tries that end well would flatter it.
func (e *Evals) oneTurn(ctx context.Context, job board.Job, facts *eval.Facts) (*trial.Copy, error) {
	t := e.host.Board.Trials[job.Index]
	copied, err := e.ground.Open(ctx, &e.host.Board.Suite.Cases[t.Case], job)
	if err != nil {
		return nil, err
	}
	r, err := e.ask(ctx, question{Job: job, who: facts.Subject, chances: 1, request: func(string) (agent.Request, error) {
		return copied.SubjectRequest(ctx, t)
	}})
	facts.Answer = r.Answer
	facts.Model = r.Model
	facts.Usage = r.spent.Usage
	facts.Seconds = r.spent.Worked.Seconds()
	facts.Steps = 1
	if err != nil {
		return copied, err
	}
	if r.Failure != nil {
		facts.Error = fmt.Sprintf("%s: %s", r.Failure.Class, r.Failure.Message)
		return copied, nil
	}
	return copied, copied.Observe(ctx, facts, r.archive)
}

// judgeChances is how often a judge may crash or answer out of form.
const judgeChances = 3

// Judge has one judge mark one answer, blind, and stores the marks.
func (e *Evals) Judge(ctx context.Context, in EvalInput) (EvalResult, error) {
	return e.once(ctx, in, func(ctx context.Context) (string, error) {
		b := e.host.Board
		judging := b.Judgings[in.Index]
		facts, err := b.Facts(judging.Trial)
		if err != nil {
			return "", err
		}
		if facts.Error != "" {
			return "", b.Finish(in.Job, eval.Verdict{Error: "there was no answer to judge"})
		}
		desk, err := e.ground.Open(ctx, &eval.Case{}, in.Job)
		if err != nil {
			return "", err
		}
		defer desk.Close()
		defer func() { _ = desk.Discard() }()
		var verdict eval.Verdict
		judge, shown := b.Suite.Judges[judging.Judge], trial.Blinded(&b.Suite, judging.Trial, facts)
		r, err := e.ask(ctx, question{
			Job: in.Job, who: judge, chances: judgeChances,
			request: func(complaint string) (agent.Request, error) {
				shown.Complaint = complaint
				return desk.JudgeRequest(judge, in.Index+1, shown)
			},
			check: func(answer string) (err error) {
				object, _ := agent.LastJSON(answer)
				verdict.Marks, err = eval.ParseMarks(object, len(shown.Items), shown.Answer+"\n"+shown.Transcript+"\n"+shown.Diff)
				return err
			},
		})
		if err != nil {
			return "", err
		}
		verdict.Usage = r.spent.Usage
		if r.Failure != nil {
			verdict.Error = fmt.Sprintf("the judge %s failed %d times: %s", judge.Name, judgeChances, r.Failure.Message)
		}
		return verdict.Error, b.Finish(in.Job, verdict)
	})
}
