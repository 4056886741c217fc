package golang

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/dualring/dualring/gates/golang/mutate"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/tree"
)

// Mutate implements lang.Mutator.
func (g *Go) Mutate(ctx context.Context, job lang.Job, opts lang.MutationOptions) (lang.MutationRun, error) {
	m, err := g.module(ctx, job)
	if err != nil {
		return lang.MutationRun{}, err
	}
	opts.Lines = maps.Clone(opts.Lines)
	maps.DeleteFunc(opts.Lines, func(file string, _ []tree.Lines) bool { return !m.builds(file) })
	target := mutate.Target{Job: job, Env: m.env, ImportPath: m.importPath, BuildPerMutant: g.BuildPerMutant}
	files := slices.Collect(maps.Keys(opts.Lines))
	for _, dir := range m.affected(files) {
		mutated := slices.ContainsFunc(files, func(file string) bool { return path.Dir(file) == dir })
		declared, _ := m.declaredTests(job, dir)
		target.Tests = append(target.Tests, slices.DeleteFunc(declared, func(test lang.Test) bool {
			return !mutated && !slices.ContainsFunc(opts.Watch, func(w lang.Test) bool { return w.Suite == dir && w.Name == test.Name })
		})...)
	}
	return mutate.Run(ctx, target, opts)
}
