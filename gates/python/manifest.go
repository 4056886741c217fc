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
		Poetry *struct{}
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

// forDevelopment matches the extras, groups and lists of requirements that tests and linters need.
var forDevelopment = regexp.MustCompile(`(?i)(^|[-_./])(dev|develop(ment)?|tests?|testing|lint(ing)?|typing|types?)($|[-_.])`)

func developmentKeys[V any](named map[string]V) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(named)), func(name string) bool { return !forDevelopment.MatchString(name) })
}

// development lists the requirements of the extras and groups for development, other than the project itself.
func (m pyproject) development() []string {
	var list []string
	for _, extra := range developmentKeys(m.Project.Extras) {
		list = append(list, m.Project.Extras[extra]...)
	}
	groups := developmentKeys(m.Groups)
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
