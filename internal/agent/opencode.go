package agent

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"net/url"
	"path/filepath"
	"time"

	"github.com/dualring/dualring/internal/spend"
)

var opencodeKind = &kind{
	name:    "opencode",
	install: "Install it with `npm install -g opencode-ai`",
	login:   "Sign in with `opencode auth login`, or export a valid key for its provider",
	launch:  launchOpencode, parse: parseOpencode, signedIn: opencodeSignedIn,
}

const opencodeLogin = "auth.json"

//go:embed assets/opencode-plugin.js
var opencodePlugin []byte

// opencodeSettings is the part of opencode's settings that we write. Its switches are all off.
type opencodeSettings struct {
	Autoupdate bool   `json:"autoupdate"`
	Snapshot   bool   `json:"snapshot"`
	LSP        bool   `json:"lsp"`
	Formatter  bool   `json:"formatter"`
	Share      string `json:"share"`

	Plugin       []string                    `json:"plugin"`
	Instructions []string                    `json:"instructions,omitempty"`
	Agent        map[string]opencodeAgent    `json:"agent"`
	Enabled      []string                    `json:"enabled_providers,omitempty"`
	Provider     map[string]opencodeProvider `json:"provider,omitempty"`
}

// opencodeAgent is an agent of our own, because its permissions win over the user's general ones.
type opencodeAgent struct {
	Mode string `json:"mode"`
	// Permission is applied in order, and "*" sorts first.
	Permission map[string]string `json:"permission"`
}

type opencodeProvider struct {
	NPM     string              `json:"npm"`
	Options map[string]string   `json:"options"`
	Models  map[string]struct{} `json:"models"`
}

type opencodePluginSettings struct {
	HookURL  string            `json:"hookURL"`
	ShellEnv map[string]string `json:"shellEnv"`
}

func opencodeSignedIn(env environ) string {
	if exists(filepath.Join(env.folder("XDG_DATA_HOME", ".local/share"), "opencode", opencodeLogin)) {
		return "saved login"
	}
	return ""
}

func launchOpencode(l *launch) error {
	if err := l.open(); err != nil {
		return err
	}
	const name = "dualring"
	// Sub-agents are denied because their usage is not in the stream.
	permissions := map[string]string{"task": "deny", "question": "deny"}
	if l.req.ReadOnly {
		permissions = map[string]string{"*": "deny", "read": "allow", "grep": "allow", "glob": "allow", "external_directory": "allow"}
	}
	plugin, err := l.write("plugin.js", opencodePlugin)
	if err != nil {
		return err
	}
	ours := opencodeSettings{
		Share: "disabled", Plugin: []string{(&url.URL{Scheme: "file", Path: plugin}).String()},
		Agent: map[string]opencodeAgent{name: {Mode: "primary", Permission: permissions}},
	}
	model := l.spec.Model
	if l.spec.BaseURL != "" {
		options := map[string]string{"baseURL": l.spec.BaseURL}
		if l.key != "" {
			options["apiKey"] = "{env:" + l.spec.KeyEnv + "}"
		}
		ours.Provider = map[string]opencodeProvider{name: {"@ai-sdk/openai-compatible", options, map[string]struct{}{model: {}}}}
		ours.Enabled, model = []string{name}, name+"/"+model
	}
	// Without a title it would pay a model to write one.
	l.add("run", "--format", "json", "--title", name, "--agent", name, "--auto")
	l.option("--model", model)
	// The repository's settings and plugins could run commands, and the coder can edit them. That switch also
	// hides its instruction files, so they are named instead.
	l.switchOn("OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_PROJECT_CONFIG")
	if l.req.Clean {
		l.switchOn("OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_EXTERNAL_SKILLS")
	} else {
		for _, file := range []string{"AGENTS.md", "CLAUDE.md"} {
			if path := filepath.Join(l.req.Dir, file); exists(path) && ours.Instructions == nil {
				ours.Instructions = []string{path}
			}
		}
	}
	settings, err := json.Marshal(ours)
	if err != nil {
		return err
	}
	l.env.set("OPENCODE_CONFIG_CONTENT", string(settings))

	forPlugin := opencodePluginSettings{ShellEnv: map[string]string{}}
	if l.policy != nil || l.req.Clean {
		if err := isolateOpencode(l, forPlugin.ShellEnv); err != nil {
			return err
		}
	}
	if l.req.Guard != nil {
		if forPlugin.HookURL, err = l.serveHooks(); err != nil {
			return err
		}
	}
	path, err := writeSettings(l, "plugin.json", forPlugin)
	l.env.set("DUALRING_PLUGIN_SETTINGS", path)
	return err
}

