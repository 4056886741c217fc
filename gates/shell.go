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
	"sync"
	"time"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/sandbox"
)

const (
	tailSize = 64 << 10
	// logLimit is how much of one command's output is logged, besides its end.
	logLimit = 32 << 20
)

// searchPaths are the variables through which a tool could find code in the user's checkout.
var searchPaths = []string{"PATH", "PYTHONPATH", "VIRTUAL_ENV", "NODE_PATH", "CLASSPATH", "GOWORK"}

// controlledEnv is the user's environment without the ways into their checkout.
func controlledEnv(opts Options, workspace string) []string {
	var env []string
	for _, entry := range opts.Env {
		name, value, _ := strings.Cut(entry, "=")
		if opts.Origin != "" && slices.Contains(searchPaths, name) {
			kept := slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool { return lang.Within(opts.Origin, dir) })
			if len(kept) == 0 {
				continue
			}
			entry = name + "=" + strings.Join(kept, string(filepath.ListSeparator))
		}
		env = append(env, entry)
	}
	if opts.Scratch != "" {
		env = sandbox.WithTemp(env, opts.Scratch)
	}
	return withEnv(env, "DUALRING_WORKSPACE="+workspace)
}

// activated is the search paths that lead a command to the projects' own tools and code.
func (s *site) activated() []string {
	first := map[string][]string{}
	for _, p := range s.projects {
		if activator, ok := p.language.(lang.Activator); ok {
			for name, dirs := range activator.Activate(s.job(gateSetup, p.dir)) {
				first[name] = append(first[name], slices.DeleteFunc(dirs, func(dir string) bool { return slices.Contains(first[name], dir) })...)
			}
		}
	}
	var env []string
	for name, dirs := range first {
		if i := slices.IndexFunc(s.runner.env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }); i >= 0 {
			dirs = append(dirs, s.runner.env[i][len(name)+1:])
		}
		env = append(env, name+"="+strings.Join(dirs, string(filepath.ListSeparator)))
	}
	return env
}

// withEnv returns a copy of env in which the entries replace any of their names.
func withEnv(env []string, entries ...string) []string {
	env = slices.Clone(env)
	for _, entry := range entries {
		prefix := entry[:strings.IndexByte(entry, '=')+1]
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, prefix) }), entry)
	}
	return env
}

// shell runs the tools of one gate.
type shell struct {
	runner *Runner
	// log is the file that gets their output, or "".
	log   string
	limit time.Duration
}

func (r *Runner) shell(label, gate string, limit time.Duration) shell {
	return shell{runner: r, log: filepath.Join(r.LogDir(), label+"-"+url.PathEscape(gate)+".log"), limit: limit}
}

// Run implements lang.Shell.
func (s shell) Run(ctx context.Context, cmd lang.Command) (lang.Output, error) {
	out := &capture{tail: lang.Tail{Limit: tailSize}}
	if !cmd.Unlogged && s.log != "" {
		out.open = func() (io.WriteCloser, error) { return s.openLog(cmd) }
	}
	spec := proc.Spec{
		Argv: cmd.Argv, Dir: cmd.Dir, Env: withEnv(s.runner.env, append([]string{"PWD=" + cmd.Dir}, cmd.Env...)...),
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

// capture keeps the end of a command's output, and logs it from the first byte on: a silent command costs no file.
type capture struct {
	mu     sync.Mutex
	tail   lang.Tail
	open   func() (io.WriteCloser, error)
	log    io.WriteCloser
	logged int
	// overflow is the end of what did not fit the log.
	overflow *lang.Tail
	err      error
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	_, _ = c.tail.Write(p)
	c.mu.Unlock()
	return logOnly{c}.Write(p)
}

type logOnly struct{ *capture }

func (l logOnly) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.log == nil && l.open != nil && l.err == nil {
		l.log, l.err = l.open()
	}
	switch {
	case l.log == nil || l.err != nil:
	case l.overflow != nil:
		_, _ = l.overflow.Write(p)
	default:
		_, l.err = l.log.Write(p)
		if l.logged += len(p); l.logged > logLimit {
			l.overflow = &lang.Tail{Limit: 1 << 20}
		}
	}
	return len(p), nil
}

func (c *capture) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.log == nil {
		return c.err
	}
	if c.overflow != nil && c.err == nil {
		_, c.err = fmt.Fprintf(c.log, "\n[cut after %d MB; the end follows]\n%s", logLimit>>20, c.overflow)
	}
	return errors.Join(c.err, c.log.Close())
}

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
