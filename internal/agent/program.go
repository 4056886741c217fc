package agent

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/secret"
	"github.com/dualring/dualring/internal/spend"
)

// programAgent runs a program for each call: a known CLI, or any command.
type programAgent struct {
	spec   Spec
	kind   *kind
	runner proc.Runner
}

func (a *programAgent) Family() string { return a.spec.Family }

func (a *programAgent) Call(ctx context.Context, req Request) (Result, error) {
	l := newLaunch(a.spec, req)
	archive, err := openArchive(req, secret.New(append(os.Environ(), l.env...), l.key))
	if err != nil {
		return Result{}, err
	}
	if failure := missingKey(a.spec, l.env); failure != nil {
		return archive.close(Result{Failure: failure}, nil)
	}
	var result Result
	if err = a.kind.launch(l); err == nil {
		result, err = a.run(ctx, l, archive)
	} else if r, refused := errors.AsType[refusal](err); refused {
		result.Failure, err = &spend.Failure{Class: spend.Fatal, Message: r.Message, Cure: r.Cure}, nil
	}
	tidyErr := l.tidy()
	result, err = archive.close(result, err)
	return result, errors.Join(err, tidyErr)
}

var errOutstayed = errors.New("the agent outstayed its result")

func (a *programAgent) run(ctx context.Context, l *launch, archive *archive) (Result, error) {
	known, err := json.Marshal(l.facts)
	if err == nil {
		err = os.WriteFile(archive.path(factsFile), known, 0o600)
	}
	if err != nil {
		return Result{}, err
	}
	t := a.newTranscript(l.facts, l.req.Prompt, time.Now, archive.emit)
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout := &liveOutput{transcript: t, parser: a.kind.parse(t), stop: func() { stop(errOutstayed) }}
	if l.journal != "" {
		stdout.follow(&journal{dir: l.dir, pattern: l.journal})
	}
	stderr := &proc.Tail{Limit: 8 * maxMessage}
	exit, err := a.runner.Run(running, proc.Spec{
		Argv: l.argv, Dir: l.req.Dir, Env: l.env, Sandbox: l.policy,
		Stdin: strings.NewReader(l.req.Prompt), Stdout: stdout, Stderr: stderr,
		Timeout: l.req.Timeout, Idle: l.req.Idle,
		Spool: archive.path(spoolFile), Secrets: []string{l.key},
	})
	stdout.close()

	how := ending{code: exit.ExitCode, stderr: lastBytes(strings.TrimSpace(archive.redactor.String(stderr.String())), maxMessage)}
	switch {
	case cannotStart(err, l.argv[0]):
		return Result{Failure: missingProgram(a.spec, a.kind)}, nil
	case errors.Is(err, errOutstayed):
		how.impatient, err = true, nil
	case exit.TimedOut:
		how.watchdog = timedOut(l.req.Timeout)
	case exit.Stalled:
		how.watchdog = stalled(l.req.Idle)
	default:
		how.exited = err == nil
	}
	return t.conclude(stdout.parser, how), err
}

// cannotStart tells a fault of the program from one of ours, such as a missing workspace.
func cannotStart(err error, program string) bool {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, syscall.ENOEXEC) {
		return true
	}
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && failed.Op == "fork/exec" && filepath.Base(failed.Path) == filepath.Base(program) &&
		(errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist))
}

func (a *programAgent) newTranscript(known facts, prompt string, now func() time.Time, emit func(Event)) *transcript {
	return &transcript{
		facts: known, prompt: prompt, prices: a.spec.Prices, loginCure: loginCure(a.spec, a.kind),
		now: now, emit: emit, result: Result{Model: a.spec.Model},
	}
}

func (a *programAgent) Recover(archive string) (Result, bool) {
	if result, ok := readJSON[Result](filepath.Join(archive, resultFile)); ok {
		return result, true
	}
	spool := filepath.Join(archive, spoolFile)
	output, code, exited, err := proc.ReadSpool(spool)
	if err != nil {
		return Result{Usage: spend.Usage{CostUnknown: !errors.Is(err, fs.ErrNotExist)}}, false
	}
	defer output.Close()
	written := time.Now()
	if info, err := os.Stat(spool); err == nil {
		written = info.ModTime()
	}
	known, _ := readJSON[facts](filepath.Join(archive, factsFile))
	prompt, _ := os.ReadFile(filepath.Join(archive, promptFile))
	t := a.newTranscript(known, string(prompt), func() time.Time { return written }, func(Event) {})
	replay := &liveOutput{transcript: t, parser: a.kind.parse(t), stop: func() {}}
	_, err = io.Copy(replay, output)
	replay.close()

	// A journal went with the call's private folder, but what it said is among the events.
	if seen := lastUsage(archive); seen.Tokens() > t.result.Usage.Tokens() && (!t.ended || t.result.Failure != nil) {
		t.result.Usage = seen
	}
	result := t.conclude(replay.parser, ending{exited: exited, code: code})
	// A CLI that is killed may report an error on its way out. Only success counts without an exit.
	if finished := exited || t.ended && result.Failure == nil; err != nil || !finished {
		return Result{Usage: result.Usage}, false
	}
	result.Answer, result.HooksLive = boundAnswer(result.Answer), disk.Exists(filepath.Join(archive, hooksFile))
	return result, true
}
