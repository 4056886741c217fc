package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/spend"
)

const (
	maxMessage = 2000
	// longestRetry is the longest that a CLI may wait by itself. Longer waits belong to the loop, where they
	// are durable and do not count as work.
	longestRetry = 10 * time.Second
	// retries lets a blip pass without losing the turn's context.
	retries = 2
)

// These are matched only against errors, never against what an agent says about its task.
var (
	statusWords   = regexp.MustCompile(`(?i)(?:status(?: code)?|"code"|API Error|HTTP):? ?([45]\d\d)\b`)
	limitWords    = words(`rate.?limit`, `usage limit`, `hit your .{0,30}limit`, `limit reached`, `too many requests`, `quota`, `resource.{0,10}exhausted`, `exhausted your`)
	creditWords   = words(`credit balance`, `billing`, `insufficient.(quota|credit|balance|funds)`, `out of credits`, `spend limit`, `payment required`)
	loginWords    = words(`(invalid|incorrect|missing|no).{0,3}api.?key`, `api.?key.{0,20}(not valid|invalid|missing|expired)`, `unauthori[sz]ed`, `unauthenticated`, `authentication.(failed|error|required)`, `not (logged|signed) in`, `(log|sign) in again`, `run /login`, `set an auth method`, `invalid auth method`, `missing environment variable`, `token.{0,20}(expired|revoked)`)
	overflowWords = words(`prompt is too long`, `context.?(window|length|overflow)`, `input token count`, `ran out of room`)
	modelWords    = words(`model.?not.?found`, `model .{0,80}(does not exist|not supported|not found)`, `unknown model`)
	usageWords    = words(`unknown (option|argument|feature)`, `unexpected argument`, `error loading config`, `config.{0,200}(is invalid|not valid)`)
	passingWords  = words(`overloaded`, `at capacity`, `high demand`, `temporar`, `disconnected`, `connect(ion)?.{0,10}(dropped|reset|refused|error|failed|closed)`, `(unable to|cannot) connect`, `ECONN`, `ETIMEDOUT`, `EAI_AGAIN`, `\bENOTFOUND`, `no such host`, `timed out`, `fetch failed`, `network`, `terminated`, `\bEOF\b`, `internal (server )?error`, `server.error`)
)

func words(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join(patterns, "|"))
}

// providerError is a failure as a provider or its CLI reported it.
type providerError struct {
	message string
	// status is the HTTP status, if known.
	status int
	// code is the provider's name for the error.
	code    string
	resetAt time.Time
}

// classify decides what the loop should do about an error that was reported at now.
func classify(e providerError, now time.Time, loginCure string) *spend.Failure {
	failure := &spend.Failure{Class: spend.Crashed, Message: cmp.Or(lastBytes(strings.TrimSpace(e.message), maxMessage), e.code)}
	text := e.code + " " + failure.Message
	if m := statusWords.FindStringSubmatch(text); m != nil && e.status == 0 {
		e.status = number(m[1])
	}
	if e.resetAt.IsZero() {
		e.resetAt = resetTime(text, now)
	}
	limited := e.status == http.StatusTooManyRequests || limitWords.MatchString(text)
	switch {
	// A limit that will reset often comes with an offer to pay for more.
	case (e.status == http.StatusPaymentRequired || creditWords.MatchString(text)) && (!limited || e.resetAt.IsZero()):
		failure.Class = spend.Fatal
		failure.Cure = "Add credit or raise the spending limit with the provider, then resume."
	case limited:
		failure.Class, failure.ResetAt = spend.RateLimited, e.resetAt
		failure.Cure = "Wait for the limit to reset, or give the role to another agent."
	case e.status == http.StatusUnauthorized || e.status == http.StatusForbidden || loginWords.MatchString(text):
		failure.Class, failure.Cure = spend.Fatal, loginCure
	case overflowWords.MatchString(text):
		failure.Cure = "Split the task, or choose a model with a larger context."
	case e.status == http.StatusNotFound || modelWords.MatchString(text):
		failure.Class, failure.Cure = spend.Fatal, "Check the agent's model and base_url."
	case usageWords.MatchString(text):
		failure.Class = spend.Fatal
		failure.Cure = "Upgrade the CLI, and check its own settings and the agent's command."
	case e.status >= http.StatusInternalServerError || e.status == http.StatusRequestTimeout || passingWords.MatchString(text):
		failure.Class, failure.Cure = spend.Transient, "Check the network and the provider's status."
	}
	return failure
}

// retryAfter reads a Retry-After header, which is seconds or a date.
func retryAfter(header string, now time.Time) time.Time {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil {
		return now.Add(time.Duration(seconds * float64(time.Second)))
	}
	date, _ := http.ParseTime(header)
	return date
}

func missingProgram(spec Spec, k *kind) *spend.Failure {
	return &spend.Failure{
		Class:   spend.Fatal,
		Message: fmt.Sprintf("agent %s: the program %s was not found, or is not executable", spec.Name, spec.Command[0]),
		Cure:    cmp.Or(k.install, "Install it") + ", or correct the agent's command in the settings.",
	}
}

func missingKey(spec Spec, env variables) *spend.Failure {
	if spec.KeyEnv == "" || env.get(spec.KeyEnv) != "" {
		return nil
	}
	// Someone may have put the key itself in key_env, so only a plausible name is repeated.
	name := spec.KeyEnv
	if !variableName.MatchString(name) {
		name = "the variable that key_env names"
	}
	return &spend.Failure{
		Class:   spend.Fatal,
		Message: fmt.Sprintf("agent %s has no key: %s is not set", spec.Name, name),
		Cure:    "Export it in the shell that runs dualring.",
	}
}

var variableName = regexp.MustCompile(`^([A-Z][A-Z0-9_]*|[a-z_]+)$`)

func loginCure(spec Spec, k *kind) string {
	if spec.KeyEnv != "" {
		return "Export a valid key as " + spec.KeyEnv + ", then resume."
	}
	return cmp.Or(k.login, "Set the agent's key_env to the variable that holds its key") + ", then resume."
}

func timedOut(limit time.Duration) *spend.Failure {
	return &spend.Failure{Class: spend.TimedOut, Message: "the turn took longer than " + limit.String(), Cure: "Split the task, or raise limits.turn."}
}

func stalled(limit time.Duration) *spend.Failure {
	return &spend.Failure{Class: spend.TimedOut, Message: "the agent was silent for " + limit.String(), Cure: "If it was working, raise limits.idle."}
}

// lastBytes cuts text to its last n bytes, at a character's edge.
func lastBytes(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return strings.ToValidUTF8(text[len(text)-n:], "")
}
