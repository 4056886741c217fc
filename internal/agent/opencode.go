package agent

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/dualring/dualring/internal/disk"
)

var opencodeKind = &kind{
	name:    "opencode",
	install: "Install it with `npm install -g opencode-ai`",
	login:   "Sign in with `opencode auth login`, or export a valid key for its provider",
	launch:  launchOpencode, parse: parseOpencode, signedIn: opencodeSignedIn, hooks: "plugin",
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

func opencodeSignedIn(env variables) string {
	if disk.Exists(filepath.Join(env.folder("XDG_DATA_HOME", ".local/share"), "opencode", opencodeLogin)) {
		return "saved login"
	}
	return ""
}

// opencodePluginIn returns a file through which the repository around dir would load a plugin, or nothing.
func opencodePluginIn(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		for _, pattern := range []string{".opencode/plugin*/*.[jt]s", "opencode.json*", ".opencode/opencode.json*"} {
			names, _ := fs.Glob(os.DirFS(dir), pattern)
			for _, name := range names {
				text, _ := os.ReadFile(filepath.Join(dir, name))
				plain, _ := hujson.Standardize(text)
				settings, valid := decode[struct{ Plugin, Plugins json.RawMessage }](plain)
				if !valid || settings.Plugin != nil || settings.Plugins != nil || !strings.Contains(filepath.Ext(name), "json") {
					return filepath.Join(dir, name)
				}
			}
		}
		if disk.Exists(filepath.Join(dir, ".git")) || dir == filepath.Dir(dir) {
			return ""
		}
	}
}

func launchOpencode(l *launch) error {
	// No switch keeps these out, and one could print a verdict in opencode's name.
	if plugin := opencodePluginIn(l.req.Dir); plugin != "" && l.req.ReadOnly && l.req.Role != "planner" {
		return refusal{
			Message: "opencode cannot judge this tree, because it would run code from it: " + plugin,
			Cure:    "Give the role to another agent, or remove the plugin.",
		}
	}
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
	// The repository's settings could redirect the key, and the coder can edit them. That switch also
	// hides its instruction files, so they are named instead.
	l.switchOn("OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_PROJECT_CONFIG")
	if l.req.Clean {
		l.switchOn("OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_EXTERNAL_SKILLS")
	} else {
		for _, file := range []string{"AGENTS.md", "CLAUDE.md"} {
			if path := filepath.Join(l.req.Dir, file); disk.Exists(path) && ours.Instructions == nil {
				ours.Instructions = []string{path}
			}
		}
	}
	settings, err := json.Marshal(ours)
	if err != nil {
		return err
	}
	l.env.set("OPENCODE_CONFIG_CONTENT", string(settings))

	// With any plugin, it would wait at each start for npm to fetch a library that ours does not use.
	const offline = "npm_config_offline"
	forPlugin := opencodePluginSettings{ShellEnv: map[string]string{offline: l.env.get(offline)}}
	l.env.set(offline, "true")
	if err := isolateOpencode(l, forPlugin.ShellEnv); err != nil {
		return err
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

// isolateOpencode moves opencode's four folders, and notes where they were for the sake of its shell. They are
// private even without a sandbox, because one that is stopped while starting can hold up the next for a minute.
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
			err = l.syncLogin(private, users, opencodeLogin)
		}
		if err != nil {
			return err
		}
		original[folder.variable] = base
		l.env.set(folder.variable, filepath.Dir(private))
	}
	return nil
}
