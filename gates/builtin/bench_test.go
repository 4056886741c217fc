package builtin_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/builtin"
	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// BenchmarkJudgeTrivialGate is the gates' share of a turn, checkout included.
func BenchmarkJudgeTrivialGate(b *testing.B) {
	repo := gatetest.NewRepo(b, prose)
	settings := commands("false")
	settings.Detect = true
	runner := builtin.New(repo.Options(b, settings))
	trees := []tree.ID{repo.Tree(b, repo.BaseTree(), gatetest.Files{"a": "1"}), repo.Tree(b, repo.BaseTree(), gatetest.Files{"a": "2"})}
	_, err := runner.Baseline(b.Context())
	require.NoError(b, err)
	for i := 0; b.Loop(); i++ {
		_, err := runner.Judge(b.Context(), gates.Request{Tree: trees[i%2]})
		require.NoError(b, err)
	}
}

func packageSource(n, result int) string {
	return fmt.Sprintf("package p%d\n\nfunc F() int { return %d }\n\n// %d\n", n, result, time.Now().UnixNano())
}

func manyPackages(n int) gatetest.Files {
	files := gatetest.Files{"go.mod": goMod}
	for i := range n {
		files[fmt.Sprintf("p%d/p.go", i)] = packageSource(i, 1)
		files[fmt.Sprintf("p%d/p_test.go", i)] = fmt.Sprintf(
			"package p%d\n\nimport \"testing\"\n\nfunc TestF(t *testing.T) {\n\tif F() != 1 {\n\t\tt.Error(F())\n\t}\n}\n", i)
	}
	return files
}

// BenchmarkGoGates judges a change to one package, beside the go commands that a script would run on the
// same change. Both start with a warm build cache.
func BenchmarkGoGates(b *testing.B) {
	for _, c := range []struct {
		name, script     string
		packages, result int
	}{
		{"green-3-packages", "go build ./...; go vet ./...; go test -count=1 ./...; go test -list . ./...; go test -count=1 -cover ./...", 3, 1},
		{"red-100-packages", "go vet ./...; go test -count=1 ./...", 100, 2},
	} {
		b.Run(c.name, func(b *testing.B) {
			repo := gatetest.NewRepo(b, manyPackages(c.packages))
			runner := builtin.New(repo.Options(b, goSettings))
			var ours, theirs time.Duration
			turn := func() {
				id := repo.Tree(b, repo.BaseTree(), gatetest.Files{"p0/p.go": packageSource(0, c.result)})
				started := time.Now()
				report, err := runner.Judge(b.Context(), gates.Request{Tree: id})
				ours += time.Since(started)
				require.NoError(b, err)
				require.Equal(b, c.result == 1, report.Tier == finding.TierGreen)
				dir, err := repo.Checkout(b.Context(), "script", id)
				require.NoError(b, err)
				started = time.Now()
				gatetest.Shell(b, dir, c.script)
				theirs += time.Since(started)
			}
			turn()
			ours, theirs = 0, 0
			for b.Loop() {
				turn()
			}
			b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
			b.ReportMetric(float64(theirs)/float64(ours), "times-faster")
		})
	}
}

// BenchmarkSecondBaseline is the baseline of another run on the same commit and tools.
func BenchmarkSecondBaseline(b *testing.B) {
	repo := gatetest.NewRepo(b, manyPackages(3))
	baseline := func() time.Duration {
		started := time.Now()
		_, err := builtin.New(repo.Options(b, goSettings)).Baseline(b.Context())
		require.NoError(b, err)
		return time.Since(started)
	}
	first := baseline()
	for b.Loop() {
		baseline()
	}
	b.ReportMetric(float64(first)*float64(b.N)/float64(b.Elapsed()), "times-faster")
}
