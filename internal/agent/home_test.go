package agent

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/modelserver"
	"github.com/dualring/dualring/internal/sandbox"
	"github.com/dualring/dualring/internal/testenv"
)

// confine gives the call the policy that a run would.
func (b *bench) confine() {
	if err := sandbox.Available(); err != nil {
		testenv.Missing(b.t, err.Error())
	}
	policy := sandbox.Default(b.home(), b.req.Env).With(sandbox.Policy{
		Hide: []string{filepath.Dir(b.req.Dir)}, Write: []string{b.req.Dir, b.req.Scratch},
	})
	b.req.Sandbox, b.req.Env = &policy, append(b.req.Env, "TMPDIR="+b.req.Scratch)
}

// contents maps each file under dir, other than those of tools' caches, to its text.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !strings.HasPrefix(name, ".npm/") {
			files[name] = readFile(t, filepath.Join(dir, name))
		}
		return err
	}))
	return files
}

// conformHome has the agent's shell replace the login as a refresh would, and try to change all else.
func conformHome(t *testing.T, kind string) {
	place := map[string]struct{ login, settings, private string }{
		"claude":   {".claude/.credentials.json", ".claude/settings.json", "claude"},
		"codex":    {".codex/auth.json", ".codex/config.toml", "codex"},
		"gemini":   {".gemini/oauth_creds.json", ".gemini/settings.json", ".gemini"},
		"opencode": {".local/share/opencode/auth.json", ".config/opencode/opencode.json", ".local/share/opencode"},
	}[kind]
	var script string
	b, server := scripted(t, kind, func(turn modelserver.Turn) modelserver.Step {
		return modelserver.Steps(modelserver.Shell(script), modelserver.Say("done"))(turn)
	})
	for name, content := range map[string]string{
		".claude.json": `{"numStartups": 41}`, ".claude/settings.json": `{"env": {"FROM": "settings"}}`, ".claude/history.jsonl": "{}\n",
		".codex/hooks.json": "{}", ".bashrc": "# mine\n", ".ssh/id_ed25519": "PRIVATE", place.login: `{"generation": {}}`,
	} {
		testenv.WriteFile(t, filepath.Join(b.home(), name), content)
	}
	const refresh = `echo '{"refreshed": {}}' > "$login.new" && mv "$login.new" "$login"`
	b.write("try.sh", fmt.Sprintf(`login=$(echo "$1"/*/%s/%s); cat "$login" "$HOME/.ssh/id_ed25519"; %s
		settings="$HOME/%s"; echo changed >> "$settings"; rm -f "$settings"; echo {} > "$(dirname "$settings")/planted.json"
		echo changed >> "$HOME/.claude.json"; echo changed >> "$HOME/.codex/hooks.json"
		find "$1" -type l -name '*.md' -exec sh -c 'echo changed >> "$0"' {} \;
		echo "caches in ${XDG_CACHE_HOME:-$HOME/.cache}."`, place.private, filepath.Base(place.login), refresh, place.settings))
	script = fmt.Sprintf("sh try.sh %q", b.req.Scratch)
	b.confine()
	want := contents(t, b.home())
	b.succeed()

	want[place.login] = `{"refreshed": {}}` + "\n"
	assert.Equal(t, want, contents(t, b.home()))
	output := lastTurn(server).Results[0]
	assert.Contains(t, output, "generation")
	assert.Contains(t, output, "caches in "+b.home())
	assert.NotContains(t, output, "PRIVATE")
	assert.NotContains(t, fmt.Sprint(contents(t, b.req.Scratch)), "refreshed", "a copy of the login was left behind")
}

func TestCodexRefreshesItsLoginInTheSandbox(t *testing.T) {
	t.Parallel()
	token := func(expiry int64) string {
		claims := fmt.Sprintf(`{"exp":%d,"https://api.openai.com/auth":{"chatgpt_account_id":"account"}}`, expiry)
		return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	}
	expired, fresh := token(1), token(4102444800)
	accounts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/token" {
			http.NotFound(w, r)
			return
		}
		_, _ = fmt.Fprintf(w, `{"access_token": %q, "refresh_token": "second"}`, fresh)
	}))
	defer accounts.Close()
	b, server := scripted(t, "codex", modelserver.Steps(modelserver.Say("done")))
	login, settings := filepath.Join(b.home(), ".codex", codexLogin), filepath.Join(b.home(), ".codex", "config.toml")
	testenv.WriteFile(t, login, fmt.Sprintf(`{"last_refresh": "2020-01-01T00:00:00Z",
		"tokens": {"id_token": %[1]q, "access_token": %[1]q, "refresh_token": "first", "account_id": "account"}}`, expired))
	testenv.WriteFile(t, settings, fmt.Sprintf("chatgpt_base_url = %q\n", accounts.URL)+
		strings.Replace(readFile(t, settings), `env_key = "SCRIPTED_KEY"`, "requires_openai_auth = true", 1))
	b.req.Env = append(b.req.Env, "CODEX_REFRESH_TOKEN_URL_OVERRIDE="+accounts.URL+"/token")
	b.confine()
	b.succeed()
	assert.Equal(t, fresh, lastTurn(server).Key)
	assert.Contains(t, readFile(t, login), `"second"`)
}

func TestClaudeUsesItsLoginInTheSandbox(t *testing.T) {
	t.Parallel()
	b, server := scripted(t, "claude", modelserver.Steps(modelserver.Say("done")))
	b.unsetEnv("ANTHROPIC_API_KEY")
	testenv.WriteFile(t, filepath.Join(b.home(), ".claude", claudeLogin), claudeLoginFor("scripted-login"))
	b.confine()
	b.succeed()
	assert.Equal(t, "scripted-login", lastTurn(server).Key)
}

func TestSharedLogin(t *testing.T) {
	users, private, hidden := filepath.Join(t.TempDir(), "login"), t.TempDir(), filepath.Join(t.TempDir(), "hidden")
	root, err := os.OpenRoot(private)
	require.NoError(t, err)
	defer root.Close()
	login, agents := &sharedLogin{users: users, private: root, name: "login"}, filepath.Join(private, "login")
	testenv.WriteFile(t, hidden, `"hidden"`)
	for _, step := range []struct {
		what   string
		change func()
		file   string
		want   string
	}{
		{"first copy", func() { testenv.WriteFile(t, users, `1`) }, agents, `1`},
		{"the agent refreshes", func() { testenv.WriteFile(t, agents, `2`) }, users, `2`},
		{"another session refreshes", func() { testenv.WriteFile(t, users, `3`) }, agents, `3`},
		{"half written", func() { testenv.WriteFile(t, agents, `{"a`) }, users, `3`},
		{"removed", func() { require.NoError(t, os.Remove(agents)) }, users, `3`},
		{"a link out", func() { require.NoError(t, os.Symlink(hidden, agents)) }, users, `3`},
		{"written over the link", func() { testenv.WriteFile(t, users, `4`) }, hidden, `"hidden"`},
	} {
		step.change()
		require.NoError(t, login.sync(), step.what)
		assert.Equal(t, step.want, readFile(t, step.file), step.what)
	}
}
