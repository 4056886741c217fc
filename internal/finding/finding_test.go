package finding_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualring/dualring/internal/finding"
)

func TestClipBoundsWhatJSONTakes(t *testing.T) {
	require.Equal(t, "short", finding.Clip("short", 5))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", "é", "<<<<", "\x1b", "\n", `"`, "\xff", "東京"})).Draw(t, "text"), "")
		limit := rapid.IntRange(10, 60).Draw(t, "limit")
		clipped := finding.Clip(text, limit)
		encoded, err := json.Marshal(clipped)
		require.NoError(t, err)
		require.LessOrEqual(t, len(encoded)-len(`""`), limit)
		require.True(t, clipped == text || strings.HasPrefix(text, strings.TrimSuffix(clipped, "… [cut]")))
	})
}

func TestFingerprintsIgnoreWhatVariesBetweenRuns(t *testing.T) {
	of := func(line int, detail string) string {
		return finding.Finding{Gate: "g", File: "a.go", Line: line, Detail: detail}.Fingerprint()
	}
	same := of(3, "a.go:3:9: got 2 at 0xc0001 in /tmp/TestA1/x after 1.5s")
	require.Equal(t, same, of(8, "a.go:8:2: got 2 at 0xc0fff in /tmp/TestA9/y after 20ms"))
	require.NotEqual(t, same, of(3, "a.go:3:9: got 4 at 0xc0001 in /tmp/TestA1/x after 1.5s"))
}
