package mergeable

import (
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	source = regexp.MustCompile(`\.(go|py|pyx|rb|pl|pm|php|lua|exs?|[cm]?[jt]sx?|vue|svelte|c|cc|cpp|h|hpp|cs|rs|java|kt|groovy|scala|swift|dart|zig|sh|sql|proto)$`)
	// installed matches folders of other people's code and of tools' state, wherever they are.
	installed = regexp.MustCompile(`^(\..+|node_modules|bower_components|venv|site-packages|__pycache__|vendor|.*\.egg-info|CMakeFiles|Pods)$`)
	// output matches the folders that builds fill. Only beside a manifest are they taken for that: cmd/build is somebody's work.
	output    = regexp.MustCompile(`^(_?build([-_].*)?|cmake-build.*|dist([-_].*)?|target|out|obj|bin|coverage|htmlcov|site|public|docs|deps|env|tmp|temp|_site|.*[-_](reports?|results|static|out|output|cache)|reports?)$`)
	manifests = []string{
		"package.json", "pyproject.toml", "setup.py", "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts", "CMakeLists.txt", "Makefile", "go.mod", "mix.exs",
	}
	generated = regexp.MustCompile(`(?i)generated|do not edit`)
	compiled  = regexp.MustCompile(`\.(min\.js|d\.[cm]?ts)$`)
)

// IsSource reports whether a file is named like code.
func IsSource(file string) bool { return source.MatchString(file) }

// Dropped picks, from a folder's ignored files and folders, the source files that somebody seems to have written.
// built is a folder in which the project has only been set up and built.
func Dropped(folder, built fs.FS, ignored []string) (files []string) {
	has := func(in fs.FS, name string) bool {
		_, err := fs.Lstat(in, name)
		return err == nil
	}
	for _, top := range ignored {
		_ = fs.WalkDir(folder, strings.TrimSuffix(top, "/"), func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil: // it has gone, or is closed to us, and the walk goes on beside it
			case entry.IsDir():
				besideManifest := func(manifest string) bool { return has(folder, path.Join(path.Dir(name), manifest)) }
				if installed.MatchString(entry.Name()) || has(folder, name+"/pyvenv.cfg") || has(folder, name+"/CACHEDIR.TAG") ||
					output.MatchString(entry.Name()) && slices.ContainsFunc(manifests, besideManifest) {
					return fs.SkipDir
				}
			case entry.Type().IsRegular() && IsSource(name) && entry.Name()[0] != '.' && !compiled.MatchString(name) && !has(built, name):
				stem := strings.TrimSuffix(name, path.Ext(name))
				translated := strings.HasSuffix(name, "js") && (has(folder, name+".map") || has(folder, stem+".d.ts") || has(folder, stem+".ts"))
				if !translated && !generated.Match(head(folder, name)) {
					files = append(files, name)
				}
			}
			return nil
		})
	}
	return slices.Compact(slices.Sorted(slices.Values(files)))
}

// head is where a generator says that it wrote a file.
func head(folder fs.FS, name string) []byte {
	file, err := folder.Open(name)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, 300))
	return text
}
