package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/internal/spend"
)

var codexKind = &kind{
	name: "codex", family: "openai",
	install: "Install it with `npm install -g @openai/codex`",
	login:   "Sign in with `codex login`, or export a valid CODEX_API_KEY",
	launch:  launchCodex, parse: parseCodex, signedIn: codexSignedIn,
}

const codexLogin = "auth.json"

func codexFolder(env environ) string { return env.folder("CODEX_HOME", ".codex") }

func codexSignedIn(env environ) string {
	if exists(filepath.Join(codexFolder(env), codexLogin)) {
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
	l.add("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", mode)
	l.option("--model", l.spec.Model)
	set := func(format string, values ...any) { l.add("-c", fmt.Sprintf(format, values...)) }
	for _, feature := range []string{"plugins", "apps", "unbounded_connection_retries"} {
		set("features.%s=false", feature)
	}
	set("check_for_update_on_startup=false")
	set("notify=[]")
	// The repository's own .codex folder could start commands, and the coder can edit it.
	set("projects={%s={trust_level=\"untrusted\"}}", tomlString(l.req.Dir))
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
	l.add("-")
	if l.policy == nil && !l.req.Clean {
		return nil
	}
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
	return l.linkLogin(private, users, codexLogin)
}

// tomlString relies on every string that Go writes as JSON being one in TOML too.
func tomlString(text string) string {
	quoted, _ := json.Marshal(text) //nolint:errchkjson // Strings always encode.
	return string(quoted)
}

// codexEvent is a line of `codex exec --json`.
type codexEvent struct {
	Type, Message string
	Error         struct{ Message string }
	Item          struct {
		ID, Type, Text, Command, Status, Tool string
		Output                                string `json:"aggregated_output"`
		Changes                               []struct{ Path string }
	}
	Usage struct {
		Input  int64 `json:"input_tokens"`
		Cached int64 `json:"cached_input_tokens"`
		Output int64 `json:"output_tokens"`
	}
}

// codexRetryWait is how much silence after a rate limit means that Codex is waiting it out. It says neither how
// long it will wait nor that a retry has worked.
const codexRetryWait = 3 * longestRetry

type codexParser struct {
	*transcript
	// begun holds the tool calls that have started and not completed.
	begun map[string]bool
}

func parseCodex(t *transcript) parser {
	return &jsonLines[codexEvent]{handle: (&codexParser{transcript: t, begun: map[string]bool{}}).handle}
}

func (p *codexParser) handle(e codexEvent) {
	switch e.Type {
	case "turn.started":
		// Codex reports usage only for a turn that completes.
		p.result.Usage.CostUnknown = true
	case "item.started", "item.completed":
		p.item(e)
	case "error":
		// These are mostly retries, which may yet work.
		switch failure := p.classify(providerError{message: e.Message}); {
		case failure.Class != spend.RateLimited:
		case failure.ResetAt.After(p.now().Add(longestRetry)):
			p.abandon(failure)
		default:
			p.result.Failure, p.patience = failure, codexRetryWait
		}
	case "turn.failed":
		p.end(p.classify(providerError{message: e.Error.Message}))
	case "turn.completed":
		p.use(p.prices.priced(withoutCached(e.Usage.Input, e.Usage.Cached, e.Usage.Output)))
		p.end(nil)
	}
}

// withoutCached converts the counts of a provider whose input includes cache reads.
func withoutCached(input, cached, output int64) spend.Usage {
	return spend.Usage{InputTokens: max(input-cached, 0), CacheReadTokens: cached, OutputTokens: max(output, 0)}
}

func (p *codexParser) item(e codexEvent) {
	item, completed := e.Item, strings.HasSuffix(e.Type, "completed")
	if item.Type != "error" {
		p.proceed()
	}
	var call Event
	switch item.Type {
	case "agent_message":
		if completed {
			p.result.Answer = item.Text
			p.say(item.Text)
		}
		return
	case "command_execution":
		call = toolCall(item.ID, "exec_command", toolInput{Command: item.Command})
	case "file_change":
		call = toolCall(item.ID, "apply_patch", toolInput{})
		for _, change := range item.Changes {
			call.Paths = append(call.Paths, change.Path)
		}
	case "mcp_tool_call", "web_search":
		call = toolCall(item.ID, cmp.Or(item.Tool, item.Type), toolInput{})
	default:
		return
	}
	if !p.begun[item.ID] {
		p.emit(call)
	}
	if p.begun[item.ID] = true; completed {
		delete(p.begun, item.ID)
		p.emit(Event{Kind: ToolResult, ID: item.ID, Text: item.Output, Failed: item.Status == "failed" || item.Status == "declined"})
	}
}
