package agent

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/modelserver"
	"github.com/dualring/dualring/internal/proc"
)

func TestDetectFindsCLIsInOrderAndThenKeys(t *testing.T) {
	bin := t.TempDir()
	for name, mode := range map[string]os.FileMode{"opencode": 0o700, "claude": 0o700, "codex": 0o600} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), nil, mode))
	}
	var names []string
	for _, spec := range Detect([]string{"PATH=" + bin, "OPENAI_API_KEY=k", "ANTHROPIC_API_KEY="}) {
		names = append(names, spec.Name)
	}
	assert.Equal(t, []string{"claude", "opencode", "openai"}, names)
}

func TestCheckNamesTheCure(t *testing.T) {
	env := []string{"PATH=" + t.TempDir()}
	for cure, spec := range map[string]Spec{
		"npm install -g @openai/codex":    {Kind: "codex"},
		"use command, claude":             {Kind: "cursor"},
		"set command":                     {Kind: "command"},
		"/no/agent was not found":         {Kind: "command", Command: []string{"/no/agent"}},
		"ANTHROPIC_API_KEY is not set":    {Kind: "anthropic"},
		"variable that key_env names":     {Kind: "openai", KeyEnv: "sk-pasted-by-mistake"},
		"base_url is not an address":      {Kind: "openai", BaseURL: "llm.example/v1"},
		"set model to one that the serve": {Kind: "openai", BaseURL: "https://llm.example/v1"},
	} {
		require.ErrorContains(t, Check(spec, env), cure)
	}
	assert.NoError(t, Check(Spec{Kind: "openai", BaseURL: "http://localhost:8080/v1", Model: "m"}, env), "a local server needs no key")
}

func TestFamilyIsTheModels(t *testing.T) {
	for _, c := range []struct {
		spec Spec
		want string
	}{
		{Spec{Kind: "claude"}, "anthropic"},
		{Spec{Kind: "claude", Model: "GLM-5", BaseURL: "https://llm.example"}, "zhipu"},
		{Spec{Kind: "claude", Model: "house-model", BaseURL: "https://llm.example"}, loop.UnknownFamily},
		{Spec{Kind: "opencode", Model: "openai/us.anthropic.claude-opus-5"}, "anthropic"},
		{Spec{Kind: "opencode", Family: "Claude"}, "anthropic"},
		{Spec{Kind: "opencode", Family: "Acme"}, "acme"},
		{Spec{Kind: "opencode"}, loop.UnknownFamily},
		{Spec{Kind: "openai", Model: "deepseek-r1-distill-qwen-32b"}, "deepseek"},
		{Spec{Kind: "opencode", Model: "azure/o3-mini"}, "openai"},
		{Spec{Kind: "codex", Family: "acme"}, "acme"},
	} {
		a, err := New(c.spec, nil)
		require.NoError(t, err)
		assert.Equal(t, c.want, a.Family(), c.spec)
	}
}

func TestInspectCallsNoModel(t *testing.T) {
	pinned, ok := readJSON[struct{ Dependencies map[string]string }]("../../tools/agents/package.json")
	require.True(t, ok)
	for kind, name := range map[string]string{
		"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex", "gemini": "@google/gemini-cli", "opencode": "opencode-ai",
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			server := modelserver.Start(t, modelserver.Steps(modelserver.Say("")))
			status := Inspect(t.Context(), Spec{Kind: kind}, proc.Local{}, server.Env(t, kind))
			assert.Empty(t, status.Problem)
			assert.Equal(t, pinned.Dependencies[name], status.Version)
			assert.Empty(t, server.Turns())
		})
	}
}
