package javascript

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

// manifest is what we read of a package.json.
type manifest struct {
	Name, Version, Main, PackageManager                 string
	Scripts                                             map[string]string
	Dependencies, DevDependencies, OptionalDependencies map[string]string
	// Exports and Workspaces each have several shapes.
	Exports, Workspaces json.RawMessage
	LintStaged          map[string]json.RawMessage `json:"lint-staged"`
}

func readManifest(snapshot *lang.Snapshot, dir string) manifest {
	var m manifest
	_ = json.Unmarshal([]byte(script.Text(snapshot, path.Join(dir, "package.json"))), &m) // the tools say best what is wrong with it
	return m
}

// needs maps every package that it declares to the version asked for.
func (m manifest) needs() map[string]string {
	all := map[string]string{}
	for _, declared := range []map[string]string{m.OptionalDependencies, m.DevDependencies, m.Dependencies} {
		maps.Copy(all, declared)
	}
	return all
}

// layout is a tree's projects.
type layout struct {
	tree      *lang.Snapshot
	dirs      []string
	manifests map[string]manifest
	// sites are the packages that were left out as a project's website or demo.
	sites []string
	// homes maps each to the folder in which its packages are installed: the root of its workspace, or its own.
	homes map[string]string
}

// survey finds the folders with a package.json and code. Tests for Node's own runner need none.
func survey(snapshot *lang.Snapshot) *layout {
	l := &layout{tree: snapshot, manifests: map[string]manifest{}, homes: map[string]string{}}
	code := func(file string) bool { return isSource(file) && !script.Foreign(file) }
	for _, file := range snapshot.Named("package.json") {
		dir := path.Dir(file)
		if script.Aside(file) || !slices.ContainsFunc(snapshot.Under(dir), code) {
			continue
		}
		// Some only say whether the files beside them are modules.
		m := readManifest(snapshot, dir)
		if isSite(snapshot, dir, m) {
			l.sites = append(l.sites, dir)
		} else if dir == "." || m.Name != "" || len(m.Scripts)+len(m.needs())+len(m.Workspaces) > 0 || snapshot.Has(dir+"/pnpm-workspace.yaml") {
			l.dirs, l.manifests[dir] = append(l.dirs, dir), m
		}
	}
	if slices.ContainsFunc(snapshot.Files, func(file string) bool {
		return code(file) && testFile.MatchString(file) && lang.Owner(l.dirs, file) == "" && strings.Contains(script.Text(snapshot, file), "node:test")
	}) {
		l.dirs = append(l.dirs, ".")
	}
	slices.Sort(l.dirs)
	for _, dir := range l.dirs {
		l.homes[dir] = dir
		for above := range lang.Ancestors(dir) {
			if above != dir && l.lists(above, dir) {
				l.homes[dir] = above
				break
			}
		}
	}
	return l
}

var siteName = regexp.MustCompile(`^(web-?site|site|www|demos?|documentation|docs?[-_]?site|storybook)$`)

// isSite reports whether a package only shows the project in the folder above it, and has no tests.
func isSite(snapshot *lang.Snapshot, dir string, m manifest) bool {
	return siteName.MatchString(path.Base(dir)) && !readTestScript(m).startsTests() && !slices.ContainsFunc(snapshot.Under(dir), testFile.MatchString) &&
		slices.ContainsFunc([]string{"package.json", "go.mod", "Cargo.toml", "pyproject.toml", "setup.py", "pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "composer.json"},
			func(name string) bool { return snapshot.Has(path.Join(path.Dir(dir), name)) })
}

// lists reports whether a folder is the root of a workspace that has the member.
func (l *layout) lists(root, member string) bool {
	var workspace struct{ Packages []string }
	declared := l.manifests[root].Workspaces
	_ = yaml.Unmarshal([]byte(script.Text(l.tree, path.Join(root, "pnpm-workspace.yaml"))), &workspace) // pnpm says best what is wrong with it
	if len(workspace.Packages) == 0 &&
		json.Unmarshal(declared, &workspace.Packages) != nil {
		_ = json.Unmarshal(declared, &workspace) // Yarn's other shape, or nothing
	}
	listed := false
	for _, pattern := range workspace.Packages {
		if pattern, excludes := strings.CutPrefix(pattern, "!"); doublestar.MatchUnvalidated(path.Join(root, pattern), member) {
			listed = !excludes
		}
	}
	return listed
}

// members lists the projects that are installed together with one, itself included.
func (l *layout) members(dir string) []string {
	return slices.DeleteFunc(slices.Clone(l.dirs), func(other string) bool { return l.homes[other] != l.homes[dir] })
}

// uses lists the members of its workspace that a project depends on, each after those that it depends on.
func (l *layout) uses(dir string) []string {
	var order []string
	seen := map[string]bool{dir: true}
	var visit func(dir string)
	visit = func(dir string) {
		needs := l.manifests[dir].needs()
		for _, member := range l.members(dir) {
			if _, needed := needs[l.manifests[member].Name]; needed && !seen[member] {
				seen[member] = true
				visit(member)
				order = append(order, member)
			}
		}
	}
	visit(dir)
	return order
}

func scriptNames(m manifest) []string { return slices.Sorted(maps.Keys(m.Scripts)) }
