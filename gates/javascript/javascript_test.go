package javascript_test

import (
	"os"
	"testing"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/javascript"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.PreferTools("python/bin", "javascript/node_modules/.bin")
	_ = os.Setenv("npm_config_update_notifier", "false") // it would ask a registry
	m.Run()
}

func newRunner(opts gates.Options) *gates.Runner {
	return gates.New(opts, []lang.Language{javascript.New()})
}

func TestCorpus(t *testing.T) {
	t.Parallel()
	gatetest.Corpus(t, "testdata/*.txtar", newRunner)
}
