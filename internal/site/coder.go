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
	"github.com/dualring/dualring/internal/environ"
)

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
		env = append(env, "PYTHONPATH="+strings.Join(append(roots, filepath.SplitList(environ.Get(s.opts.Env, "PYTHONPATH"))...), string(filepath.ListSeparator)))
	}
	return env, err
}

func (s *Site) pnpmStore() string {
	home, _ := os.UserHomeDir()
	data := cmp.Or(environ.Get(s.opts.Env, "XDG_DATA_HOME"), filepath.Join(home, ".local", "share"))
	if runtime.GOOS == "darwin" {
		data = filepath.Join(home, "Library")
	}
	return cmp.Or(environ.Get(s.opts.Env, "npm_config_store_dir"), filepath.Join(cmp.Or(environ.Get(s.opts.Env, "PNPM_HOME"), filepath.Join(data, "pnpm")), "store"))
}
