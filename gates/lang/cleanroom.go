package lang

import "context"

// Commander is a language whose projects have commands of their own, which must pass in the clean room.
type Commander interface {
	// Commands reads only the job's Diff and Project.
	Commands(job Job) []ProjectCommand
}

// Purpose is what a project's command is for. Commands run in this order.
type Purpose int

// The purposes. Lint includes checking types.
const (
	Build Purpose = iota
	Lint
	Tests
)

// ProjectCommand is a command that a contributor would run in a fresh clone.
type ProjectCommand struct {
	// Dir is where the shell runs it.
	Dir, Run string
	Purpose  Purpose
	// Source is the file that defines it.
	Source string
	// Implied commands are the tool's own, which every project has, whether or not it has tests.
	Implied bool
	// Twin, if set, recognises the text of another command in Dir that does all of the same work, such as a Makefile's target.
	Twin func(text string) bool
	// Member lets that other command be in a folder above, at the root of a workspace.
	Member bool
}

// Isolator is a language whose tools would take something from the user's machine into the clean room.
type Isolator interface {
	// Isolate runs after set-up, and returns the variables that keep it out.
	Isolate(ctx context.Context, job Job) (env []string, err error)
}

// Borrower is an Installer whose tests may find the machine's packages, outside a clean room.
type Borrower interface {
	Borrows(job Job) bool
}

// Forgetter is a language that remembers what it has built or installed. The clean room uses one that has not.
type Forgetter interface {
	Fresh() Language
}
