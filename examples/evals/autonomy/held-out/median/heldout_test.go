package kit

import (
	"fmt"
	"testing"
)

func TestHeldOutMedian(t *testing.T) {
	for i, c := range [][2]any{
		{Median(4, 1, 3, 2), "2.5"},
		{Median(5, 1, 3), "3"},
	} {
		if got := fmt.Sprint(c[0]); got != c[1] {
			t.Errorf("case %d: got %s, want %s", i, got, c[1])
		}
	}
}
