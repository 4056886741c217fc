package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/modelserver"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/testenv"
)

func (b *bench) unsetEnv(names ...string) { (*variables)(&b.req.Env).unset(names...) }

func claudeLoginFor(token string) string {
	return fmt.Sprintf(`{"claudeAiOauth":{"accessToken":%q,"refreshToken":"r","expiresAt":4102444800000,"scopes":["user:inference"]}}`, token)
}

func TestClaudeOnASubscriptionCostsNothingReal(t *testing.T) {
	t.Parallel()
	b, server := scripted(t, "claude", modelserver.Steps(modelserver.Read("a.txt"), modelserver.Say("done")))
	b.unsetEnv("ANTHROPIC_API_KEY")
	assert.Contains(t, b.fail(spend.Fatal).Failure.Cure, "claude auth login")

	testenv.WriteFile(t, filepath.Join(b.home(), ".claude", claudeLogin), claudeLoginFor("scripted-login"))
	b.req.MaxCostUSD, b.events = 1e-6, nil
	result := b.succeed()
	assert.Equal(t, "scripted-login", lastTurn(server).Key)
	assert.Positive(t, result.Usage.CostUSD)
	assert.InDelta(t, result.Usage.CostUSD, result.Usage.NotionalUSD, 0)
	b.assertRecovers(result)
}

func TestClaudeStopsAtItsBudget(t *testing.T) {
	t.Parallel()
	b, _ := scripted(t, "claude", modelserver.Steps(modelserver.Read("a.txt")))
	b.spec.Model, b.req.MaxCostUSD = "sonnet", 0.002
	usage := b.fail(spend.Capped).Usage
	assertUsage(t, 2, usage)
	b.assertEvent(func(e Event) bool {
		share := e.Usage.CostUSD / usage.CostUSD // The estimate for the first of two like replies.
		return e.Usage.OutputTokens == modelserver.OutputTokens && share > 0.45 && share <= 0.5
	})
}

func TestClaudeLeavesAMiddlingWaitToTheLoop(t *testing.T) {
	t.Parallel()
	b, server := scripted(t, "claude", modelserver.Steps(modelserver.Fail(429, "Slow down", 45*time.Second)))
	start := time.Now()
	assert.True(t, b.fail(spend.RateLimited).Failure.ResetAt.After(start.Add(44*time.Second)))
	assert.Len(t, server.Turns(), 1)
}

// playback is an agent of this kind that prints the lines, and then runs the command.
func playback(t *testing.T, kind, then string, lines ...string) *bench {
	t.Parallel()
	b := newBench(t, Spec{Kind: kind, Command: []string{"sh", "-c", "cat stream; " + then}})
	b.write("stream", strings.Join(lines, "\n")+"\n")
	return b
}

const claudeDone = `{"type":"result","subtype":"success","result":"done","total_cost_usd":0.5,"usage":{"input_tokens":1}}`

func TestACLIThatLingersAfterItsResultIsStopped(t *testing.T) {
	long := `{"type":"user","message":{"content":[{"type":"tool_result","content":"` + strings.Repeat("x", 1<<20) + `"}]}}`
	b := playback(t, "claude", "sleep 600", "a warning that is not JSON", long, claudeDone)
	result := b.succeed()
	assert.Equal(t, Result{Answer: "done", Usage: spend.Usage{InputTokens: 1, CostUSD: 0.5}}, result)
	b.assertEvent(func(e Event) bool {
		return e.Kind == ToolResult && len(e.Text) < 2*maxEventText && strings.Contains(e.Text, "left out")
	})
	b.assertRecovers(result)
}

func TestACLIThatExitsWithoutAResultHasFailed(t *testing.T) {
	b := playback(t, "claude", "echo out of memory >&2", claudeDone[:40])
	assert.Equal(t, "the agent exited with status 0 and no result: out of memory", b.fail(spend.Crashed).Failure.Message)
}

func TestClaudeUsageLimitHasItsReset(t *testing.T) {
	b := playback(t, "claude", "exit 1",
		`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1900000000}}`,
		`{"type":"result","subtype":"success","is_error":true,"result":"You've hit your session limit · resets 3pm (Europe/Oslo)"}`)
	assert.Equal(t, int64(1900000000), b.fail(spend.RateLimited).Failure.ResetAt.Unix())
}

