package lang

import (
	"regexp"
	"slices"
)

var aside = regexp.MustCompile(`(?i)(^|/)(\.[^/]+|examples?|samples?|docs?|templates?|bench(marks?)?|fixtures?|playgrounds?|tests?|__tests__)/`)

// Aside reports whether a path lies in a folder of what a project only carries, such as examples.
func Aside(file string) bool { return aside.MatchString(file) }

// Owner is the nearest of the folders above a file, or "".
func Owner(dirs []string, file string) string {
	for dir := range Ancestors(file) {
		if slices.Contains(dirs, dir) {
			return dir
		}
	}
	return ""
}
