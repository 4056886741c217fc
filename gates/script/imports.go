package script

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dualring/dualring/gates/lang"
)

// Imports guesses from names alone which files import which. A wrong guess costs only time.
type Imports struct {
	// Statement has groups that name modules, and Separators divide those into names.
	Statement  *regexp.Regexp
	Separators string

	// onBase keeps the names that unchanged files import.
	onBase sync.Map
}

// Dependents lists those of the files that are among the paths, or import one, also through each other.
func (m *Imports) Dependents(job lang.Job, files, paths []string) []string {
	changed, importers := job.Diff.Paths(), map[string][]string{}
	for _, file := range files {
		_, differs := slices.BinarySearch(changed, file)
		for _, name := range m.names(job, file, differs) {
			importers[name] = append(importers[name], file)
		}
	}
	reached := map[string]bool{}
	for queue := slices.Clone(paths); len(queue) > 0; queue = queue[1:] {
		if file := queue[0]; !reached[file] {
			reached[file] = true
			for _, name := range moduleNames(file) {
				queue = append(queue, importers[name]...)
				delete(importers, name)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !reached[file] })
}

func (m *Imports) names(job lang.Job, file string, changed bool) []string {
	if kept, ok := m.onBase.Load(file); ok && !changed {
		names, _ := kept.([]string)
		return names
	}
	var names []string
	content, _ := job.ReadFile(file) // a link or a huge file imports nothing
	for _, match := range m.Statement.FindAllSubmatch(content, -1) {
		for _, group := range match[1:] {
			names = append(names, strings.FieldsFunc(string(group), func(r rune) bool { return strings.ContainsRune(m.Separators, r) })...)
		}
	}
	if !changed {
		m.onBase.Store(file, names)
	}
	return names
}

// moduleNames are those by which a file is imported: its own, and its folder's if it stands for that.
func moduleNames(file string) []string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	if name == "__init__" || name == "index" {
		return []string{name, path.Base(strings.TrimSuffix(path.Dir(file), "/src"))}
	}
	return []string{name}
}
