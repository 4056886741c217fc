package agent

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/dualring/dualring/internal/sandbox"
	"github.com/dualring/dualring/internal/secret"
)

// launch gathers what it takes to start a program for one call.
type launch struct {
	spec Spec
	req  Request
	// key is the value of the spec's key_env.
	key string

	argv   []string
	env    variables
	policy *sandbox.Policy
	facts  facts
	// journal matches, within dir, a file to follow for usage that the output reports only at the end.
	journal string

	// dir is a private folder that lasts as long as the call, once open has made it.
	dir  string
	undo []func() error
}

// refusal is a reason not to launch that only a person can remove.
type refusal struct{ Message, Cure string }

func (r refusal) Error() string { return r.Message }

// outerSession are variables with which an agent that started dualring marks its children.
// A CLI that sees them refuses to start, or attaches itself to that session.
var outerSession = []string{
	"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SIMPLE",
	"CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_THREAD_ID",
	"GEMINI_CLI", "GEMINI_CLI_IDE_SERVER_PORT", "GEMINI_CLI_IDE_WORKSPACE_PATH", "OPENCODE", "OPENCODE_PID",
}

func newLaunch(spec Spec, req Request) *launch {
	l := &launch{
		spec: spec, req: req, argv: slices.Clone(spec.Command),
		env: secret.ForAgents(inherit(req.Env)), facts: facts{Phase: req.Phase},
	}
	l.key = l.env.get(spec.KeyEnv)
	l.env.unset(outerSession...)
	l.env.set("DUALRING_RUN", req.Run)
	l.env.set("DUALRING_STEP", strconv.Itoa(req.Step))
	l.env.set("DUALRING_ROLE", req.Role)
	l.env.set("DUALRING_PHASE", req.Phase)
	l.env.unset("DUALRING_TASK")
	if req.Task != "" {
		l.env.set("DUALRING_TASK", req.Task)
	}
	if p := req.Sandbox; p != nil {
		l.policy = &sandbox.Policy{Write: slices.Clone(p.Write), Read: slices.Clone(p.Read), Hide: p.Hide}
		if req.ReadOnly {
			l.policy.Write = slices.DeleteFunc(l.policy.Write, func(path string) bool { return filepath.Clean(path) == filepath.Clean(req.Dir) })
			l.allowRead(req.Dir)
		}
	}
	return l
}

func (l *launch) add(arguments ...string) { l.argv = append(l.argv, arguments...) }

// option adds a flag if it has a value.
func (l *launch) option(flag, value string) {
	if value != "" {
		l.add(flag, value)
	}
}

// switchOn sets each variable to 1.
func (l *launch) switchOn(names ...string) {
	for _, name := range names {
		l.env.set(name, "1")
	}
}

func (l *launch) allowRead(path string) {
	if l.policy != nil {
		l.policy.Read = append(l.policy.Read, path)
	}
}

func (l *launch) allowWrite(path string) {
	if l.policy != nil {
		l.policy.Write = append(l.policy.Write, path)
	}
}

// open makes the call's private folder. It is new each time, so that a coder leaves nothing for a reviewer.
func (l *launch) open() (err error) {
	if l.req.Scratch != "" {
		if err := os.MkdirAll(l.req.Scratch, 0o700); err != nil {
			return err
		}
	}
	if l.dir, err = os.MkdirTemp(l.req.Scratch, "a"); err != nil {
		return err
	}
	l.allowWrite(l.dir)
	l.undo = append(l.undo, func() error {
		_ = os.RemoveAll(l.dir) // What is left goes with the scratch folder.
		return nil
	})
	return nil
}

// write puts a file in the private folder and returns its path.
func (l *launch) write(name string, content []byte) (string, error) {
	path := filepath.Join(l.dir, name)
	return path, os.WriteFile(path, content, 0o600)
}

func writeSettings[T any](l *launch, name string, settings T) (string, error) {
	data, err := json.Marshal(settings)
	if err != nil {
		return "", err
	}
	return l.write(name, data)
}

func (l *launch) tidy() (err error) {
	for _, undo := range slices.Backward(l.undo) {
		err = errors.Join(err, undo())
	}
	return err
}
