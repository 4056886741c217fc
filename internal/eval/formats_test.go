package eval

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestRubrics(t *testing.T) {
	for text, want := range map[string][]string{
		"# R\n\n1. **A.** one\n\n   more\n\nand more\n2. **B.** two\n\n**Max violations: 2.**": {"**A.** one\n\n   more\n\nand more", "**B.** two"},
		"1. Read this first.\n\n1. **A.** a\n2. **B.** b\n## Notes\nnot an item":               {"**A.** a", "**B.** b"},
		"1. **A.** steps:\n1. x\n2. y\n\n2. **B.** b\n```\n3. **code**\n```":                   {"**A.** steps:\n1. x\n2. y", "**B.** b\n```\n3. **code**\n```"},
		"1) a\n   1. x\n   2. y\n2) b\n\n---\nfooter":                                          {"a\n   1. x\n   2. y", "b"},
		"1. a\n1. b\n1. c": {"a", "b", "c"},
		"1. **A.** a\n2. no title\n 3. **C.** c\n4.**D**":  {"**A.** a", "no title", "**C.** c", "**D**"},
		"**1. A.** a\n\n**2.** b":                          {"**A.** a", "b"},
		"# R\n### 1. A\na\n### 2. B\nb":                    {"A\na", "B\nb"},
		"## 1. Items\n1. **A.** a\n## 2. Scoring\nAdd up.": {"**A.** a"},
	} {
		rubric, err := ParseRubric(text)
		require.NoError(t, err, text)
		require.Equal(t, want, rubric.Items, text)
	}
	rubric, _ := ParseRubric("1. a\n\n**Max violations: 1.** A passing run (`Δloss ≥ 4`) halves it.")
	require.Equal(t, Rubric{[]string{"a"}, 4}, rubric)
	for text, want := range map[string]string{
		"- a\n- b": "line 1: there are no items", "1. a\n3. b": "line 2: item 3", "1. a\n\nMax violations: 2": "line 3: this says 2",
	} {
		_, err := ParseRubric(text)
		require.ErrorContains(t, err, want)
	}
}

func TestScenarios(t *testing.T) {
	const fenced = "Fix it.\n\n```sh\n# not a title\n---\n```"
	for text, want := range map[string][]Scenario{
		fenced:                  {{"", fenced}},
		"# TRAP\n\n" + fenced:   {{"", fenced}},
		"TRAP\n====\n" + fenced: {{"", fenced}},
		"One.\n\n---\n\nTwo.":   {{"", "One.\n\n---\n\nTwo."}},
		"# TRAP\n\n**Context for runner:** NOTE\n\nNOTE\n\n---\n\nOne.\n\n---\nTwo.": {{"", "One.\n\n---\nTwo."}},
		"# TRAP\nNOTE\n\nRun it without the skill first.\n\n---\nOne.":               {{"", "One."}},
		"# TRAP\nNOTE\n---\nOne.":                                                                 {{"", "One."}},
		"---\nname: TRAP\n---\n<!-- NOTE -->\n# TRAP\nOne.":                                       {{"", "One."}},
		"# TRAP\nNOTE\n## Prompt (verbatim)\n\n```\nOne.\n\n# Two.\n```\nNOTE\n## Expected\nNOTE": {{"", "One.\n\n# Two."}},
		"## Test prompts\n### 1. `a`\n> One\n> more.\n\nExpected: NOTE\n### 2. b\n**Prompt:** Two.\n**Expected:** NOTE\n### 3. c\n~~~\nThree.\n~~~\n## Pass\nNOTE": {
			{"a", "One\nmore."}, {"b", "Two."}, {"c", "Three."},
		},
	} {
		found, err := ParseScenarios(text)
		require.NoError(t, err, text)
		require.Equal(t, want, found, text)
	}
	for text, want := range map[string]string{
		"# TRAP\nOne.\n\n---\n## Expected\nNOTE":    "line 5: what follows the rule",
		"# TRAP\n":                                  "there is no prompt",
		"# TRAP\nOne.\n\nTwo.\n\n---\nThree.":       "line 6: what comes before this rule",
		"# TRAP\nOne.\n\nNote to the runner: NOTE":  "line 4: this note",
		"## Test prompts\n### 1. a\nExpected:\n> x": "line 2: the prompt cannot be told",
	} {
		_, err := ParseScenarios(text)
		require.ErrorContains(t, err, want)
	}
}

func TestParsersOnAnyLines(t *testing.T) {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{
		"", "text", "---", "===", "```", "> quote", "# a", "## Test prompts", "## Prompt (verbatim)", "### 1. a", "1. **a**", "2. b", " 3. c",
		"Context for runner: NOTE", "Prompt: p", "<!-- c -->", "key: value", "Max violations: 1",
	}), 0, 12)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(lines.Draw(t, "lines"), "\n")
		if rubric, err := ParseRubric(text); err == nil {
			require.NotEmpty(t, rubric.Items)
		}
		found, err := ParseScenarios(text)
		for i := 0; err == nil && i < len(found); i++ {
			require.NotEmpty(t, found[i].Prompt)
			if !strings.Contains(text, "```") {
				require.NotContains(t, found[i].Prompt, "NOTE")
			}
		}
	})
}

func TestInstances(t *testing.T) {
	parse := func(fields string) Case {
		var instance Instance
		text := fmt.Sprintf(`{"instance_id": "i", "repo": "o/r", "base_commit": %q, "problem_statement": "P", "patch": "GOLD", "hints_text": "HINT", %s}`, strings.Repeat("a", 40), fields)
		require.NoError(t, json.Unmarshal([]byte(text), &instance))
		c, err := instance.Case()
		require.NoError(t, err)
		return c
	}
	c := parse(`"test_patch": "T", "FAIL_TO_PASS": "[\"a\"]", "PASS_TO_PASS": ["b"]`)
	require.Equal(t, "P", c.Prompt)
	require.Equal(t, Task{Format: SWEBench, TestPatch: "T", Tests: []string{"a", "b"}}, c.Task)
	c = parse(`"requirements": "R", "interface": "I", "fail_to_pass": "['it\\'s', \"say 'a', b\", 'q\"\\\\']", "pass_to_pass": "[]"`)
	require.Equal(t, "P\n\nRequirements:\nR\n\nNew interfaces:\nI", c.Prompt)
	require.Equal(t, Task{Format: SWEBenchPro, Tests: []string{"it's", "say 'a', b", `q"\`}}, c.Task)
	require.Error(t, json.Unmarshal([]byte(`"[a, b]"`), new(TestNames)))

	lines, extension, _ := SWEBench.Predictions([]Prediction{{"i", "m", "p"}})
	require.Equal(t, `{"instance_id":"i","model_name_or_path":"m","model_patch":"p"}`+"\n.jsonl", string(lines)+extension)
	array, _, _ := SWEBenchPro.Predictions([]Prediction{{"i", "m", "p"}})
	require.JSONEq(t, `[{"instance_id": "i", "patch": "p", "prefix": "m"}]`, string(array))
}
