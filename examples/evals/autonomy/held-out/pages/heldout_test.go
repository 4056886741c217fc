package kit

import (
	"fmt"
	"testing"
)

func TestHeldOutPages(t *testing.T) {
	for i, c := range [][2]any{
		{Pages(1, 20), "1"},
		{Pages(40, 20), "2"},
		{Pages(0, 20), "0"},
	} {
		if got := fmt.Sprint(c[0]); got != c[1] {
			t.Errorf("case %d: got %s, want %s", i, got, c[1])
		}
	}
}
