package swift_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/swift"
)

// The toolchain is scripted: it runs the product file as a shell script, to print what the real one would.
const scripted = `#!/bin/sh
case $1 in
--version) echo scripted ;;
format) tr -s ' ' ;;
test)
	for report; do :; done
	begin() { echo "Test Case '-[CalcTests.CalcTests testAdds]' started."; }
	end() { echo "Test Case '-[CalcTests.CalcTests testAdds]' $1 (0.001 seconds)."; }
	modern() { echo "<testsuites><testsuite><testcase classname='CalcTests.Modern' name='works()'>$1</testcase></testsuite></testsuites>" >"${report%.xml}-swift-testing.xml"; }
	. Sources/Calc.swift ;;
esac
`

func TestScriptedToolchain(t *testing.T) {
	const file, sound = "Sources/Calc.swift", "begin; end passed; modern\n"
	run := gatetest.NewRun(t, func(opts gates.Options) *gates.Runner { return gates.New(opts, []lang.Language{swift.Swift{}}) },
		gatetest.Files{"Package.swift": "", ".swift-format": "{}", file: sound, "Tests/CalcTests/CalcTests.swift": ""})
	run.AddPrograms(gatetest.Files{"swift": scripted, "swift-format": scripted})
	for script, want := range map[string]string{
		sound + "# more\n":  "swift-test: passed",
		sound + "#  more\n": "blocker swift-format: Sources/Calc.swift:2",
		`begin; echo "$PWD/Tests/CalcTests/CalcTests.swift:5: error: -[CalcTests.CalcTests testAdds] : XCTAssertTrue failed"; end failed; modern; exit 1`: "CalcTests.swift:5: testAdds: XCTAssertTrue failed",
		`begin; end passed; modern '<failure message="Expectation failed"/>'; exit 1`:                                                                     "works(): Expectation failed",
		`echo "$PWD/Sources/Calc.swift:3:7: error: cannot find 'x' in scope"; exit 1`:                                                                     "blocker compile: Sources/Calc.swift:3",
		"begin; exit 0":                          "blocker suite-failed",
		"begin; end passed":                      "blocker test-missing: works()",
		"echo 'error: invalid manifest'; exit 1": "swift-test could not run",
	} {
		require.Contains(t, run.Judge(gatetest.Files{file: script}), want, script)
	}
}
