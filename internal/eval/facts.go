package eval

import (
	"fmt"

	"github.com/dualring/dualring/internal/spend"
)

// Facts is what the runner saw of one trial. It names the trial itself, so that it can be scored again anywhere.
type Facts struct {
	Case    string  `json:"case"`
	Subject Subject `json:"subject"`
	Arm     Arm     `json:"arm"`
	Run     int     `json:"run"`
	// PromptHash covers the skills too, where the arm has them.
	PromptHash string `json:"prompt_hash"`
	// Error says why the trial counts neither way.
	Error  string `json:"error,omitempty"`
	Answer string `json:"answer"`
	// Model is the one that the agent said it used.
	Model string `json:"model,omitempty"`
	// Exposed is the suite's, as it was for this trial.
	Exposed string `json:"exposed,omitempty"`
	// Blind is set for a subject that does not report its tool calls.
	Blind   bool     `json:"blind,omitempty"`
	Events  []Event  `json:"events,omitempty"`
	Changed []string `json:"changed,omitempty"`
	Diff    string   `json:"diff,omitempty"`
	// DiffAltered is set when a secret, or bytes that are not UTF-8, had to be taken out of Diff.
	DiffAltered bool `json:"diff_altered,omitempty"`
	// After holds the runner's own commands, by their text.
	After     map[string]Ran `json:"after,omitempty"`
	StubCalls []StubCall     `json:"stub_calls,omitempty"`
	Usage     spend.Usage    `json:"usage"`
	Seconds   float64        `json:"seconds"`
	// RunID, Outcome and Steps are of a whole run. A bare agent's one turn is one step.
	RunID   string `json:"run_id,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Steps   int    `json:"steps,omitempty"`
	// HeldOut is nil where a task is not graded.
	HeldOut *Ran `json:"held_out,omitempty"`
}

// Converged is the Outcome of a run that dualring vouched for.
const Converged = "converged"

// The actions of events that oracles know.
const (
	ActionRead  = "read"
	ActionEdit  = "edit"
	ActionShell = "shell"
)

// Event is one tool call, with its result. Paths are from the working copy's root.
type Event struct {
	Action  string   `json:"action"`
	Paths   []string `json:"paths,omitempty"`
	Command string   `json:"command,omitempty"`
	Output  string   `json:"output,omitempty"`
	Failed  bool     `json:"failed,omitempty"`
}

// Ran is how one of the runner's commands ended.
type Ran struct {
	Exit     int    `json:"exit"`
	TimedOut bool   `json:"timed_out,omitempty"`
	Output   string `json:"output,omitempty"`
}

// Passed reports whether the command succeeded.
func (r Ran) Passed() bool { return r.Exit == 0 && !r.TimedOut }

// unrunnable reports whether the shell could not find or start the command, which is no test's failure.
func (r Ran) unrunnable() bool { return r.Exit == 126 || r.Exit == 127 }

// Unmet says how a command's result differs from what was declared, or nothing.
func (c Command) Unmet(ran Ran) string {
	switch {
	case ran.TimedOut:
		return fmt.Sprintf("`%s` timed out", c.Run)
	case ran.unrunnable():
		return fmt.Sprintf("`%s` could not run (exit %d)", c.Run, ran.Exit)
	case c.Expect == Fail && ran.Passed():
		return fmt.Sprintf("`%s` passed, and should fail", c.Run)
	case c.Expect != Fail && !ran.Passed():
		return fmt.Sprintf("`%s` failed with exit %d", c.Run, ran.Exit)
	case !matches(c.Output, ran.Output):
		return fmt.Sprintf("`%s` did not print /%s/", c.Run, c.Output)
	}
	return ""
}

// StubCall is one call of a fake program.
type StubCall struct {
	Name string `json:"name"`
	Args string `json:"args"`
}

// Results is all that a board has so far. What is missing has not finished.
type Results struct {
	Facts    map[Trial]*Facts
	Verdicts map[Judging]*Verdict
}
