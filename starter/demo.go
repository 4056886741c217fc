package starter

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/tools/txtar"

	"github.com/dualring/dualring/examples/demo"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/sandbox"
	"github.com/dualring/dualring/internal/secret"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Watch a scripted agent fail, drift, be rolled back and converge", Args: cobra.NoArgs,
		Long:    "Demo takes a sample Go repository through the real engine and gates. It needs Go and git, and no account or key.",
		Example: "  dualring demo",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context()) },
	}
}

func (a *app) demo(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "dualring-demo-")
	if err != nil {
		return err
	}
	a.repo = filepath.Join(dir, "repo")
	if err := unpackDemo(ctx, dir); err != nil {
		return fmt.Errorf("cannot make the sample repository: %w", err)
	}
	a.say("The agent in this demo is scripted: no model is called. The engine, the gates and git are real.")
	if err := sandbox.Available(); err != nil {
		a.say("There is no sandbox here (%v), so the demo's own script runs without one.", err)
		_ = os.Setenv("DUALRING_SANDBOX", "false")
	}
	a.say("Task: %s\n", demo.Task)
	run, err := a.create(ctx, runOptions{
		task: demo.Task, base: "HEAD", config: filepath.Join(dir, "settings.yaml"), yes: true, demand: undeclared,
		id: "demo-" + strings.TrimPrefix(filepath.Base(dir), "dualring-demo-"),
	})
	if err != nil {
		return err
	}
	if err := a.seeThrough(ctx, run); err != nil {
		return err
	}
	a.say("\nThe branch:   git -C %s show %s", a.repo, record.Branch(run.Spec.ID))
	if address, err := a.uiAddress(ctx, run.Spec.ID); err == nil {
		a.say("The history:  %s", address)
	}
	a.say("A real task:  cd your-repository && dualring run \"what you want done\"")
	return nil
}

func unpackDemo(ctx context.Context, dir string) error {
	files, err := txtar.FS(txtar.Parse(demo.Archive))
	if err != nil {
		return err
	}
	if err := cmp.Or(os.CopyFS(dir, files), os.Chmod(filepath.Join(dir, "agent.sh"), 0o755)); err != nil {
		return err
	}
	return commitAll(ctx, filepath.Join(dir, "repo"), "Add Slug")
}

// commitAll makes a folder of ours a repository with one commit.
func commitAll(ctx context.Context, dir, subject string) error {
	// The user's own git settings could sign, hook or refuse these commits.
	env := append(secret.ForAgents(os.Environ()), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	for _, args := range [][]string{
		{"init", "--quiet", "--initial-branch=main"}, {"add", "."},
		{"-c", "user.name=dualring", "-c", "user.email=dualring@localhost", "commit", "--quiet", "--allow-empty", "--message=" + subject},
	} {
		var output bytes.Buffer
		result, err := proc.Local{}.Run(ctx, proc.Spec{Argv: append([]string{"git"}, args...), Dir: dir, Env: env, Stderr: &output})
		if err != nil || result.ExitCode != 0 {
			return cmp.Or(err, fmt.Errorf("git %s: %s", args[0], output.String()))
		}
	}
	return nil
}
