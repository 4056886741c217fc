package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/secret"
)

// Status is what can be learnt of an agent without calling a model.
type Status struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Family  string `json:"family"`
	Path    string `json:"path,omitempty"`
	Version string `json:"version,omitempty"`
	// Login names the credential that was found, which may yet be refused. A keychain is not looked in.
	Login string `json:"login,omitempty"`
	// Hooks is how edits get feedback: "http", "command", "plugin" or nothing. Only a call shows that they load.
	Hooks   string `json:"hooks,omitempty"`
	CanEdit bool   `json:"can_edit"`
	// Problem says why the agent cannot run, and the cure.
	Problem string `json:"problem,omitempty"`
}

var versionNumber = regexp.MustCompile(`(?m)^(?:\S+ )?v?(\d+\.\d+\.\d+\S*)`)

// Inspect looks at an agent. It runs a known CLI only to ask its version, and a command not at all.
func Inspect(ctx context.Context, spec Spec, runner proc.Runner, env []string) Status {
	problem := Check(spec, env)
	spec, k, _ := resolve(spec)
	status := Status{Name: spec.Name, Kind: spec.Kind, Family: spec.Family, CanEdit: CanEdit(spec)}
	if k != nil {
		status.Hooks = k.hooks
	}
	if problem != nil {
		status.Problem = problem.Error()
		return status
	}
	status.Login = spec.KeyEnv
	if k.launch == nil {
		return status
	}
	l := newLaunch(spec, Request{Env: env})
	status.Path, _ = findProgram(spec.Command[0], l.env) // Check has found it.
	if k == commandKind {
		return status
	}
	status.Login = cmp.Or(status.Login, k.signedIn(l.env))
	stdout, stderr := &proc.Tail{Limit: maxMessage}, &proc.Tail{Limit: maxMessage}
	exit, err := runner.Run(ctx, proc.Spec{
		Argv: append(l.argv, "--version"), Dir: os.TempDir(), Env: l.env, Stdout: stdout, Stderr: stderr, Timeout: time.Minute,
	})
	if m := versionNumber.FindStringSubmatch(stdout.String()); m != nil && err == nil && exit.ExitCode == 0 {
		status.Version = m[1]
	} else if err != nil {
		status.Problem = err.Error()
	} else {
		status.Problem = fmt.Sprintf("`%s --version` failed with status %d: %s. %s.", spec.Command[0], exit.ExitCode, secret.New(l.env).String(stderr.String()), k.install)
	}
	return status
}
