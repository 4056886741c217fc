package cast_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/cast"
	"github.com/dualring/dualring/internal/testenv"
)

func TestOnlyAKnownFamilyIsFoundAsAChallenger(t *testing.T) {
	for second, want := range map[string][]string{"codex": {"codex"}, "opencode": nil} {
		bin := t.TempDir()
		for _, name := range []string{"claude", second} {
			testenv.WriteFile(t, filepath.Join(bin, name), "#!/bin/sh\n")
		}
		filled, err := cast.Fill(config.Defaults(0), []string{"PATH=" + bin})
		require.NoError(t, err)
		require.Equal(t, want, filled.Roles.Challengers, second)
	}
}
