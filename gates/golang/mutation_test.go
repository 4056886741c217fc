package golang_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/golang"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/testenv"
	"github.com/dualring/dualring/internal/tree"
)

func mutateAll(t testing.TB, job lang.Job, buildPerMutant bool, budget time.Duration) lang.MutationRun {
	t.Helper()
	language := golang.New()
	language.BuildPerMutant = buildPerMutant
	lines := map[string][]tree.Lines{}
	for _, file := range job.Diff.To.Files {
		if language.Role(file) == lang.Product {
			lines[file] = []tree.Lines{{First: 1, Last: math.MaxInt32}}
		}
	}
	run, err := language.Mutate(t.Context(), job, lang.MutationOptions{Lines: lines, Budget: budget})
	require.NoError(t, err)
	return run
}

// awkward holds every form of function that a copy must stand in for.
var awkward = gatetest.Files{
	"go.mod": "module example.com/m\n\ngo 1.22\n",
	"m.go": `package m

import "net/url"

const limit = 3

type box[T any] struct{}

func (*box[_]) Twice(_ string, s string) string { return s + s }

func Sum[T int | int64](all ...T) (total T) {
	for _, n := range all {
		total += n
	}
	return
}

func Parse(url url.URL) *url.URL { return &url }

func Count(n int) int {
	i := 0
again:
	if i != n {
		i += 1
		goto again
	}
	return i
}

func Under(n int) bool { return n < limit }

func Unused() bool { return true }

func catch(caught *bool) { *caught = recover() != nil }
`,
	"m_test.go": `package m

import (
	"net/url"
	"testing"
)

func TestAll(t *testing.T) {
	if new(box[int]).Twice("", "a") != "aa" || Sum(1, 2) != 3 || Parse(url.URL{}) == nil || !Under(1) || Under(9) {
		t.Error("wrong")
	}
}

func TestCount(t *testing.T) {
	if Count(3) != 3 {
		t.Error("wrong")
	}
}

func TestCatch(t *testing.T) {
	caught := false
	func() { defer catch(&caught); panic(1) }()
	if !caught {
		t.Error("wrong")
	}
}
`,
}

func TestMutationGivesEachMutantItsFate(t *testing.T) {
	t.Parallel()
	job := gatetest.Job(t, awkward)
	switched := mutateAll(t, job, false, time.Hour)
	var got []string
	for _, m := range switched.Mutants {
		got = append(got, fmt.Sprintf("%d: %s: %s", m.Line, m.Change, m.Fate))
	}
	assert.Subset(t, got, []string{
		"5: `3` became `4`: survived",
		"9: `s + s` became `s - s`: unbuildable",
		"9: the result `s + s` became the zero value: killed",
		"13: `total += n` became `total -= n`: killed",
		"13: `total += n` was removed: killed",
		"21: `0` became `1`: survived",
		"23: `i != n` became `i == n`: killed",
		"24: `i += 1` was removed: timed out",
		"30: `n < limit` became `n <= limit`: survived",
		"30: `n < limit` became `n >= limit`: killed",
		"32: `true` became `false`: not covered",
		"34: `recover() != nil` became `recover() == nil`: killed",
	})
	assert.Equal(t, mutateAll(t, job, true, time.Hour).Mutants, switched.Mutants, "a build per mutant must agree")
}

func TestMutationOutOfTimeJudgesNothing(t *testing.T) {
	t.Parallel()
	run := mutateAll(t, gatetest.Job(t, awkward), false, time.Nanosecond)
	require.NotEmpty(t, run.Mutants)
	for _, m := range run.Mutants {
		assert.Equal(t, lang.Untried, m.Fate)
	}
	assert.Contains(t, run.Coverage, "Mutation used up its time.")
}

// BenchmarkMutation mutates whole packages of the standard library both ways, and fails if a verdict differs.
func BenchmarkMutation(b *testing.B) {
	for _, name := range []string{"container/list", "encoding/csv"} {
		b.Run(name, func(b *testing.B) {
			var took [2]time.Duration
			var runs [2]lang.MutationRun
			for b.Loop() {
				for i, buildPerMutant := range []bool{false, true} {
					files, err := testenv.StandardPackage(name)
					require.NoError(b, err)
					job := gatetest.Job(b, files)
					started := time.Now()
					runs[i] = mutateAll(b, job, buildPerMutant, time.Hour)
					took[i] = time.Since(started)
				}
				require.Equal(b, runs[1].Mutants, runs[0].Mutants)
			}
			fates := map[lang.Fate]int{}
			for _, m := range runs[0].Mutants {
				fates[m.Fate]++
			}
			b.Log(fates)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(len(runs[0].Mutants)-fates[lang.Untried]), "mutants")
			b.ReportMetric(took[0].Seconds(), "one-binary-s")
			b.ReportMetric(took[1].Seconds(), "build-per-mutant-s")
			b.ReportMetric(float64(took[1])/float64(took[0]), "times-faster")
		})
	}
}
