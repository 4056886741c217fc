package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/environ"
)

func unavailable(why string) error {
	return fmt.Errorf("the sandbox does not work on this machine: %s. To run agents and gates unconfined, "+
		"set `sandbox: {enabled: false}` in your own config.yaml", why)
}

// Default is what every child starts from: the user's credentials are hidden, and only devices and the
// caches of build tools are writable. It creates the caches of the tools on PATH, as a confined child cannot.
func Default(home string, env []string) Policy {
	u := newUser(home, env)
	p := Policy{Hide: append(u.credentials(), TempRoot())}
	for _, c := range u.caches() {
		installed := slices.ContainsFunc(strings.Fields(c.tools), u.hasTool)
		for _, dir := range c.dirs {
			if installed && filepath.IsAbs(dir) {
				_ = os.MkdirAll(dir, 0o700) // the tool will say so if it needs a cache that it cannot have
			}
		}
		p.Write = slices.Concat(p.Write, c.dirs, c.files)
	}
	// Without a home, or with GOCACHE=off, some of these are no paths.
	p.Hide = slices.DeleteFunc(p.Hide, func(path string) bool { return !filepath.IsAbs(path) })
	p.Write = slices.DeleteFunc(p.Write, func(path string) bool { return !filepath.IsAbs(path) || !disk.Exists(path) })
	return devices.With(p)
}

// user is a home folder, and the variables that move things out of it.
type user struct {
	home string
	env  map[string]string
	// cache and config are the system's own places, and the others those of the XDG convention.
	cache, config, xdgCache, xdgConfig, xdgData string
}

func newUser(home string, env []string) user {
	u := user{home: home, env: variables(env)}
	u.xdgCache, u.xdgConfig = u.dir("XDG_CACHE_HOME", home, ".cache"), u.dir("XDG_CONFIG_HOME", home, ".config")
	u.xdgData = u.dir("XDG_DATA_HOME", home, ".local/share")
	u.cache, u.config = u.xdgCache, u.xdgConfig
	if runtime.GOOS == "darwin" {
		u.cache, u.config = filepath.Join(home, "Library/Caches"), filepath.Join(home, "Library/Application Support")
	}
	written, _ := os.ReadFile(u.dir("GOENV", u.config, "go/env")) // by `go env -w`
	for name, value := range variables(strings.Split(string(written), "\n")) {
		u.env[name] = cmp.Or(u.env[name], value)
	}
	return u
}

func variables(entries []string) map[string]string {
	values := map[string]string{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	return values
}

// dir is a variable's value, or else the path that it defaults to.
func (u user) dir(variable string, otherwise ...string) string {
	return cmp.Or(u.env[variable], filepath.Join(otherwise...))
}

func (u user) hasTool(name string) bool {
	return slices.ContainsFunc(filepath.SplitList(u.env["PATH"]), func(dir string) bool { return disk.Exists(filepath.Join(dir, name)) })
}

func under(dir string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}

func (u user) credentials() []string {
	paths := slices.Concat(
		under(u.home, ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".oci", ".docker/config.json", ".netrc", ".git-credentials",
			".pypirc", ".gem/credentials", ".vault-token", ".terraform.d/credentials.tfrc.json", ".password-store",
			".bash_history", ".zsh_history", ".mozilla", "Library/Cookies"),
		under(u.xdgConfig, "gcloud", "gh", "glab-cli", "git/credentials", "doctl", "rclone", "op", "sops"),
		under(u.config, "temporalio", "google-chrome", "chromium", "Google/Chrome", "Firefox"),
		under(u.xdgData, "keyrings"),
		under(u.cargo(), "credentials", "credentials.toml"),
		filepath.SplitList(u.env["KUBECONFIG"]),
		// Each agent reopens its own login.
		under(u.dir("CLAUDE_CONFIG_DIR", u.home, ".claude"), ".credentials.json"),
		under(u.dir("CODEX_HOME", u.home, ".codex"), "auth.json"),
		under(u.dir("GEMINI_CLI_HOME", u.home), ".gemini/oauth_creds.json"),
		under(u.xdgData, "opencode/auth.json"),
	)
	for _, name := range []string{
		"SSH_AUTH_SOCK", "GNUPGHOME", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AZURE_CONFIG_DIR",
		"GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "GH_CONFIG_DIR", "TEMPORAL_CONFIG_FILE", "TEMPORAL_TLS_CLIENT_KEY_PATH",
	} {
		paths = append(paths, u.env[name])
	}
	return paths
}

// cache is where some tools keep downloads and build results. It is never a tool's whole folder, which also
// holds settings and installed programs that the user's own shell would later run.
type cache struct {
	tools       string
	dirs, files []string
}

// GoCache is the build cache of a go command with this environment.
func GoCache(env []string) string { return newUser(environ.Get(env, "HOME"), env).goCache() }

func (u user) goCache() string { return u.dir("GOCACHE", u.cache, "go-build") }

func (u user) gopath() string {
	first, _, _ := strings.Cut(u.dir("GOPATH", u.home, "go"), ":")
	return first
}

func (u user) goModules() string { return u.dir("GOMODCACHE", u.gopath(), "pkg/mod") }
func (u user) cargo() string     { return u.dir("CARGO_HOME", u.home, ".cargo") }
func (u user) gradle() string    { return u.dir("GRADLE_USER_HOME", u.home, ".gradle") }

func (u user) pnpm() string {
	if runtime.GOOS == "darwin" {
		return u.dir("PNPM_HOME", u.home, "Library/pnpm")
	}
	return u.dir("PNPM_HOME", u.xdgData, "pnpm")
}

func (u user) caches() []cache {
	npm := cmp.Or(u.env["npm_config_cache"], u.dir("NPM_CONFIG_CACHE", u.home, ".npm"))
	return []cache{
		{tools: "go", dirs: []string{u.goCache(), u.goModules(), filepath.Join(u.gopath(), "pkg/sumdb")}},
		{tools: "golangci-lint", dirs: []string{u.dir("GOLANGCI_LINT_CACHE", u.cache, "golangci-lint")}},
		{tools: "staticcheck", dirs: []string{u.dir("STATICCHECK_CACHE", u.cache, "staticcheck")}},
		{tools: "npm", dirs: append(under(npm, "_cacache", "_logs"), filepath.Join(u.cache, "node-gyp"))},
		{tools: "pnpm", dirs: []string{filepath.Join(u.pnpm(), "store"), filepath.Join(u.cache, "pnpm")}},
		{tools: "yarn", dirs: append(under(u.home, ".yarn/berry/cache", ".yarn/berry/index", ".yarn/berry/metadata"), u.dir("YARN_CACHE_FOLDER", u.cache, "yarn"))},
		{tools: "pip pip3 python3", dirs: []string{u.dir("PIP_CACHE_DIR", u.cache, "pip")}},
		{tools: "uv", dirs: []string{u.dir("UV_CACHE_DIR", u.xdgCache, "uv")}},
		{tools: "poetry", dirs: under(u.dir("POETRY_CACHE_DIR", u.cache, "pypoetry"), "cache", "artifacts")},
		{tools: "cargo", dirs: under(u.cargo(), "registry", "git"), files: under(u.cargo(), ".package-cache", ".package-cache-mutate")},
		{tools: "mvn java", dirs: under(u.home, ".m2/repository", ".m2/wrapper")},
		{tools: "gradle java", dirs: under(u.gradle(), "caches", "daemon", "native", "notifications", "workers", "wrapper", ".tmp")},
	}
}
