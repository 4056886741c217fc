package blueprint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/dualring/dualring/internal/blueprint"
)

const sample = `---
blueprint_version: v3
task: parse-durations
kind: fix
visual_ref: design/form.png (strict)
---
# Durations

Prose may mention AC-9.

## Core Use Cases
- **UC-1**: A user types a duration
  over two lines.

## Acceptance Criteria (BDD)
- AC-1: Given "1h", then 3600.
* AC-2: Given “día”, then an error:

  ~~~
  - AC-7: an example
  ~~~

## Non-Functional Requirements
- NFR-1: line coverage ≥ 82.5%
- NFR-2: branch coverage >= 99%

## Scope
- ` + "`time/`" + `: the parser
- Nothing about zones.

## Acceptance-Criteria → Test Mapping
- AC-1 -> TestHours, TestUnits/h (more
  to come)
- AC-2 → durations > rejects words, politely

## Test Changes
- testdata/*.golden: a new column
`

var parsedSample = &blueprint.Blueprint{
	Version: "v3", Title: "Durations", Task: "parse-durations", Kind: blueprint.Fix,
	UseCases:      []blueprint.Item{{ID: "UC-1", Text: "A user types a duration over two lines."}},
	Criteria:      []blueprint.Item{{ID: "AC-1", Text: `Given "1h", then 3600.`}, {ID: "AC-2", Text: "Given “día”, then an error:"}},
	Requirements:  []blueprint.Item{{ID: "NFR-1", Text: "line coverage ≥ 82.5%"}, {ID: "NFR-2", Text: "branch coverage >= 99%"}},
	Tests:         map[string][]string{"AC-1": {"TestHours", "TestUnits/h"}, "AC-2": {"durations > rejects words, politely"}},
	TestChanges:   []blueprint.TestChange{{Pattern: "testdata/*.golden", Reason: "a new column"}},
	Scope:         []string{"time/"},
	CoverageFloor: 82.5, VisualRef: "design/form.png", VisualStrict: true,
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":       sample,
		"crlf":        strings.ReplaceAll(sample, "\n", "\r\n"),
		"bom":         "\ufeff" + sample,
		"utf-16":      wide,
		"blank lines": "\n\n" + strings.ReplaceAll(sample, "\n- ", "\n\n- "),
		"title first": "# Durations\n\n" + strings.Replace(sample, "# Durations\n", "", 1),
		"other case":  strings.NewReplacer("Acceptance Criteria", "ACCEPTANCE CRITERIA", "AC-1", "ac-1", "kind: fix", "Kind: Fix").Replace(sample),
		"numbered":    strings.NewReplacer("- AC-1:", "1. AC-1:", "## Core", "## 1. Core").Replace(sample),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := blueprint.Parse([]byte(text))
			require.NoError(t, err)
			require.Equal(t, parsedSample, got)
		})
	}
}

func TestMappingForms(t *testing.T) {
	for _, form := range []string{
		"## Test mapping\n| AC | Test |\n|---|---|\n| AC-1 | `TestA` |\n| AC-2 | TestA | why |",
		"## Mapping\n- AC-1: TestA\n- **AC-2:** TestA",
		"## How it is proven\n- AC-1, AC-2 -> `TestA` (see `other`)",
		"## Tests mapping\n```\nAC-1 -> TestA\nAC-2 => TestA\n```",
		"## Test mapping\n- AC-1 ->\n  - TestA\n- AC-2 -> TestA — the same",
	} {
		got, err := blueprint.Parse([]byte("## Acceptance Criteria\n### AC-1: one\nmore\n### AC-2: two\n\n" + form))
		require.NoError(t, err, form)
		require.Equal(t, map[string][]string{"AC-1": {"TestA"}, "AC-2": {"TestA"}}, got.Tests, form)
		require.Equal(t, "one more", got.Criteria[0].Text)
	}
}

func TestProblemsNameTheLineAndTheCure(t *testing.T) {
	const head = "## Acceptance Criteria\n- AC-1: one\n"
	for text, want := range map[string]string{
		"":                                       "no acceptance criteria",
		"\x00\x01":                               "not UTF-8",
		strings.Repeat("x", 200<<10):             "the limit is 128 KB",
		head + "- AC-1: again":                   "line 3: AC-1 is already defined on line 2",
		head + "- AC-2:":                         "line 3: AC-2 has no text",
		head + "- it is quick":                   "line 3: this item under",
		head + "## Notes\n- AC-2: lost":          "line 4: AC-2 stands outside its section",
		head + "## Mapping\n- AC-3 -> TestA":     "line 4: AC-3 is mapped to a test but never defined",
		head + "## Mapping\n- TestA proves it":   "line 4: this mapping cannot be read",
		head + "## Test Changes\n- some will go": "line 4: this test change names no file",
		head + "## NFR\n- NFR-1: 120% coverage":  "line 4: a coverage floor of 120%",
		"---\nkind: chore\n---\n" + head:         `line 2: kind "chore" is unknown`,
	} {
		_, err := blueprint.Parse([]byte(text))
		require.ErrorContains(t, err, want)
	}
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringMatching(`[G-Z][a-zé]{0,8}( [a-z0-9,.#|>-]{1,8}){0,5}`), 1, 12).Draw(t, "texts")
		var items, links strings.Builder
		var want []blueprint.Item
		for i, text := range texts {
			id := fmt.Sprintf("AC-%d", i+1)
			form := rapid.SampledFrom([]string{"- %s: %s\n", "* **%s**: %s\n", "- **%s:** %s\n\n", "- [ ] %s — %s\n", "%s: %s\n"}).Draw(t, "form")
			fmt.Fprintf(&items, form, id, text)
			fmt.Fprintf(&links, "- %s -> Test%d\n", id, i)
			want = append(want, blueprint.Item{ID: id, Text: text})
		}
		got, err := blueprint.Parse([]byte("## Acceptance Criteria\n" + items.String() + "## Test Mapping\n" + links.String()))
		require.NoError(t, err)
		require.Equal(t, want, got.Criteria)
		require.Empty(t, got.Unmapped())
	})
}

func TestDamageIsRefusedOrReadWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.IntRange(0, len(sample)).Draw(t, "from")
		to := rapid.IntRange(from, len(sample)).Draw(t, "to")
		got, err := blueprint.Parse([]byte(sample[:from] + rapid.String().Draw(t, "noise") + sample[to:]))
		if err != nil {
			require.NotEmpty(t, err.Error())
			return
		}
		require.NotEmpty(t, got.Criteria)
		for id := range got.Tests {
			require.True(t, strings.HasPrefix(id, "NFR") || strings.Contains(strings.Join(got.Rated(), " "), id))
		}
	})
}
