// Package starter is the command line: it parses, starts or steers a run, and shows it.
package starter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/startup"
	"github.com/dualring/dualring/internal/view"
)

// Streams are the process's standard streams.
type Streams struct{ In, Out, Err *os.File }

// app is what every command works with.
type app struct {
	Streams
	store     record.Store
	newEngine func(dir string) cluster.Engine
	// json and repo are the flags that every command takes.
	json bool
	repo string
}

// exitCode is the error of a command that has already said all there is to say.
type exitCode int

const (
	exitFailed      exitCode = 1
	exitUsage       exitCode = 2
	exitSuspended   exitCode = 3
	exitInterrupted exitCode = 130
)

func (code exitCode) Error() string { return fmt.Sprintf("exit code %d", int(code)) }

// Main runs one command, and returns its exit code.
func Main(args []string, streams Streams, newEngine func(dir string) cluster.Engine) int {
	startup.Done()
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	// A second Ctrl-C ends the process at once, which a run survives too.
	context.AfterFunc(ctx, stop)
	a := &app{Streams: streams, newEngine: newEngine}
	root := a.rootCommand()
	root.SetArgs(args)
	var code exitCode
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
	case errors.As(err, &code):
	case ctx.Err() != nil:
		code = exitInterrupted
	default:
		view.Printf(a.Err, "dualring: %s\n", redact(err.Error()))
		code = exitUsage
	}
	return int(code)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "dualring",
		Short: "Run a coding agent until its work has earned trust, or learn exactly why not",
		Long: `dualring runs your coding agent in two rings: deterministic gates inside, and independent review
outside. It hands back a branch that passed both, or an exact account of why not. Your checkout is
never written.

Exit codes: 0 converged or passed, 1 did not, 2 bad usage or set-up, 3 suspended, 130 interrupted.`,
		Example:      "  dualring demo\n  dualring run \"add CSV export\"\n  dualring check --base main",
		Version:      version(),
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) (err error) {
			a.store.Home, err = config.Home()
			return err
		},
	}
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())
	})
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON document on standard output")
	root.PersistentFlags().StringVar(&a.repo, "repo", ".", "the repository's folder; for run, also a URL to clone")
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, command := range commands {
			command.GroupID = id
			root.AddCommand(command)
		}
	}
	group("work", "Do work:", a.runCommand(), a.probeCommand(), a.resumeCommand(), a.cancelCommand(), a.checkCommand(), a.workerCommand(), a.evalCommand())
	group("look", "Look at runs:", a.listCommand(), a.statusCommand(), a.watchCommand(), a.logsCommand(), a.diffCommand(), a.reportCommand(), a.recordCommand(), a.uiCommand())
	group("setup", "Set up and tidy:", a.demoCommand(), a.doctorCommand(), a.initCommand(), a.blueprintCommand(), a.gradeCommand(), a.cleanCommand(), a.engineCommand(), a.schemaCommand(), a.versionCommand())
	return root
}

func (a *app) engine() cluster.Engine { return a.newEngine(filepath.Join(a.store.Home, "engine")) }

// say tells the person something that is not the command's result.
func (a *app) say(format string, args ...any) { view.Printf(a.Err, format+"\n", args...) }

// print gives the command's result: as JSON if that was asked for, and else for a person.
func (a *app) print(value any, forPerson func(io.Writer)) error {
	if !a.json {
		forPerson(a.Out)
		return nil
	}
	return a.printJSON(value)
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.Out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// attended reports whether there is a person to ask.
func (a *app) attended() bool { return isTerminal(a.In) && isTerminal(a.Err) }
