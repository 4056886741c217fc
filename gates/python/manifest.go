package python

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/gates/tool"
)

// pyproject is what we read of a pyproject.toml.
type pyproject struct {
	Project struct {
		Name         string
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
	}
	// A group lists requirements, and tables that include other groups.
	Groups      map[string][]any             `toml:"dependency-groups"`
	BuildSystem *struct{ Requires []string } `toml:"build-system"`
	Tool        struct {
		Poetry *struct{ Extras map[string][]string }
		UV     struct {
			Workspace struct{ Members, Exclude []string }
			Sources   map[string]any
		}
		Setuptools struct {
			PackageDir map[string]string `toml:"package-dir"`
		}
	}
}

func readPyproject(snapshot *lang.Snapshot, dir string) pyproject {
	var manifest pyproject
	_, _ = toml.Decode(script.Text(snapshot, path.Join(dir, "pyproject.toml")), &manifest) // the tools say best what is wrong with it
	return manifest
}

// These match the names of the extras, groups and lists of requirements that tests need, and that tests or linters do.
var (
	forTests       = regexp.MustCompile(`(?i)(^|[-_./])(dev|develop(ment)?|tests?|testing)($|[-_.])`)
	forDevelopment = regexp.MustCompile(forTests.String() + `|(^|[-_./])(lint(ing)?|typing|types?)($|[-_.])`)
)

func keysFor[V any](purpose *regexp.Regexp, named map[string]V) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(named)), func(name string) bool { return !purpose.MatchString(name) })
}

// development lists the requirements of the extras and groups for a purpose, other than the project itself.
func (m pyproject) development(purpose *regexp.Regexp) []string {
	var list []string
	for _, extra := range keysFor(purpose, m.Project.Extras) {
		list = append(list, m.Project.Extras[extra]...)
	}
	groups := keysFor(purpose, m.Groups)
	for i := 0; i < len(groups); i++ {
		for _, entry := range m.Groups[groups[i]] {
			switch entry := entry.(type) {
			case string:
				list = append(list, entry)
			case map[string]any:
				if included, ok := entry["include-group"].(string); ok && !slices.Contains(groups, included) {
					groups = append(groups, included)
				}
			}
		}
	}
	var others, seen []string
	for i := 0; i < len(list); i++ {
		if packageName(list[i]) != packageName(m.Project.Name) {
			others = append(others, list[i])
			continue
		}
		_, extras, _ := strings.Cut(list[i], "[")
		for _, extra := range strings.FieldsFunc(extras, func(r rune) bool { return strings.ContainsRune(", ]", r) }) {
			if !slices.Contains(seen, extra) {
				seen, list = append(seen, extra), append(list, m.Project.Extras[extra]...)
			}
		}
	}
	return others
}

var (
	leadingName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*`)
	separators  = regexp.MustCompile(`[-_.]+`)
)

// packageName is the normalized name with which a requirement starts.
func packageName(requirement string) string {
	return separators.ReplaceAllString(strings.ToLower(leadingName.FindString(strings.TrimSpace(requirement))), "-")
}

// home is the folder whose virtual environment a project uses: that of its uv workspace, or its own.
func home(snapshot *lang.Snapshot, dir string) string {
	for above := range lang.Ancestors(dir) {
		workspace := readPyproject(snapshot, above).Tool.UV.Workspace
		lists := func(pattern string) bool { return doublestar.MatchUnvalidated(path.Join(above, pattern), dir) }
		if slices.ContainsFunc(workspace.Members, lists) && !slices.ContainsFunc(workspace.Exclude, lists) {
			return above
		}
	}
	return dir
}

// sourceRoots are the folders from which a project's code is imported.
func sourceRoots(snapshot *lang.Snapshot, dir string) []string {
	var roots []string
	for _, name := range []string{readPyproject(snapshot, dir).Tool.Setuptools.PackageDir[""], "src", "lib"} {
		root := path.Join(dir, name)
		if name != "" && !snapshot.Has(root+"/__init__.py") && (name != "lib" || slices.ContainsFunc(snapshot.Under(root), isSource)) {
			roots = append(roots, root)
		}
	}
	return append(roots, dir)
}

var (
	poetryInstall = regexp.MustCompile(`(?m)^[^#\n]*\bpoetry (?:install|sync)\b(.*)`)
	poetryExtras  = regexp.MustCompile(` (?:-E|--extras)[ =](?:"([\w .-]+)"|'([\w .-]+)'|(\w[\w.-]*))`)
)

// extras are the options for the extras that the project's scripts have Poetry install. Where they do not say, it is all.
func extras(snapshot *lang.Snapshot, dir string) []string {
	var options []string
	manifest, stated := readPyproject(snapshot, dir), false
	for _, file := range tool.Runners(snapshot, dir) {
		for _, line := range poetryInstall.FindAllStringSubmatch(script.Text(snapshot, file), -1) {
			if stated = true; strings.Contains(line[1], "--all-extras") || strings.ContainsAny(line[1], `$\`) {
				return []string{"--all-extras"}
			}
			for _, match := range poetryExtras.FindAllStringSubmatch(line[1], -1) {
				for name := range strings.FieldsSeq(match[1] + match[2] + match[3]) {
					// A workflow may serve several projects.
					if manifest.Project.Extras[name] != nil || manifest.Tool.Poetry != nil && manifest.Tool.Poetry.Extras[name] != nil {
						options = append(options, "--extras="+name)
					}
				}
			}
		}
	}
	if !stated {
		return []string{"--all-extras"}
	}
	return slices.Compact(slices.Sorted(slices.Values(options)))
}

var (
	toxEnvironment = regexp.MustCompile(`(?m)^\[testenv\].*\n(?:(?:[^\[\n].*)?\n)*?deps[ \t]*=(.*(?:\n[ \t#].*|\n$)*)`)
	// toxRequirement leaves out those of only some environments, and those that take a variable or an address.
	toxRequirement = regexp.MustCompile(`(?m)^[ \t]*(\w[^:{#\n]*?)[ \t]*(?:#.*)?$`)
)

// toxDependencies are the requirements that tox gives every run of the tests. Many projects list them nowhere else.
func toxDependencies(snapshot *lang.Snapshot, dir string) (list []string) {
	if deps := toxEnvironment.FindStringSubmatch(lang.Clean([]byte(script.Text(snapshot, path.Join(dir, "tox.ini"))))); deps != nil {
		for _, match := range toxRequirement.FindAllStringSubmatch(deps[1], -1) {
			list = append(list, match[1])
		}
	}
	return list
}
