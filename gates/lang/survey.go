package lang

import "context"

// Surveyor is a language that can say more of its gates than Checks and Version do.
type Surveyor interface {
	// Survey runs no test and no build, on a checkout that is not set up. A prospect replaces the one of
	// the same gate that the runner derived.
	Survey(ctx context.Context, job Job) []Prospect
}

// Outlook is whether a gate would run.
type Outlook string

// The outlooks.
const (
	WillRun Outlook = "will-run"
	// Gap is something that goes unchecked. If the gate is required, no run can converge.
	Gap Outlook = "gap"
	// Idle gates have nothing to look at in this repository.
	Idle Outlook = "not-applicable"
)

// Prospect is what can be said of a gate before it runs. One without an Outlook is left out.
type Prospect struct {
	Gate string `json:"gate"`
	// Project is filled in by the runner.
	Project  string  `json:"project"`
	Outlook  Outlook `json:"status"`
	Required bool    `json:"required"`
	// Note says when the gate runs, or why it does not.
	Note string `json:"note,omitempty"`
	// Install is a shell command that brings what is missing.
	Install string `json:"install,omitempty"`
	// Starter is settings that would close the gap.
	Starter *Starter `json:"starter,omitempty"`
}

// Starter is a first settings file for a tool.
type Starter struct {
	// Path is relative to the repository's root.
	Path    string `json:"path"`
	Content string `json:"-"`
}
