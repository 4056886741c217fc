package javascript

import (
	"encoding/json"
	"math"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/internal/environ"
)

// packageDir is the absolute folder from which the project imports a package, or "".
func (p project) packageDir(name string) string {
	for dir := range script.Upward(p.Project) {
		folder := p.Abs(path.Join(dir, "node_modules", name))
		if _, err := os.Stat(folder); err == nil {
			return folder
		}
	}
	return ""
}

// installed reports whether the project can import a package.
func (p project) installed(name string) bool { return p.packageDir(name) != "" }

// major is the major version of a package, or of the program of that name on PATH. One that is unknown counts as the newest.
func (p project) major(name string) int {
	folders := []string{p.packageDir(name)}
	for _, bin := range filepath.SplitList(environ.Get(p.Environ, "PATH")) {
		if target, err := filepath.EvalSymlinks(filepath.Join(bin, name)); err == nil {
			if above, _, found := strings.Cut(target, "/node_modules/"+name+"/"); found {
				folders = append(folders, filepath.Join(above, "node_modules", name))
			}
			break
		}
	}
	for _, folder := range folders {
		var m struct{ Version string }
		if folder != "" && json.Unmarshal(script.ReadResult(filepath.Join(folder, "package.json")), &m) == nil {
			first, _, _ := strings.Cut(m.Version, ".")
			if number, err := strconv.Atoi(first); err == nil {
				return number
			}
		}
	}
	return math.MaxInt
}

// declares reports whether the manifest of the project, or of the root of its workspace, asks for a package.
func (p project) declares(name string) bool {
	_, own := p.manifests[p.Project].needs()[name]
	_, shared := p.manifests[p.homes[p.Project]].needs()[name]
	return own || shared
}
