package maturity_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/maturity"
)

func defaults() maturity.Setup {
	return maturity.Setup{Rules: loop.Rules{Limits: loop.DefaultLimits(), TDD: true}, HasGates: true, HasTests: true}
}

func off(grade maturity.Grade) []string {
	var names []string
	for _, line := range grade.RedLines {
		if !line.On {
			names = append(names, line.Name)
		}
	}
	return names
}

// Each line is found by rehearsing the loop, so this fails if any of the six is taken out of it.
func TestTheLoopKeepsAllSixRedLines(t *testing.T) {
	grade := maturity.Assess(defaults())
	require.Len(t, grade.RedLines, 6)
	require.Empty(t, off(grade))
	require.Equal(t, "L4", grade.Level)
	require.False(t, grade.ProvenL4)
}

func TestEachLostLineDropsALevel(t *testing.T) {
	setup := defaults()
	setup.Probe = &maturity.Probe{RunID: "p"}
	require.True(t, maturity.Assess(setup).ProvenL4)

	setup.Rules.TDD = false
	grade := maturity.Assess(setup)
	require.Equal(t, []string{"tdd"}, off(grade))
	require.Equal(t, "L3", grade.Level)
	require.False(t, grade.ProvenL4)

	setup.Rules.Limits.SameFailure, setup.Rules.Limits.Inner = 1000, 1000
	require.Equal(t, "L2", maturity.Assess(setup).Level)

	setup.HasGates = false
	grade = maturity.Assess(setup)
	require.Equal(t, []string{"breakers", "tdd", "both-rings"}, off(grade))
	require.Equal(t, "L1", grade.Level)
}
