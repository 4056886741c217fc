package python_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/internal/testenv"
)

func TestMypyRunsOnceForATree(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "mypy")
	run := gatetest.NewRun(t, newRunner, gatetest.Files{
		"pytest.ini": "", "mypy.ini": "[mypy]\n# for dualring\n", "a.py": "ONE = 1\n", "test_a.py": "import a\ndef test_one():\n    assert a.ONE == 1\n",
	})
	require.Contains(t, run.Judge(gatetest.Files{"a.py": "ONE = 2 - 1\n"}), gatetest.Green)
	logs, err := filepath.Glob(filepath.Join(run.StateDir, "logs", "*-mypy.log"))
	require.NoError(t, err)
	require.Len(t, logs, 2, "the base's and the tree's")
	for _, log := range logs {
		text, err := os.ReadFile(log)
		require.NoError(t, err)
		require.Equal(t, 1, strings.Count(string(text), "--cache-dir="), log)
	}
}
