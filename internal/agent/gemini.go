package agent

import (
	"cmp"
	"path/filepath"
	"strings"
)

var geminiKind = &kind{
	name: "gemini", family: "google",
	install: "Install it with `npm install -g @google/gemini-cli`",
	login:   "Run `gemini` and sign in, or export a valid GEMINI_API_KEY",
	launch:  launchGemini, parse: parseGemini, signedIn: geminiSignedIn,
}

const geminiLogin = "oauth_creds.json"

// geminiSettings is the part of Gemini CLI's settings that we write.
type geminiSettings struct {
	General struct {
		MaxAttempts      int       `json:"maxAttempts"`
		EnableAutoUpdate bool      `json:"enableAutoUpdate"`
		Plan             geminiOff `json:"plan"`
	} `json:"general"`
	Experimental struct {
		EnableAgents bool `json:"enableAgents"`
	} `json:"experimental"`
	Advanced struct {
		IgnoreLocalEnv bool `json:"ignoreLocalEnv"`
	} `json:"advanced"`
	Security struct {
		Auth struct {
			SelectedType string `json:"selectedType"`
		} `json:"auth"`
	} `json:"security,omitzero"`
	Tools struct {
		Core []string `json:"core"`
	} `json:"tools,omitzero"`
	Skills *geminiOff             `json:"skills,omitempty"`
	Hooks  map[string][]hookGroup `json:"hooks,omitempty"`
}

type geminiOff struct {
	Enabled bool `json:"enabled"`
}

func geminiFolder(env environ) string {
	if home := env.folder("GEMINI_CLI_HOME", ""); home != "" {
		return filepath.Join(home, ".gemini")
	}
	return ""
}

func geminiSignedIn(env environ) string {
	if exists(filepath.Join(geminiFolder(env), geminiLogin)) {
		return "saved login"
	}
	return env.first("GEMINI_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI")
}

func launchGemini(l *launch) error {
	if err := l.open(); err != nil {
		return err
	}
	// Plan mode and agents stay off: through them the model can grant itself every tool.
	var ours geminiSettings
	ours.General.MaxAttempts, ours.Advanced.IgnoreLocalEnv = 1+retries, true
	approval := "yolo"
	if l.req.ReadOnly {
		approval, ours.Tools.Core = "default", []string{"read_file", "list_directory", "glob", "grep_search"}
	}
	l.add("--output-format", "stream-json", "--extensions", "none", "--allowed-mcp-server-names", "none", "--skip-trust", "--approval-mode", approval)
	l.option("--model", l.spec.Model)
	l.env.set("GEMINI_CLI_NO_RELAUNCH", "true")
	// Unlike --skip-trust, this would also run the repository's own hooks.
	l.env.unset("GEMINI_CLI_TRUST_WORKSPACE")
	if l.spec.BaseURL != "" {
		l.env.set("GOOGLE_GEMINI_BASE_URL", l.spec.BaseURL)
	}
	if l.key != "" {
		l.env.set("GEMINI_API_KEY", l.key)
		ours.Security.Auth.SelectedType = "gemini-api-key"
	}
	shared := []string{".env", "google_accounts.json", "installation_id", "gemini-credentials.json", "policies"}
	if l.req.Clean {
		ours.Skills = &geminiOff{}
	} else {
		shared = append(shared, "*.md")
	}
	if l.req.Guard != nil {
		command, err := l.hookCommand()
		if err != nil {
			return err
		}
		call := []hook{{Type: "command", Command: command, Timeout: hookTimeout.Milliseconds()}}
		edits := []hookGroup{{Matcher: "^(replace|write_file)$", Hooks: call}}
		ours.Hooks = map[string][]hookGroup{"BeforeAgent": {{Hooks: call}}, "BeforeTool": edits, "AfterTool": edits}
	}

	// No flag gives settings, so ours stand in for the user's, and theirs become the defaults beneath.
	users := geminiFolder(l.env)
	private, err := l.mirror(".gemini", users, shared...)
	if err != nil {
		return err
	}
	if settings := filepath.Join(users, "settings.json"); users != "" && exists(settings) {
		l.allowRead(settings)
		l.env.set("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", settings)
	}
	l.env.set("GEMINI_CLI_HOME", l.dir)
	if _, err := writeSettings(l, ".gemini/settings.json", ours); err != nil {
		return err
	}
	return l.linkLogin(private, users, geminiLogin)
}

// geminiEvent is a line of Gemini CLI's stream-json.
type geminiEvent struct {
	Type, Model, Role, Content, Status, Output, Message, Severity string

	Tool       string `json:"tool_name"`
	ToolID     string `json:"tool_id"`
	Parameters toolInput
	Error      struct{ Message string }
	Stats      struct {
		Total  int64 `json:"total_tokens"`
		Input  int64 `json:"input_tokens"`
		Cached int64
	}
}

type geminiParser struct {
	*transcript
	// words gathers a message, which comes in pieces.
	words tail
	// lastError explains a failed result that has no message of its own.
	lastError string
}

func parseGemini(t *transcript) parser {
	return &jsonLines[geminiEvent]{handle: (&geminiParser{transcript: t, words: tail{limit: MaxAnswer + 1}}).handle}
}

func (p *geminiParser) handle(e geminiEvent) {
	if e.Type == "message" {
		if e.Role == "assistant" {
			_, _ = p.words.Write([]byte(e.Content))
		}
		return
	}
	if words := p.words.String(); strings.TrimSpace(words) != "" {
		p.result.Answer, p.words.data = words, nil
		p.say(words)
	}
	switch e.Type {
	case "init":
		p.result.Model, p.result.Usage.CostUnknown = e.Model, true
	case "tool_use":
		p.emit(toolCall(e.ToolID, e.Tool, e.Parameters))
	case "tool_result":
		p.emit(Event{Kind: ToolResult, ID: e.ToolID, Text: cmp.Or(e.Output, e.Error.Message), Failed: e.Status != "success"})
	case "error":
		p.lastError = e.Message
	case "result":
		// Its output_tokens leaves out reasoning, which is billed.
		p.use(p.prices.priced(withoutCached(e.Stats.Input, e.Stats.Cached, e.Stats.Total-e.Stats.Input)))
		if e.Status == "success" {
			p.end(nil)
		} else {
			p.end(p.classify(providerError{message: cmp.Or(e.Error.Message, p.lastError, "Gemini CLI failed and gave no reason")}))
		}
	}
}
