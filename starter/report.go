package starter

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/report"
	"github.com/dualring/dualring/internal/view"
)

func (a *app) reportCommand() *cobra.Command {
	var out string
	var markdown bool
	cmd := a.runCommandFor("report", "Write a page on which to decide whether to merge", " --out report.html", func(ctx context.Context, run *record.Run) error {
		gathered, err := a.gather(ctx, run)
		if err != nil {
			return err
		}
		write, name := gathered.HTML, "report.html"
		markdown = markdown || strings.EqualFold(filepath.Ext(out), ".md")
		if markdown {
			write, name = gathered.Markdown, "report.md"
		}
		var text bytes.Buffer
		if err := write(&text); err != nil {
			return err
		}
		if out == "-" || out == "" && markdown && !a.json {
			_, err := text.WriteTo(a.Out)
			return err
		}
		path, _ := filepath.Abs(cmp.Or(out, filepath.Join(run.Dir, name)))
		if err := os.WriteFile(path, text.Bytes(), 0o666); err != nil {
			return fmt.Errorf("cannot write the report: %w", err)
		}
		if out == "" && a.attended() && !a.json {
			defer a.browse(ctx, path)
		}
		result := struct {
			Path string `json:"path"`
		}{path}
		return a.print(result, func(w io.Writer) { view.Printf(w, "%s\n", path) })
	})
	cmd.Flags().StringVar(&out, "out", "", "the file to write, or - for standard output (default: in the run's folder, and opened)")
	cmd.Flags().BoolVar(&markdown, "markdown", false, "write the summary as Markdown")
	return cmd
}

func (a *app) gather(ctx context.Context, run *record.Run) (*report.Report, error) {
	id, err := treeAt(run, 0)
	if err != nil {
		return nil, err
	}
	var patch strings.Builder
	if err := a.writeDiff(ctx, run, id, &patch); err != nil {
		return nil, err
	}
	return report.New(run, strings.NewReader(redactorOf(run).String(patch.String())))
}
