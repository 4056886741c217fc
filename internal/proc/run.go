package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/dualring/dualring/internal/awake"
	"github.com/dualring/dualring/internal/sandbox"
)

var (
	errNoCommand = errors.New("no command given")
	errTimedOut  = errors.New("timed out")
	errStalled   = errors.New("stalled")
)

// launch is a Spec with nothing left that depends on the process that wrote it.
type launch struct {
	Path    string
	Argv    []string
	Dir     string
	Env     []string
	Sandbox *sandbox.Policy
	Spool   string
	Secrets []string
}

// executor starts a child on the streams' files, which it closes, and returns when the child and what it
// left behind are gone. It ends the child when ctx ends.
type executor func(ctx context.Context, l launch, s *streams) (exitCode int, err error)

// run is the part of a Runner that stays in the caller's process: streams and watchdogs.
func run(ctx context.Context, spec Spec, execute executor) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, cancelled(ctx)
	}
	l, err := prepare(spec)
	if err != nil {
		return Result{}, err
	}
	watch := awake.Start()
	defer watch.Stop()
	var lastOutput atomic.Int64
	streams, err := openStreams(spec, func() { lastOutput.Store(int64(watch.Elapsed())) })
	if err != nil {
		return Result{}, fmt.Errorf("start %s: %w", spec.Argv[0], err)
	}

	job, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if spec.Timeout > 0 {
		go watchdog(job, func() time.Duration { return spec.Timeout - watch.Elapsed() }, func() { stop(errTimedOut) })
	}
	if spec.Idle > 0 {
		left := func() time.Duration { return spec.Idle + time.Duration(lastOutput.Load()) - watch.Elapsed() }
		go watchdog(job, left, func() { stop(errStalled) })
	}

	code, err := execute(job, l, streams)
	cause := context.Cause(job)
	result := Result{
		ExitCode: code, Elapsed: watch.Elapsed(),
		TimedOut: errors.Is(cause, errTimedOut), Stalled: errors.Is(cause, errStalled),
	}
	streamErr := streams.finish()
	switch {
	case cause != nil && !result.TimedOut && !result.Stalled:
		return result, cancelled(ctx)
	case err != nil:
		return result, fmt.Errorf("run %s: %w", spec.Argv[0], err)
	case streamErr != nil:
		return result, fmt.Errorf("keep the output of %s: %w", spec.Argv[0], streamErr)
	}
	return result, nil
}

// cancelled is an error that is both the context's error and its cause.
func cancelled(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return fmt.Errorf("%w: %w", ctx.Err(), cause)
	}
	return context.Cause(ctx)
}

// watchdog calls bite once no time is left.
func watchdog(ctx context.Context, left func() time.Duration, bite func()) {
	for wait := left(); wait > 0; wait = left() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
	bite()
}

func prepare(spec Spec) (launch, error) {
	if len(spec.Argv) == 0 {
		return launch{}, errNoCommand
	}
	l := launch{Argv: spec.Argv, Env: spec.Env, Sandbox: spec.Sandbox, Secrets: spec.Secrets}
	if l.Env == nil {
		l.Env = os.Environ()
	}
	var err error
	if l.Dir, err = filepath.Abs(spec.Dir); err != nil {
		return launch{}, err
	}
	if _, err := os.Stat(l.Dir); err != nil {
		return launch{}, fmt.Errorf("start %s: %w", spec.Argv[0], err)
	}
	if spec.Spool != "" {
		if l.Spool, err = filepath.Abs(spec.Spool); err != nil {
			return launch{}, err
		}
	}
	// Some programs trust PWD over their real folder.
	l.Env = append(slices.Clip(l.Env), "PWD="+l.Dir)
	l.Path, err = LookPath(spec.Argv[0], l.Dir, l.Env)
	return l, err
}

// LookPath is exec.LookPath for the child's folder and PATH. Relative entries of PATH are skipped, as they
// would let a workspace supply the program.
func LookPath(name, dir string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		path := name
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
		return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
	}
	search := "/usr/bin:/bin"
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = value
		}
	}
	for _, folder := range filepath.SplitList(search) {
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(path) && !info.IsDir() && unix.Access(path, unix.X_OK) == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
