package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/modelserver"
)

func TestDoctorProvesTheHooksOfRealCLIs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.withCLIs(modelserver.Steps(modelserver.Say("ready")), "claude", "codex", "gemini", "opencode")
	said := w.sh("dualring doctor --live")
	for _, name := range []string{"claude", "codex", "gemini", "opencode"} {
		require.Regexp(t, `ok +`+name+`: `+name+` \d.*hooks loaded, answered`, said)
	}
	require.Contains(t, said, "coder claude, reviewer claude, challengers codex")
}
