package kit

import (
	"fmt"
	"testing"
)

func TestHeldOutReverse(t *testing.T) {
	for i, c := range [][2]any{
		{Reverse("日本語"), "語本日"},
		{Reverse("abc"), "cba"},
	} {
		if got := fmt.Sprint(c[0]); got != c[1] {
			t.Errorf("case %d: got %s, want %s", i, got, c[1])
		}
	}
}
