// Package proc starts every child process, and sees to it that none outlives its job.
package proc

import (
	"context"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/dualring/dualring/internal/sandbox"
)

// Spec describes one child.
type Spec struct {
	// Argv[0] is looked up on the PATH in Env.
	Argv []string
	Dir  string
	// Env is the whole environment. Nil inherits ours.
	Env []string
	// Stdin is read to its end and then closed. Nil is the null device.
	Stdin io.Reader
	// Stdout and Stderr may be one writer. Nil discards.
	Stdout, Stderr io.Writer
	// Timeout and Idle limit the time in all and the time without output. Zero is no limit.
	// Neither counts time for which the machine slept.
	Timeout, Idle time.Duration
	// Sandbox confines the child. Nil does not.
	Sandbox *sandbox.Policy
	// Spool names a file that also gets standard output, with secrets redacted, and beside which the
	// exit code is kept if the child ends by itself. Both are written even if we die first: see ReadSpool.
	Spool string
	// Secrets are values to redact from the spool, beyond those that Env gives away by name.
	Secrets []string
}

// Result is how a child ended.
type Result struct {
	// ExitCode is 128 plus the signal for a child that was killed.
	ExitCode int
	TimedOut bool
	Stalled  bool
	Elapsed  time.Duration
}

// Runner runs a child to its end, and then ends whatever the child left running.
// A non-zero exit is a Result. The error is for a child that could not start (exec.ErrNotFound for
// a missing program) or for a cancelled context.
type Runner interface {
	Run(ctx context.Context, spec Spec) (Result, error)
}

// Confined returns a runner that gives the policy to every spec that has none.
func Confined(r Runner, p *sandbox.Policy) Runner { return confined{r, p} }

type confined struct {
	runner Runner
	policy *sandbox.Policy
}

func (c confined) Run(ctx context.Context, spec Spec) (Result, error) {
	if spec.Sandbox == nil {
		spec.Sandbox = c.policy
	}
	return c.runner.Run(ctx, spec)
}

// Interactive runs a program for the user, such as an editor or a browser, on our terminal.
// What it leaves running is the user's, and is left alone. A non-zero exit is an error.
func Interactive(ctx context.Context, argv ...string) error {
	if len(argv) == 0 {
		return errNoCommand
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
