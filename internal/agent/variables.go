package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/dualring/dualring/internal/environ"
)

// variables is a list of NAME=value.
type variables []string

// inherit copies env. Nil is our own, as it is for a runner.
func inherit(env []string) variables {
	if env == nil {
		return os.Environ()
	}
	return slices.Clone(env)
}

func (e variables) get(name string) string { return environ.Get(e, name) }

// first returns the first of the names that has a value.
func (e variables) first(names ...string) string {
	if i := slices.IndexFunc(names, func(name string) bool { return e.get(name) != "" }); i >= 0 {
		return names[i]
	}
	return ""
}

func (e *variables) unset(names ...string) { *e = environ.Without(*e, names...) }

func (e *variables) set(name, value string) { *e = environ.With(*e, name+"="+value) }

// folder returns the variable's value, or else the usual place under HOME. Without either it returns nothing.
func (e variables) folder(variable, underHome string) string {
	if home := e.get("HOME"); home != "" {
		return cmp.Or(e.get(variable), filepath.Join(home, underHome))
	}
	return e.get(variable)
}
