package modelserver

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/testenv"
)

// Key is the dummy credential in Env.
const Key = "scripted-dummy-key-0123456789"

// programs are where npm puts each CLI, for a platform such as linux-x64. Without install scripts, the
// launchers of the native ones do not work.
var programs = map[string]string{
	"claude":   "@anthropic-ai/claude-code-PLATFORM/claude",
	"codex":    "@openai/codex-PLATFORM/vendor/*/bin/codex",
	"gemini":   "@google/gemini-cli/bundle/gemini.js",
	"opencode": "opencode-PLATFORM/bin/opencode",
}

// pinnedCLI returns the pinned copy of claude, codex, gemini or opencode, from tools/agents or the folder in
// DUALRING_TEST_AGENTS. Without it the test is skipped, or fails in CI.
func pinnedCLI(t testing.TB, kind string) string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	folder := cmp.Or(os.Getenv("DUALRING_TEST_AGENTS"), filepath.Join(filepath.Dir(source), "..", "..", "tools", "agents"))
	platform := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	found, err := filepath.Glob(filepath.Join(folder, "node_modules", strings.Replace(programs[kind], "PLATFORM", platform, 1)))
	if err != nil || len(found) == 0 {
		testenv.Missing(t, "the pinned "+kind+" is not installed: run `npm install --ignore-scripts` in tools/agents")
	}
	if kind == "gemini" {
		testenv.Need(t, "node")
	}
	return found[0]
}

// Env returns a cleared environment in which agents of these kinds talk to the server. HOME is fresh, and
// PATH has the machine's tools, but of agent CLIs only the pinned copies of these kinds.
func (s *Server) Env(t testing.TB, kinds ...string) []string {
	t.Helper()
	home, bin := t.TempDir(), t.TempDir()
	env := []string{"HOME=" + home, "LANG=C.UTF-8", "PATH=" + bin + ":" + PathWithoutAgents(t)}
	for _, kind := range kinds {
		if _, isCLI := programs[kind]; isCLI {
			require.NoError(t, os.Symlink(pinnedCLI(t, kind), filepath.Join(bin, kind)))
		}
		variables, file, settings := s.setUp(kind)
		env = append(env, variables...)
		if file != "" {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, file)), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(home, file), []byte(settings), 0o600))
		}
	}
	return env
}

// setUp is what a user would do to point an agent at a gateway and keep it from calling anywhere else.
func (s *Server) setUp(kind string) (variables []string, file, settings string) {
	switch kind {
	case "claude", "anthropic":
		return []string{"ANTHROPIC_BASE_URL=" + s.URL, "ANTHROPIC_API_KEY=" + Key, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}, "", ""
	case "openai":
		return []string{"OPENAI_BASE_URL=" + s.URL + "/v1", "OPENAI_API_KEY=" + Key}, "", ""
	case "codex":
		return []string{"SCRIPTED_KEY=" + Key}, ".codex/config.toml", fmt.Sprintf(`model = "gpt-5.5"
model_provider = "scripted"
web_search = "disabled"
analytics.enabled = false
model_providers.scripted = {name = "scripted", base_url = "%s/v1", env_key = "SCRIPTED_KEY", wire_api = "responses", request_max_retries = 0, stream_max_retries = 1}
`, s.URL)
	case "gemini":
		return []string{"GOOGLE_GEMINI_BASE_URL=" + s.URL, "GEMINI_API_KEY=" + Key}, ".gemini/settings.json",
			`{"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-pro"},
			  "privacy": {"usageStatisticsEnabled": false}}`
	case "opencode":
		variables = []string{"SCRIPTED_KEY=" + Key, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true"}
		return variables, ".config/opencode/opencode.json", fmt.Sprintf(`{"$schema": "https://opencode.ai/config.json",
			"model": "scripted/deepseek-chat", "enabled_providers": ["scripted"],
			"provider": {"scripted": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": "{env:SCRIPTED_KEY}"},
			  "models": {"deepseek-chat": {"cost": {"input": 3, "output": 15, "cache_read": 0.3}}}}}}`, s.URL)
	}
	return nil, "", ""
}

// PathWithoutAgents is our PATH, with links to the other programs in place of each folder that has an agent CLI.
func PathWithoutAgents(t testing.TB) string {
	isAgent := func(entry os.DirEntry) bool { return programs[entry.Name()] != "" }
	folders := filepath.SplitList(os.Getenv("PATH"))
	for i, folder := range folders {
		entries, _ := os.ReadDir(folder)
		if !slices.ContainsFunc(entries, isAgent) {
			continue
		}
		folders[i] = t.TempDir()
		for _, entry := range slices.DeleteFunc(entries, isAgent) {
			require.NoError(t, os.Symlink(filepath.Join(folder, entry.Name()), filepath.Join(folders[i], entry.Name())))
		}
	}
	return strings.Join(folders, ":")
}
