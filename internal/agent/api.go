package agent

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/dualring/dualring/internal/awake"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/secret"
	"github.com/dualring/dualring/internal/spend"
)

//go:embed assets/api-system.md
var apiInstructions string

// maxRounds is how many requests an API agent may make in one call.
const maxRounds = 100

// endpoint is what a conversation needs to begin.
type endpoint struct {
	baseURL, key, model, instructions, prompt string
	client                                    *http.Client
}

// conversation is one call's exchange with a provider's API.
type conversation interface {
	// next sends the results of the last reply's tool calls. The reply has its usage even with an error.
	next(ctx context.Context, results []Event) (reply, error)
	// explain says what the provider said in an error from next.
	explain(err error) (e providerError, response *http.Response)
}

type reply struct {
	text, model string
	calls       []apiToolCall
	usage       spend.Usage
	// cost is set if the provider reported one.
	cost *float64
	// cutOff is set if the reply reached a limit on its length.
	cutOff bool
}

type apiToolCall struct {
	id, name  string
	arguments []byte
}

// apiAgent calls a model directly, and lets it read the files in the request's folder.
type apiAgent struct {
	spec Spec
	kind *kind
}

func (a *apiAgent) Family() string { return a.spec.Family }

func (a *apiAgent) Call(ctx context.Context, req Request) (Result, error) {
	env := inherit(req.Env)
	archive, err := openArchive(req, secret.New(env, env.get(a.spec.KeyEnv)))
	if err != nil {
		return Result{}, err
	}
	failure := missingKey(a.spec, env)
	if req.Role == "coder" && req.Phase != "eval" && !req.ReadOnly {
		failure = &spend.Failure{
			Class: spend.Fatal, Message: "agent " + a.spec.Name + " calls an API directly, and cannot edit files",
			Cure: "Set roles.coder to claude, codex, gemini, opencode or a command.",
		}
	}
	if failure != nil {
		return archive.close(Result{Failure: failure}, nil)
	}
	root, err := os.OpenRoot(req.Dir)
	if err != nil {
		return archive.close(Result{}, err)
	}
	defer root.Close()

	call := &apiCall{apiAgent: a, req: req, root: root, archive: archive, result: Result{Model: a.spec.Model}}
	call.run(ctx, env)
	if call.result.Failure != nil && ctx.Err() != nil {
		err = errors.Join(ctx.Err(), context.Cause(ctx))
	}
	return archive.close(call.result, err)
}

func (a *apiAgent) Recover(archive string) (Result, bool) {
	if result, ok := readJSON[Result](filepath.Join(archive, resultFile)); ok {
		return result, true
	}
	usage := lastUsage(archive)
	// The request in flight may have been billed.
	usage.CostUnknown = disk.Exists(filepath.Join(archive, eventsFile))
	return Result{Usage: usage}, false
}

type apiCall struct {
	*apiAgent
	req     Request
	root    *os.Root
	archive *archive
	result  Result
}

func (c *apiCall) run(ctx context.Context, env variables) {
	if c.req.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = awake.WithTimeout(ctx, c.req.Timeout)
		defer cancel()
	}
	silence := watchSilence(ctx, c.req.Idle)
	defer silence.stop()
	talk := c.kind.converse(endpoint{
		baseURL: cmp.Or(c.spec.BaseURL, env.get(c.kind.baseURLEnv)), key: env.get(c.spec.KeyEnv), model: c.spec.Model,
		instructions: apiInstructions, prompt: c.req.Prompt, client: &http.Client{Transport: silence},
	})
	var results []Event
	for range maxRounds {
		r, err := talk.next(silence.ctx, results)
		c.count(r, err == nil)
		switch {
		case err == nil:
		case silence.ctx.Err() != nil:
			c.result.Usage.CostUnknown = true
			c.result.Failure = stalled(c.req.Idle)
			if ctx.Err() != nil {
				c.result.Failure = timedOut(c.req.Timeout)
			}
			return
		default:
			c.result.Failure = c.failure(talk, err)
			return
		}
		if r.text != "" {
			c.archive.emit(Event{Kind: Text, Text: r.text})
		}
		if r.cutOff {
			c.result.Failure = &spend.Failure{Class: spend.Crashed, Message: "the model's reply was cut off at its limit on length"}
			return
		}
		if len(r.calls) == 0 {
			c.result.Answer = r.text
			return
		}
		results = c.useTools(ctx, r.calls)
	}
	c.result.Failure = &spend.Failure{Class: spend.Crashed, Message: fmt.Sprintf("the model gave no answer in %d requests", maxRounds)}
}

func (c *apiCall) count(r reply, answered bool) {
	if !answered && r.usage.Tokens() == 0 {
		return
	}
	usage := c.spec.Prices.priced(r.usage)
	if r.cost != nil {
		usage.CostUSD, usage.CostUnknown = max(*r.cost, 0), false
	} else if usage.Tokens() == 0 {
		usage.CostUnknown = true
	}
	c.result.Usage, c.result.Model = c.result.Usage.Plus(usage), cmp.Or(r.model, c.result.Model)
	c.archive.emit(Event{Kind: UsageSoFar, Usage: c.result.Usage})
}

func (c *apiCall) useTools(ctx context.Context, calls []apiToolCall) (results []Event) {
	for _, call := range calls {
		input, _ := decode[toolInput](call.arguments)
		c.archive.emit(toolCall(call.id, call.name, input))
		output, failed := runFileTool(ctx, c.root, call.name, call.arguments)
		result := Event{Kind: ToolResult, ID: call.id, Text: c.archive.redactor.String(output), Failed: failed}
		c.archive.emit(result)
		results = append(results, result)
	}
	return results
}

func (c *apiCall) failure(talk conversation, err error) *spend.Failure {
	now := time.Now()
	e, response := talk.explain(err)
	e.message = cmp.Or(e.message, err.Error())
	if response != nil {
		e.status, e.resetAt = response.StatusCode, retryAfter(response.Header.Get("Retry-After"), now)
	}
	return classify(e, now, loginCure(c.spec, c.kind))
}
