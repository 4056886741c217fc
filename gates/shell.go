package gates

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/environ"
	"github.com/dualring/dualring/internal/proc"
)

// shell runs the tools of one gate.
type shell struct {
	runner *Runner
	// log is the file that gets their output, or "".
	log   string
	limit time.Duration
	env   []string
}

func (r *Runner) shell(label, gate string, limit time.Duration) shell {
	return shell{runner: r, log: filepath.Join(r.LogDir(), label+"-"+url.PathEscape(gate)+".log"), limit: limit}
}

// Run implements lang.Shell.
func (s shell) Run(ctx context.Context, cmd lang.Command) (lang.Output, error) {
	out := &capture{tail: proc.Tail{Limit: tailSize}}
	if !cmd.Unlogged && s.log != "" {
		out.open = func() (io.WriteCloser, error) { return s.openLog(cmd) }
	}
	spec := proc.Spec{
		Argv: cmd.Argv, Dir: cmd.Dir, Env: environ.With(s.runner.env, slices.Concat([]string{"PWD=" + cmd.Dir}, s.env, cmd.Env)...),
		Stdin: cmd.Stdin, Stdout: out, Stderr: out, Timeout: cmp.Or(cmd.Limit, s.limit),
	}
	if cmd.Stdout != nil {
		spec.Stdout = io.MultiWriter(cmd.Stdout, logOnly{out})
	}
	if cmd.Stderr != nil {
		spec.Stderr = io.MultiWriter(cmd.Stderr, out)
	}
	result, err := s.runner.opts.Proc.Run(ctx, spec)
	if logErr := out.close(); err == nil && logErr != nil {
		err = fmt.Errorf("write a gate's log: %w", logErr)
	}
	if errors.Is(err, exec.ErrNotFound) {
		err = &lang.Unavailable{Reason: cmd.Argv[0] + " is not on PATH; install it"}
	}
	return lang.Output{Result: result, Tail: out.tail.String()}, err
}

func (s shell) script(ctx context.Context, dir, script string, env ...string) (lang.Output, error) {
	return s.Run(ctx, lang.Command{Argv: []string{"sh", "-c", script}, Dir: dir, Env: env})
}

func (s shell) openLog(cmd lang.Command) (io.WriteCloser, error) {
	if err := os.MkdirAll(filepath.Dir(s.log), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(s.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	log := redactedFile{s.runner.redactor.Writer(file), file}
	_, err = fmt.Fprintf(log, "$ %.2000s\n", strings.Join(cmd.Argv, " "))
	return log, err
}

type redactedFile struct {
	io.WriteCloser
	file *os.File
}

func (f redactedFile) Close() error { return errors.Join(f.WriteCloser.Close(), f.file.Close()) }

// ending says how a command failed, with the useful end of its output.
func ending(out lang.Output) string {
	how := fmt.Sprintf("exited with %d", out.ExitCode)
	if out.TimedOut {
		how = fmt.Sprintf("was stopped at its time limit, after %s", out.Elapsed.Round(time.Second))
	}
	if end := lang.UsefulEnd(out.Tail); end != "" {
		return how + ":\n" + end
	}
	return how
}

// unavailable returns the reason if err says that a tool could not run.
func unavailable(err error) (string, bool) {
	if u, ok := errors.AsType[*lang.Unavailable](err); ok {
		return u.Reason, true
	}
	return "", false
}
