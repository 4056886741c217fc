package tool_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dualring/dualring/gates/gatetest"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
)

func TestMovingAnUnformattedFileDoesNotBlock(t *testing.T) {
	style := tool.Style{Program: tool.Program{Name: "tr"}, Wants: func(string) bool { return true }}
	style.Filter = func(_ context.Context, job lang.Job, _ string) lang.Command { return style.Command(job, "a-z", "A-Z") }
	run := gatetest.NewRun(t, gatetest.Checks(style.Check("upper")), gatetest.Files{"old.txt": "lower\n"})
	assert.Contains(t, run.Judge(gatetest.Files{"new.txt": "lower\n"}, "old.txt"), gatetest.Green)
	assert.Contains(t, run.Judge(gatetest.Files{"new.txt": "A\nb\n"}), "blocker tr: new.txt:2")
}
