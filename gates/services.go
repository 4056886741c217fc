package gates

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/gates/lang"
)

// heldServices are services that are up. Whatever a command leaves running ends with it, so the shell
// that started them waits on its input until they are no longer wanted.
type heldServices struct {
	site    *site
	release func()
}

const (
	upMark     = "dualring: services are up"
	holdScript = `sh -c "$1" </dev/null >&2 && echo "` + upMark + `" && { read -r line; exit 0; }`
)

func (r *Runner) hasServices() bool { return r.opts.Settings.Services != Services{} }

func (r *Runner) servicesMark() string { return filepath.Join(r.opts.StateDir, "services-up") }

// startServices starts them once, from a checkout of the base that no judgment disturbs.
// A failure is an *lang.Unavailable.
func (r *Runner) startServices(ctx context.Context) error {
	commands := r.opts.Settings.Services
	if r.services != nil || !r.hasServices() {
		return nil
	}
	s, err := r.site(ctx, r.opts.Base, nil)
	if err != nil {
		return err
	}
	s.label, s.slot = "services", "services"
	if err := s.checkout(ctx); err != nil {
		return err
	}
	if err := s.setUp(ctx); err != nil {
		return err
	}
	if _, err := os.Stat(r.servicesMark()); err == nil && commands.Down != "" {
		_ = s.mustRun(ctx, "services.down", commands.Down) // what a crash left may be gone already
	}
	if err := store(r.servicesMark(), true); err != nil {
		return err
	}
	r.services = &heldServices{site: s, release: func() {}}
	if commands.Up == "" {
		return nil
	}
	if err := r.services.up(ctx, commands.Up); err != nil {
		_ = r.stopServices(context.WithoutCancel(ctx)) // the first failure is the one to tell
		return err
	}
	return nil
}

func (h *heldServices) up(ctx context.Context, command string) error {
	input, hold := io.Pipe()
	held, cancel := context.WithCancel(context.WithoutCancel(ctx))
	ready, ended := make(chan struct{}, 1), make(chan struct{})
	h.release = func() {
		_ = hold.Close()
		cancel()
		<-ended
	}
	var out lang.Output
	var err error
	sh := h.site.shell(gateSetup)
	starting, stop := context.WithTimeout(ctx, untimedGraces*defaultGrace)
	defer stop()
	sh.limit = 0
	go func() {
		defer close(ended)
		out, err = sh.Run(held, lang.Command{
			Argv: []string{"sh", "-c", holdScript, "sh", command}, Dir: h.site.workdir(), Stdin: input,
			Stdout: &lang.LineWriter{Line: func(line []byte) {
				if strings.HasSuffix(string(line), upMark) {
					ready <- struct{}{}
				}
			}},
		})
	}()
	select {
	case <-ready:
		return nil
	case <-starting.Done():
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return &lang.Unavailable{Reason: fmt.Sprintf("the services.up command `%s` did not return; make it start the services in the background", command)}
	case <-ended:
		if err != nil {
			return err
		}
		return &lang.Unavailable{Reason: fmt.Sprintf("the services.up command `%s` %s", command, ending(out))}
	}
}

// resetServices gives the next run of tests a clean state. A failure is an *lang.Unavailable.
func (r *Runner) resetServices(ctx context.Context) error {
	if err := r.startServices(ctx); err != nil || r.opts.Settings.Services.Reset == "" {
		return err
	}
	return r.services.site.mustRun(ctx, "services.reset", r.opts.Settings.Services.Reset)
}

func (r *Runner) stopServices(ctx context.Context) error {
	held := r.services
	if held == nil {
		return nil
	}
	r.services = nil
	defer held.release()
	var err error
	if down := r.opts.Settings.Services.Down; down != "" {
		err = held.site.mustRun(ctx, "services.down", down)
	}
	return errors.Join(err, os.Remove(r.servicesMark()))
}
