package gates

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/environ"
	"github.com/dualring/dualring/internal/sandbox"
)

// searchPaths are the variables through which a tool could find code in the user's checkout.
var searchPaths = []string{"PATH", "PYTHONPATH", "VIRTUAL_ENV", "NODE_PATH", "CLASSPATH", "GOWORK"}

// home is a private home in a folder, for the user's environment without the ways into their checkout.
func (r *Runner) home(parent string) sandbox.Home {
	home := sandbox.Home{Parent: parent, Also: r.opts.HomePaths}
	for _, entry := range r.opts.Env {
		name, value, _ := strings.Cut(entry, "=")
		if r.opts.Origin != "" && slices.Contains(searchPaths, name) {
			kept := slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool { return lang.Within(r.opts.Origin, dir) })
			if len(kept) == 0 {
				continue
			}
			entry = name + "=" + strings.Join(kept, string(filepath.ListSeparator))
		}
		home.Env = append(home.Env, entry)
	}
	return home
}

func (r *Runner) toolEnv(home sandbox.Home, temp string) []string {
	return environ.With(sandbox.WithTemp(home.Environ(), temp), "DUALRING_WORKSPACE="+r.WorkspaceID())
}

// activated is the search paths that lead a command in a folder to the projects' own tools and code, the nearest first.
func (s *site) activated(dir string) []string {
	nearness := func(p project) int { return one(lang.Within(p.dir, dir)) * (1 + len(p.dir)) }
	first := map[string][]string{}
	for _, p := range slices.SortedStableFunc(slices.Values(s.projects), func(a, b project) int { return cmp.Compare(nearness(b), nearness(a)) }) {
		if activator, ok := p.language.(lang.Activator); ok {
			for name, dirs := range activator.Activate(s.job(gateSetup, p.dir)) {
				first[name] = append(first[name], slices.DeleteFunc(dirs, func(dir string) bool { return slices.Contains(first[name], dir) })...)
			}
		}
	}
	var env []string
	for name, dirs := range first {
		dirs = append(dirs, filepath.SplitList(environ.Get(s.environ, name))...)
		env = append(env, name+"="+strings.Join(dirs, string(filepath.ListSeparator)))
	}
	return env
}
