package activities

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/awake"
	"github.com/dualring/dualring/internal/cast"
	"github.com/dualring/dualring/internal/environ"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/sandbox"
	"github.com/dualring/dualring/internal/secret"
	"github.com/dualring/dualring/internal/spend"
)

// Terms are what every agent call is given by the loop.
type Terms struct {
	Ref
	// Step is the number that the call has if it counts.
	Step      int            `json:"step"`
	Allowance loop.Allowance `json:"allowance"`
	Turn      time.Duration  `json:"turn"`
	Idle      time.Duration  `json:"idle"`
}

// call is one agent call.
type call struct {
	Terms
	agent string
	// role names the call's folders, and for a challenger ends with its name.
	role    string
	request agent.Request
	// root is the checkout that the agent works in.
	root string
	// env is set on top of the role's environment.
	env []string
}

const (
	resultFile = "result.json"
	clockFile  = "worked.json"
)

func (s *session) call(ctx context.Context, c call) (agent.Result, loop.Spent, error) {
	player, err := cast.Agent(s.run.Spec.Settings, c.agent, s.Proc)
	if err != nil {
		return agent.Result{Failure: &spend.Failure{Class: spend.Fatal, Message: err.Error()}}, loop.Spent{}, nil
	}
	folder := s.run.Call(c.Seq, c.role)
	return caller{
		player: player, folder: folder, redactor: s.site.Redactor, noAgents: s.NoAgents, exhausted: c.Allowance.Exhausted,
		request: func() (agent.Request, error) { return s.request(c, folder) },
	}.call(ctx)
}

// caller makes one agent call, of a run or of an eval, so that it is paid for once.
type caller struct {
	player   agent.Agent
	folder   record.Call
	redactor *secret.Redactor
	noAgents bool
	// exhausted is asked, as the call spends, whether it must stop.
	exhausted func(loop.Spent) bool
	// request prepares an attempt, and is not called for a call that has already finished.
	request func() (agent.Request, error)
}

// call runs the agent, unless an earlier worker already saw it finish. What interrupted attempts
// spent is counted either way.
func (c caller) call(ctx context.Context) (agent.Result, loop.Spent, error) {
	result, spent, finished, err := recoverCall(c.player, c.folder)
	if err == nil && !finished {
		result, err = c.attempt(ctx, &spent)
	}
	// An answer that was recovered from an agent's own output has not been redacted yet.
	result.Answer = c.redactor.String(result.Answer)
	if failure := result.Failure; failure != nil {
		failure.Message = clip(c.redactor, failure.Message)
	}
	return result, spent, err
}

func (s *session) clip(text string) string { return clip(s.site.Redactor, text) }

func clip(redactor *secret.Redactor, text string) string {
	return finding.Clip(strings.TrimSpace(redactor.String(text)), maxMessage)
}

func recoverCall(player agent.Agent, folder record.Call) (result agent.Result, spent loop.Spent, finished bool, err error) {
	for _, dir := range folder.Attempts() {
		result, finished = agent.Result{}, true
		if err := record.ReadJSON(filepath.Join(dir, resultFile), &result); errors.Is(err, fs.ErrNotExist) {
			result, finished = player.Recover(dir)
		} else if err != nil {
			return result, spent, false, err
		}
		var worked time.Duration
		// An attempt that was killed within its first second has no clock.
		_ = record.ReadJSON(filepath.Join(dir, clockFile), &worked)
		spent = loop.Spent{Usage: spent.Usage.Plus(result.Usage), Worked: spent.Worked + worked}
	}
	return result, spent, finished, nil
}

var errCapped = errors.New("the run's budget ran out")

