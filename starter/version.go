package starter

import (
	"cmp"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/internal/view"
)

// release is set by the linker for a released build.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" && info.Main.Version != "(devel)" {
		release = info.Main.Version
	}
	return cmp.Or(release, "devel")
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs, Example: "  dualring version", RunE: func(*cobra.Command, []string) error {
		result := struct {
			Version string `json:"version"`
			Go      string `json:"go"`
		}{version(), runtime.Version()}
		return a.print(result, func(w io.Writer) { view.Printf(w, "dualring %s (%s)\n", result.Version, result.Go) })
	}}
}
