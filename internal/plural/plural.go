// Package plural puts a number before its noun.
package plural

import "fmt"

// Count is "1 blocker" or "2 blockers".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
