// Package engine runs the embedded Temporal server and its Web UI, one per state directory.
package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Endpoint says how to reach a live engine. It is an alias so that a package can name the same type
// without linking the server.
type Endpoint = struct {
	Address, Namespace, Token, UIURL string
	PID                              int
}

// The files in an engine's folder.
const (
	// endpointFile exists, locked by the engine, exactly while that engine accepts calls.
	endpointFile = "endpoint.json"
	accessFile   = "access.json"
	databaseFile = "temporal.db"
	logFile      = "engine.log"
	// serveLock keeps a second server off the database, which would split its brain.
	serveLock = "serve.lock"
	// startLock lets one of many racing callers start the engine.
	startLock = "start.lock"
	// holdLock is shared by clients. Its modification time is when the engine was last wanted.
	holdLock = "hold.lock"
)

const (
	idleVariable = "DUALRING_ENGINE_IDLE"
	// readyVariable tells the engine to close readyDescriptor once it is healthy.
	readyVariable   = "DUALRING_ENGINE_NOTIFY"
	readyDescriptor = 3

	startLimit = 2 * time.Minute
	stopGrace  = 10 * time.Second
	// startAttempts allows for another program taking a port between our choosing and binding it.
	startAttempts = 3
	maxLogSize    = 8 << 20
	maxLogQuote   = 1000
)

// Engine is the engine of one folder, running or not.
type Engine struct{ dir string }

// New returns the engine that keeps its files in dir, a child of the state directory.
func New(dir string) *Engine { return &Engine{dir: dir} }

func (e *Engine) path(name string) string { return filepath.Join(e.dir, name) }

// Status returns the endpoint if the engine is running. It starts nothing.
func (e *Engine) Status() (endpoint Endpoint, running bool, err error) {
	endpoint, file, err := e.openLive()
	if file == nil {
		return Endpoint{}, false, err
	}
	return endpoint, true, file.Close()
}

// openLive returns the open endpoint file, or nil if no engine has it locked.
func (e *Engine) openLive() (Endpoint, *os.File, error) {
	var endpoint Endpoint
	file, err := os.Open(e.path(endpointFile))
	if errors.Is(err, fs.ErrNotExist) {
		return endpoint, nil, nil
	} else if err != nil {
		return endpoint, nil, err
	}
	abandoned, err := tryLock(file, shared)
	if err == nil && !abandoned {
		if err = json.NewDecoder(file).Decode(&endpoint); err == nil {
			return endpoint, file, nil
		}
		err = fmt.Errorf("%s is damaged: %w; delete it, and the engine will restart", file.Name(), err)
	}
	return Endpoint{}, nil, errors.Join(err, file.Close())
}

// Ensure returns the live engine, first starting it in the background if need be.
func (e *Engine) Ensure(ctx context.Context) (Endpoint, error) {
	if endpoint, running, err := e.Status(); running || err != nil {
		e.touch()
		return endpoint, err
	}
	if _, err := idleLimit(); err != nil {
		return Endpoint{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	turn, err := e.lock(ctx, startLock, exclusive)
	if err != nil {
		return Endpoint{}, fmt.Errorf("waiting for the engine to start: %w", err)
	}
	defer turn.Close()

	var said string
	for attempt := 0; ; attempt++ {
		if endpoint, running, err := e.Status(); running || err != nil {
			return endpoint, err
		}
		// An engine that says nothing was killed while starting, and deserves another try.
		if attempt == startAttempts || said != "" && !strings.Contains(said, syscall.EADDRINUSE.Error()) {
			return Endpoint{}, fmt.Errorf("the engine did not start (its log is %s): %s", e.path(logFile), said)
		}
		if said, err = e.spawn(ctx); err != nil {
			return Endpoint{}, fmt.Errorf("starting the engine (its log is %s): %w", e.path(logFile), err)
		}
	}
}

// spawn starts an engine, waits until it is healthy or gone, and returns the end of what it logged.
func (e *Engine) spawn(ctx context.Context) (said string, err error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	dir, err := filepath.Abs(e.dir)
	if err != nil {
		return "", err
	}
	log, start, err := e.openLog()
	if err != nil {
		return "", err
	}
	defer log.Close()
	ready, notify, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer ready.Close()

	cmd := exec.Command(program, "engine", "serve") // The engine outlives its starter.
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.ExtraFiles = []*os.File{notify}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Env = []string{"DUALRING_HOME=" + filepath.Dir(dir), readyVariable + "=1"}
	for _, name := range []string{"HOME", "TZ", "GOCOVERDIR", idleVariable} {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	if err := errors.Join(cmd.Start(), notify.Close()); err != nil {
		return "", err
	}
	go func() { _ = cmd.Wait() }()

	defer context.AfterFunc(ctx, func() { _ = ready.SetReadDeadline(time.Now()) })()
	if _, err := io.Copy(io.Discard, ready); err != nil {
		return "", errors.Join(ctx.Err(), err)
	}
	info, err := log.Stat()
	if err != nil {
		return "", err
	}
	quote, err := io.ReadAll(io.NewSectionReader(log, max(start, info.Size()-maxLogQuote), maxLogQuote))
	return strings.TrimSpace(string(quote)), err
}

// openLog opens the log for appending and returns its size. A long log is first set aside.
func (e *Engine) openLog() (*os.File, int64, error) {
	path, size := e.path(logFile), int64(0)
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	if size > maxLogSize && os.Rename(path, path+".old") == nil {
		size = 0
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	return file, size, err
}

// Hold keeps the engine from idling out until release is called or this process ends.
// Call it before Ensure.
func (e *Engine) Hold() (release func(), err error) {
	file, err := e.lock(context.Background(), holdLock, shared)
	if err != nil {
		return nil, err
	}
	e.touch()
	return func() {
		e.touch()
		_ = file.Close()
	}, nil
}

// touch restarts the idle clock. If it fails, the engine merely leaves early.
func (e *Engine) touch() {
	now := time.Now()
	_ = os.Chtimes(e.path(holdLock), now, now)
}

// Stop ends the engine and waits until it has gone. A stopped engine is no error.
func (e *Engine) Stop(ctx context.Context) error {
	endpoint, file, err := e.openLive()
	if file == nil {
		return err
	}
	defer file.Close()
	if err := syscall.Kill(endpoint.PID, syscall.SIGTERM); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("stopping the engine, process %d: %w", endpoint.PID, err)
	}
	// Every commit is on disk, so killing an engine that does not answer loses nothing.
	kill := time.AfterFunc(stopGrace, func() { _ = syscall.Kill(endpoint.PID, syscall.SIGKILL) })
	defer kill.Stop()
	return waitLock(ctx, file, shared)
}
