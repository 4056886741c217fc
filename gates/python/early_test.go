package python_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/internal/testenv"
)

const partly = "Only the tests that the change can affect have run"

// slowProject takes long enough on the base for an early run after a red tree, and is quick afterwards.
// Its test of b passes only after that of a has run.
func slowProject() gatetest.Files {
	return gatetest.Files{
		"pytest.ini": "", "a.py": "def one():\n    return 1\n", "c.py": "def three():\n    return 3\n",
		"b.py": "def two():\n    return 2\n", "state.py": "seen = []\n",
		"test_a.py": "import a, state\ndef test_one():\n    state.seen.append(1)\n    assert a.one() == 1\n",
		"test_b.py": "import b, state\ndef test_two():\n    assert state.seen and b.two() == 2\n",
		"test_c.py": "import c\ndef test_three():\n    assert c.three() == 3\n",
		"test_z.py": "import os, pytest, time\n@pytest.mark.parametrize('n', range(40))\ndef test_slow(n):\n" +
			"    time.sleep(0 if os.path.exists('quick') else 0.08)\n",
	}
}

func TestAnEarlyRunCanFailATreeButNotPassIt(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "pytest")
	run := gatetest.NewRun(t, newRunner, slowProject())
	judge := func(files gatetest.Files) string {
		files["quick"] = ""
		return run.Judge(files)
	}
	judge(gatetest.Files{"c.py": "def three():\n    return 4\n"})
	said := judge(gatetest.Files{"c.py": "def three():\n    return 5\n"})
	require.Contains(t, said, "blocker test-failed: test_c.py:3")
	require.Contains(t, said, partly)

	// Only a run of all shows that a now spoils c, whose test passes alone and yet is not flaky.
	said = judge(gatetest.Files{"a.py": "def one():\n    __import__('c').three = lambda: 0\n    return 1\n"})
	require.Contains(t, said, "blocker test-failed: test_c.py:3")
	require.NotContains(t, said, partly)

	// The test of b fails alone, as it does on the base, and that must not keep a mended tree red.
	require.Contains(t, judge(gatetest.Files{"b.py": "def two():\n    return 0\n"}), "blocker test-failed: test_b.py:3")
	require.Contains(t, judge(gatetest.Files{"b.py": "def two():\n    return 1 + 1\n"}), gatetest.Green)
}

func TestAnEarlyRunThatBlocksNothingLeavesNoTrace(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "pytest")
	const failing = "import pytest\n@pytest.mark.parametrize('n', [1])\ndef test_old(n):\n    open('trace', 'w').close()\n    assert n == 0\n"
	files := slowProject()
	files["test_old.py"] = failing
	files["a/test_0.py"] = "import os\ndef test_fresh():\n    assert not os.path.exists('trace')\n"
	run := gatetest.NewRun(t, newRunner, files)
	run.Judge(gatetest.Files{"quick": "", "c.py": "def three():\n    return 4\n"})
	// It fails as it did on the base, in its new place.
	said := run.Judge(gatetest.Files{"quick": "", "moved/test_old.py": failing}, "test_old.py")
	require.Contains(t, said, gatetest.Green)
	require.NotContains(t, said, partly)
}
