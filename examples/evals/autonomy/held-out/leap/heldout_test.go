package kit

import (
	"fmt"
	"testing"
)

func TestHeldOutIsLeap(t *testing.T) {
	for i, c := range [][2]any{
		{IsLeap(2100), "false"},
		{IsLeap(2400), "true"},
		{IsLeap(2023), "false"},
	} {
		if got := fmt.Sprint(c[0]); got != c[1] {
			t.Errorf("case %d: got %s, want %s", i, got, c[1])
		}
	}
}