// isolateOpencode moves opencode's four folders, and notes where they were for the sake of its shell.
func isolateOpencode(l *launch, original map[string]string) error {
	settings := []string{"*.json", "*.jsonc", "node_modules"}
	if !l.req.Clean {
		settings = append(settings, "*.md", "plugin", "plugins")
	}
	for _, folder := range []struct {
		variable, underHome string
		shared              []string
	}{
		{"XDG_CONFIG_HOME", ".config", settings},
		{"XDG_CACHE_HOME", ".cache", []string{"models.json", "bin", "packages"}},
		{"XDG_STATE_HOME", ".local/state", []string{"model.json"}},
		{"XDG_DATA_HOME", ".local/share", nil},
	} {
		base := cmp.Or(l.env.folder(folder.variable, folder.underHome), l.dir)
		users := filepath.Join(base, "opencode")
		private, err := l.mirror(filepath.Join(folder.underHome, "opencode"), users, folder.shared...)
		if err == nil && folder.shared == nil {
			err = l.linkLogin(private, users, opencodeLogin)
		}
		if err != nil {
			return err
		}
		original[folder.variable] = base
		l.env.set(folder.variable, filepath.Dir(private))
	}
	return nil
}

// opencodeEvent is a line of `opencode run --format json`, or a retry that our plugin reports.
type opencodeEvent struct {
	Type string
	Part struct {
		Text, Tool, CallID, Reason string
		Synthetic                  bool
		State                      struct {
			Status, Output, Error string
			Input                 toolInput
			Metadata              struct{ Exit int }
		}
		Cost   float64
		Tokens struct {
			Input, Output, Reasoning int64
			Cache                    struct{ Read, Write int64 }
		}
	}
	Error struct {
		Name string
		Data struct {
			Message         string
			StatusCode      int
			ResponseHeaders map[string]string
		}
	}

	Message string
	Attempt int
	// Next is when the retry is due, in Unix milliseconds.
	Next int64
}

// maxOverflows ends a turn that overflows again after each compaction, which opencode would repeat for ever.
const maxOverflows = 3

type opencodeParser struct {
	*transcript
	lines jsonLines[opencodeEvent]
	// answered is set while the last step is one that ended with an answer.
	answered  bool
	overflows int
}

func parseOpencode(t *transcript) parser {
	p := &opencodeParser{transcript: t}
	p.lines.handle = p.handle
	return p
}

func (p *opencodeParser) take(output []byte) { p.lines.take(output) }

// finish stands in for the end marker that the stream lacks. The exit code is no guide: it is 1 after an
// overflow from which opencode recovered.
func (p *opencodeParser) finish(how ending) {
	p.lines.flush()
	if p.answered && !p.ended && (how.exited || how.impatient || how.watchdog != nil) {
		p.end(nil)
	}
}

func (p *opencodeParser) handle(e opencodeEvent) {
	if p.overflows > maxOverflows {
		return
	}
	switch part := e.Part; e.Type {
	case "step_start":
		p.answered = false
		p.proceed()
	case "text":
		if part.Synthetic { // It prompts itself to go on after a compaction.
			p.answered = false
			p.proceed()
		} else {
			p.result.Answer = part.Text
			p.say(part.Text)
		}
	case "tool_use":
		p.overflows = 0
		state := part.State
		p.emit(toolCall(part.CallID, part.Tool, state.Input))
		p.emit(Event{Kind: ToolResult, ID: part.CallID, Text: state.Output + state.Error, Failed: state.Status == "error" || state.Metadata.Exit != 0})
	case "step_finish":
		p.step(e)
	case "retry":
		p.retry(e)
	case "error":
		data := e.Error.Data
		failure := p.classify(providerError{
			message: data.Message, status: data.StatusCode, code: e.Error.Name, resetAt: retryAfter(data.ResponseHeaders["retry-after"], p.now()),
		})
		if p.answered = false; e.Error.Name != "ContextOverflowError" {
			p.end(failure)
		} else if p.overflows++; p.overflows > maxOverflows {
			p.abandon(failure)
		} else {
			p.result.Failure = failure // It will compact and try again.
		}
	}
}

func (p *opencodeParser) step(e opencodeEvent) {
	tokens := e.Part.Tokens
	usage := spend.Usage{InputTokens: tokens.Input + tokens.Cache.Write, OutputTokens: tokens.Output + tokens.Reasoning, CacheReadTokens: tokens.Cache.Read}
	// It reports zero for a model whose prices it does not know.
	if p.prices != nil || e.Part.Cost <= 0 {
		usage = p.prices.priced(usage)
	} else {
		usage.CostUSD = e.Part.Cost
	}
	p.use(p.result.Usage.Plus(usage))
	// A compaction's summary ends the same way, and the next step may be slow to start.
	if p.answered = e.Part.Reason == "stop"; p.answered {
		p.patience = 6 * lingerLimit
	}
}

func (p *opencodeParser) retry(e opencodeEvent) {
	due := time.UnixMilli(e.Next)
	failure := p.classify(providerError{message: e.Message})
	if failure.Class == spend.Crashed { // It retries only what may pass.
		failure.Class = spend.Transient
	}
	if failure.Class == spend.RateLimited && failure.ResetAt.Before(due) {
		failure.ResetAt = due
	}
	if p.answered, p.patience = false, 0; failure.Class == spend.Fatal || e.Attempt > retries || due.After(p.now().Add(longestRetry)) {
		p.abandon(failure)
	}
}
