package integrity_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/integrity"
)

func TestScriptsAreFrozenButNotTheProduct(t *testing.T) {
	snapshot := gatetest.Job(t, gatetest.Files{
		"app.py": "", "run.sh": "python3 app.py\n. \"$(dirname \"$0\")/ci/lib.sh\"\n", "ci/lib.sh": "",
		"web/e2e.js": "", "web/justfile": "", "build.mk": "include rules.mk\n", "rules.mk": "",
	}).Diff.To
	for command, want := range map[string][]string{
		"./run.sh":                           {"ci/lib.sh", "run.sh"},
		"CI=1 timeout 60 bash -e run.sh":     {"ci/lib.sh", "run.sh"},
		"python3 app.py | grep ok":           nil,
		`test "$(python3 app.py)" = ok`:      nil,
		"grep -q x app.py":                   nil,
		"cd web && node e2e.js | tee ../log": {"web/e2e.js"},
		"make -f build.mk":                   {"build.mk", "rules.mk"},
		"make -C web":                        {"web/GNUmakefile", "web/Makefile", "web/makefile"},
	} {
		scripts, err := integrity.Scripts(t.Context(), snapshot, ".", []string{command})
		require.NoError(t, err)
		assert.Equal(t, want, slices.Sorted(maps.Keys(scripts)), command)
	}
}
