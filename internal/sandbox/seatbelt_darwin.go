package sandbox

import (
	"os"
	"os/exec"
	"slices"
)

const sandboxExec = "/usr/bin/sandbox-exec"

var devices = Policy{Write: []string{"/dev"}}

// Available says why children cannot be confined on this machine, or is nil.
func Available() error {
	if _, err := os.Stat(sandboxExec); err != nil {
		return unavailable(sandboxExec + " is missing")
	}
	return nil
}

// Confine makes the policy bind cmd, which the caller then starts. It has not been run on a Mac.
func (p *Policy) Confine(cmd *exec.Cmd) error {
	cmd.Args = slices.Concat([]string{sandboxExec}, p.seatbeltArguments(), []string{"--", cmd.Path}, cmd.Args[1:])
	cmd.Path = sandboxExec
	return Available()
}
