// Package agent drives coding agents and model APIs behind one interface.
package agent

import (
	"context"
	"time"

	"github.com/dualring/dualring/internal/sandbox"
	"github.com/dualring/dualring/internal/spend"
)

// Spec is an agent as the settings define it.
type Spec struct {
	Name string
	// Kind is command, claude, codex, gemini, opencode, anthropic or openai.
	Kind   string
	Family string
	Model  string
	// Command is the program and its first arguments. It defaults to the kind's name for a known CLI.
	Command []string
	BaseURL string
	KeyEnv  string
	Prices  *Prices
}

// Prices are US dollars per million tokens.
type Prices struct{ Input, Output, CacheRead float64 }

// Request is one call.
type Request struct {
	Run, Task   string
	Step        int
	Role, Phase string
	Prompt      string
	// Schema is the JSON Schema of the answer, for agents that can enforce one. Callers still validate.
	Schema []byte
	// Dir is where the agent starts.
	Dir string
	// ReadOnly withholds the tools that edit, and in a sandbox makes Dir read-only.
	ReadOnly bool
	// Clean keeps out the user's and the repository's instruction files, as an eval's baseline needs.
	Clean bool
	// Env is the environment, to which the agent adds its own variables.
	Env []string
	// Sandbox is the caller's policy, to which the agent adds its own state. Nil is no sandbox.
	Sandbox *sandbox.Policy
	// Scratch is a folder that the agent may write, kept for the length of the run.
	Scratch string
	// Archive is an empty folder, out of the agent's reach, for this call's transcript.
	Archive       string
	Timeout, Idle time.Duration
	// MaxCostUSD, if set, is passed to an agent that bills per token and can stop itself: it then fails as
	// Capped. For the others, watch UsageSoFar and cancel the context.
	MaxCostUSD float64
	// Guard, if set, is consulted around each edit by agents that have hooks.
	Guard Guard
	// OnEvent, if set, is called in order as the agent works.
	OnEvent func(Event)
}

// Guard gives feedback on edits. Paths are absolute, and an empty reply allows the edit.
type Guard interface {
	BeforeEdit(ctx context.Context, path string) (denial string)
	AfterEdit(ctx context.Context, path string) (feedback string)
}

// EventKind says which of an Event's fields are set.
type EventKind string

// The kinds of event.
const (
	Text       EventKind = "text"
	ToolCall   EventKind = "tool_call"
	ToolResult EventKind = "tool_result"
	// UsageSoFar carries the call's running total.
	UsageSoFar EventKind = "usage"
)

// Action is what a tool does, whatever its CLI calls it.
type Action string

// The actions.
const (
	Read  Action = "read"
	Edit  Action = "edit"
	Shell Action = "shell"
	Other Action = "other"
)

// Event is one thing that an agent did, with secrets redacted.
type Event struct {
	Kind EventKind `json:"kind"`
	// ID ties a tool's result to its call.
	ID     string   `json:"id,omitempty"`
	Tool   string   `json:"tool,omitempty"`
	Action Action   `json:"action,omitempty"`
	Paths  []string `json:"paths,omitempty"`
	// Text is the agent's words, a shell call's command, or a tool's output.
	Text   string      `json:"text,omitempty"`
	Failed bool        `json:"failed,omitempty"`
	Usage  spend.Usage `json:"usage,omitzero"`
}

// Result is how a call ended. Usage is set even when it failed.
type Result struct {
	// Answer is at most maxAnswer bytes: the end of a longer one, after a note that says so.
	Answer    string         `json:"answer"`
	Usage     spend.Usage    `json:"usage"`
	Failure   *spend.Failure `json:"failure,omitempty"`
	Model     string         `json:"model,omitempty"`
	HooksLive bool           `json:"hooks_live,omitempty"`
}

// Agent is a coding agent or a model.
type Agent interface {
	// Family is the family of the model, not of the CLI.
	Family() string
	// Call runs one turn. What goes wrong with the agent is a Result.Failure. The error is for our
	// own faults and a cancelled context, and comes with the usage so far.
	Call(ctx context.Context, req Request) (Result, error)
	// Recover reads the archive of a call whose caller died. It reports whether the agent had
	// finished; if not, the result holds only the usage so far.
	Recover(archive string) (result Result, finished bool)
}