func TestOpencodeDoesNotCompactForEver(t *testing.T) {
	t.Parallel()
	b, _ := scripted(t, "opencode", func(turn modelserver.Turn) modelserver.Step {
		if len(turn.Tools) == 0 {
			return modelserver.Say("A summary.")
		}
		return modelserver.Steps(modelserver.Read("a.txt"), modelserver.Fail(400, "This model's maximum context length is 1000 tokens.", 0))(turn)
	})
	b.req.Timeout = 40 * time.Second
	assert.Contains(t, b.fail(spend.Crashed).Failure.Cure, "larger context")
}

func TestOpencodeDoesNotJudgeATreeThatHasPlugins(t *testing.T) {
	for name, content := range map[string]string{".opencode/plugins/p.ts": "", "opencode.jsonc": `{"plugin": ["./p.js"], /* ours */}`} {
		b := newBench(t, Spec{Kind: "opencode"})
		b.req.Role, b.req.ReadOnly = "reviewer", true
		b.write(name, content)
		assert.Contains(t, b.fail(spend.Fatal).Failure.Message, name)
	}
}

func TestGeminiKeepsTheUsersSettingsButNotTheirTools(t *testing.T) {
	file := filepath.Join(t.TempDir(), "settings.json")
	testenv.WriteFile(t, file, "\uFEFF{ // mine\r\n"+`"general": {"vimMode": true, "plan": {"enabled": true}}, "tools": {"core": ["write_file"]}}`)
	var ours geminiSettings
	ours.Tools.Core = []string{"glob"}
	merged, err := overlayGemini(file, ours)
	require.NoError(t, err)
	for _, want := range []string{`"vimMode":true`, `"plan":{"enabled":false}`, `"core":["glob"]`} {
		assert.Contains(t, string(merged), want)
	}
}

func TestAPIAgentIsNoCoder(t *testing.T) {
	b, server := scripted(t, "openai", modelserver.Steps(modelserver.Say("done")))
	b.req.Role = "coder"
	assert.Contains(t, b.fail(spend.Fatal).Failure.Cure, "roles.coder")
	assert.Empty(t, server.Turns())
}

func TestAProvidersKeyIsNotSentToAnotherServer(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", modelserver.Key)
	b, server := scripted(t, "openai", modelserver.Steps(modelserver.Say("done")))
	b.spec.BaseURL, b.spec.Model = server.URL+"/v1", "local"
	b.succeed()
	assert.Empty(t, lastTurn(server).Key)
}

func TestFileToolsStayInTheFolder(t *testing.T) {
	b := newBench(t, Spec{})
	outside := filepath.Join(b.req.Scratch, "outside.txt")
	testenv.WriteFile(t, outside, "two secrets\n")
	require.NoError(t, os.Symlink(outside, filepath.Join(b.req.Dir, "link")))
	b.write("src/a.txt", "one\r\ntwo\r\n")
	b.write(".git/config", "two\n")
	b.write("big.txt", strings.Repeat("line\n", 1<<20))
	root, err := os.OpenRoot(b.req.Dir)
	require.NoError(t, err)
	defer root.Close()
	run := func(tool, arguments string) string {
		output, failed := runFileTool(t.Context(), root, tool, []byte(arguments))
		if failed {
			assert.NotContains(t, output, "secrets")
			return "failed"
		}
		return output
	}
	assert.Equal(t, "2\ttwo\n", run("read_file", fmt.Sprintf(`{"path": %q, "from_line": 2}`, filepath.Join(b.req.Dir, "src/a.txt"))))
	assert.Equal(t, "big.txt\nlink\nsrc/a.txt\n", run("list_files", `{"path": "."}`))
	assert.Equal(t, "src/a.txt:2:two\n", run("search", `{"pattern": "tw."}`))
	assert.Less(t, len(run("read_file", `{"path": "big.txt"}`)), maxToolOutput+100)
	for _, path := range []string{outside, "link", "../it's scratch/outside.txt", "src"} {
		assert.Equal(t, "failed", run("read_file", fmt.Sprintf(`{"path": %q}`, path)), path)
	}
	assert.Equal(t, "failed", run("list_files", `{"path": ".."}`))
}
