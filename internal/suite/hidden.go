package suite

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Condense replaces hidden paths, which are sorted, with their folder wherever that holds nothing else and is not among open.
// Every trial builds a sandbox, which would otherwise take a rule for each file of each fixture.
func Condense(hidden, open []string) []string {
	// Once for a fixture's own folder, and once for a folder of fixtures.
	for range 2 {
		byFolder := map[string][]string{}
		for _, path := range hidden {
			byFolder[filepath.Dir(path)] = append(byFolder[filepath.Dir(path)], path)
		}
		hidden = nil
		for folder, paths := range byFolder {
			if entries, err := os.ReadDir(folder); err == nil && holdsOnly(folder, entries, paths) && !slices.Contains(open, folder) {
				paths = []string{folder}
			}
			hidden = append(hidden, paths...)
		}
		slices.Sort(hidden)
		hidden = slices.Compact(hidden)
	}
	return hidden
}

func holdsOnly(folder string, entries []fs.DirEntry, paths []string) bool {
	return slices.EqualFunc(entries, paths, func(entry fs.DirEntry, path string) bool { return filepath.Join(folder, entry.Name()) == path })
}
