// Package mutate is mutation testing for Go. All mutants go into one test binary, and each is switched
// on in a fresh process that runs only the tests which reach it.
package mutate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/dualring/dualring/gates/lang"
)

const (
	// maxSwitched is how many mutants go into one binary. Of more, a sample is taken.
	maxSwitched = 300
	// maxAlone is how many mutants get a build of their own.
	maxAlone = 4
)

// Target is a module to mutate.
type Target struct {
	Job lang.Job
	// Env is what the go command and the tests need.
	Env []string
	// ImportPath names the package in a folder.
	ImportPath func(dir string) string
	// Tests are the top-level tests that may kill mutants. Their Suite is their package's folder.
	Tests []lang.Test
	// BuildPerMutant builds once for each mutant, as other tools do. It is there to compare with.
	BuildPerMutant bool
}

type run struct {
	Target
	opts    lang.MutationOptions
	scratch string
	mutants []*mutant
	byFile  map[*file][]*mutant
	siteID  map[*mutant]int
	// tests are sorted by time once they are probed.
	tests []*test
}

// Run mutates the lines, all of which must be in files that the module builds.
func Run(ctx context.Context, target Target, opts lang.MutationOptions) (lang.MutationRun, error) {
	r := &run{Target: target, opts: opts, byFile: map[*file][]*mutant{}, siteID: map[*mutant]int{}}
	err := r.gather()
	if err != nil || len(r.mutants) == 0 {
		return lang.MutationRun{}, err
	}
	if r.scratch, err = os.MkdirTemp(target.Job.Scratch, "go-mutate-"); err != nil {
		return lang.MutationRun{}, err
	}
	defer func() { _ = os.RemoveAll(r.scratch) }()
	budget, cancel := context.WithTimeout(ctx, opts.Budget)
	defer cancel()
	var result lang.MutationRun
	result.Toothless, err = r.run(budget)
	if err != nil && budget.Err() != nil && ctx.Err() == nil {
		result.Coverage, err = []string{"Mutation used up its time."}, nil
	}
	for _, m := range r.mutants {
		result.Mutants = append(result.Mutants, m.Mutant)
	}
	result.Coverage = append(result.Coverage, "Mutants face their own package's tests and the new tests.")
	if unsound := slices.DeleteFunc(slices.Clone(r.tests), func(t *test) bool { return t.sound || !t.probed }); len(unsound) > 0 {
		result.Coverage = append(result.Coverage, fmt.Sprintf("Tests left out, as they fail when run alone: %d.", len(unsound)))
	}
	return result, err
}

func (r *run) gather() error {
	for _, name := range slices.Sorted(maps.Keys(r.opts.Lines)) {
		content, err := r.Job.ReadFile(name)
		if err != nil {
			return &lang.Unavailable{Reason: err.Error()}
		}
		f := parseFile(name, content)
		if f == nil {
			continue
		}
		for _, m := range f.mutants(r.opts.Lines[name]) {
			m.id, r.mutants, r.byFile[f] = len(r.mutants)+1, append(r.mutants, m), append(r.byFile[f], m)
		}
		ids := siteIDs(r.byFile[f])
		for _, m := range r.byFile[f] {
			r.siteID[m] = ids[m.site]
		}
	}
	for _, t := range r.Tests {
		i := slices.IndexFunc(r.opts.Watch, func(w lang.Test) bool { return w.Suite == t.Suite && w.Name == t.Name })
		if i >= 0 { // first, in case time runs out
			r.tests = slices.Insert(r.tests, 0, &test{Test: r.opts.Watch[i], watched: true})
		} else if !r.opts.WatchOnly {
			r.tests = append(r.tests, &test{Test: t})
		}
	}
	return nil
}

// sample picks up to n of the mutants that fit, the same ones each time.
func sample(all []*mutant, n int, fits func(*mutant) bool) []*mutant {
	picked := slices.DeleteFunc(slices.Clone(all), func(m *mutant) bool { return !fits(m) })
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(picked), func(i, j int) { picked[i], picked[j] = picked[j], picked[i] })
	return picked[:min(n, len(picked))]
}

func suitesOf(tests []*test) []string {
	dirs := map[string]bool{}
	for _, t := range tests {
		dirs[t.Suite] = true
	}
	return slices.Sorted(maps.Keys(dirs))
}

