package testenv

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// GoldenJSON requires a file to hold the value, or with update rewrites it.
func GoldenJSON(t testing.TB, path string, value any, update bool) {
	t.Helper()
	want, err := json.MarshalIndent(value, "", "  ")
	require.NoError(t, err)
	if update {
		require.NoError(t, os.WriteFile(path, append(want, '\n'), 0o644))
	}
	saved, err := os.ReadFile(path)
	require.NoError(t, err)
	require.JSONEq(t, string(want), string(saved), "run this test with -update")
}

// WriteFile makes a file and its folders, and returns its path. A script, which starts with #!, is executable.
func WriteFile(t testing.TB, path, text string) string {
	t.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), mode))
	return path
}
