package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tailscale/hujson"

	"github.com/dualring/dualring/internal/disk"
)

var geminiKind = &kind{
	name: "gemini", family: "google",
	install: "Install it with `npm install -g @google/gemini-cli`",
	login:   "Run `gemini` and sign in, or export a valid GEMINI_API_KEY",
	launch:  launchGemini, parse: parseGemini, signedIn: geminiSignedIn, hooks: "command",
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

func geminiFolder(env variables) string {
	if home := env.folder("GEMINI_CLI_HOME", ""); home != "" {
		return filepath.Join(home, ".gemini")
	}
	return ""
}

func geminiSignedIn(env variables) string {
	if disk.Exists(filepath.Join(geminiFolder(env), geminiLogin)) {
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

	// No flag gives settings, so it always gets a private folder, with ours laid over a copy of the user's.
	users := geminiFolder(l.env)
	private, err := l.mirror(".gemini", users, shared...)
	if err != nil {
		return err
	}
	settings, err := overlayGemini(filepath.Join(users, "settings.json"), ours)
	if err != nil {
		return err
	}
	if _, err := l.write(".gemini/settings.json", settings); err != nil {
		return err
	}
	l.env.set("GEMINI_CLI_HOME", l.dir)
	l.journal = ".gemini/tmp/*/chats/*.jsonl"
	return l.syncLogin(private, users, geminiLogin)
}

// overlayGemini merges our settings into the user's file, which may have comments.
func overlayGemini(usersFile string, ours geminiSettings) ([]byte, error) {
	top, err := json.Marshal(ours)
	users, readErr := os.ReadFile(usersFile)
	if err != nil || readErr != nil || !filepath.IsAbs(usersFile) {
		return top, err
	}
	if users, err = hujson.Standardize(bytes.TrimPrefix(users, []byte("\uFEFF"))); err != nil {
		return nil, refusal{Message: fmt.Sprintf("%s is not valid JSON: %v", usersFile, err), Cure: "Correct it, then resume."}
	}
	return overlay(users, top)
}

// overlay merges JSON objects at every depth. Any other value in top replaces the one beneath.
func overlay(base, top json.RawMessage) (json.RawMessage, error) {
	merged, _ := decode[map[string]json.RawMessage](base)
	fields, _ := decode[map[string]json.RawMessage](top)
	if merged == nil || fields == nil {
		return top, nil
	}
	for name, value := range fields {
		var err error
		if merged[name], err = overlay(merged[name], value); err != nil {
			return nil, err
		}
	}
	return json.Marshal(merged)
}
