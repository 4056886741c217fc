package script

import (
	"cmp"
	"context"
	"crypto/sha256"
	"path"
	"regexp"
	"slices"
	"sync"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
)

var foreign = regexp.MustCompile(`(^|/)(node_modules|\.?venv|site-packages|vendor|third_party|\.yarn|\.tox|testdata|__fixtures__)/`)

// Foreign reports whether a file is someone else's code, or data, which no tool should judge.
func Foreign(file string) bool { return foreign.MatchString(file) }

// Aside reports whether a manifest belongs to something that a project only carries, such as an example.
func Aside(manifest string) bool { return Foreign(manifest) || lang.Aside(manifest) }

// Owned lists the wanted files of the job's project, without those of the projects inside it.
func Owned(job lang.Job, projects []string, want func(file string) bool) []string {
	var files []string
	for _, file := range job.Diff.To.Under(job.Project) {
		if want(file) && !Foreign(file) && lang.Owner(projects, file) == job.Project {
			files = append(files, file)
		}
	}
	return files
}

// Changed keeps the files that the job's change touches. On the baseline it keeps all.
func Changed(job lang.Job, files []string) []string {
	if job.Baseline {
		return files
	}
	return Among(job.Diff.Paths(), files)
}

// Among keeps the files that a sorted list has too.
func Among(files, sorted []string) []string {
	return slices.DeleteFunc(files, func(file string) bool {
		_, found := slices.BinarySearch(sorted, file)
		return !found
	})
}

// Text is a file of a tree without its byte order mark, or "" if the tree lacks it.
func Text(snapshot *lang.Snapshot, file string) string {
	return tool.Text(context.Background(), snapshot, file) // a store that fails here fails the checkout too
}

// Latest keeps what was worked out from the last tree that was asked about.
type Latest[T any] struct {
	mu    sync.Mutex
	tree  *lang.Snapshot
	value T
}

// Of returns the value for a tree.
func (l *Latest[T]) Of(snapshot *lang.Snapshot, work func(*lang.Snapshot) T) T {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tree != snapshot {
		l.tree, l.value = snapshot, work(snapshot)
	}
	return l.value
}

// Upward yields a folder and those above it.
func Upward(dir string) func(yield func(string) bool) { return lang.Ancestors(path.Join(dir, "file")) }

// Choice says how a project shows that it uses a tool.
type Choice struct {
	// Files are the names of its own settings files.
	Files []string
	// Sections finds its settings in the files that tools share, by their names.
	Sections map[string]*regexp.Regexp
	// Mention finds it in manifests and in the scripts that developers run.
	Mention *regexp.Regexp
	// Program, if set, makes settings count only where the project has adopted the program: see tool.Adopted.
	Program string
}

var scriptFiles = []string{
	".pre-commit-config.yaml", "Makefile", "justfile", "tox.ini", "noxfile.py", "pyproject.toml", "package.json",
	"requirements.txt", "requirements-dev.txt", "dev-requirements.txt", "requirements/dev.txt",
}

// matched keeps answers by pattern and content, as each tier of each turn asks the same of the same files.
var matched sync.Map

func matches(pattern *regexp.Regexp, snapshot *lang.Snapshot, file string) bool {
	if !snapshot.Has(file) {
		return false
	}
	text := Text(snapshot, file)
	key := [2]any{pattern, sha256.Sum256([]byte(text))}
	answer, known := matched.Load(key)
	if !known {
		answer = pattern.MatchString(text)
		matched.Store(key, answer)
	}
	return answer == true
}

// Settings is the nearest file, in the folder or above it, that configures the tool, or "".
func (c Choice) Settings(snapshot *lang.Snapshot, dir string) string {
	for dir := range Upward(dir) {
		for _, name := range c.Files {
			if file := path.Join(dir, name); snapshot.Has(file) {
				return file
			}
		}
		nearest := ""
		for name, section := range c.Sections {
			if file := path.Join(dir, name); matches(section, snapshot, file) && (nearest == "" || file < nearest) {
				nearest = file
			}
		}
		if nearest != "" {
			return nearest
		}
	}
	return ""
}

// In says whether the project uses the tool, and whether it configures it too. The base counts as much as
// the tree, so that no change can switch a tool off.
func (c Choice) In(job lang.Job) (used, configured bool) {
	for _, snapshot := range []*lang.Snapshot{job.Diff.From, job.Diff.To} {
		if c.Settings(snapshot, job.Project) != "" {
			return true, true
		}
		for dir := range Upward(job.Project) {
			used = used || c.Mention != nil && slices.ContainsFunc(scriptFiles, func(name string) bool {
				return matches(c.Mention, snapshot, path.Join(dir, name))
			})
		}
	}
	return used, false
}

// unadopted is the file with settings for a tool that the project does not run, or "".
func (c Choice) unadopted(job lang.Job) string {
	if c.Program == "" {
		return ""
	}
	settings := cmp.Or(c.Settings(job.Diff.From, job.Project), c.Settings(job.Diff.To, job.Project))
	if settings == "" || tool.Adopted(job, c.Program, settings) {
		return ""
	}
	return settings
}

// gates is the tool's gate, if the project shows any sign of the tool.
func (c Choice) gates(job lang.Job, check lang.Check) []lang.Check {
	if used, _ := c.In(job); !used {
		return nil
	}
	if settings := c.unadopted(job); settings != "" {
		return []lang.Check{tool.NotAdopted(check.Name, check.Tier, c.Program, settings)}
	}
	check.Linter = true
	return []lang.Check{check}
}
