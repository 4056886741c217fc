package config_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/testenv"
)

func isolate(t *testing.T) string {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	return home
}

func TestNoSettingsAreNeeded(t *testing.T) {
	isolate(t)
	s, err := config.Load(config.Layers{})
	require.NoError(t, err)
	require.Equal(t, loop.DefaultLimits(), s.Limits.ForLoop())
	require.True(t, s.TDD && s.Sandbox.Enabled && s.Gates.Mutation)
}

func TestLaterLayersWin(t *testing.T) {
	home := isolate(t)
	testenv.WriteFile(t, config.UserFile(), "limits: {steps: 1, inner: 2, time: 3m, cost: 4}\nsandbox: {write: [~/cache]}")
	explicit := testenv.WriteFile(t, filepath.Join(home, "x", "s.yaml"), "limits: {time: 30m}\nagents: {a: {kind: command, command: [./a.sh, ./arg]}}")
	t.Setenv("DUALRING_MAX_STEPS", "1000")
	s, err := config.Load(config.Layers{Repository: []byte("\ufefflimits:\r\n  inner: 20\r\n  time: 1h\r\n"), Explicit: explicit})
	require.NoError(t, err)
	limits := s.Limits.ForLoop()
	require.Equal(t, []any{1000, 20, 30 * time.Minute, 4.0, true}, []any{limits.Steps, limits.Inner, limits.Time, limits.Cost, limits.CapNotional})
	require.Equal(t, []string{filepath.Join(home, "x", "a.sh"), "./arg"}, s.Agents["a"].Command)
	require.Equal(t, []string{filepath.Join(home, "cache")}, s.Sandbox.Write)
}

func TestBadSettingsNameTheCause(t *testing.T) {
	isolate(t)
	for text, want := range map[string]string{
		"tdd: true\nlimits:\n  stpes: 3":   `dualring.yaml: line 3: unknown key "stpes"`,
		"TDD: false":                       "keys are in lower case",
		"limits: {time: 120}":              "expected a duration with its unit",
		"limits: {steps: 0}":               "limits.steps (--max-steps) must be at least 1",
		"limits: {cost: .nan}":             "limits.cost",
		"setup: npm ci":                    "expected a list",
		"tdd: true\n---\nrefactor: false":  "line 2: a second YAML document",
		"a: [":                             "not valid YAML",
		"sandbox: {enabled: false}":        `cannot set "sandbox"`,
		"<<: {agents: {a: {kind: codex}}}": `cannot set "agents"`,
		"copy: [../.ssh/id]":               "inside the repository",
		"gates: {commands: [{name: a}]}":   `"a" needs a command`,
	} {
		_, err := config.Load(config.Layers{Repository: []byte(text)})
		require.ErrorContains(t, err, want, text)
	}
}
