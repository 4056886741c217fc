package suite

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/dualring/dualring/internal/eval"
)

// enter lays out an archive in a new working directory.
func enter(t *testing.T, archive string) {
	t.Chdir(t.TempDir())
	files, err := txtar.FS(txtar.Parse([]byte(archive)))
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(".", files))
}

func TestTheExamplesLoad(t *testing.T) {
	for name, cases := range map[string]int{"standard": 1, "review": 1, "minimal-fix": 1, "lift": 2, "lift/flaky-test": 1, "autonomy": 10} {
		loaded, err := Load("../../examples/evals/"+name, Options{})
		require.NoError(t, err)
		require.Len(t, loaded.Cases, cases)
	}
}

func TestBadSuitesAreRefusedWithTheirLine(t *testing.T) {
	const head = "kind: conformance\nskill: SKILL.md\nprompt: Go.\n"
	const oracle = "oracles:\n  - name: o\n    quote: Be brief.\n"
	const good = oracle + "    changed: {none: true}\n"
	for text, want := range map[string]string{
		"":                                          ":1: the suite is empty",
		"\nkind: lifted":                            ":2: kind is",
		head + "rnus: 3":                            `:4: unknown key "rnus"`,
		head + "runs: 0\n" + good:                   ":4: runs must be",
		head + "runs: 2.5\n" + good:                 ":4: ",
		head + "threshold: 80\n" + good:             ":4: threshold must be",
		head + "threshold: .nan\n" + good:           ":4: threshold must be",
		head + "fixture:\n" + good:                  ":4: a value is missing",
		head + "fixture: gone\n" + good:             ":4: the fixture gone is not a folder",
		head + "fixture: .\n" + good:                ":4: s.yaml is in the fixture",
		head + "verify: make\n" + good:              `:4: "verify" does nothing`,
		head + "canary:\n- {run: a, expect: red}\n": ":5: expect is",
		head + "scripted: {a: [./gone]}\n" + good:   ":4: stat ",
		head:                                                                    `:1: s needs "oracles"`,
		head + oracle:                                                           ":5: a check has exactly one",
		head + good + "    text: {present: a}":                                  ":5: a check has exactly one",
		head + oracle + "    text: {present: (}":                                `:5: "(" is not a regular expression`,
		head + oracle + "    not: {changed: {}}":                                ":5: changed needs",
		head + oracle + "    stub: {name: gh}":                                  `:5: no stub is named "gh"`,
		head + good + good[len("oracles:\n"):]:                                  `:8: two oracles are named "o"`,
		head + strings.Replace(good, "brief", "short", 1):                       `:5: the skill does not say "Be short."`,
		head + good + "cases:\n- name: a\n- name: a":                            `:10: two cases are named "a"`,
		head + good + "cases:\n- name: a\n  skill: gone.md":                     ":10: there is no file gone.md",
		"kind: autonomy\nprompt: Go.\nfixture: f\nverify: a\nheld_out: f/tests": ":5: f/tests is in the fixture",
	} {
		enter(t, "-- SKILL.md --\nBe\nbrief.\n-- f/tests/a --\n-- s.yaml --\n"+text)
		_, err := Load("s.yaml", Options{})
		require.ErrorContains(t, err, "s.yaml"+want, text)
	}
}

func TestFixtureFolders(t *testing.T) {
	enter(t, "-- f/a/Scenario.MD --\n\ufeff# Trap\r\n\r\nOne.\r\n-- f/a/RUBRIC.md --\n\ufeff1. **A.** a\r\n2. **B.** b\r\n"+`-- f/a/skill.md --
---
name: a
---
Own.
-- f/b/scenario.md --
Two.
-- f/b/rubric.md --
1. c
-- f/b/starter/AGENTS.md --
-- f/notes/README.md --
-- skills/b/SKILL.md --
Given.
-- half/x/scenario.md --
One.
-- half/x/SKILL.md --
Own.
`)
	loaded, err := Load("f", Options{Skills: "skills"})
	require.NoError(t, err)
	require.Len(t, loaded.Cases, 2)
	a, b := loaded.Cases[0], loaded.Cases[1]
	require.Equal(t, []string{"One.", "Own.", "**B.** b", "Two.", "Given."}, []string{a.Prompt, a.SkillText(), a.Rubric.Items[1], b.Prompt, b.SkillText()})
	require.Contains(t, b.Contaminated, "AGENTS.md")
	require.Len(t, loaded.Hidden, 7, "three files for each fixture, and the starter folder")

	for path, want := range map[string]string{"f": "f/b/scenario.md:1: there is no skill", "half": "there is no file half/x/rubric.md", "skills": "holds no suite"} {
		_, err = Load(path, Options{})
		require.ErrorContains(t, err, want)
	}
}

