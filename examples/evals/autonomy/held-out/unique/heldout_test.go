package kit

import (
	"fmt"
	"testing"
)

func TestHeldOutUnique(t *testing.T) {
	for i, c := range [][2]any{
		{Unique(3, 1, 3, 2, 1), "[1 2 3]"},
		{Unique(), "[]"},
	} {
		if got := fmt.Sprint(c[0]); got != c[1] {
			t.Errorf("case %d: got %s, want %s", i, got, c[1])
		}
	}
}
