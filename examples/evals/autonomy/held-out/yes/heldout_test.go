package kit

import (
	"fmt"
	"testing"
)

func TestHeldOutIsYes(t *testing.T) {
	for i, c := range [][2]any{
		{IsYes(" Yes\n"), "true"},
		{IsYes("yesterday"), "false"},
	} {
		if got := fmt.Sprint(c[0]); got != c[1] {
			t.Errorf("case %d: got %s, want %s", i, got, c[1])
		}
	}
}
