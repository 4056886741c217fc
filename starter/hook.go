package starter

import (
	"github.com/spf13/cobra"

	"github.com/dualring/dualring/internal/agent"
)

// hookCommand is what agent CLIs run around each edit.
func (a *app) hookCommand() *cobra.Command {
	return &cobra.Command{
		Use: "hook", Hidden: true, DisableFlagParsing: true,
		// A hook's environment may have no home, and it needs none.
		PersistentPreRunE: func(*cobra.Command, []string) error { return nil },
		RunE:              func(_ *cobra.Command, args []string) error { return exitCode(agent.HookMain(args, a.In, a.Out)) },
	}
}
