// Package e2e tests the built binary as people use it, with real git, real tools and the real engine.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// binary is the one build that every test shares.
var binary = os.Getenv("DUALRING_TEST_BINARY")

func TestMain(m *testing.M) {
	if binary == "" {
		binary, _ = filepath.Abs("../bin/dualring")
		build := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../cmd/dualring")
		build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		if err := build.Run(); err != nil {
			fmt.Fprintln(os.Stderr, "cannot build dualring:", err)
			os.Exit(1)
		}
	}
	os.Exit(m.Run())
}
