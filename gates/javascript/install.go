package javascript

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

// manager is a package manager. None of its commands writes a lock file, or links to files that others share:
// an agent that edits its own node_modules must not thereby edit the gates'.
type manager struct {
	name             string
	locks            []string
	locked, unlocked []string
	audit            []string
}

var (
	npm = manager{
		name: "npm", locks: []string{"package-lock.json", "npm-shrinkwrap.json"}, audit: []string{"npm", "audit", "--json", "--fetch-retries=0"},
		locked:   []string{"npm", "ci", "--prefer-offline", "--no-audit", "--no-fund"},
		unlocked: []string{"npm", "install", "--no-package-lock", "--prefer-offline", "--no-audit", "--no-fund"},
	}
	managers = []manager{
		{
			name: "pnpm", locks: []string{"pnpm-lock.yaml"}, audit: []string{"pnpm", "audit", "--json", "--config.fetch-retries=0"},
			locked:   []string{"pnpm", "install", "--frozen-lockfile", "--prefer-offline", "--package-import-method=clone-or-copy"},
			unlocked: []string{"pnpm", "install", "--no-frozen-lockfile", "--no-lockfile", "--prefer-offline", "--package-import-method=clone-or-copy"},
		},
		{
			name: "yarn", locks: []string{"yarn.lock"},
			locked: []string{"yarn", "install", "--frozen-lockfile", "--prefer-offline"}, unlocked: []string{"yarn", "install", "--no-lockfile", "--prefer-offline"},
		},
		{
			name: "bun", locks: []string{"bun.lock", "bun.lockb"},
			locked: []string{"bun", "install", "--frozen-lockfile", "--backend=copyfile"}, unlocked: []string{"bun", "install", "--no-save", "--backend=copyfile"},
		},
		npm,
	}
	// modernYarn is version 2 or later.
	modernYarn = manager{name: "yarn", locks: []string{"yarn.lock"}, locked: []string{"yarn", "install", "--immutable"}, unlocked: []string{"yarn", "install"}}
)

// manager is the one that a project names, or else the one whose lock file it has. lock is "" without one.
func (p project) manager() (m manager, lock string) {
	home := p.homes[p.Project]
	lockOf := func(m manager) string {
		for _, name := range m.locks {
			if file := path.Join(home, name); p.tree.Has(file) {
				return file
			}
		}
		return ""
	}
	named, version, _ := strings.Cut(p.manifests[home].PackageManager, "@")
	if named == "" && p.tree.Has(path.Join(home, "pnpm-workspace.yaml")) {
		named = "pnpm"
	}
	m = npm
	if i := slices.IndexFunc(managers, func(m manager) bool { return m.name == named || named == "" && lockOf(m) != "" }); i >= 0 {
		m = managers[i]
	}
	if m.name == "yarn" && (version != "" && !strings.HasPrefix(version, "1.") || p.tree.Has(path.Join(home, ".yarnrc.yml"))) {
		m = modernYarn
	}
	return m, lockOf(m)
}

// Install implements lang.Installer. The members of a workspace share one installation.
func (js *JavaScript) Install(ctx context.Context, job lang.Job) error {
	js.mu.Lock()
	defer js.mu.Unlock()
	p := js.project(job)
	m, lock := p.manager()
	home := p.homes[job.Project]
	declares, inputs := false, []string{lock, path.Join(home, ".npmrc"), path.Join(home, "pnpm-workspace.yaml")}
	for _, member := range p.members(job.Project) {
		inputs = append(inputs, path.Join(member, "package.json"))
		content, _ := job.ReadFile(path.Join(member, "package.json")) // in the agent's folder it may be newer than the tree's
		declares = declares || member != home || declaresPackages.Match(content)
	}
	sum := sha256.New()
	for _, file := range inputs {
		content, _ := job.ReadFile(file)
		_, _ = fmt.Fprintf(sum, "%d %s", len(content), content)
	}
	key, stamp := job.Abs(path.Join(home, "node_modules")), string(sum.Sum(nil))
	if _, err := os.Stat(key); !declares || err == nil && js.made[key] == stamp {
		return nil
	}
	delete(js.made, key)
	argv := m.unlocked
	if lock != "" {
		argv = m.locked
	}
	p.Project, p.Bins = home, nil
	p.Env = append(p.Env, "HUSKY=0", "YARN_NODE_LINKER=node-modules", "YARN_INSTALL_STATE_PATH="+filepath.Join(key, ".yarn-install-state.gz"),
		"BUN_INSTALL_CACHE_DIR="+filepath.Join(job.Scratch, "bun-cache"), "npm_config_fetch_retries=1")
	if m.name == "pnpm" {
		argv = append([]string{"/bin/sh", "-c", withUsersStore, "sh"}, argv...)
	}
	pinned := p
	pinned.Env = slices.DeleteFunc(slices.Clone(p.Env), func(entry string) bool { return entry == installedPnpm })
	answer, err := pinned.Must(ctx, argv...)
	if err != nil && strings.Contains(string(answer.Stdout)+answer.Tail, "/.tools/") {
		answer, err = p.Must(ctx, argv...)
	}
	if err == nil {
		js.made[key] = stamp
	} else if answer.ExitCode > 0 && answer.Program == "sh" {
		answer.Program = m.name
		return answer.Failure()
	}
	return err
}

// withUsersStore names pnpm's usual store. Left to itself pnpm tries to write beside it, which the sandbox
// refuses, and then makes a store inside the project.
const withUsersStore = `case $OSTYPE in darwin*) data=$HOME/Library ;; *) data=${XDG_DATA_HOME:-$HOME/.local/share} ;; esac
command -v pnpm >/dev/null || { echo pnpm is not installed >&2; exit 1; }
exec "$@" --store-dir="${npm_config_store_dir:-${PNPM_HOME:-$data/pnpm}/store}"`

// installedPnpm keeps pnpm from fetching the version that a project pins. It would put that among the user's
// programs, under .tools, where the sandbox lets nothing be written. Set-up still uses one that is there.
const installedPnpm = "npm_config_manage_package_manager_versions=false"

var declaresPackages = regexp.MustCompile(`"(d|devD|optionalD)ependencies"\s*:\s*\{\s*"`)

// refuseLinks fails if an installed package is a link into the user's checkout.
func (p project) refuseLinks() error {
	origin, err := filepath.EvalSymlinks(p.Origin)
	if p.Origin == "" || err != nil {
		return nil
	}
	for _, dir := range append(p.uses(p.Project), p.Project) {
		for name := range p.manifests[dir].needs() {
			for above := range script.Upward(dir) {
				target, err := filepath.EvalSymlinks(p.Abs(path.Join(above, "node_modules", name)))
				if err == nil && lang.Within(origin, target) && !lang.Within(p.Root, target) && !strings.Contains(target, "/node_modules/") {
					return &lang.Unavailable{Reason: fmt.Sprintf("the package %s is a link into your checkout, so the tests would not run "+
						"the code that is judged; depend on it by a relative path or through the workspace", name)}
				}
			}
		}
	}
	return nil
}
