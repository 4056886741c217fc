package gatetest

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/proc"
)

// Job is a checkout of the files with the project at its root, for testing a language or reader by itself.
func Job(t testing.TB, files Files) lang.Job {
	t.Helper()
	repo := NewRepo(t, files)
	snapshot, err := lang.Open(t.Context(), repo, repo.BaseTree())
	require.NoError(t, err)
	root, err := filepath.EvalSymlinks(repo.root)
	require.NoError(t, err)
	return lang.Job{Root: root, Project: ".", Diff: lang.Diff{From: snapshot, To: snapshot}, Scratch: t.TempDir(), Environ: os.Environ(), Shell: plainShell{}}
}

type plainShell struct{}

func (plainShell) Run(ctx context.Context, cmd lang.Command) (lang.Output, error) {
	tail := &proc.Tail{Limit: 64 << 10}
	spec := proc.Spec{
		Argv: cmd.Argv, Dir: cmd.Dir, Env: append(append(os.Environ(), "PWD="+cmd.Dir), cmd.Env...),
		Stdin: cmd.Stdin, Stdout: tail, Stderr: tail, Timeout: cmd.Limit,
	}
	if cmd.Stdout != nil || cmd.Stderr != nil {
		spec.Stdout = cmd.Stdout
	}
	if cmd.Stderr != nil {
		spec.Stderr = io.MultiWriter(tail, cmd.Stderr)
	}
	result, err := proc.Local{}.Run(ctx, spec)
	return lang.Output{Result: result, Tail: tail.String()}, err
}
