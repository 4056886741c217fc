package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"
)

const defaultIdle = 10 * time.Minute

// Serve runs the engine in this process until it is idle, signalled or cancelled.
func (e *Engine) Serve(ctx context.Context) (err error) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	// The engine stays resident beside the user's builds, so it trades a little CPU for a smaller heap.
	debug.SetGCPercent(60)
	idle, err := idleLimit()
	if err != nil {
		return err
	}
	claim, err := e.claim(ctx)
	if err != nil {
		return err
	}
	defer claim.Close()
	// Closed after the server has stopped, which is what Stop waits for.
	published, err := os.OpenFile(e.path(endpointFile+".new"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer published.Close()

	if err := prepareDatabase(ctx, e.path(databaseFile), migrations); err != nil {
		return err
	}
	access, listener, err := e.openAccess(ctx)
	if err != nil {
		return err
	}
	defer listener.Close()
	server, err := startServer(ctx, e.path(databaseFile), access)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.stop()) }()
	ui, err := newUI(server.reader, access, e.touch)
	if err != nil {
		return err
	}
	go func() { _ = ui.Serve(listener) }()
	defer ui.Close()

	hold, err := e.openLock(holdLock)
	if err != nil {
		return err
	}
	err = e.publish(published, Endpoint{
		Address: server.address, Namespace: namespace, Token: access.Admin, PID: os.Getpid(),
		UIURL: fmt.Sprintf("http://%s/?token=%s", listener.Addr(), access.Reader),
	})
	if err == nil {
		err = e.awaitIdle(ctx, idle, hold, published)
	}
	// The endpoint goes before the hold is let go, so that a client which has a hold never gets a
	// departing engine from Ensure.
	if e.isPublished(published) {
		err = errors.Join(err, os.Remove(e.path(endpointFile)))
	}
	return errors.Join(err, hold.Close())
}

func idleLimit() (time.Duration, error) {
	text := os.Getenv(idleVariable)
	if text == "" {
		return defaultIdle, nil
	}
	idle, err := time.ParseDuration(text)
	if err != nil || idle < 0 {
		return 0, fmt.Errorf("%s is %q: give a duration such as 10m, or 0 to keep the engine running", idleVariable, text)
	}
	return idle, nil
}

// claim takes the database, waiting for an engine that is on its way in or out.
func (e *Engine) claim(ctx context.Context) (*os.File, error) {
	file, err := e.openLock(serveLock)
	if err != nil {
		return nil, err
	}
	for err == nil {
		var ours bool
		if ours, err = tryLock(file, exclusive); ours {
			return file, nil
		}
		if other, running, _ := e.Status(); running {
			err = fmt.Errorf("the engine is already running, as process %d", other.PID)
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil, errors.Join(err, file.Close())
}

// publish locks the file before it gets its name, so that a locked endpoint is never a stale one.
func (e *Engine) publish(file *os.File, endpoint Endpoint) error {
	e.touch()
	if err := errors.Join(flock(file, exclusive), json.NewEncoder(file).Encode(endpoint)); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), e.path(endpointFile)); err != nil {
		return err
	}
	if os.Getenv(readyVariable) != "" {
		return syscall.Close(readyDescriptor)
	}
	return nil
}

func (e *Engine) isPublished(file *os.File) bool {
	ours, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(e.path(endpointFile))
	return err == nil && os.SameFile(ours, named)
}

// awaitIdle returns when the engine should go: cancelled, its folder removed, or idle, in which case
// hold is left locked against new clients.
func (e *Engine) awaitIdle(ctx context.Context, idle time.Duration, hold, published *os.File) error {
	period := time.Second
	if idle > 0 {
		period = min(period, idle/4+time.Millisecond)
	}
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for e.isPublished(published) {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		unheld, err := tryLock(hold, exclusive)
		if err != nil {
			return err
		}
		if !unheld {
			e.touch()
			continue
		}
		info, err := hold.Stat()
		if err != nil || idle > 0 && time.Since(info.ModTime()) >= idle {
			return err
		}
		if err := flock(hold, syscall.LOCK_UN); err != nil {
			return err
		}
	}
	return nil
}