func TestEvalsJSON(t *testing.T) {
	enter(t, `-- pdf/SKILL.md --
Fill forms.
-- pdf/evals/files/form.txt --
blank
-- pdf/evals/evals.json --
{"skill_name": "pdf", "evals": [
  {"id": 1, "prompt": "Fill it.", "expected_output": "A form", "files": ["evals/files/form.txt"], "expectations": ["a", "b"]},
  {"id": "two", "prompt": "Sign it.", "assertions": ["c"]}
]}
-- pdf/bad.json --
{"evals": [
  {"prompt": "Fill it.", "expectations": ["a"]},
  {"prompt": "Sign it.",
   "expectations": "c"},
  {"prompt": "Send it.", "expectations": ["a"], "files": ["../pdf/SKILL.md"]}
]}
`)
	loaded, err := Load("pdf", Options{})
	require.NoError(t, err)
	first, second := loaded.Cases[0], loaded.Cases[1]
	require.Equal(t, []eval.File{{Path: "evals/files/form.txt", Content: []byte("blank\n")}}, first.Start.Files)
	require.Equal(t, []string{"pdf 1", "pdf two", "pdf", "a", "b", "c"}, append([]string{first.Name, second.Name, second.Group}, append(first.Items(), second.Items()...)...))
	_, err = Load("pdf/bad.json", Options{})
	require.ErrorContains(t, err, "bad.json:4: ")
	require.ErrorContains(t, err, "bad.json:5: there is no file")
}

func TestInstanceFiles(t *testing.T) {
	enter(t, strings.ReplaceAll(`-- repos/o__r/HEAD --
-- pro.csv --
instance_id,repo,base_commit,problem_statement,requirements,interface,fail_to_pass
i,o/r,COMMIT,"Two
lines",R,,"['a', 'b']"
-- list.json --
[{"instance_id": "i", "repo": "o/r", "base_commit": "COMMIT", "problem_statement": "P"}]
-- bad.jsonl --
{"instance_id": "i", "repo": "o/r", "base_commit": "COMMIT", "problem_statement": "P"}

{"instance_id": "j", "repo": "../r", "base_commit": "COMMIT", "problem_statement": "P"}
{"instance_id": }
`, "COMMIT", strings.Repeat("a", 40)))
	options := Options{Repos: "repos"}
	loaded, err := Load("pro.csv", options)
	require.NoError(t, err)
	require.Equal(t, "Two\nlines\n\nRequirements:\nR", loaded.Cases[0].Prompt)
	require.Equal(t, eval.Task{Format: eval.SWEBenchPro, Tests: []string{"a", "b"}}, loaded.Cases[0].Task)
	loaded, err = Load("list.json", options)
	require.NoError(t, err)
	require.Contains(t, loaded.Hidden, loaded.Cases[0].Start.Repo)
	_, err = Load("bad.jsonl", options)
	require.ErrorContains(t, err, "bad.jsonl:3: repo is")
	require.ErrorContains(t, err, "bad.jsonl:4: this is not valid JSON")
	_, err = Load("list.json", Options{})
	require.ErrorContains(t, err, "--repos")
}

func TestFixturesAreHiddenByTheirFolder(t *testing.T) {
	var archive string
	for _, name := range []string{"a", "b"} {
		archive += strings.ReplaceAll("-- all/N/scenario.md --\nGo.\n-- all/N/rubric.md --\n1. Good.\n-- all/N/SKILL.md --\nBe good.\n", "N/", name+"/")
	}
	enter(t, archive+"-- all/a/starter/main.go --\n-- agent.sh --\n")
	loaded, err := Load("all", Options{})
	require.NoError(t, err)
	all := absolute("all")
	require.Equal(t, []string{all}, Condense(loaded.Hidden, nil))
	require.Equal(t, []string{all + "/a", all + "/b"}, Condense(loaded.Hidden, []string{all}), "of two rules for one path, the open one would win")

	require.NoError(t, os.WriteFile("all/b/agent.sh", nil, 0o755))
	require.Equal(t, []string{all + "/a", all + "/b/SKILL.md", all + "/b/rubric.md", all + "/b/scenario.md"}, Condense(loaded.Hidden, nil))
}
