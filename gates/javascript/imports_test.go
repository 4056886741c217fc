package javascript_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/javascript"
)

func TestRelatedFollowsImports(t *testing.T) {
	job := gatetest.Job(t, gatetest.Files{
		"package.json": `{"scripts": {"test": "vitest"}}`, "src/tax.ts": "", "src/label.ts": "",
		"src/price/index.ts": `export * from "../tax.js"`, "test/price.test.ts": `const { price } = await import('@/price')`,
		"test/tax.test.js": `require("../src/tax")`, "test/label.test.ts": `import { tax } from "../src/label"`,
	})
	js := javascript.New()
	require.True(t, js.Narrows(job))
	require.Equal(t, []string{"test/price.test.ts", "test/tax.test.js"}, js.Related(job, []string{"src/tax.ts"}))
	require.Equal(t, []string{"test/label.test.ts"}, js.Related(job, []string{"test/label.test.ts", "README.md"}))
}
