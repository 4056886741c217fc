package sandbox

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/testenv"
)

func TestGoStartsNoTelemetryInAPrivateHome(t *testing.T) {
	home := Home{Parent: t.TempDir(), Env: os.Environ()}
	require.NoError(t, home.Make())
	cmd := exec.CommandContext(t.Context(), "go", "env", "GOTELEMETRY")
	cmd.Env = home.Environ()
	out, err := cmd.Output()
	require.NoError(t, err)
	assert.Equal(t, "off\n", string(out))
}

// As root it would keep it in /usr/local/share.
func TestYarnKeepsItsCacheInAPrivateHome(t *testing.T) {
	home := Home{Parent: t.TempDir(), Env: []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}}
	require.NoError(t, home.Make())
	cmd := exec.CommandContext(t.Context(), testenv.Need(t, testenv.ToolsDir("javascript/node_modules/.bin/yarn")), "cache", "dir")
	cmd.Env, cmd.Dir = home.Environ(), home.Parent
	out, err := cmd.Output()
	require.NoError(t, err)
	assert.Contains(t, string(out), home.dir())
}
