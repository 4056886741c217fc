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
	"strings"
	"sync"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/environ"
	"github.com/dualring/dualring/internal/proc"
)

// nice is "" on a machine that lacks it.
var nice = sync.OnceValue(func() string {
	path, _ := exec.LookPath("nice")
	return path
})

// shell runs the tools of one gate.
type shell struct {
	runner *Runner
	// log is the file that gets their output, or "".
	log   string
	limit time.Duration
	// env is the whole environment.
	env    []string
	yields bool
}

func (s *site) shell(gate string) shell {
	// A language's own limit for a hung test, which names the test, must come first.
	sh := shell{runner: s.runner, limit: 3 * s.limit(gate), env: s.environ, yields: s.yields}
	if s.label != "" {
		sh.log = filepath.Join(s.runner.LogDir(), s.label+"-"+url.PathEscape(gate)+".log")
	}
	return sh
}

// Run implements lang.Shell.
func (s shell) Run(ctx context.Context, cmd lang.Command) (lang.Output, error) {
	out := &capture{tail: proc.Tail{Limit: tailSize}}
	if !cmd.Unlogged && s.log != "" {
		out.open = func() (io.WriteCloser, error) { return s.openLog(cmd) }
	}
	spec := proc.Spec{
		Argv: cmd.Argv, Dir: cmd.Dir, Env: environ.With(s.env, append([]string{"PWD=" + cmd.Dir}, cmd.Env...)...),
		Stdin: cmd.Stdin, Stdout: out, Stderr: out, Timeout: cmp.Or(cmd.Limit, s.limit),
	}
	if s.yields && nice() != "" {
		spec.Argv = append([]string{nice(), "-n", "19"}, spec.Argv...)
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

func (s shell) script(ctx context.Context, dir, script string) (lang.Output, error) {
	return s.Run(ctx, lang.Command{Argv: []string{"sh", "-c", script}, Dir: dir})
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
