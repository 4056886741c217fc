package secret

import (
	"encoding/json"
	"flag"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func TestEnvironments(t *testing.T) {
	env := []string{"PATH=/bin", "TEMPORAL_API_KEY=x", "DUALRING_HOME=x", "GIT_DIR=x", "ANTHROPIC_API_KEY=x", "CLAUDE_CODE_OAUTH_TOKEN=x",
		"AWS_BEARER_TOKEN_BEDROCK=x", "OPENAI_BASE_URL=x", "MINE=x", "NPM_TOKEN=x"}
	assert.Equal(t, slices.Concat(env[:1], env[4:]), ForAgents(env))
	assert.Equal(t, []string{"PATH=/bin", "OPENAI_BASE_URL=x", "NPM_TOKEN=x"}, ForGates(env, "MINE"))
	assert.NotNil(t, ForAgents(env[1:2]))
}

func TestWhatIsRedacted(t *testing.T) {
	tail := strings.Repeat("a1B2", 9)
	r := New([]string{
		"MY_API_KEY=value-one", "PGPASSWORD=one-value-two", "AWS_SECRET_ACCESS_KEY=/like/a/path", "TLS_KEY=first line\r\nsecond line",
		"SHORT_TOKEN=short", "GIT_AUTHOR_NAME=Some Body", "SSH_AUTH_SOCK=/run/agent.sock", "PWD=/some/folder", "MAX_TOKENS=10000000", "X_CREDENTIALS=" + os.DevNull,
	}, "given-value")
	for text, want := range map[string]string{
		"a value-one b given-value":             "a # b #",
		"value-one-value-two":                   "#",
		"/like/a/path":                          "#",
		"first line\nsecond line":               "#\n#",
		"key=sk-ant-" + tail + ".":              "key=#.",
		`"\nghp_` + tail + `"`:                  `"\n#"`,
		"\x1b[31mghp_" + tail:                   "\x1b[31m#",
		"AKIA" + strings.Repeat("A", 16):        "#",
		"postgres://me:p@ss@db.example/x?a=b@c": "postgres://me:#@db.example/x?a=b@c",
	} {
		assert.Equal(t, strings.ReplaceAll(want, "#", Mark), r.String(text))
	}
	for _, text := range []string{
		"short Some Body /run/agent.sock /some/folder 10000000 /dev/null", "task-" + tail, "http://localhost:8080/@scope/x", "ssh://git@example.com:22/x",
		"npm_config_update_notifier_is_a_long_name",
	} {
		assert.Equal(t, text, r.String(text))
	}
	assert.Equal(t, "value-one", (*Redactor)(nil).String("value-one"))
}

func stream(t require.TestingT, r *Redactor, text string, size int) string {
	var out strings.Builder
	w := r.Writer(&out)
	for chunk := range slices.Chunk([]byte(text), size) {
		_, err := w.Write(chunk)
		require.NoError(t, err)
		require.Less(t, len(w.(*writer).pending), 2*maxLine)
	}
	require.NoError(t, w.Close())
	return out.String()
}

func TestJSONLinesStayValidHoweverTheyArrive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[nt1"\\<,:é]{8,10}`).Draw(t, "secret")
		around := rapid.StringMatching(`[n1"\\\n\t]{0,3}`)
		line, err := json.Marshal([]any{around.Draw(t, "before") + value + around.Draw(t, "after"), "\n" + value[1:], 1111111111})
		require.NoError(t, err)
		r := New(nil, value, "11111111")
		got := stream(t, r, string(line)+"\n"+string(line), rapid.IntRange(1, 100).Draw(t, "size"))
		require.Equal(t, r.String(string(line)+"\n"+string(line)), got)
		for line := range strings.Lines(got) {
			var fields []string
			require.NoError(t, json.Unmarshal([]byte(line), &fields))
			require.NotContains(t, fields[0], value)
		}
	})
}

func TestAnEndlessLineIsRedactedInPieces(t *testing.T) {
	const unit = "x value-one https://me:password@example.com "
	const count = 3 * maxLine / len(unit)
	got := stream(t, New(nil, "value-one"), strings.Repeat(unit, count), 32<<10+1)
	assert.True(t, got == strings.Repeat("x "+Mark+" https://me:"+Mark+"@example.com ", count))
}

func BenchmarkWriter(b *testing.B) {
	chunk := []byte(strings.Repeat(`{"Action":"output","Package":"example.com/task/high","Output":"see https://example.com/a skipped\n"}`+"\n", 320))
	w := New([]string{"A_KEY=some-secret-value", "B_TOKEN=example-of-another"}).Writer(io.Discard)
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		_, _ = w.Write(chunk)
	}
}

func TestStockPasswordsLeaveTheirWordsAlone(t *testing.T) {
	r := New([]string{"PGPASSWORD=postgres", "DB_PASSWORD=password", "API_PASSWORD=password7"})
	assert.Equal(t, "TestOpen_postgres wants a password, not "+Mark, r.String("TestOpen_postgres wants a password, not password7"))
}
