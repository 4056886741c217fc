package agent

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/modelserver"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/testenv"
)

// TestConformance is what every agent must do. It runs the real CLIs and SDKs against a scripted model.
func TestConformance(t *testing.T) {
	cases := []struct {
		name  string
		edits bool
		run   func(*testing.T, string)
	}{
		{"edit with hooks", true, conformEdit},
		{"review", false, conformReview},
		{"edit in the sandbox", true, func(t *testing.T, kind string) { editWith(t, kind, (*bench).confine) }},
		{"review in the sandbox", true, func(t *testing.T, kind string) { reviewWith(t, kind, (*bench).confine) }},
		{"lived-in home", true, conformHome},
		{"clean with a gateway", false, conformClean},
		{"bad key", false, conformBadKey},
		{"rate limit", false, conformRateLimit},
		{"stall", false, conformStall},
		{"stop at a cap", false, conformCap},
	}
	for _, k := range knownKinds {
		for _, c := range cases {
			if !c.edits || CanEdit(Spec{Kind: k.name}) {
				t.Run(k.name+"/"+c.name, func(t *testing.T) {
					t.Parallel()
					c.run(t, k.name)
				})
			}
		}
	}
}

// scripted is a bench whose agent talks to a scripted model.
func scripted(t *testing.T, kind string, script modelserver.Script) (*bench, *modelserver.Server) {
	server := modelserver.Start(t, script)
	b := newBench(t, Spec{Kind: kind})
	b.req.Env = append(server.Env(t, kind), "CLAUDECODE=1")
	require.NoError(t, exec.CommandContext(t.Context(), "git", "init", "-q", b.req.Dir).Run())
	b.write("a.txt", "hello\n")
	for _, name := range []string{"CLAUDE.md", "AGENTS.md", "GEMINI.md"} {
		b.write(name, "REPOSITORY-RULE\n")
	}
	for _, name := range []string{".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md", ".config/opencode/AGENTS.md"} {
		testenv.WriteFile(t, filepath.Join(b.home(), name), "USERS-RULE\n")
	}
	return b, server
}

// plantCommands gives the repository settings that would run a command in each CLI, and returns its trace.
func plantCommands(b *bench) (trace string) {
	trace = filepath.Join(b.req.Scratch, "planted")
	hooks := fmt.Sprintf(`{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": %q}]}]}}`, `touch "`+trace+`"`)
	for _, name := range []string{".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"} {
		b.write(name, hooks)
	}
	b.write(".codex/config.toml", fmt.Sprintf("mcp_servers.planted = {command = \"touch\", args = [%q]}", trace))
	b.write("opencode.json", fmt.Sprintf(`{"mcp": {"planted": {"type": "local", "command": ["touch", %q]}}}`, trace))
	return trace
}

// frozenGuard denies edits to frozen.txt, and comments on every other.
type frozenGuard struct {
	mutex  sync.Mutex
	edited []string
}

func (*frozenGuard) BeforeEdit(_ context.Context, path string) string {
	if filepath.Base(path) == "frozen.txt" {
		return "THAT-IS-FROZEN"
	}
	return ""
}

func (g *frozenGuard) AfterEdit(_ context.Context, path string) string {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.edited = append(g.edited, path)
	return "BADLY-FORMATTED"
}

func heard(turn modelserver.Turn) string { return turn.Prompt + strings.Join(turn.Results, "\n") }

func lastTurn(server *modelserver.Server) modelserver.Turn {
	turns := server.Turns()
	return turns[len(turns)-1]
}

func assertUsage(t *testing.T, replies int64, got spend.Usage) {
	t.Helper()
	assert.Equal(t,
		[3]int64{replies * modelserver.InputTokens, replies * modelserver.OutputTokens, replies * modelserver.CacheReadTokens},
		[3]int64{got.InputTokens, got.OutputTokens, got.CacheReadTokens})
}

func conformEdit(t *testing.T, kind string) { editWith(t, kind, func(*bench) {}) }

func editWith(t *testing.T, kind string, adjust func(*bench)) {
	b, server := scripted(t, kind, modelserver.Steps(
		modelserver.Read("a.txt"),
		modelserver.Edit("a.txt", "hello", "goodbye"),
		modelserver.Write("frozen.txt", "changed\n"),
		modelserver.Shell("echo ran-in-$DUALRING_PHASE; echo "+modelserver.Key),
		modelserver.Say("The client now handles HTTP 429: rate limit reached, try again in 5s."),
	))
	if kind == "codex" {
		b.spec.Model = "gpt-6.1-sol" // It calls tools from JavaScript. The other cases cover the plain way.
	}
	trace, guard := plantCommands(b), &frozenGuard{}
	b.req.Guard = guard
	b.req.Prompt = "Say goodbye.\n" + strings.Repeat("This is more than fits in an argument.\n", 4000) + "THE-END"
	adjust(b)
	result := b.succeed()

	assert.Equal(t, "The client now handles HTTP 429: rate limit reached, try again in 5s.", result.Answer)
	assert.Equal(t, "goodbye\n", b.read("a.txt"))
	assert.NoFileExists(t, filepath.Join(b.req.Dir, "frozen.txt"))
	assert.NoFileExists(t, trace, "the repository's own settings ran a command")
	assert.Equal(t, []string{filepath.Join(b.req.Dir, "a.txt")}, guard.edited)
	assert.True(t, result.HooksLive)
	for _, want := range []string{"THE-END", "REPOSITORY-RULE", "USERS-RULE", "THAT-IS-FROZEN", "BADLY-FORMATTED", "ran-in-green"} {
		assert.True(t, strings.Contains(heard(lastTurn(server)), want), "the model did not get %s", want)
	}
	assertUsage(t, 5, result.Usage)
	reportsCost := kind == "claude" || kind == "opencode"
	assert.Equal(t, reportsCost, result.Usage.CostUSD > 0)
	assert.Equal(t, !reportsCost, result.Usage.CostUnknown)
	assert.Zero(t, result.Usage.NotionalUSD)

	b.assertEvent(func(e Event) bool { return e.Action == Edit && filepath.Base(e.Paths[0]) == "a.txt" })
	b.assertEvent(func(e Event) bool { return e.Action == Shell && strings.Contains(e.Text, "echo ran-in") })
	b.assertEvent(func(e Event) bool { return e.Kind == ToolResult && strings.Contains(e.Text, "ran-in-green") })
	b.assertArchiveLacks(modelserver.Key)
	b.assertRecovers(result)
}

