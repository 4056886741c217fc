package golang_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/internal/testenv"
)

const (
	shopModule = "module example.com/shop\n\ngo 1.22\n"
	shopTest   = "package shop\n\nimport \"testing\"\n\nfunc TestShop(t *testing.T) {}\n"
	needsUnit  = "require example.com/unit v1.0.0\n"
)

func TestAFolderOutsideTheRepositoryIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	const outside = "replace example.com/unit => ../../unit\n"
	for name, c := range map[string]struct {
		files gatetest.Files
		want  string
	}{
		"a replacement": {gatetest.Files{"a/go.mod": shopModule + needsUnit + outside}, "a/go.mod:5 takes a module from ../../unit, which is outside"},
		"a workspace":   {gatetest.Files{"a/go.mod": shopModule, "go.work": "go 1.22\nuse ./a\nuse ../unit\n"}, "go.work:3 takes a module from ../unit"},
		"inside":        {gatetest.Files{"a/go.mod": shopModule + needsUnit + "replace example.com/unit => ../unit\n", "unit/go.mod": "module example.com/unit\n"}, ""},
		"not required":  {gatetest.Files{"a/go.mod": shopModule + outside}, ""},
		"vendored": {gatetest.Files{
			"a/go.mod":             shopModule + needsUnit + outside,
			"a/vendor/modules.txt": "# example.com/unit v1.0.0 => ../../unit\n## explicit\n# example.com/unit => ../../unit\n",
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.files["a/shop_test.go"] = shopTest
			run := gatetest.NewRun(t, goOnly, c.files)
			said := run.Judge(gatetest.Files{"a/shop.go": "package shop\n"})
			if c.want == "" {
				assert.Contains(t, said, gatetest.Green)
				return
			}
			assert.Contains(t, said, "setup: not-run "+c.want)
			survey, err := goOnly(run.Options).Survey(t.Context())
			require.NoError(t, err)
			var notes string
			for _, gate := range survey.Gates {
				if gate.Required {
					notes += string(gate.Outlook) + ": " + gate.Note + "\n"
				}
			}
			assert.Contains(t, notes, "gap: "+c.want)
		})
	}
}

func TestAModuleThatCannotBeFetchedStopsOnlyChangesToIt(t *testing.T) {
	t.Parallel()
	linter := testenv.Need(t, testenv.ToolsDir("scanners/go/golangci-lint"))
	const sum = " h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n"
	for name, proxy := range map[string]string{"offline": "off", "unknown": "file://" + t.TempDir()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := gatetest.NewRun(t, goOnly, gatetest.Files{
				".golangci.yml": "# dualring\nversion: \"2\"\nlinters: {default: none, enable: [errcheck, ineffassign]}\n", "go.mod": shopModule, "shop_test.go": shopTest,
				"far/go.mod": "module example.com/far\n\ngo 1.22\n" + needsUnit, "far/go.sum": "example.com/unit v1.0.0" + sum + "example.com/unit v1.0.0/go.mod" + sum,
				"far/far.go": "package shop\n\nimport _ \"example.com/unit\"\n", "far/far_test.go": shopTest,
			})
			run.AddPrograms(gatetest.Files{"golangci-lint": "#!/bin/sh\nexec '" + linter + "' \"$@\"\n"})
			run.Setenv("GOPROXY", proxy)
			assert.Regexp(t, "(?s)^"+gatetest.Green+".*go-lint: not-run", run.Judge(gatetest.Files{"shop.go": "package shop\n", "go.mod": shopModule + "// A comment.\n"}))
			assert.Contains(t, run.Judge(gatetest.Files{"shop.go": "package shop\n\nfunc One() int {\n\tn := 2\n\tn = 1\n\treturn n\n}\n"}), "blocker ineffassign")
			said := run.Judge(gatetest.Files{"far/new.go": "package shop\n"})
			assert.Contains(t, said, "blocker compile: far/")
			assert.Equal(t, proxy == "off", strings.Contains(said, "the base cannot be built here"), "an outage is not the coder's to cure")
		})
	}
}