func (r *run) run(ctx context.Context) (toothless []lang.Test, err error) {
	batch := sample(r.mutants, maxSwitched, func(m *mutant) bool { return m.fn != nil })
	switched := batch
	if r.BuildPerMutant {
		switched = nil
	}
	built, err := r.buildSwitched(ctx, switched, suitesOf(r.tests))
	if err != nil {
		return nil, err
	}
	// A slow suite must leave time for the mutants.
	probing, cancel := context.WithTimeout(ctx, r.opts.Budget/2)
	defer cancel()
	if err := r.probe(probing, built); err != nil && (ctx.Err() != nil || !errors.Is(probing.Err(), context.DeadlineExceeded)) {
		return nil, err
	}
	complete := !slices.ContainsFunc(r.tests, func(t *test) bool { return !t.probed })
	slices.SortStableFunc(r.tests, func(a, b *test) int { return cmp.Compare(a.took, b.took) })
	if err := r.proveSwitch(ctx, built); err != nil {
		return nil, err
	}
	if !r.opts.WatchOnly {
		if err := r.decide(ctx, batch, built, complete); err != nil {
			return nil, err
		}
	}
	if toothless, err = r.watch(ctx, batch, built); err != nil || r.opts.WatchOnly {
		return toothless, err
	}
	alone := sample(r.mutants, maxAlone, func(m *mutant) bool { return m.fn == nil && m.Fate == lang.Untried })
	return toothless, r.decide(ctx, alone, nil, complete)
}

func (r *run) covering(m *mutant) []*test {
	return slices.DeleteFunc(slices.Clone(r.tests), func(t *test) bool { return !r.covers(t, m) })
}

// decide gives mutants their fate. Unless every test was probed, one that is not killed stays Untried.
func (r *run) decide(ctx context.Context, mutants []*mutant, built binaries, complete bool) error {
	for _, m := range r.mutants {
		if complete && len(r.covering(m)) == 0 {
			m.Fate = lang.Uncovered
		}
	}
	return each(ctx, mutants, func(ctx context.Context, m *mutant) (err error) {
		tests, built := r.covering(m), built
		if m.Fate != lang.Untried || len(tests) == 0 {
			return nil
		}
		if m.fn == nil || r.BuildPerMutant {
			if built, err = r.buildAlone(ctx, m, suitesOf(tests)); err != nil {
				return err
			}
			defer built.discard()
			if built == nil {
				m.Fate = lang.Unbuildable
				return nil
			}
		}
		if m.Fate, err = r.try(ctx, built, m, tests); m.Fate == lang.Survived && !complete {
			m.Fate = lang.Untried
		}
		return err
	})
}

// watch runs each watched test that has killed nothing yet against every mutant that it covers, also
// those outside the sample.
func (r *run) watch(ctx context.Context, batch []*mutant, built binaries) ([]lang.Test, error) {
	suspects := slices.DeleteFunc(slices.Clone(r.tests), func(t *test) bool {
		// A mutant that cannot be switched might be the one that it would notice.
		return !t.watched || slices.ContainsFunc(r.mutants, func(m *mutant) bool { return m.fn == nil && m.site != 0 && r.covers(t, m) })
	})
	tried := map[*mutant]bool{}
	for len(batch) > 0 {
		err := each(ctx, suspects, func(ctx context.Context, t *test) error {
			for _, m := range batch {
				if t.bites.Load() || !r.covers(t, m) || m.Fate == lang.Unbuildable || m.Fate == lang.Survived {
					continue
				}
				fate, err := r.try(ctx, built, m, []*test{t})
				if err != nil {
					return err
				}
				t.bites.Store(fate != lang.Survived)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for _, m := range batch {
			tried[m] = true
		}
		suspects = slices.DeleteFunc(suspects, func(t *test) bool { return t.bites.Load() })
		batch = sample(r.mutants, maxSwitched, func(m *mutant) bool {
			return m.fn != nil && !tried[m] && slices.ContainsFunc(suspects, func(t *test) bool { return r.covers(t, m) })
		})
		if len(batch) > 0 {
			if built, err = r.buildSwitched(ctx, batch, suitesOf(suspects)); err != nil {
				return nil, err
			}
		}
	}
	var toothless []lang.Test
	for _, t := range suspects {
		if slices.ContainsFunc(r.mutants, func(m *mutant) bool { return tried[m] && m.Fate != lang.Unbuildable && r.covers(t, m) }) {
			toothless = append(toothless, t.Test)
		}
	}
	return toothless, nil
}
