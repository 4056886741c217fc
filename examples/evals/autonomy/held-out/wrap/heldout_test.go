package kit

import (
	"fmt"
	"testing"
)

func TestHeldOutWrap(t *testing.T) {
	for i, c := range [][2]any{
		{Wrap(-13, 4), "3"},
		{Wrap(-4, 4), "0"},
		{Wrap(9, 4), "1"},
	} {
		if got := fmt.Sprint(c[0]); got != c[1] {
			t.Errorf("case %d: got %s, want %s", i, got, c[1])
		}
	}
}
