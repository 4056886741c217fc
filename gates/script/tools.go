// Package script holds what the gates for Python and JavaScript share: languages whose tools each project
// installs for itself, and whose test runners we listen to from inside.
package script

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
)

// Tools runs a project's programs: its own copies first, then those on PATH.
type Tools struct {
	lang.Job
	// Bins are the absolute folders that hold its own copies.
	Bins []string
	// Unset names the variables that programs must not see, and Env is added for all of them.
	Unset, Env []string
}

// launcher gets the variables to unset, the folders to search first, and the command.
const launcher = `unset _ $1; PATH="$2$PATH"; shift 2; command -v "$1" >/dev/null || exit 127; exec "$@"`

// notFound is a shell's exit code for a missing program.
const notFound = 127

// Exec runs a command, in the project's folder unless it names another. A missing program is a *lang.Unavailable.
func (t Tools) Exec(ctx context.Context, cmd lang.Command) (lang.Output, error) {
	program, first := cmd.Argv[0], ""
	for _, bin := range t.Bins {
		first += bin + ":"
	}
	cmd.Argv = append([]string{"/bin/sh", "-c", launcher, "sh", strings.Join(t.Unset, " "), first}, cmd.Argv...)
	cmd.Dir, cmd.Env = cmp.Or(cmd.Dir, t.Abs(t.Project)), slices.Concat([]string{"NO_COLOR=1"}, t.Env, cmd.Env)
	out, err := t.Run(ctx, cmd)
	if err == nil && out.ExitCode == notFound && out.Tail == "" {
		err = Missing(program)
	}
	return out, err
}

// Missing says that a program is not installed.
func Missing(program string) *lang.Unavailable {
	return &lang.Unavailable{Reason: program + " is not installed; add it to the project's development dependencies, or put it on PATH"}
}

// Answer is how a program ended, with its standard output.
type Answer struct {
	lang.Output
	Program string
	Stdout  []byte
}

// Ask runs a program for its standard output. One that reaches the time limit is a *lang.Unavailable.
func (t Tools) Ask(ctx context.Context, argv ...string) (Answer, error) {
	return t.AskWith(ctx, lang.Command{Argv: argv})
}

// AskWith is Ask for a command that needs more than arguments.
func (t Tools) AskWith(ctx context.Context, cmd lang.Command) (Answer, error) {
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	out, err := t.Exec(ctx, cmd)
	answer := Answer{out, path.Base(cmd.Argv[0]), stdout.Bytes()}
	if err == nil && out.TimedOut {
		err = &lang.Unavailable{Reason: answer.Program + " was stopped at its time limit"}
	}
	return answer, err
}

// Must runs a program whose failure is a *lang.Unavailable.
func (t Tools) Must(ctx context.Context, argv ...string) (Answer, error) {
	answer, err := t.Ask(ctx, argv...)
	if err == nil && answer.ExitCode != 0 {
		err = answer.Failure()
	}
	return answer, err
}

// Failure says that the program gave no usable answer.
func (a Answer) Failure() *lang.Unavailable {
	said := lang.UsefulEnd(string(a.Stdout[max(len(a.Stdout)-8192, 0):]) + "\n" + a.Tail)
	return &lang.Unavailable{Reason: fmt.Sprintf("%s failed with exit code %d: %s", a.Program, a.ExitCode, said)}
}

var offline = regexp.MustCompile(`(?i)name resolution|name or service not known|nodename nor servname|dns error|\bENOTFOUND\b|EAI_AGAIN|` +
	`ECONNREFUSED|connection refused|network is unreachable|NewConnectionError|ConnectionError|failed to fetch|all attempts to connect|network connectivity is disabled`)

// Offline reports whether the program failed for want of a network.
func (a Answer) Offline() bool { return offline.MatchString(a.Tail) || offline.Match(a.Stdout) }

// Arguments names files of the repository from the project's folder, so that none reads as an option.
func (t Tools) Arguments(files []string) []string {
	args := make([]string, len(files))
	for i, file := range files {
		args[i] = "./" + Relative(t.Project, file)
	}
	return args
}

// Relative is a file's path from a folder that holds it.
func Relative(dir, file string) string {
	if dir == "." {
		return file
	}
	return strings.TrimPrefix(file, dir+"/")
}

// RemoveInside removes a path of a checkout, and follows no link out of it.
func RemoveInside(dir string, names ...string) {
	if root, err := os.OpenRoot(dir); err == nil {
		for _, name := range names {
			_ = root.RemoveAll(name) // it fails only for a path that leads out
		}
		_ = root.Close()
	}
}
