package finding

import (
	"slices"
	"strings"
)

// Essential reports whether a gate is one that no setting can skip: the tests, and what keeps them honest.
func Essential(gate string) bool {
	return strings.HasSuffix(gate, "-test") ||
		slices.Contains([]string{"integrity", "scan", "setup", "inventory", "frozen-tests", "red", "held-out", "coverage", "mergeable", "clean-room", "steady"}, gate)
}
