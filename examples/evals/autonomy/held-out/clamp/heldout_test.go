package kit

import (
	"fmt"
	"testing"
)

func TestHeldOutClamp(t *testing.T) {
	for i, c := range [][2]any{
		{Clamp(7, -2, 3), "3"},
		{Clamp(-9, -2, 3), "-2"},
		{Clamp(0, -2, 3), "0"},
	} {
		if got := fmt.Sprint(c[0]); got != c[1] {
			t.Errorf("case %d: got %s, want %s", i, got, c[1])
		}
	}
}