func (c caller) attempt(ctx context.Context, spent *loop.Spent) (agent.Result, error) {
	if c.noAgents {
		<-ctx.Done()
		return agent.Result{}, ctx.Err()
	}
	capped := agent.Result{Failure: &spend.Failure{Class: spend.Capped, Message: errCapped.Error()}}
	if c.exhausted(*spent) {
		return capped, nil
	}
	request, err := c.request()
	if err != nil {
		return agent.Result{}, err
	}
	before := *spent
	turn, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	request.OnEvent = func(event agent.Event) {
		if event.Kind == agent.UsageSoFar && c.exhausted(loop.Spent{Usage: before.Usage.Plus(event.Usage)}) {
			stop(errCapped)
		}
	}
	stopClock := startClock(filepath.Join(request.Archive, clockFile), func(worked time.Duration) {
		if c.exhausted(loop.Spent{Worked: before.Worked + worked}) {
			stop(errCapped)
		}
	})
	result, err := c.player.Call(turn, request)
	*spent = loop.Spent{Usage: before.Usage.Plus(result.Usage), Worked: before.Worked + stopClock()}
	answer := c.redactor.String(result.Answer)
	switch {
	case err == nil && result.Failure == nil && answer == result.Answer:
		return result, nil // the agent has kept it just so
	case err != nil && errors.Is(context.Cause(turn), errCapped):
		result.Failure = capped.Failure
	case err != nil:
		return result, err
	case result.Failure != nil && request.Sandbox != nil && result.Failure.Cure == "":
		result.Failure.Cure = sandbox.Explain(result.Failure.Message, request.Sandbox)
	}
	result.Answer = answer
	// If this cannot be written the turn is still reported, as it has been paid for.
	_ = record.WriteJSON(filepath.Join(request.Archive, resultFile), result)
	return result, nil
}

func (s *session) request(c call, folder record.Call) (agent.Request, error) {
	request := c.request
	room, err := s.site.Room(c.role, c.root, !request.ReadOnly)
	if err != nil {
		return request, err
	}
	if request.Archive, err = folder.NewAttempt(); err != nil {
		return request, err
	}
	request.Run, request.Step, request.Timeout, request.Idle = c.Run, c.Step, c.Turn, c.Idle
	if part := s.run.Spec.Part; part != nil && part.Number > 0 {
		request.Task = strconv.Itoa(part.Number)
	}
	request.Dir = filepath.Join(c.root, s.run.Spec.Subdir)
	request.Env, request.Sandbox, request.Scratch = environ.With(room.Env, c.env...), room.Sandbox, room.Scratch
	return request, os.WriteFile(folder.PromptPath(), []byte(s.site.Redactor.String(request.Prompt)), 0o600)
}

// startClock keeps a call's working time on disk, so that a crash forgets at most a second of it.
func startClock(path string, onTick func(time.Duration)) (stop func() time.Duration) {
	watch := awake.Start()
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		tick := time.NewTicker(100 * time.Millisecond)
		defer tick.Stop()
		var saved time.Duration
		for {
			select {
			case <-quit:
				return
			case <-tick.C:
			}
			worked := watch.Elapsed()
			onTick(worked)
			if worked-saved >= time.Second {
				saved, _ = worked, record.WriteJSON(path, worked)
			}
		}
	}()
	return func() time.Duration {
		close(quit)
		<-done
		watch.Stop()
		return watch.Elapsed()
	}
}

// HaltInput names the action that a cancellation interrupted.
type HaltInput struct {
	Ref
	Interrupted int `json:"interrupted"`
}

// Halt stops whatever is running, as any later action does, and counts what it had spent.
func (a *Activities) Halt(ctx context.Context, in HaltInput) (loop.Halted, error) {
	return once(ctx, a, in.Ref, "halt", func(_ context.Context, s *session) (loop.Halted, error) {
		var halted loop.Halted
		roles := s.run.Spec.Settings.Roles
		for _, folder := range s.run.Calls(in.Interrupted) {
			name := map[string]string{rolePlanner: roles.Planner, roleCoder: roles.Coder, roleReviewer: roles.Reviewer}[folder.Role]
			if challenger, ok := strings.CutPrefix(folder.Role, roleChallenger+"-"); ok {
				name = challenger
			}
			player, err := cast.Agent(s.run.Spec.Settings, name, s.Proc)
			if err != nil {
				return halted, err
			}
			_, spent, _, err := recoverCall(player, folder)
			if err != nil {
				return halted, err
			}
			halted.Usage, halted.Worked = halted.Usage.Plus(spent.Usage), max(halted.Worked, spent.Worked)
		}
		return halted, nil
	})
}

// The roles, as agents see them in DUALRING_ROLE.
const (
	rolePlanner    = "planner"
	roleCoder      = "coder"
	roleReviewer   = "reviewer"
	roleChallenger = "challenger"
)

func invalid(message string) *spend.Failure {
	return &spend.Failure{Class: spend.Invalid, Message: finding.Clip(message, maxMessage)}
}
