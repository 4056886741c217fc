package gocache_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/gocache"
	"github.com/dualring/dualring/internal/testenv"
)

func TestReadsTheSharedCacheAndWritesOnlyItsOwn(t *testing.T) {
	dir := t.TempDir()
	shared, private := filepath.Join(dir, "shared"), filepath.Join(dir, "it's private")
	testenv.WriteFile(t, filepath.Join(dir, "m/go.mod"), "module m\n\ngo 1.24\n")
	testenv.WriteFile(t, filepath.Join(dir, "m/old/old.go"), "package old\n")
	testenv.WriteFile(t, filepath.Join(dir, "m/held/held.go"), "package held\n\nimport _ \"m/old\"\n")
	env := append(os.Environ(), "GOCACHE="+shared)
	compiled := func(env []string, pkg string) string {
		cmd := exec.Command("go", "list", "-export", "-f", "{{.Export}}", pkg)
		cmd.Dir, cmd.Env = filepath.Join(dir, "m"), env
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return filepath.Dir(filepath.Dir(string(out)))
	}
	require.Equal(t, shared, compiled(env, "./old"))

	layered, err := gocache.Private(private, env)
	require.NoError(t, err)
	assert.Equal(t, private, compiled(append(env, layered...), "./held"))
	assert.Equal(t, shared, compiled(append(env, layered...), "./old"))
}
