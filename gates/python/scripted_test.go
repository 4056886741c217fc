package python_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dualring/dualring/gates/gatetest"
)

// Neither Debian nor conda-forge has these tools, so scripts print what their sources do.

func TestImportLinter(t *testing.T) {
	run := shop(t, gatetest.Files{".importlinter": "", "src/shop/old.py": "", "src/shop/ui.py": ""})
	run.AddPrograms(gatetest.Files{"lint-imports": `#!/bin/sh
[ -f broken ] && { echo 'Could not find package'; exit 1; }
printf 'Layers BROKEN\n\n----------------\nBroken contracts\n----------------\n\nLayers\n------\n\n'
printf 'shop.old is not allowed to import shop.ui:\n\n- shop.old -> shop.ui (l.%s)\n\n\n' "$(wc -l <src/shop/old.py | tr -d ' ')"
grep -q old src/shop/price.py &&
	printf 'shop.price is not allowed to import shop.ui:\n\n-   shop.price -> shop.old (l.1, l.9)\n    shop.old -> shop.ui (l.1)\n\n\n'
exit 1
`})
	assert.Contains(t, run.Judge(gatetest.Files{"src/shop/old.py": "\n\n"}), gatetest.Green)
	assert.Contains(t, run.Judge(gatetest.Files{priceFile: "import shop.old\n"}), `blocker layer-violation: src/shop/price.py:1: the contract "Layers" `+
		"is broken: shop.price is not allowed to import shop.ui: shop.price -> shop.old shop.old -> shop.ui")
	assert.Contains(t, run.Judge(gatetest.Files{"broken": ""}), "blocker not-run: import-linter could not run")
}

func TestPipAudit(t *testing.T) {
	run := shop(t, nil)
	run.AddPrograms(gatetest.Files{"pip-audit": `#!/bin/sh
grep -q offline pyproject.toml && { echo 'requests.exceptions.ConnectionError: Temporary failure in name resolution' >&2; exit 1; }
grep -q leaky pyproject.toml && new=', {"name": "leaky", "version": "1", "vulns": [{"id": "PYSEC-2", "fix_versions": ["2"]}]}'
echo '{"dependencies": [{"name": "shop", "skip_reason": "editable"}, {"name": "old", "version": "1", "vulns": [{"id": "PYSEC-1", "fix_versions": []}]}'"$new"'], "fixes": []}'
exit 1
`})
	report := run.Judge(gatetest.Files{"pyproject.toml": project + "# leaky\n"})
	assert.Contains(t, report, "blocker vulnerable-dependency: pyproject.toml: leaky has the vulnerability PYSEC-2, fixed in 2")
	assert.NotContains(t, report, "PYSEC-1")
	report = run.Judge(gatetest.Files{"pyproject.toml": project + "# offline\n"})
	assert.Contains(t, report, gatetest.Green)
	assert.Contains(t, report, "python-audit: not-run there is no network")
}
