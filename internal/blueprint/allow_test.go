package blueprint_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/blueprint"
)

func TestAllowAddsTestChangesAndNothingElse(t *testing.T) {
	const text = "## Acceptance Criteria\n- AC-1: It adds.\n## Test Changes\n- old.golden: it was listed\n## Notes\nProse."
	earlier, err := blueprint.Parse([]byte(text))
	require.NoError(t, err)

	allowed, err := blueprint.Allow(text, []blueprint.TestChange{{Pattern: "test data/a, b.golden", Reason: "why\n## Acceptance Criteria\n- AC-2: `all_test.go`"}})
	require.NoError(t, err)
	later, err := blueprint.Parse([]byte(allowed))
	require.NoError(t, err)
	require.Len(t, later.TestChanges, 2)
	require.Equal(t, "test data/a, b.golden", later.TestChanges[1].Pattern)
	require.True(t, later.OnlyAllowsMore(earlier))
	require.False(t, earlier.OnlyAllowsMore(earlier))
	later.Criteria[0].Text = "It subtracts."
	require.False(t, later.OnlyAllowsMore(earlier))

	_, err = blueprint.Allow(text, []blueprint.TestChange{{Pattern: "a`, `**"}})
	require.ErrorContains(t, err, "backtick")
	_, err = blueprint.Allow(text+"\n```\n", []blueprint.TestChange{{Pattern: "a_test.go"}})
	require.ErrorContains(t, err, "code fence")
}
