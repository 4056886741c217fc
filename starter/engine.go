package starter

import (
	"context"
	"errors"
	"io"
	"net/url"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/view"
)

// engineStatus leaves the engine's token out: it is in the state directory, for those who may read that.
type engineStatus struct {
	Running   bool   `json:"running"`
	Address   string `json:"address,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	UI        string `json:"ui_url,omitempty"`
	PID       int    `json:"pid,omitempty"`
}

func (a *app) engineCommand() *cobra.Command {
	cmd := parentCommand("engine", "Start, stop or look at the embedded Temporal server")
	cmd.Long = "The engine starts by itself when a command needs it, and exits when it has been idle for ten minutes."
	cmd.Example = "  dualring engine status"
	add := func(name, short string, do func(context.Context) error) {
		cmd.AddCommand(&cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, Example: "  dualring engine " + name,
			RunE: func(cmd *cobra.Command, _ []string) error {
				if err := do(cmd.Context()); err != nil {
					return err
				}
				return a.showEngine()
			}})
	}
	add("start", "Start the engine", func(ctx context.Context) error {
		_, err := a.engine().Ensure(ctx)
		return err
	})
	add("stop", "Stop the engine; a run that is working starts it again", func(ctx context.Context) error { return a.engine().Stop(ctx) })
	add("status", "Say whether the engine runs, and where", func(context.Context) error { return nil })
	cmd.AddCommand(&cobra.Command{Use: "serve", Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return a.engine().Serve(cmd.Context())
	}})
	return cmd
}

func (a *app) showEngine() error {
	endpoint, running, err := a.engine().Status()
	if err != nil {
		return err
	}
	return a.print(engineStatus{running, endpoint.Address, endpoint.Namespace, endpoint.UIURL, endpoint.PID}, func(w io.Writer) {
		if running {
			view.Printf(w, "The engine is running as process %d at %s.\nIts UI is at %s\n", endpoint.PID, endpoint.Address, endpoint.UIURL)
		} else {
			view.Printf(w, "The engine is not running.\n")
		}
	})
}

func (a *app) uiCommand() *cobra.Command {
	return &cobra.Command{
		Use: "ui [ID]", Short: "Open the Temporal UI, at a run's history if one is named", Args: cobra.MaximumNArgs(1),
		Example: "  dualring ui\n  dualring ui csv-export-1a2b", ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			id := ""
			if len(args) > 0 {
				if _, err := a.store.Open(args[0]); err != nil {
					return err
				}
				id = args[0]
			}
			address, err := a.uiAddress(cmd.Context(), id)
			if err != nil {
				return err
			}
			result := struct {
				URL string `json:"url"`
			}{address}
			if err := a.print(result, func(w io.Writer) { view.Printf(w, "%s\n", address) }); err != nil || !a.attended() || a.json {
				return err
			}
			a.browse(cmd.Context(), address)
			return nil
		},
	}
}

// browse is a courtesy: the address has been printed, for where there is no browser.
func (a *app) browse(ctx context.Context, address string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	_ = proc.Interactive(ctx, opener, address)
}

func (a *app) uiAddress(ctx context.Context, id string) (string, error) {
	if outside, err := cluster.Outside(); err != nil || outside != "" {
		return "", errors.Join(err, errors.New("TEMPORAL_ADDRESS selects a cluster, which has its own UI: unset it to see the embedded engine's"))
	}
	endpoint, err := a.engine().Ensure(ctx)
	if err != nil || id == "" {
		return endpoint.UIURL, err
	}
	address, err := url.Parse(endpoint.UIURL)
	if err != nil {
		return "", err
	}
	address.Path = "/namespaces/" + endpoint.Namespace + "/workflows/" + id
	return address.String(), nil
}
