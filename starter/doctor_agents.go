package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/agent"
	"github.com/dualring/dualring/internal/cast"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/sandbox"
	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/view"
)

type agentReport struct {
	agent.Status
	Live *liveCall `json:"live,omitempty"`
}

// liveCall is how a real call went.
type liveCall struct {
	Answered  bool        `json:"answered"`
	HooksLive bool        `json:"hooks_live"`
	Model     string      `json:"model,omitempty"`
	Usage     spend.Usage `json:"usage"`
}

// inspectAgents lists the agents that were found or configured, and casts the roles. It spends nothing.
func (r *doctorReport) inspectAgents(ctx context.Context, settings config.Settings) {
	env, roles := os.Environ(), settings.Roles
	names := slices.Concat(slices.Collect(maps.Keys(settings.Agents)), roles.Challengers, []string{roles.Planner, roles.Coder, roles.Reviewer, roles.Judge})
	for _, found := range agent.Detect(env) {
		names = append(names, found.Name)
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
	r.Agents = make([]agentReport, len(names))
	var inspections sync.WaitGroup
	for i, name := range names {
		inspections.Go(func() {
			if spec, err := cast.Spec(settings, name); err != nil {
				r.Agents[i].Status = agent.Status{Name: name, Problem: err.Error()}
			} else {
				r.Agents[i].Status = agent.Inspect(ctx, spec, proc.Local{}, env)
			}
		})
	}
	inspections.Wait()

	filled, err := cast.Fill(settings, env)
	if err == nil {
		r.Roles = &filled.Roles
		err = r.leadProblems()
	}
	roles = filled.Roles
	r.note("roles", healthy, fmt.Sprintf("planner %s, coder %s, reviewer %s, challengers %s, judge %s",
		roles.Planner, roles.Coder, roles.Reviewer, cmp.Or(strings.Join(roles.Challengers, " and "), "none"), roles.Judge), err)
}

// leadProblems are those of the agents without which there is no run.
func (r *doctorReport) leadProblems() error {
	var all []error
	for _, a := range r.Agents {
		if a.Problem != "" && r.Roles != nil && slices.Contains([]string{r.Roles.Planner, r.Roles.Coder, r.Roles.Reviewer}, a.Name) {
			all = append(all, fmt.Errorf("%s: %s", a.Name, a.Problem))
		}
	}
	return errors.Join(all...)
}

// callAgents makes one call to each agent that could start, as a run would.
func (a *app) callAgents(ctx context.Context, r *doctorReport, s *site.Site, settings config.Settings) {
	called, answered := 0, 0
	for i := range r.Agents {
		report := &r.Agents[i]
		if report.Problem != "" {
			continue
		}
		a.say("Calling %s…", report.Name)
		result, err := callOnce(ctx, s, settings, report.Status, fmt.Sprint("doctor-", i))
		report.Live = &liveCall{Answered: err == nil, HooksLive: result.HooksLive, Model: result.Model, Usage: result.Usage}
		called++
		if err != nil {
			report.Problem = s.Redactor.String(err.Error())
		} else {
			answered++
		}
	}
	r.note("live", healthyIf(answered == called), fmt.Sprintf("%d of %d answered", answered, called), r.leadProblems())
}

func callOnce(ctx context.Context, s *site.Site, settings config.Settings, status agent.Status, folder string) (agent.Result, error) {
	player, err := cast.Agent(settings, status.Name, s.Proc())
	if err != nil {
		return agent.Result{}, err
	}
	room, err := s.Room(folder, s.Workspace.AgentDir(), status.CanEdit)
	if err != nil {
		return agent.Result{}, err
	}
	archive := room.Scratch + "-archive"
	if err := os.Mkdir(archive, 0o700); err != nil {
		return agent.Result{}, err
	}
	const patience = 2 * time.Minute
	result, err := player.Call(ctx, agent.Request{
		Run: "doctor", Role: "coder", Phase: "eval", Prompt: "This is a connection test. Use no tool, and reply with the one word: ready",
		Dir: s.Workspace.AgentDir(), ReadOnly: !status.CanEdit, Env: room.Env, Sandbox: room.Sandbox, Scratch: room.Scratch,
		Archive: archive, Timeout: patience, Idle: patience, Guard: noEdits{},
	})
	if failure := result.Failure; err == nil && failure != nil {
		if failure.Cure == "" && room.Sandbox != nil {
			failure.Cure = sandbox.Explain(failure.Message, room.Sandbox)
		}
		err = errors.New(strings.TrimSpace(failure.Message + "\n" + failure.Cure))
	}
	return result, err
}

// noEdits is a guard, whose presence makes an agent load its hooks.
type noEdits struct{}

func (noEdits) BeforeEdit(context.Context, string) string {
	return "This is a connection test: edit nothing."
}
func (noEdits) AfterEdit(context.Context, string) string { return "" }

func showAgents(w io.Writer, agents []agentReport) {
	if len(agents) > 0 {
		view.Printf(w, "\nAgents\n")
	}
	for _, a := range agents {
		if a.Problem != "" {
			view.Printf(w, "  %-8s %s: %s\n", unhealthy, a.Name, view.OneLine(a.Problem, 600))
			continue
		}
		facts := []string{strings.TrimSpace(a.Kind + " " + a.Version), "family " + a.Family}
		if a.Kind != "command" {
			facts = append(facts, "login: "+cmp.Or(a.Login, "none seen (a keychain is not looked in)"))
		}
		switch {
		case a.Hooks == "":
			facts = append(facts, "no hooks")
		case a.Live == nil:
			facts = append(facts, "hooks by "+a.Hooks+" (--live proves them)")
		case a.Live.HooksLive:
			facts = append(facts, "hooks loaded")
		default:
			facts = append(facts, "hooks did NOT load, so edits get no feedback until the turn ends")
		}
		if a.Live != nil {
			facts = append(facts, "answered")
		}
		view.Printf(w, "  %-8s %s: %s\n", healthy, a.Name, strings.Join(facts, ", "))
	}
}
