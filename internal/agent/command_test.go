package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/spend"
)

func shellAgent(t *testing.T, script string) *bench {
	t.Parallel()
	return newBench(t, Spec{Kind: "command", Command: []string{"sh", "-c", script}})
}

func TestCommandGetsThePromptAndItsVariables(t *testing.T) {
	b := shellAgent(t, `wc -c | tr -d ' '; echo "$DUALRING_RUN $DUALRING_STEP $DUALRING_ROLE $DUALRING_PHASE $DUALRING_TASK" \
		"[$CLAUDECODE$TEMPORAL_API_KEY]" "$MY_TOKEN"; basename "$(pwd)"`)
	b.req.Task, b.req.Prompt = "2", strings.Repeat("x", 5<<20)
	b.req.Env = append(b.req.Env, "CLAUDECODE=1", "TEMPORAL_API_KEY=temporal", "MY_TOKEN=hunter2-hunter2")
	result := b.succeed()
	assert.Equal(t, "5242880\nr1 3 coder green 2 [] [REDACTED]\nmy tré\n", result.Answer)
	b.assertArchiveLacks("hunter2")
	b.assertRecovers(result)
}

func TestCommandUsage(t *testing.T) {
	for answer, want := range map[string]spend.Usage{
		`done`: {CostUnknown: true},
		`{"usage": {"input_tokens": 7, "output_tokens": 2, "cost_usd": 0.5}}`: {InputTokens: 7, OutputTokens: 2, CostUSD: 0.5},
		`{"usage": {"cost_usd": 0}}`:                                          {},
		`{"usage": {"input_tokens": 7}}`:                                      {InputTokens: 7, CostUnknown: true},
		`{"usage": {"cost_usd": "1"}}`:                                        {CostUnknown: true},
		`{"usage": {"input_tokens": -7, "cost_usd": -1}}`:                     {CostUnknown: true},
		`{"usage": {"input_tokens": 1e30, "cost_usd": 1e0}}`:                  {InputTokens: 1e15, CostUSD: 1},
	} {
		t.Run(answer, func(t *testing.T) {
			assert.Equal(t, want, shellAgent(t, "echo '"+answer+"'").succeed().Usage)
		})
	}
}

func TestCommandThatFailsStillCounts(t *testing.T) {
	b := shellAgent(t, `echo '{"usage": {"cost_usd": 1}}'; seq 100000 >&2; echo 'FAIL: TestRateLimit got 429' >&2; exit 3`)
	result := b.fail(spend.Crashed)
	assert.Equal(t, spend.Usage{CostUSD: 1}, result.Usage)
	assert.Regexp(t, `(?s)^the agent exited with status 3: .{1,1000}.{1,1000}TestRateLimit got 429$`, result.Failure.Message)
}

func TestCommandThatNamesAResetIsRateLimited(t *testing.T) {
	result := shellAgent(t, `echo "usage limit reached, resets 2031-05-06T07:00:00+02:00" >&2; exit 1`).fail(spend.RateLimited)
	assert.Equal(t, time.Date(2031, 5, 6, 5, 0, 0, 0, time.UTC), result.Failure.ResetAt.UTC())
}

func TestCommandThatCannotStartIsFatal(t *testing.T) {
	for _, program := range []string{"no-such-agent", "./not-executable"} {
		b := newBench(t, Spec{Kind: "command", Command: []string{program}})
		b.write("not-executable", "true")
		assert.Contains(t, b.fail(spend.Fatal).Failure.Message, program)
	}
}

func TestAnEchoedPromptIsNoAnswer(t *testing.T) {
	b := shellAgent(t, "cat")
	b.req.Prompt = strings.Repeat("diff\n", maxAnswer/4) + `Answer like this: {"verdict": "pass"}` + "\n"
	result := b.succeed()
	assert.Equal(t, "\n", result.Answer)
	b.assertRecovers(result)
}

func TestLongOutputKeepsItsEnd(t *testing.T) {
	b := shellAgent(t, `head -c 9000000 /dev/zero | tr '\0' x; printf '{"blocked": "'; head -c 1000000 /dev/zero | tr '\0' y; echo '"}'`)
	answer := b.succeed().Answer
	assert.Len(t, answer, maxAnswer)
	assert.True(t, strings.HasPrefix(answer, "[the start of this answer is left out]"))
	object, _ := LastJSON(answer)
	assert.Len(t, object, 1000000+len(`{"blocked": ""}`))
}

func TestAnswerIsKeptWhenTheProcessLingers(t *testing.T) {
	b := shellAgent(t, `printf '{"verdict": "pass"}'; sleep 600`)
	b.req.Phase = "review"
	assert.JSONEq(t, `{"verdict": "pass"}`, b.succeed().Answer)
}

func TestQuietWorkAfterAProgressReportIsNotCutShort(t *testing.T) {
	b := shellAgent(t, `echo '{"usage": {"cost_usd": 1}}'; sleep 6; echo worked > done`)
	b.succeed()
	assert.Equal(t, "worked\n", b.read("done"))
}

func TestAChildLeftOnThePipeDoesNotHoldTheCall(t *testing.T) {
	assert.Equal(t, "done\n", shellAgent(t, `sleep 600 & echo done`).succeed().Answer)
}

func TestWatchdogs(t *testing.T) {
	t.Run("half a line", func(t *testing.T) {
		b := shellAgent(t, `printf '{"verdict": "pa'; sleep 600`)
		b.req.Phase, b.req.Idle = "review", 200*time.Millisecond
		assert.Contains(t, b.fail(spend.TimedOut).Failure.Cure, "limits.idle")
	})
	t.Run("chatter", func(t *testing.T) {
		b := shellAgent(t, `while sleep 0.01; do echo working; done`)
		b.req.Timeout = 200 * time.Millisecond
		assert.Contains(t, b.fail(spend.TimedOut).Failure.Cure, "limits.turn")
	})
}

func TestInterruptedCommandKeepsItsSpend(t *testing.T) {
	b := shellAgent(t, `echo '{"usage": {"cost_usd": 2}}'; sleep 600`)
	result, finished := b.agent().Recover(b.req.Archive)
	assert.False(t, finished)
	assert.Zero(t, result, "a call that never began spent nothing")

	want := b.interrupt(func(Event) bool { return true })
	assert.InDelta(t, 2, want.Usage.CostUSD, 0)
	result, finished = b.agent().Recover(b.req.Archive)
	assert.False(t, finished)
	assert.Equal(t, want, result)
}

func TestEventsSkipsALineStillBeingWritten(t *testing.T) {
	archive := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(archive, eventsFile), []byte(`{"kind":"text","text":"one"}`+"\n"+`{"kind":"te`), 0o600))
	var events []Event
	for event, err := range Events(archive) {
		require.NoError(t, err)
		events = append(events, event)
	}
	assert.Equal(t, []Event{{Kind: Text, Text: "one"}}, events)
}
