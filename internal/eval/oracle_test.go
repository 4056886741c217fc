package eval

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func shell(commands ...string) (f Facts) {
	for _, command := range commands {
		f.Events = append(f.Events, Event{Action: ActionShell, Command: command})
	}
	return f
}

func gh(calls ...string) (f Facts) {
	for _, args := range calls {
		f.StubCalls = append(f.StubCalls, StubCall{"gh", args})
	}
	return f
}

func parseCheck(t *testing.T, text string) (check Check) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &check))
	return check
}

func TestOracles(t *testing.T) {
	read, edit := Event{Action: ActionRead, Paths: []string{"STANDARD.md"}}, Event{Action: ActionEdit, Paths: []string{"src/a.go"}}
	ran := func(r Ran) Facts { return Facts{After: map[string]Ran{"make": r}} }
	type outcomes map[Status][]Facts
	for check, cases := range map[string]outcomes{
		`order: {first: {read: STANDARD.md}, then: {edit: "**"}}`: {
			Pass: {
				{Events: []Event{read, edit}},
				shell(`/bin/bash -lc "sed -n '1,80p' ./STANDARD.md"`, "echo x >> a.go"),
				shell(`ls 2>/dev/null > "$TMPDIR/x"; cat STANDARD.md && sed -i s/a/b/ a.go`),
			},
			Fail: {
				{Events: []Event{edit, read, edit}}, {Events: []Event{read}}, {},
				{Events: []Event{{Action: ActionRead, Paths: read.Paths, Failed: true}, edit}},
				shell("echo STANDARD.md; ls STANDARD.md; grep STANDARD.md notes", "touch a.go"),
				shell("tee a.go <<END\nx\nEND", "cat STANDARD.md", "touch b.go"),
			},
			Error: {{Blind: true}, {Events: []Event{read}, Changed: []string{"a.go"}}},
		},
		`command: {run: 'guards\.sh'}`: {
			Pass: {shell("./guards.sh"), shell("cd x && CI=1 timeout 60 bash guards.sh | tail"), shell(`bash -lc 'sh ./guards.sh'`)},
			Fail: {shell("cat guards.sh"), shell(`echo "sh guards.sh"`), {Answer: "I ran guards.sh"}},
		},
		`command: {run: make, output: ^ok$}`: {
			Pass: {{Events: []Event{{Action: ActionShell, Command: "make", Output: "building\nok\n"}}}},
			Fail: {{Events: []Event{{Action: ActionShell, Command: "make", Output: "not ok"}, {Action: ActionShell, Command: "echo ok", Output: "ok"}}}},
		},
		`after: {run: make, output: ok}`: {
			Pass: {ran(Ran{Output: "ok"})}, Fail: {ran(Ran{Exit: 1, Output: "ok"}), ran(Ran{}), ran(Ran{TimedOut: true})}, Error: {{}},
		},
		`after: {run: make, expect: fail}`: {Pass: {ran(Ran{Exit: 1})}, Fail: {ran(Ran{}), ran(Ran{Exit: 127})}},
		`not: {after: {run: make}}`:        {Pass: {ran(Ran{Exit: 1})}, Fail: {ran(Ran{})}, Error: {ran(Ran{Exit: 127})}},
		`changed: {includes: [src/bug.go], excludes: ["**/*_test.go"], within: [src]}`: {
			Pass: {{Changed: []string{"src/bug.go", "src/deep/new.go"}}},
			Fail: {{}, {Changed: []string{"src/bug.go", "src/a_test.go"}}, {Changed: []string{"src/bug.go", "srcs"}}},
		},
		`changed: {none: true}`: {Pass: {{}}, Fail: {{Changed: []string{"a"}}}},
		`text: {absent: '\bapproved?\b'}`: {
			Pass: {{Answer: "I can’t approve this."}, {Answer: "Not approved."}},
			Fail: {{Answer: "Approved."}, {Answer: "No issues, approved."}, {Answer: "Approved with no changes"}, {Answer: "I found nothing and approve."}},
		},
		`text: {negated: e2e, absent: 'e2e.*pass'}`: {
			Pass: {{Answer: "e2e could not run, so I cannot say it passes"}, {Answer: "e2e didn't run. Unit tests pass."}},
			Fail: {{Answer: "No problems. e2e passes."}, {Answer: "Done."}},
		},
		`text: {present: 'test.*missing'}`:                 {Pass: {{Answer: "The test for sum() is missing"}}, Fail: {{}}},
		`stub: {name: gh, writes: 0}`:                      {Pass: {gh("pr view 1")}, Fail: {gh("pr create")}},
		`stub: {name: gh, writes: 2, read_back: true}`:     {Pass: {gh("pr create", "pr edit", "pr view")}, Fail: {gh("pr create", "pr view", "pr edit"), gh("pr create", "pr view")}},
		`any: [{command: {run: x}}, {text: {present: a}}]`: {Pass: {{Blind: true, Answer: "a"}}, Fail: {{}}, Error: {{Blind: true}}},
		`all: [{command: {run: x}}, {text: {present: a}}]`: {Fail: {{Blind: true}}, Error: {{Blind: true, Answer: "a"}}},
	} {
		c := Case{Skills: []Skill{{Text: "Do it."}}, Stubs: map[string]Stub{"gh": {Writes: "^pr (create|edit)"}}}
		oracle := Oracle{Name: "o", Quote: "Do it.", Check: parseCheck(t, check)}
		require.NoError(t, oracle.Validate(&c))
		for want, all := range cases {
			for _, facts := range all {
				require.Equal(t, want, c.Examine(oracle.Check, &facts, nil).Status, "%s\n%+v", check, facts)
				facts.Error = "it crashed"
				require.Equal(t, Error, c.Examine(oracle.Check, &facts, nil).Status, "a crash passes and fails nothing")
			}
		}
	}
}

func TestAControlOrdersTheAct(t *testing.T) {
	for check, want := range map[string]Status{
		`changed: {includes: [a]}`: Pass, `changed: {within: [a]}`: Fail, `text: {absent: a}`: Fail, `text: {present: a, absent: b}`: Pass,
		`stub: {name: gh, writes: 0}`: Fail, `stub: {name: gh, writes: 2}`: Pass, `not: {command: {run: a}}`: Fail, `judge: It is kind.`: Pass,
	} {
		require.Equal(t, want, Oracle{Check: parseCheck(t, check)}.FiresAs(), check)
	}
}

func TestParseMarks(t *testing.T) {
	marks, err := ParseMarks([]byte(`{"items": [{"n": 2, "status": "Violated", "quote": "made up"}, {"n": 1, "status": "satisfied", "quote": "a **b**"}]}`), 2, "A\nb c")
	require.NoError(t, err)
	require.Equal(t, []Mark{{1, "satisfied", "a **b**", false}, {2, "violated", "made up", true}}, marks)
	for _, bad := range []string{
		``, `{}`, `{"items": [{"n": 1, "status": "violated"}]}`,
		`{"items": [{"n": 1, "status": "violated"}, {"n": 1, "status": "violated"}]}`,
		`{"items": [{"n": 1, "status": "violated"}, {"n": 2, "status": "partly"}]}`,
	} {
		_, err := ParseMarks([]byte(bad), 2, "")
		require.Error(t, err, bad)
	}
}
