package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// Unrunnable reports whether the shell could not find or start the command, which is no test's failure.
func (r Ran) Unrunnable() bool { return r.Exit == 126 || r.Exit == 127 }

// Unmet says how a command's result differs from what was declared, or nothing.
func (c Command) Unmet(ran Ran) string {
	switch {
	case ran.TimedOut:
		return fmt.Sprintf("`%s` timed out", c.Run)
	case ran.Unrunnable():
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

// Mark is a judge's verdict on one item.
type Mark struct {
	N      int    `json:"n"`
	Status string `json:"status"`
	Quote  string `json:"quote"`
	// Unquoted is set when the quotation is not in what the judge was shown.
	Unquoted bool `json:"unquoted,omitempty"`
}

// Violated reports whether the item was not met.
func (m Mark) Violated() bool { return m.Status == "violated" }

// Verdict is one judge's marks for one trial, in the items' order.
type Verdict struct {
	Marks []Mark      `json:"marks,omitempty"`
	Error string      `json:"error,omitempty"`
	Usage spend.Usage `json:"usage"`
}

// ParseMarks reads a judge's JSON, which must mark each of the items once.
func ParseMarks(object []byte, items int, shown string) ([]Mark, error) {
	var answer struct{ Items []Mark }
	if err := json.Unmarshal(object, &answer); err != nil || len(answer.Items) == 0 {
		return nil, errors.New(`the answer must end with a JSON object whose "items" each have a number "n", a "status" and a "quote"`)
	}
	marks := answer.Items
	slices.SortStableFunc(marks, func(a, b Mark) int { return a.N - b.N })
	shown = Squeeze(shown)
	for i := range marks {
		mark := &marks[i]
		mark.Status = strings.ToLower(strings.TrimSpace(mark.Status))
		mark.Unquoted = mark.Quote != "" && !strings.Contains(shown, Squeeze(mark.Quote))
		switch {
		case mark.N != i+1 || len(marks) != items:
			return nil, fmt.Errorf("there must be exactly one entry for each item from 1 to %d", items)
		case mark.Status != "satisfied" && !mark.Violated():
			return nil, fmt.Errorf(`the status of item %d must be "satisfied" or "violated"`, mark.N)
		}
	}
	return marks, nil
}

var emphasis = strings.NewReplacer("*", "", "`", "", "’", "'", "“", `"`, "”", `"`)

// Squeeze drops what differs between a text and an honest quotation of it: wrapping, case and emphasis.
func Squeeze(text string) string {
	return strings.ToLower(strings.Join(strings.Fields(emphasis.Replace(text)), " "))
}

// Results is all that a board has so far. What is missing has not finished.
type Results struct {
	Facts    map[Trial]*Facts
	Verdicts map[Judging]*Verdict
}
