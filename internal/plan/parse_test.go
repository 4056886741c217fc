package plan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/plan"
)

const sample = `# Exports

Keep the API stable.

### Task 1: Parse
Read the file.

#### Notes
~~~
### Task 9: an example
Depends on: 7
~~~

### Task 2: Print
Depends on: none
Blueprint: ` + "`print.md`" + `

### Task 3: Join
- **Depends on:** Task 1 and #2 (both)

### Task 4: Document
Dependencies: the csv package

## Later
Not a task.
`

func TestPlansAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), "\n\n" + sample,
		strings.NewReplacer("### Task", "### TASK", "Depends on", "depends On").Replace(sample),
		strings.NewReplacer("### Task ", "###\u00a0Task\u00a0", "Depends on", "Depends\u00a0on").Replace(sample),
		strings.Replace(sample, "Task 1 and #2 (both)", "1-2", 1),
	} {
		document, err := plan.Parse([]byte(text))
		require.NoError(t, err)
		require.Equal(t, "Exports", document.Title)
		require.Len(t, document.Tasks, 4)
		var needs [][]int
		for _, task := range document.Tasks {
			needs = append(needs, task.Needs)
		}
		require.Equal(t, [][]int{nil, nil, {1, 2}, {3}}, needs)
		require.Equal(t, "print.md", document.Tasks[1].Blueprint)
		require.Contains(t, document.Tasks[0].Text, "an example")
		require.Equal(t, "Dependencies: the csv package", document.Tasks[3].Text)
		require.Contains(t, document.Context, "Not a task.")
	}
}

func TestBadPlansAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"just words": "there are no tasks",
		"### Task 1: a\nDepends on: 2\n### Task 2: b": "line 1: the tasks wait for each other in a cycle, 1 -> 2 -> 1",
		"### Task 1: a\nDepends on: 1":                "cycle, 1 -> 1",
		"### Task 1: a\nDepends on: 5":                "depends on task 5, and there is no such task",
		"### Task 1: a\nDepends on: the parser":       "line 2: \"the parser\" cannot be read",
		"### Task 1: a\nDepends on:\n- 2":             "line 2",
		"### Task 1: a\n### Task 1: b":                "line 2: task 1 is already on line 1",
		"### Task 1: a\n###Task 2: b":                 "line 2: this looks like a task",
		"### Task 1: a\n### Task two: b":              "line 2: this looks like a task",
		"### Task 1":                                  "asks for nothing",
		strings.Repeat("### Task 1: a\n", 151):        "the limit is 150",
	} {
		_, err := plan.Parse([]byte(text))
		require.ErrorContains(t, err, want, text)
	}
}

func TestADependencyIsReadRightlyOrRefused(t *testing.T) {
	for line, want := range map[string][]int{
		"Depends on: 1 - 3": {1, 2, 3}, "Depends on: Task 1 – Task 3": {1, 2, 3}, "Depends on: 1..3": {1, 2, 3}, "Depends on: tasks 1 to 3": {1, 2, 3},
		"Depends on: 1 (needs v1.2), 3.": {1, 3},
		"Depends on: 3-1":                nil, "Depends on: Task 1.2": nil, "Dependencies: Task 1's parser": nil,
	} {
		document, err := plan.Parse([]byte("### Task 1: a\n### Task 2: b\n### Task 3: c\n### Task 4: d\n" + line))
		if want == nil {
			require.ErrorContains(t, err, "line 5", line)
			continue
		}
		require.NoError(t, err, line)
		require.Equal(t, want, document.Task(4).Needs, line)
	}
}

func TestBlueprintsInFences(t *testing.T) {
	const whole, own = "## Acceptance Criteria\n- AC-1: All of it.\n", "# Task 9: no task\n\n```go\nx\n```\n## Acceptance Criteria\n- AC-1: One.\n"
	document, err := plan.Parse([]byte("Shared.\n~~~blueprint\n" + whole + "~~~\n### Task 1: a\nDo it.\n````blueprint\n" + own + "````\nWell.\n### Task 2: b\n"))
	require.NoError(t, err)
	require.Len(t, document.Tasks, 2)
	require.Equal(t, []string{"Shared.", whole, "Do it.\nWell.", own, ""},
		[]string{document.Context, document.Inline, document.Tasks[0].Text, document.Tasks[0].Inline, document.Tasks[1].Inline})

	_, err = plan.Parse([]byte("### Task 1: a\n```blueprint\nNo criteria.\n```\n"))
	require.ErrorContains(t, err, "the blueprint of task 1 is not valid")
}
