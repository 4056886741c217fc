package builtin_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/builtin"
	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/internal/tree"
)

const goMod = "module example.com/m\n\ngo 1.22\n"

var goSettings = gates.Settings{Detect: true, TDD: true}

// module is a Go repository whose test file holds the code.
func module(tests string) gatetest.Files {
	return gatetest.Files{
		"go.mod": goMod,
		"m.go":   "package m\n\nfunc One() int { return 1 }\n",
		"m_test.go": "package m\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nvar outside = os.Getenv(\"OUTSIDE\")\n\n" +
			"func TestOne(t *testing.T) {\n\tif One() != 1 {\n\t\tt.Error(\"not one\")\n\t}\n}\n" + tests,
	}
}

func commands(run ...string) gates.Settings {
	var settings gates.Settings
	for i, command := range run {
		settings.Commands = append(settings.Commands, gates.Command{Name: fmt.Sprint("gate", i), Run: command})
	}
	return settings
}

// rig is a run whose tools see $OUTSIDE, a folder that outlives checkouts.
type rig struct {
	*gates.Runner
	t       *testing.T
	repo    *gatetest.Repo
	opts    gates.Options
	outside string
}

func newRig(t *testing.T, files gatetest.Files, settings gates.Settings, adjust ...func(*gates.Options)) *rig {
	t.Helper()
	r := &rig{t: t, repo: gatetest.NewRepo(t, files), outside: t.TempDir()}
	r.opts = r.repo.Options(t, settings)
	r.opts.Env = append(r.opts.Env, "OUTSIDE="+r.outside)
	for _, f := range adjust {
		f(&r.opts)
	}
	r.Runner = builtin.New(r.opts)
	t.Cleanup(func() { assert.NoError(t, r.Close(context.Background())) })
	return r
}

func (r *rig) baseline() gates.Baseline {
	r.t.Helper()
	baseline, err := r.Baseline(r.t.Context())
	require.NoError(r.t, err)
	return baseline
}

func (r *rig) tree(files gatetest.Files) tree.ID { return r.repo.Tree(r.t, r.opts.Base, files) }

func (r *rig) judge(files gatetest.Files) (gates.Report, string) {
	r.t.Helper()
	report, err := r.Judge(r.t.Context(), gates.Request{Tree: r.tree(files)})
	require.NoError(r.t, err)
	return report, gatetest.Describe(report)
}

func (r *rig) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.outside, name))
	return string(content)
}

var prose = gatetest.Files{"NOTES.md": "new\n"}
