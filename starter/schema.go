package starter

import (
	"github.com/spf13/cobra"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/record"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema settings|record", Short: "Print the JSON Schema of dualring.yaml or of the run record",
		Example:   "  dualring schema settings > dualring.schema.json",
		ValidArgs: []cobra.Completion{"settings", "record"}, Args: cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, args []string) error {
			_, err := a.Out.Write(map[string][]byte{"settings": config.Schema, "record": record.Schema}[args[0]])
			return err
		},
	}
}
