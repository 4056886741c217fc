package finding

import (
	"regexp"
	"slices"
	"strings"
)

// Essential reports whether a gate is one that no setting can skip: the tests, and what keeps them honest.
func Essential(gate string) bool {
	return strings.HasSuffix(gate, "-test") ||
		slices.Contains([]string{"integrity", "scan", "setup", "inventory", "frozen-tests", "red", "held-out", "coverage", "mergeable", "clean-room", "steady"}, gate)
}

// SkipHint is the sentence that offers to go without a gate which cannot run, or "" if no run can.
func SkipHint(gate string) string {
	if Essential(gate) {
		return ""
	}
	return "\nTo go without this gate, set `gates: {skip: [" + gate + "]}` in dualring.yaml or a --config file"
}

var skipHint = regexp.MustCompile("To go without this gate, set `gates: {skip: \\[([\\w.-]+)")

// HintedGate is the gate whose SkipHint a text holds, or "".
func HintedGate(text string) string {
	if match := skipHint.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
