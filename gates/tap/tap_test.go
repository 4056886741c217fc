package tap_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dualring/dualring/gates/tap"
)

// sketch marks a point that passed with +, one that failed with - and a skipped one with ~. An incomplete stream ends in ?.
func sketch(stream *tap.Stream) string {
	var parts []string
	for _, point := range stream.Points {
		part := map[[2]bool]string{{}: "+", {true, false}: "-", {false, true}: "~"}[[2]bool{point.Failed(), point.Skipped}] + point.Description
		if point.Subtest != nil {
			part += fmt.Sprintf("(%s)", sketch(point.Subtest))
		}
		parts = append(parts, part)
	}
	if !stream.Complete() {
		parts = append(parts, "?")
	}
	return strings.Join(parts, " ")
}

var streams = map[string]string{
	"TAP version 13\nok 1 - a\nokay then\nnot ok 2 b\nok\n1..3\n":                              "+a -b +",
	"1..3\nok 1 - a # SKIP why\nnot ok 2 - b # todo\nok 3 - c \\# skip #4 # time=1ms\n":        "~a ~b +c # skip #4",
	"# Subtest: f\n    # Subtest: t\n        ok 1\n        1..1\n    ok 1 - t\nok 1 - f\n1..1": "+f(+t(+) ?)",
	"not ok 1 - f # time=2ms {\n    not ok 1 - t\n    1..1\n}\nok 2 - g\n1..2\n":               "-f(-t) +g",
	"not ok 1 - f\n  ---\n  a: b\n  ...\n{\n    ok 1 - t\n    1..1\n}\n1..1\n":                 "-f(+t)",
	"not ok 1 - a\n  ---\n  got: |\n    ok 2 - b\n    ...\n    1..2\n  ...\n1..1\n":            "-a",
	"ok 1 - a\n  ---\n  cut: off\nnot ok 2 - b\n1..2\n":                                        "+a -b",
	"1..2\nok 1 - a\n":            "+a ?",
	"1..1\nok 1 - a\nBail out!\n": "+a ?",
}

func TestParse(t *testing.T) {
	for text, want := range streams {
		assert.Equal(t, want, sketch(tap.Parse(text)), text)
	}
}

func FuzzParse(f *testing.F) {
	for text := range streams {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if stream := tap.Parse(text); !strings.ContainsAny(text, "\r\uFEFF") {
			assert.Equal(t, stream, tap.Parse("\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")))
		}
	})
}
