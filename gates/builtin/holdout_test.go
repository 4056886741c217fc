package builtin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/gatetest"
)

func TestHeldOutFilesCountOnlyIfSomethingReadsThem(t *testing.T) {
	t.Parallel()
	golden := module("\nfunc TestGolden(t *testing.T) {\n\tif want, err := os.ReadFile(\"cases/one\"); err == nil && string(want) != \"1\" {\n\t\tt.Error(want)\n\t}\n}\n")
	for name, c := range map[string]struct {
		settings gates.Settings
		held     string
		ran      bool
	}{
		"a command reads them": {commands(`! grep -rsv '^1$' cases | grep .`), "cases/one", true},
		"a command does not":   {commands(`! grep -rsv '^1$' cases | grep .`), "elsewhere/one", false},
		"a test reads them":    {goSettings, "cases/one", true},
		"a test does not":      {goSettings, "elsewhere/one", false},
	} {
		t.Run(name, func(t *testing.T) {
			report, said := newRig(t, golden, c.settings, func(opts *gates.Options) {
				opts.Holdout = t.TempDir()
				gatetest.Write(t, opts.Holdout, gatetest.Files{c.held: "1"})
			}).judge(prose)
			assert.Equal(t, c.ran, report.HeldOut, said)
			assert.Equal(t, c.ran, report.Broken == "", said)
		})
	}
}
