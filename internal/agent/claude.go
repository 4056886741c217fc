package agent

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/dualring/dualring/internal/disk"
)

var claudeKind = &kind{
	name: "claude", family: "anthropic",
	install: "Install it with `npm install -g @anthropic-ai/claude-code`",
	login:   "Sign in with `claude auth login`, or export a valid ANTHROPIC_API_KEY",
	launch:  launchClaude, parse: parseClaude, signedIn: claudeSignedIn, hooks: "http",
}

const claudeLogin = ".credentials.json"

// claudeMetered are the variables that select a credential other than a subscription.
var claudeMetered = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
}

// claudeSettings is the part of Claude Code's settings that we read or write.
type claudeSettings struct {
	Env          map[string]string      `json:"env,omitempty"`
	APIKeyHelper string                 `json:"apiKeyHelper,omitempty"`
	Hooks        map[string][]hookGroup `json:"hooks,omitempty"`
}

func claudeFolder(env variables) string { return env.folder("CLAUDE_CONFIG_DIR", ".claude") }

func usersClaudeSettings(env variables) claudeSettings {
	data, _ := os.ReadFile(filepath.Join(claudeFolder(env), "settings.json"))
	settings, _ := decode[claudeSettings](data)
	return settings
}

// claudeKey names what makes Claude Code bill per token, if anything does.
func claudeKey(env variables, users claudeSettings) string {
	for _, name := range claudeMetered {
		if env.get(name) != "" || users.Env[name] != "" {
			return name
		}
	}
	if users.APIKeyHelper != "" {
		return "apiKeyHelper"
	}
	return ""
}

func claudeSignedIn(env variables) string {
	if key := claudeKey(env, usersClaudeSettings(env)); key != "" {
		return key
	}
	if env.get("CLAUDE_CODE_OAUTH_TOKEN") != "" || disk.Exists(filepath.Join(claudeFolder(env), claudeLogin)) {
		return "subscription"
	}
	return ""
}

func launchClaude(l *launch) error {
	if err := l.open(); err != nil {
		return err
	}
	tools := "Read,Glob,Grep"
	if !l.req.ReadOnly {
		tools += ",Edit,Write,Bash"
	}
	// Partial messages carry the true count of output tokens, and show that a long reply is not a stall.
	l.add("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages", "--no-session-persistence",
		"--strict-mcp-config", "--disable-slash-commands", "--permission-mode", "dontAsk", "--tools", tools, "--allowedTools", tools)
	l.option("--model", l.spec.Model)
	l.option("--json-schema", claudeSchema(l.req.Schema))
	l.switchOn("DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_AUTO_MEMORY", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS")
	l.env.set("CLAUDE_CODE_MAX_RETRIES", strconv.Itoa(retries))
	l.env.set("CLAUDE_CODE_TMPDIR", l.dir)

	users, ours := usersClaudeSettings(l.env), claudeSettings{Env: map[string]string{}}
	if l.req.Clean {
		// Of the user's settings, only the way to the model stays.
		l.add("--setting-sources=")
		ours.APIKeyHelper = users.APIKeyHelper
		for name, value := range users.Env {
			l.env.set(name, value)
		}
	} else {
		// The repository's settings could run commands and redirect the key, and the coder can edit them.
		// Its instruction files are loaded as those of an added folder.
		l.add("--setting-sources=user", "--add-dir", l.req.Dir)
		l.switchOn("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD")
	}
	// These go in settings, as the user's settings would win over the environment.
	if l.spec.BaseURL != "" {
		ours.Env["ANTHROPIC_BASE_URL"] = l.spec.BaseURL
	}
	if l.key != "" && l.spec.BaseURL != "" {
		ours.Env["ANTHROPIC_API_KEY"], ours.Env["ANTHROPIC_AUTH_TOKEN"] = "", l.key
	} else if l.key != "" {
		ours.Env["ANTHROPIC_API_KEY"], ours.Env["ANTHROPIC_AUTH_TOKEN"] = l.key, ""
	}
	l.facts.Metered = l.key != "" || claudeKey(l.env, users) != ""
	// Its budget is in its own prices, which are guesses for other providers' models.
	if l.facts.Metered && l.req.MaxCostUSD > 0 && l.spec.Prices == nil && l.spec.Family == "anthropic" {
		l.add("--max-budget-usd", strconv.FormatFloat(l.req.MaxCostUSD, 'f', -1, 64))
	}
	if l.req.Guard != nil {
		url, err := l.serveHooks()
		if err != nil {
			return err
		}
		call := []hook{{Type: "http", URL: url, Timeout: int64(hookTimeout.Seconds())}}
		edits := []hookGroup{{Matcher: "Edit|Write", Hooks: call}}
		ours.Hooks = map[string][]hookGroup{"UserPromptSubmit": {{Hooks: call}}, "PreToolUse": edits, "PostToolUse": edits}
	}
	settings, err := writeSettings(l, "settings.json", ours)
	l.add("--settings", settings)
	if err != nil || l.policy == nil {
		return err
	}
	return confineClaude(l)
}

// claudeSchema drops the dialect's name, of which Claude Code's validator knows only one.
func claudeSchema(schema []byte) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(schema, &fields) != nil {
		return ""
	}
	delete(fields, "$schema")
	plain, _ := json.Marshal(fields) // It was just decoded.
	return string(plain)
}

func confineClaude(l *launch) error {
	users, chosen := claudeFolder(l.env), l.env.get("CLAUDE_CONFIG_DIR")
	private, err := l.mirror("claude", users, "settings.json", "*.md", "rules", "output-styles")
	if err != nil {
		return err
	}
	// This file holds the account, and Claude Code rewrites it at every start.
	if account, err := os.ReadFile(filepath.Join(l.env.folder("CLAUDE_CONFIG_DIR", ""), ".claude.json")); err == nil {
		if _, err := l.write("claude/.claude.json", account); err != nil {
			return err
		}
	} else if !errors.Is(err, os.ErrNotExist) {
		return err
	}
	l.env.set("CLAUDE_CONFIG_DIR", private)
	if runtime.GOOS != "darwin" || disk.Exists(filepath.Join(users, claudeLogin)) {
		return l.syncLogin(private, users, claudeLogin)
	}
	// The keychain's entry is named after the folder, in which a refresh takes its locks.
	l.env.set("CLAUDE_SECURESTORAGE_CONFIG_DIR", chosen)
	for _, suffix := range []string{".lock", "/.oauth_refresh.lock", "/.oauth_refresh.lock.owner"} {
		l.allowWrite(users + suffix)
	}
	l.allowWrite(filepath.Join(l.env.get("HOME"), "Library", "Keychains"))
	return nil
}
