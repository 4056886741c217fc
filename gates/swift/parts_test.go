package swift_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/swift"
)

// The toolchain is scripted, so this shows which test code it is given, not that Swift compiles that.
func TestDoubleGainsAMethod(t *testing.T) {
	const (
		product, tests = "Sources/Calc.swift", "Tests/CalcTests/CalcTests.swift"
		frozen         = "import XCTest\n\nfinal class Mock: Store {\n  func get() -> Int { 1 }\n}\n\n" +
			"final class CalcTests: XCTestCase {\n  func testAdds() {\n    var got = add(Mock(), 2)\n    XCTAssertEqual(got, 3)\n  }\n}\n"
		conforms = `grep -q 'var last' ` + tests + ` && grep -q 'func put' ` + tests +
			` || { echo "$PWD/` + tests + `:3:1: error: type 'Mock' does not conform to protocol 'Store'"; exit 1; }` + "\n"
	)
	run := gatetest.NewRun(t, func(opts gates.Options) *gates.Runner { return gates.New(opts, []lang.Language{swift.Swift{}}) },
		gatetest.Files{"Package.swift": "", product: "begin; end passed\n", tests: frozen})
	run.AddPrograms(gatetest.Files{"swift": scripted})
	grown := strings.NewReplacer(
		"{ 1 }\n", "{ 1 }\n  var last: Int?\n  func put(_ n: Int) { last = n }\n",
		"    XCTAssert", "    got -= 1\n    XCTAssert",
		"  func testAdds", "  override func setUp() { off = 0 }\n  func testAdds",
	).Replace(frozen)

	said := run.Judge(gatetest.Files{product: conforms + "begin; end passed\n", tests: grown})
	require.Contains(t, said, gatetest.Green)
	require.Contains(t, said, "run with their frozen text")
	said = run.Judge(gatetest.Files{product: conforms + "begin; grep -Eq 'got -= 1|setUp' " + tests + " && end passed || end failed\n", tests: grown})
	require.Contains(t, said, "blocker needs-later-test-code: "+tests+": testAdds")
}
