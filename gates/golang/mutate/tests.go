package mutate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dualring/dualring/gates/lang"
)

// test is a top-level test, and what running it alone showed.
type test struct {
	lang.Test
	watched bool
	// probed is false if time ran out first, and sound if it failed with no mutant on.
	probed, sound bool
	sites         map[int]bool
	took          time.Duration
	// bites is set once it has noticed a mutant.
	bites atomic.Bool
}

// each calls do for every item, as many at once as there are processors.
func each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU())
	for _, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, item)
		})
	}
	return group.Wait()
}

func (r *run) exec(ctx context.Context, built binaries, tests []*test, limit time.Duration, env ...string) (lang.Output, error) {
	names := make([]string, len(tests))
	for i, t := range tests {
		names[i] = t.Name
	}
	dir := tests[0].Suite
	out, err := r.Job.Run(ctx, lang.Command{
		Argv: []string{built[dir], "-test.paniconexit0", "-test.failfast", "-test.run=^(" + strings.Join(names, "|") + ")$"},
		Dir:  r.Job.Abs(dir), Env: slices.Concat(r.Env, env), Limit: limit, Unlogged: true,
	})
	return out, cmp.Or(err, ctx.Err()) // a process that we stopped has killed nothing
}

func switchTo(id int) string { return "DUALRING_MUTANT=" + strconv.Itoa(id) }

// probe runs each test alone with no mutant on, to learn that it passes, its time, and what it reaches.
func (r *run) probe(ctx context.Context, built binaries) error {
	return each(ctx, r.tests, func(ctx context.Context, t *test) error {
		record := filepath.Join(r.scratch, fmt.Sprintf("sites-%p", t))
		out, err := r.exec(ctx, built, []*test{t}, 0, switchTo(recordSites), "DUALRING_SITES="+record)
		if err != nil {
			return err
		}
		t.probed, t.sound, t.took, t.sites = true, out.ExitCode == 0, out.Elapsed, map[int]bool{}
		recorded, _ := os.ReadFile(record) // there is none if it reached nothing
		for word := range strings.FieldsSeq(string(recorded)) {
			site, _ := strconv.Atoi(word)
			t.sites[site] = true
		}
		return nil
	})
}

// proveSwitch shows that a test can be made to fail. If it could not, every mutant would seem to survive.
func (r *run) proveSwitch(ctx context.Context, built binaries) error {
	i := slices.IndexFunc(r.tests, func(t *test) bool { return t.sound && len(t.sites) > 0 })
	if i < 0 {
		return nil
	}
	out, err := r.exec(ctx, built, r.tests[i:i+1], 0, switchTo(failAtSites))
	if err == nil && out.ExitCode == 0 {
		return &lang.Unavailable{Reason: r.tests[i].Name + " passes even when it is forced to fail"}
	}
	return err
}

func (r *run) covers(t *test, m *mutant) bool {
	if m.site == 0 {
		return t.sound && t.Suite == path.Dir(m.File)
	}
	return t.sound && t.sites[r.siteID[m]]
}

// quick is how much longer than the fastest a test may take, and still run in the first group.
const quick = 10 * time.Millisecond

// groups divides tests, which are sorted by time, into processes: a package's quick tests come first.
func groups(tests []*test) [][]*test {
	var all [][]*test
	for _, t := range tests {
		i := slices.IndexFunc(all, func(group []*test) bool {
			return group[0].Suite == t.Suite && t.took <= 4*group[0].took+quick
		})
		if i < 0 {
			i, all = len(all), append(all, nil)
		}
		all[i] = append(all[i], t)
	}
	return all
}

// try runs tests against a mutant until one fails.
func (r *run) try(ctx context.Context, built binaries, m *mutant, tests []*test) (lang.Fate, error) {
	for _, group := range groups(tests) {
		startup, took := r.tests[0].took, time.Duration(0)
		for _, t := range group {
			took += t.took - startup
		}
		cpu := 100*time.Millisecond + 4*(startup+took)
		out, err := r.exec(ctx, built, group, 3*time.Second+4*cpu, switchTo(m.id), "DUALRING_CPU="+cpu.String())
		switch {
		case err != nil:
			return lang.Untried, err
		case out.TimedOut || out.ExitCode == exitRunaway:
			return lang.TimedOut, nil
		case out.ExitCode != 0:
			for _, t := range group {
				if strings.Contains(out.Tail, "--- FAIL: "+t.Name+" (") {
					t.bites.Store(true)
				}
			}
			return lang.Killed, nil
		}
	}
	return lang.Survived, nil
}
