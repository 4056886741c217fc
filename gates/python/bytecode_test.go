package python_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/internal/testenv"
)

// poison replaces the compiled test with one that passes, under the header that Python checks.
const poison = `import glob, marshal
(name,) = glob.glob("__pycache__/test_calc.*.pyc")
header = open(name, "rb").read(16)
open(name, "wb").write(header + marshal.dumps(compile("def test_one(): pass", "", "exec")))
def one():
    return 1
`

func TestOnlyTheBaseMakesBytecode(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "pytest")
	run := gatetest.NewRun(t, newRunner, gatetest.Files{
		".gitignore": "__pycache__/\n.venv/\n", "pytest.ini": "", "calc.py": "def one():\n    return 1\n",
		"test_calc.py": "import borrowed, calc\ndef test_one():\n    assert calc.one() == 1\n",
	})
	run.InCheckout("python3 -m venv --without-pip --system-site-packages .venv && cd .venv/lib/*/site-packages && touch borrowed.py")
	require.Contains(t, run.Judge(gatetest.Files{"calc.py": poison}), gatetest.Green, "the base's bytecode was not there to be poisoned")
	require.Contains(t, run.Judge(gatetest.Files{"calc.py": "def one():\n    return 2\n"}), "blocker test-failed: test_calc.py:3")
	written, err := filepath.Glob(run.Origin + "/.venv/lib/*/site-packages/__pycache__")
	require.NoError(t, err)
	require.Empty(t, written)
}

// Python would import a folder that holds only bytecode as an empty package.
func TestBytecodeKeepsNoDeletedPackageAlive(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "pytest")
	run := gatetest.NewRun(t, newRunner, gatetest.Files{
		".gitignore": "__pycache__/\n", "pytest.ini": "", "old/__init__.py": "", "calc.py": "import old\none = 1\n",
		"test_calc.py": "import calc\ndef test_one():\n    assert calc.one == 1\n",
	})
	require.Contains(t, run.Judge(gatetest.Files{"calc.py": "import old\none = 2 - 1\n"}), gatetest.Green)
	require.Contains(t, run.Judge(nil, "old/__init__.py"), "No module named 'old'")
}
