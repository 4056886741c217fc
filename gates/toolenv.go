package gates

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/environ"
	"github.com/dualring/dualring/internal/sandbox"
)

// searchPaths are the variables through which a tool could find code in the user's checkout.
var searchPaths = []string{"PATH", "PYTHONPATH", "VIRTUAL_ENV", "NODE_PATH", "CLASSPATH", "GOWORK"}

// controlledEnv is the user's environment without the ways into their checkout.
func controlledEnv(opts Options, workspace string) []string {
	var env []string
	for _, entry := range opts.Env {
		name, value, _ := strings.Cut(entry, "=")
		if opts.Origin != "" && slices.Contains(searchPaths, name) {
			kept := slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool { return lang.Within(opts.Origin, dir) })
			if len(kept) == 0 {
				continue
			}
			entry = name + "=" + strings.Join(kept, string(filepath.ListSeparator))
		}
		env = append(env, entry)
	}
	if opts.Scratch != "" {
		env = sandbox.WithTemp(env, opts.Scratch)
	}
	return environ.With(env, "DUALRING_WORKSPACE="+workspace)
}

// activated is the search paths that lead a command to the projects' own tools and code.
func (s *site) activated() []string {
	first := map[string][]string{}
	for _, p := range s.projects {
		if activator, ok := p.language.(lang.Activator); ok {
			for name, dirs := range activator.Activate(s.job(gateSetup, p.dir)) {
				first[name] = append(first[name], slices.DeleteFunc(dirs, func(dir string) bool { return slices.Contains(first[name], dir) })...)
			}
		}
	}
	var env []string
	for name, dirs := range first {
		dirs = append(dirs, filepath.SplitList(environ.Get(s.runner.env, name))...)
		env = append(env, name+"="+strings.Join(dirs, string(filepath.ListSeparator)))
	}
	return env
}
