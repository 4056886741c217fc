package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// environ is a list of NAME=value.
type environ []string

// inherit copies env. Nil is our own, as it is for a runner.
func inherit(env []string) environ {
	if env == nil {
		return os.Environ()
	}
	return slices.Clone(env)
}

func (e environ) get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// first returns the first of the names that has a value.
func (e environ) first(names ...string) string {
	if i := slices.IndexFunc(names, func(name string) bool { return e.get(name) != "" }); i >= 0 {
		return names[i]
	}
	return ""
}

func (e *environ) unset(names ...string) {
	*e = slices.DeleteFunc(*e, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

func (e *environ) set(name, value string) {
	e.unset(name)
	*e = append(*e, name+"="+value)
}

// folder returns the variable's value, or else the usual place under HOME. Without either it returns nothing.
func (e environ) folder(variable, underHome string) string {
	if home := e.get("HOME"); home != "" {
		return cmp.Or(e.get(variable), filepath.Join(home, underHome))
	}
	return e.get(variable)
}
