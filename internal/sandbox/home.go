package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/environ"
)

// Home is a private, writable home folder for tools and tests. Of the user's own it has only links to toolchains, to
// their settings and to their caches, which the sandbox treats as it does their targets.
type Home struct {
	// Parent must exist. Children may have written there, so no link in it is followed.
	Parent string
	// Env is the user's environment, and Also more paths of theirs to link.
	Env, Also []string
}

const homeName = "home"

func (h Home) dir() string { return filepath.Join(h.Parent, homeName) }

func (h Home) user() user { return newUser(environ.Get(h.Env, "HOME"), h.Env) }

// Environ is Env for a child that lives there.
func (h Home) Environ() []string {
	u, gopath := h.user(), filepath.Join(h.dir(), "go")
	// Builds are cached by their dependencies' paths, so these are named, and not reached through links.
	env := slices.DeleteFunc([]string{
		"GOCACHE=" + u.goCache(), "GOMODCACHE=" + u.goModules(), "CARGO_HOME=" + u.cargo(), "RUSTUP_HOME=" + u.dir("RUSTUP_HOME", u.home, ".rustup"),
		"GRADLE_USER_HOME=" + u.gradle(), "PNPM_HOME=" + u.pnpm(),
	}, func(entry string) bool { return !strings.Contains(entry, "=/") })
	// New gems go to the private home. A trailing colon keeps Ruby's own folders.
	gems := slices.Concat([]string{filepath.Join(h.dir(), "gems")}, filepath.SplitList(u.env["GEM_HOME"]), filepath.SplitList(u.env["GEM_PATH"]))
	env = append(env, "GEM_HOME="+gems[0], "GEM_PATH="+strings.Join(gems, ":")+":")
	env = append(env, "HOME="+h.dir(), "GOPATH="+gopath, "GOBIN="+filepath.Join(gopath, "bin"),
		"PATH="+strings.Join(append(filepath.SplitList(u.env["PATH"]), filepath.Join(gopath, "bin")), string(filepath.ListSeparator)))
	if os.Getuid() == 0 { // for whom Yarn 1 would else keep its cache in /usr/local/share
		env = append(env, "XDG_CACHE_HOME="+filepath.Join(h.dir(), ".cache"))
	}
	shared := environ.Without(h.Env, "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
	return withJavaOption(environ.With(shared, env...), `"-Duser.home=`+h.dir()+`"`)
}

// Make makes the folder anew.
func (h Home) Make() error {
	parent, err := os.OpenRoot(h.Parent)
	if err != nil {
		return err
	}
	defer func() { _ = parent.Close() }()
	u, own := h.user(), newUser(h.dir(), nil)
	gitSettings := fmt.Sprintf("[include]\npath = %s\n", strconv.Quote(filepath.Join(u.home, ".gitconfig")))
	err = errors.Join(disk.Remove(h.dir()), parent.Mkdir(homeName, 0o700), parent.WriteFile(filepath.Join(homeName, ".gitconfig"), []byte(gitSettings), 0o600))
	// In a new home the go command would start a telemetry process, which outlives it and goes on writing there.
	telemetry, _ := disk.Inside(h.Parent, filepath.Join(own.config, "go", "telemetry"))
	err = errors.Join(err, parent.MkdirAll(telemetry, 0o700), parent.WriteFile(filepath.Join(telemetry, "mode"), []byte("off"), 0o600))
	if err != nil {
		return fmt.Errorf("make a home folder for the gates: %w", err)
	}
	private, links := own.toolPaths(), map[string]string{}
	for i, theirs := range u.toolPaths() {
		links[private[i]] = theirs
	}
	for _, theirs := range slices.Concat(u.toolchains(), h.Also) {
		if rel, inside := disk.Inside(u.home, theirs); inside {
			links[filepath.Join(h.dir(), rel)] = theirs
		}
	}
	for _, ours := range slices.Sorted(maps.Keys(links)) {
		if rel, inside := disk.Inside(h.Parent, ours); inside && filepath.IsAbs(links[ours]) && disk.Exists(links[ours]) {
			// Both fail for a path that an earlier link already leads to.
			_, _ = parent.MkdirAll(filepath.Dir(rel), 0o700), parent.Symlink(links[ours], rel)
		}
	}
	return nil
}

// toolPaths are where tools keep themselves, their settings and their caches. Every user's are in the same order.
func (u user) toolPaths() []string {
	paths := slices.Concat(
		under(u.home, ".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".nvm", ".volta", ".fnm", ".pyenv", ".pip", ".conda", ".condarc", ".local/lib",
			"Library/Python", ".asdf", ".tool-versions", ".sdkman", ".jenv", ".mavenrc", ".m2/settings.xml", ".m2/settings-security.xml", ".m2/toolchains.xml",
			".rbenv", ".rvm", ".gem", ".bundle", ".swiftpm", ".swiftly", ".docker", ".testcontainers.properties", ".local/state/mise",
			".nuget", ".dotnet", ".opam", ".ghcup", ".stack", ".cabal", ".mix", ".hex", ".pub-cache"),
		under(u.config, "go/env", "pip", "pypoetry"),
		under(u.xdgConfig, "git", "pip", "uv", "pnpm", "yarn", "mise", "composer", "containers"),
		under(u.xdgData, "uv", "mise", "fnm", "gem", "pipx", "containers"),
		under(u.cache, "ms-playwright", "Cypress"), under(u.xdgCache, "node/corepack", "puppeteer", "pyright-python"),
	)
	for _, c := range u.caches() {
		paths = append(paths, c.dirs...)
	}
	return paths
}

// toolchains are the hidden folders of the home from which programs are on PATH.
func (u user) toolchains() (dirs []string) {
	for _, dir := range filepath.SplitList(u.env["PATH"]) {
		rel, inside := disk.Inside(u.home, dir)
		if top, _, _ := strings.Cut(rel, "/"); inside && top[0] == '.' && !slices.Contains([]string{".", ".local", ".cache", ".config"}, top) {
			dirs = append(dirs, filepath.Join(u.home, top))
		}
	}
	return dirs
}

// Credentials lists the files that Default hides.
func Credentials(home string, env []string) []string { return newUser(home, env).credentials() }
