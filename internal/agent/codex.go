package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dualring/dualring/internal/disk"
)

var codexKind = &kind{
	name: "codex", family: "openai",
	install: "Install it with `npm install -g @openai/codex`",
	login:   "Sign in with `codex login`, or export a valid CODEX_API_KEY",
	launch:  launchCodex, parse: parseCodex, signedIn: codexSignedIn, hooks: "command",
}

const codexLogin = "auth.json"

func codexFolder(env variables) string { return env.folder("CODEX_HOME", ".codex") }

func codexSignedIn(env variables) string {
	if disk.Exists(filepath.Join(codexFolder(env), codexLogin)) {
		return cmp.Or(env.first("CODEX_API_KEY"), "saved login")
	}
	return env.first("CODEX_API_KEY")
}

func launchCodex(l *launch) error {
	if err := l.open(); err != nil {
		return err
	}
	// Codex's own sandbox cannot start inside ours. Without ours, it is what keeps a reviewer's shell from writing.
	mode := "danger-full-access"
	if l.req.ReadOnly && l.policy == nil {
		mode = "read-only"
	}
	l.add("exec", "--json", "--skip-git-repo-check", "--sandbox", mode)
	l.option("--model", l.spec.Model)
	set := func(format string, values ...any) { l.add("-c", fmt.Sprintf(format, values...)) }
	for _, feature := range []string{"plugins", "apps", "unbounded_connection_retries"} {
		set("features.%s=false", feature)
	}
	set("check_for_update_on_startup=false")
	set("notify=[]")
	set("features.multi_agent=false") // Their usage is not in the stream.
	if l.spec.BaseURL != "" {
		provider := fmt.Sprintf(`name="dualring",wire_api="responses",request_max_retries=0,stream_max_retries=%d,base_url=%s`, retries, tomlString(l.spec.BaseURL))
		if l.key != "" {
			provider += ",env_key=" + tomlString(l.spec.KeyEnv)
		}
		set("model_providers.dualring={%s}", provider)
		set("model_provider=dualring")
	} else if l.key != "" {
		l.env.set("CODEX_API_KEY", l.key)
	}
	shared := []string{"*.toml"}
	if l.req.Clean {
		set("project_doc_max_bytes=0")
		set("skills.include_instructions=false")
		set(`developer_instructions=""`)
		set("allow_login_shell=false") // A profile would put real programs before an eval's stubs on PATH.
	} else {
		shared = append(shared, "*.md", "rules")
	}
	if l.req.Guard != nil {
		command, err := l.hookCommand()
		if err != nil {
			return err
		}
		call := fmt.Sprintf(`hooks=[{type="command",command=%s,timeout=%.0f}]`, tomlString(command), hookTimeout.Seconds())
		set("hooks.SessionStart=[{%s}]", call)
		set(`hooks.PreToolUse=[{matcher="apply_patch",%s}]`, call)
		set(`hooks.PostToolUse=[{matcher="apply_patch",%s}]`, call)
		// Without this Codex skips hooks that nobody has approved at its prompt.
		l.add("--dangerously-bypass-hook-trust")
	}
	if l.policy == nil && !l.req.Clean {
		l.add("--ephemeral", "-")
		return nil
	}
	l.add("-")
	l.journal = "codex/sessions/*/*/*/*.jsonl"
	return isolateCodex(l, shared)
}

func isolateCodex(l *launch, shared []string) error {
	users := codexFolder(l.env)
	private, err := l.mirror("codex", users, shared...)
	if err != nil {
		return err
	}
	// Codex leaves out its helper programs if its folder is inside the temporary one.
	temporary := filepath.Join(l.dir, "t")
	l.env.set("CODEX_HOME", private)
	l.env.set("TMPDIR", temporary)
	if err := os.Mkdir(temporary, 0o700); err != nil {
		return err
	}
	return l.syncLogin(private, users, codexLogin)
}

// tomlString relies on every string that Go writes as JSON being one in TOML too.
func tomlString(text string) string {
	quoted, _ := json.Marshal(text) // Strings always encode.
	return string(quoted)
}
