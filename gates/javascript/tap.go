package javascript

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/gates/tap"
)

// looseTest is the name of the test that stands for the assertions outside any. Their own descriptions often hold values.
const looseTest = "top-level assertions"

// tapEvents is what a listener would have written of a run that printed TAP.
func (s session) tapEvents(stream *tap.Stream, out lang.Output) []byte {
	var events []script.Event
	if s.runner == anyTap {
		events = streamEvents("", "", stream)
	} else {
		for _, file := range stream.Points {
			events = append(events, fileEvents(file, out.Tail)...)
		}
	}
	failed := slices.ContainsFunc(stream.Points, tap.Point.Failed)
	// tap also fails for its coverage thresholds, which are the clean room's to judge.
	if stream.Complete() && (out.ExitCode == 0 || failed || s.runner == nodeTap) {
		events = append(events, script.Event{Kind: "end"})
	}
	var text bytes.Buffer
	for _, event := range events {
		_ = json.NewEncoder(&text).Encode(event) // it holds only text and numbers
	}
	return text.Bytes()
}

var thrownError = regexp.MustCompile(`(?m)^\w*Error\b.*`)

// fileEvents reads the point with which node-tap reports a file.
func fileEvents(point tap.Point, stderr string) []script.Event {
	file := point.Description
	events := []script.Event{{Kind: "file", File: file}}
	inner := cmp.Or(point.Subtest, &tap.Stream{})
	events = append(events, streamEvents(file, "", inner)...)
	if point.Failed() && (!inner.Complete() || !slices.ContainsFunc(inner.Points, tap.Point.Failed)) {
		text := cmp.Or(thrownError.FindString(lang.Plain(stderr)), "the test process failed outside any test")
		events = append(events, script.Event{Kind: "broken", File: file, Text: text, Stack: stderr})
	}
	return events
}

// streamEvents has a test for each subtest. An assertion belongs to the test that holds it, or else to the comment above it.
func streamEvents(file, parent string, stream *tap.Stream) []script.Event {
	var events []script.Event
	for _, point := range stream.Points {
		event := script.Event{Kind: "test", File: file, Name: strings.TrimPrefix(parent+separator+point.Description, separator), Status: lang.Passed}
		switch {
		case point.Subtest != nil: // after its own assertions, which say why it failed
			events = append(events, streamEvents(file, event.Name, point.Subtest)...)
		case point.Skipped:
		case parent != "":
			event.Name = parent
		case file == "":
			event.Name = cmp.Or(point.Comment, looseTest)
		default:
			event.Name = looseTest
		}
		if point.Skipped {
			event.Status = lang.Skipped
		} else if point.Failed() {
			var thrown bool
			event.Status = lang.Failed
			if event.Text, event.Stack, thrown = explainPoint(point); thrown && event.Name == looseTest {
				event.Kind = "broken"
			}
		}
		events = append(events, event)
	}
	return events
}

// explainPoint says why an assertion failed and where, and whether it stands for an error that was thrown.
func explainPoint(point tap.Point) (text, stack string, thrown bool) {
	if point.Subtest != nil {
		return "a subtest failed", "", false
	}
	var said struct {
		Diff, Stack, Type, Message string
		TapCaught                  string `yaml:"tapCaught"`
		Expected, Actual           any
	}
	var block strings.Builder
	indent, _, _ := strings.Cut(point.Diagnostics, "---")
	for line := range strings.Lines(point.Diagnostics) {
		block.WriteString(strings.TrimPrefix(line, indent))
	}
	_ = yaml.Unmarshal([]byte(block.String()), &said) // the description alone will do
	text = point.Description + "\n" + said.Diff
	if said.Type != "" {
		text = said.Type + ": " + text
	}
	if said.Expected != nil || said.Actual != nil {
		text += fmt.Sprintf("expected: %v\nactual: %v", said.Expected, said.Actual)
	}
	return text, said.Stack, said.TapCaught != ""
}
