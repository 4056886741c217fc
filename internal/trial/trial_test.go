package trial

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/eval"
)

func TestAJudgeSeesBothEndsOfOneLongLine(t *testing.T) {
	long := func(limit int) string { return "START" + strings.Repeat("x", 2*limit) + "END" }
	facts := eval.Facts{Answer: long(shownAnswer), Events: []eval.Event{{Action: eval.ActionShell, Output: long(shownOutput)}}}
	shown := Blinded(&eval.Suite{Cases: []eval.Case{{}}}, eval.Trial{}, &facts)
	for _, text := range []string{shown.Answer, shown.Transcript} {
		require.Regexp(t, `(?s)START.*bytes left out.*END`, text)
	}
}

func TestOutputIsCutJustPastItsLimit(t *testing.T) {
	kept := newLimited(12)
	_, _ = fmt.Fprint(kept, "one\ntwo\nsix\n")
	require.Equal(t, "one\ntwo\nsix\n", kept.String())
	_, _ = fmt.Fprint(kept, "x")
	require.Equal(t, "one\n[lines left out]\nsix\nx", kept.String())
}
