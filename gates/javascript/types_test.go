package javascript_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/internal/testenv"
)

// An incremental tsc reports none of these errors, which are in a file that has not changed.
func TestTscMissesNoDeclarationThatHasGone(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "tsc")
	for name, change := range map[string]gatetest.Files{
		"a global":              {"src/globals.ts": "export {};\n"},
		"a script turns module": {"src/script.ts": "const rate = 1;\nexport {};\n"},
		"the only import":       {"src/main.ts": "export {};\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := gatetest.NewRun(t, newRunner, gatetest.Files{
				"package.json":   `{"scripts": {"test": "node --test"}}`,
				"tsconfig.json":  `/* For dualring. */ {"compilerOptions": {"lib": ["es5"], "types": [], "skipLibCheck": true}, "include": ["src"]}`,
				"src/globals.ts": "export {};\ndeclare global { var tax: number }\n",
				"src/script.ts":  "const rate = 1;\n",
				"src/item.ts":    "export interface Item { name: string }\n",
				"src/index.ts":   "export * from './item';\n",
				"src/main.ts":    "import '../plugin';\nexport {};\n",
				"plugin.ts":      "export {};\ndeclare module './src/item' { interface Item { price: number } }\n",
				"src/total.ts":   "import { Item } from './index';\nexport const total = (item: Item) => item.price * rate + tax;\n",
			})
			require.Regexp(t, `blocker TS\d+: src/total.ts:2`, run.Judge(change))
		})
	}
}
