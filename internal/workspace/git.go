package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/secret"
)

// git runs the git program in one setting.
type git struct {
	dir   string
	env   []string
	flags []string
}

var commonEnv = []string{"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1"}

// userGit works in a repository of the user's, with their settings but none of their hooks.
func userGit(dir string) git {
	g := git{dir: dir, env: append(secret.ForAgents(os.Environ()), commonEnv...)}
	return g.withConfig("core.hooksPath="+os.DevNull, "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
}

// storeGit works in a store of ours, with no settings but the store's own.
func storeGit(dir string) git {
	env := slices.DeleteFunc(secret.ForAgents(os.Environ()), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_") && !strings.HasPrefix(entry, "GIT_EXEC_PATH=")
	})
	g := git{dir: dir, env: append(env, commonEnv...)}
	return g.withEnv("GIT_DIR="+dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
}

func (g git) withEnv(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) withConfig(settings ...string) git {
	g.flags = slices.Clip(g.flags)
	for _, s := range settings {
		g.flags = append(g.flags, "-c", s)
	}
	return g
}

func (g git) withIndex(path string) git { return g.withEnv("GIT_INDEX_FILE=" + path) }

// gitError is git's own account of a failure.
type gitError struct {
	command, message string
	exitCode         int
}

func (e *gitError) Error() string {
	if e.message == "" {
		return fmt.Sprintf("git %s ended with exit code %d", e.command, e.exitCode)
	}
	return fmt.Sprintf("git %s: %s", e.command, e.message)
}

// saidNo reports whether git ran and answered with exit code 1, which its queries use for "no".
func saidNo(err error) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && failure.exitCode == 1
}

func said(err error, text string) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && strings.Contains(failure.message, text)
}

const maxMessage = 2000

func (g git) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	result, err := proc.Local{}.Run(ctx, proc.Spec{
		Argv: slices.Concat([]string{"git"}, g.flags, args), Dir: g.dir, Env: g.env,
		Stdin: stdin, Stdout: stdout, Stderr: &stderr,
	})
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("git is not installed; install git 2.38 or later and put it on PATH: %w", err)
	}
	if err != nil || result.ExitCode == 0 {
		return err
	}
	message := secret.New(g.env).String(strings.TrimSpace(stderr.String()))
	message = strings.ToValidUTF8(message[max(0, len(message)-maxMessage):], "")
	return &gitError{command: args[0], message: message, exitCode: result.ExitCode}
}

// feed returns git's output for the given input, without its last newline.
func (g git) feed(ctx context.Context, input string, args ...string) (string, error) {
	var stdin io.Reader
	if input != "" {
		stdin = strings.NewReader(input)
	}
	var stdout strings.Builder
	err := g.stream(ctx, stdin, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

func (g git) output(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, "", args...)
}

func (g git) run(ctx context.Context, args ...string) error { return g.stream(ctx, nil, nil, args...) }

// list returns the records of a command that was given -z.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.output(ctx, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// updateIndex sends records to an update-index that reads them from its input.
func (g git) updateIndex(ctx context.Context, records []string, args ...string) error {
	if len(records) == 0 {
		return nil
	}
	_, err := g.feed(ctx, strings.Join(records, "\x00")+"\x00", append([]string{"update-index", "-z"}, args...)...)
	return err
}
