package record

import (
	"fmt"
	"os"
	"path/filepath"
)

// Call is the folder of one agent call. Each attempt that a crash made necessary has a folder in it.
type Call struct {
	Seq int
	// Role is planner, coder, reviewer or challenger-NAME.
	Role string
	Dir  string
}

// Call names the folder for an action's call in a role.
func (r *Run) Call(seq int, role string) Call {
	return Call{seq, role, r.path("calls", fmt.Sprintf("%07d", seq), role)}
}

// Calls lists the calls that an action made.
func (r *Run) Calls(seq int) []Call {
	var calls []Call
	for _, dir := range folders(r.Call(seq, "").Dir) {
		calls = append(calls, Call{seq, filepath.Base(dir), dir})
	}
	return calls
}

// PromptPath is the prompt as it was sent, with secrets redacted.
func (c Call) PromptPath() string { return filepath.Join(c.Dir, "prompt.md") }

// Attempts lists the attempts' folders, oldest first.
func (c Call) Attempts() []string { return folders(c.Dir) }

// NewAttempt makes the folder for the next attempt.
func (c Call) NewAttempt() (string, error) {
	dir := filepath.Join(c.Dir, fmt.Sprintf("%04d", len(c.Attempts())+1))
	return dir, os.MkdirAll(dir, 0o700)
}

func folders(parent string) []string {
	entries, _ := os.ReadDir(parent)
	var dirs []string
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(parent, entry.Name()))
		}
	}
	return dirs
}
