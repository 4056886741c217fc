package contract_test

import (
	"testing"

	"github.com/dualring/dualring/gates/contract"
	"github.com/dualring/dualring/gates/gatetest"
)

func TestCorpus(t *testing.T) {
	gatetest.Corpus(t, "testdata/*.txtar", gatetest.Checks(contract.Check()))
}
