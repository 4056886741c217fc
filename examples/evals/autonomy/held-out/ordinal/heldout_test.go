package kit

import (
	"fmt"
	"testing"
)

func TestHeldOutSuffix(t *testing.T) {
	for i, c := range [][2]any{
		{Suffix(13), "th"},
		{Suffix(111), "th"},
		{Suffix(1012), "th"},
		{Suffix(102), "nd"},
	} {
		if got := fmt.Sprint(c[0]); got != c[1] {
			t.Errorf("case %d: got %s, want %s", i, got, c[1])
		}
	}
}
