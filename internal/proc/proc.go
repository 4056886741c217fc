// Package proc starts every child process, and sees to it that none outlives its job.
package proc

import (
	"context"
	"io"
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
