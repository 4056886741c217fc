// Package environ reads and changes lists of NAME=value. It changes no list that it is given.
package environ

import (
	"slices"
	"strings"
)

// Get is a variable's value, or "". Of two entries the later counts, as it does for a child.
func Get(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Without is env less the variables.
func Without(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return slices.Contains(names, nameOf(entry)) })
}

// With is env with the entries in place of any of their names.
func With(env []string, entries ...string) []string {
	for _, entry := range entries {
		env = append(Without(env, nameOf(entry)), entry)
	}
	return env
}

func nameOf(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}
