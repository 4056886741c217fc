// Package testenv tells tests what the machine offers.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Need returns the path of a tool. Without it the test is skipped, or fails in CI, which installs them all.
func Need(t testing.TB, tool string) string {
	t.Helper()
	path, err := exec.LookPath(tool)
	if err != nil {
		Missing(t, tool+" is not installed")
	}
	return path
}

// Missing skips the test for the given reason, or fails it in CI.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI must not skip: %s", reason)
	}
	t.Skip(reason)
}