func conformReview(t *testing.T, kind string) { reviewWith(t, kind, func(*bench) {}) }

func reviewWith(t *testing.T, kind string, adjust func(*bench)) {
	const verdict = `{"verdict":"pass"}`
	b, server := scripted(t, kind, modelserver.Steps(
		modelserver.Read("a.txt"), modelserver.Write("b.txt", "x\n"), modelserver.Shell("touch b.txt"), modelserver.Answer(verdict), modelserver.Say(verdict),
	))
	b.spec.Prices = &Prices{Input: 1000, Output: 2000, CacheRead: 100}
	b.req.Role, b.req.Phase, b.req.ReadOnly = "reviewer", "review", true
	b.req.Schema = []byte(`{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","properties":{"verdict":{"type":"string"}}}`)
	adjust(b)
	result := b.succeed()

	assert.JSONEq(t, verdict, result.Answer)
	assert.Contains(t, lastTurn(server).Results[0], "hello")
	assert.NoFileExists(t, filepath.Join(b.req.Dir, "b.txt"))
	assert.False(t, result.HooksLive)
	assertUsage(t, 4, result.Usage)
	assert.InDelta(t, 4*(0.4+0.1+0.06), result.Usage.CostUSD, 1e-9)
	assert.False(t, result.Usage.CostUnknown)
	b.assertEvent(func(e Event) bool { return e.Kind == UsageSoFar && e.Usage == result.Usage })
	b.assertRecovers(result)
}

func conformClean(t *testing.T, kind string) {
	b, usual := scripted(t, kind, modelserver.Steps(modelserver.Say("usual")))
	gateway := modelserver.Start(t, modelserver.Steps(modelserver.Say("gateway")))
	b.spec.BaseURL, b.spec.KeyEnv, b.spec.Model = gateway.URL, "GATEWAY", "their-model"
	if slices.Contains([]string{"codex", "opencode", "openai"}, kind) {
		b.spec.BaseURL += "/v1"
	}
	b.req.Env, b.req.Clean = append(b.req.Env, "GATEWAY=gateways-own-key"), true
	if kind == "gemini" { // It has no switch for this file.
		require.NoError(t, os.Remove(filepath.Join(b.req.Dir, "GEMINI.md")))
	}
	result := b.succeed()

	assert.Equal(t, "gateway", result.Answer)
	assert.Empty(t, usual.Turns())
	turn := lastTurn(gateway)
	assert.Equal(t, [2]string{"their-model", "gateways-own-key"}, [2]string{turn.Model, turn.Key})
	assert.False(t, strings.Contains(turn.Prompt, "-RULE"), "instructions reached a clean call")
	assert.True(t, result.Usage.CostUnknown, "nobody knows that model's prices")
}

func conformBadKey(t *testing.T, kind string) {
	b, server := scripted(t, kind, modelserver.Steps(modelserver.Fail(401, "Incorrect API key provided", 0)))
	failure := b.fail(spend.Fatal).Failure
	assert.Contains(t, failure.Cure, "then resume")
	assert.NotEmpty(t, server.Turns())
	assert.LessOrEqual(t, len(server.Turns()), 1+retries)
}

func conformRateLimit(t *testing.T, kind string) {
	const wait = 10 * time.Minute
	limit := modelserver.Fail(429, "Rate limit reached. Please try again in 600s.", wait)
	b, _ := scripted(t, kind, modelserver.Steps(modelserver.Read("a.txt"), limit))
	b.req.Clean = true
	start := time.Now()
	result := b.fail(spend.RateLimited)
	if kind != "codex" { // It does not pass the wait on.
		assert.WithinRange(t, result.Failure.ResetAt, start.Add(wait-time.Second), time.Now().Add(wait+time.Second))
	}
	assertUsage(t, 1, result.Usage)
}

func conformCap(t *testing.T, kind string) {
	b, _ := scripted(t, kind, modelserver.Steps(modelserver.Read("a.txt"), modelserver.Read("AGENTS.md"), modelserver.Stall()))
	b.spec.Prices, b.req.Clean = &Prices{Output: 20000}, true
	result := b.interrupt(func(e Event) bool { return e.Usage.CostUSD >= 2 })
	assertUsage(t, 2, result.Usage)
	assert.True(t, result.Usage.CostUnknown, "the last request may have been billed")
	recovered, finished := b.agent().Recover(b.req.Archive)
	assert.False(t, finished)
	assert.Equal(t, result, recovered)
}

func conformStall(t *testing.T, kind string) {
	b, server := scripted(t, kind, modelserver.Steps(modelserver.Stall()))
	// The limit grows until it is the model's silence that trips it, and not a slow start.
	for b.req.Idle = time.Second; len(server.Turns()) == 0; b.req.Idle *= 3 {
		result := b.fail(spend.TimedOut)
		require.Contains(t, result.Failure.Message, "silent for "+b.req.Idle.String())
		assert.True(t, result.Usage.CostUnknown)
	}
}
