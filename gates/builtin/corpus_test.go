package builtin_test

import (
	"testing"

	"github.com/dualring/dualring/gates/builtin"
	"github.com/dualring/dualring/gates/gatetest"
)

func TestGo(t *testing.T) {
	t.Parallel()
	gatetest.Corpus(t, "testdata/go/*.txtar", builtin.New)
}

func TestCommands(t *testing.T) {
	t.Parallel()
	gatetest.Corpus(t, "testdata/*.txtar", builtin.New)
}
