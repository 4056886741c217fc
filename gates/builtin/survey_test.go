package builtin_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/builtin"
	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/lang"
)

func TestSurveyOfProjectsThatNeedSetUp(t *testing.T) {
	t.Parallel()
	run := gatetest.NewRun(t, builtin.New, gatetest.Files{
		"api/pyproject.toml": "[project]\nname = 'shop'\ndependencies = ['pip-audit']\n", "api/src/shop/__init__.py": "", "api/test_shop.py": "",
		"web/package.json": `{"scripts": {"test": "node --test"}}`, "web/a.js": "", "web/.dependency-cruiser.cjs": "",
	})
	run.OnlyPrograms()
	survey, err := builtin.New(run.Options).Survey(t.Context())
	require.NoError(t, err)
	byGate := map[string]lang.Prospect{}
	for _, gate := range survey.Gates {
		byGate[gate.Gate] = gate
	}
	for _, gate := range []string{"python-test", "javascript-test"} {
		require.Equal(t, lang.Gap, byGate[gate].Outlook, gate)
		require.True(t, byGate[gate].Required, gate)
	}
	require.Equal(t, lang.Gap, byGate["python-types"].Outlook)
	require.Equal(t, lang.WillRun, byGate["python-audit"].Outlook)
	require.Contains(t, byGate["python-architecture"].Starter.Content, "root_package = shop\n")
	require.NotContains(t, byGate, "javascript-architecture", "it has its settings")
}
