package sandbox

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
