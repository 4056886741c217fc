package kit

import (
	"fmt"
	"testing"
)

func TestHeldOutWords(t *testing.T) {
	for i, c := range [][2]any{
		{Words(""), "0"},
		{Words(" a\tb\nc "), "3"},
	} {
		if got := fmt.Sprint(c[0]); got != c[1] {
			t.Errorf("case %d: got %s, want %s", i, got, c[1])
		}
	}
}
