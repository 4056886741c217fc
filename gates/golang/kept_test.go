package golang_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/golang"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/testenv"
)

func TestKeptBinariesRunAgainAndFollowTheirSource(t *testing.T) {
	t.Parallel()
	const test = `package p

import (
	"os"
	"testing"
)

func TestIt(t *testing.T) {
	if _, err := os.Stat(marker); err == nil {
		t.Error("marked")
	}
}
`
	files := gatetest.Files{"go.mod": "module example.com/m\n\ngo 1.22\n"}
	// The go command would give the first three binaries one name.
	suites := []string{"a/store", "b/store", "store/v2", "v1"}
	for _, dir := range suites {
		files[dir+"/p.go"], files[dir+"/p_test.go"] = "package p\n\nconst marker = \"marker\"\n", test
	}
	job := gatetest.Job(t, files)
	kept := filepath.Join(job.Scratch, lang.Caches, "go-test", "store.test")
	var language *golang.Go
	failing := func() (failed []string) {
		language = golang.New()
		run, err := language.Test(t.Context(), job, lang.TestOptions{Keep: true})
		require.NoError(t, err)
		require.Empty(t, run.Problems)
		require.Len(t, run.Tests, len(suites))
		for _, test := range run.Tests {
			if test.Status != lang.Passed {
				failed = append(failed, test.Suite)
			}
		}
		return failed
	}
	binary := func() os.FileInfo {
		info, err := os.Stat(kept)
		require.NoError(t, err)
		return info
	}
	assert.Empty(t, failing())
	linked := binary()

	testenv.WriteFile(t, job.Abs("a/store/marker"), "")
	assert.Equal(t, []string{"a/store"}, failing())
	assert.True(t, os.SameFile(linked, binary()), "it is not linked again")

	testenv.WriteFile(t, job.Abs("a/store/p.go"), "package p\n\nconst marker = \"other\"\n")
	assert.Empty(t, failing())

	stopped, stop := context.WithCancel(t.Context())
	stop()
	_, err := language.Test(stopped, job, lang.TestOptions{Keep: true})
	require.Error(t, err)
	assert.NoFileExists(t, kept, "it may be half written")
}
