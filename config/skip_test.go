package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyInessentialGatesCanBeSkipped(t *testing.T) {
	settings := Defaults(0)
	settings.Gates.Commands = []Command{{Name: "e2e", Run: "true"}}
	settings.Gates.Skip = []string{"go-lint", "ruff"}
	assert.NoError(t, settings.Validate())
	for _, gate := range []string{"integrity", "inventory", "go-test", "scan", "held-out", "mutation", "e2e"} {
		settings.Gates.Skip = []string{gate}
		assert.ErrorContains(t, settings.Validate(), "gates.skip", gate)
	}
}
