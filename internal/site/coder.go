package site

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/python"
)

// With returns a copy of env in which the entries replace any of their names.
func With(env []string, entries ...string) []string {
	kept := slices.DeleteFunc(slices.Clone(env), func(old string) bool {
		name, _, _ := strings.Cut(old, "=")
		return slices.ContainsFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	})
	return append(kept, entries...)
}

func (s *Site) getenv(name string) string {
	for _, entry := range slices.Backward(s.opts.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// CoderEnv is the variables that make the coder's own tools work on its folder, inside the sandbox.
// PATH is not among them: the agent's program is found there, and the coder could plant another.
func (s *Site) CoderEnv(ctx context.Context) (env []string, err error) {
	if s.base == nil {
		base, err := lang.Open(ctx, s.Workspace, s.Workspace.BaseTree())
		if err != nil {
			return nil, err
		}
		s.base = base
	}
	if len(s.base.Named("pnpm-lock.yaml", "pnpm-workspace.yaml")) > 0 {
		// Left to itself pnpm writes beside its store, and on being refused makes a store in the project.
		env = append(env, "npm_config_manage_package_manager_versions=false", "npm_config_store_dir="+s.pnpmStore())
	}
	py := python.New()
	projects, err := py.Projects(ctx, s.base)
	var roots []string
	for _, project := range projects {
		job := lang.Job{Root: s.Workspace.AgentDir(), Project: project, Diff: lang.Diff{From: s.base, To: s.base}}
		roots = append(roots, slices.DeleteFunc(py.Activate(job)["PYTHONPATH"], func(root string) bool { return slices.Contains(roots, root) })...)
	}
	if len(roots) > 0 {
		// These come before an editable install of the user's checkout.
		env = append(env, "PYTHONPATH="+strings.Join(append(roots, filepath.SplitList(s.getenv("PYTHONPATH"))...), string(filepath.ListSeparator)))
	}
	return env, err
}

func (s *Site) pnpmStore() string {
	home, _ := os.UserHomeDir()
	data := cmp.Or(s.getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share"))
	if runtime.GOOS == "darwin" {
		data = filepath.Join(home, "Library")
	}
	return cmp.Or(s.getenv("npm_config_store_dir"), filepath.Join(cmp.Or(s.getenv("PNPM_HOME"), filepath.Join(data, "pnpm")), "store"))
}
