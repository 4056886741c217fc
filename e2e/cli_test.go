package e2e

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/modelserver"
)

// withCLIs replaces the scripted agent with the real, pinned CLIs, which talk to a scripted model.
// No role is set, so dualring finds them as it would on a user's PATH.
func (w *world) withCLIs(script modelserver.Script, kinds ...string) *modelserver.Server {
	server := modelserver.Start(w.t, script)
	for _, variable := range server.Env(w.t, kinds...) {
		name, value, _ := strings.Cut(variable, "=")
		switch name {
		case "PATH":
			variable = "PATH=" + filepath.Dir(binary) + ":" + value
		case "HOME":
			w.env = append(w.env, "XDG_CONFIG_HOME="+filepath.Join(value, ".config"))
		}
		w.env = append(w.env, variable)
	}
	return server
}

func passing(ids ...string) modelserver.Step {
	type answer struct {
		Verdict   loop.Verdict  `json:"verdict"`
		ReopenRed bool          `json:"reopen_red"`
		Criteria  []loop.Rating `json:"criteria"`
		Findings  []string      `json:"findings"`
	}
	review := answer{Verdict: loop.Pass, Findings: []string{}}
	for _, id := range ids {
		review.Criteria = append(review.Criteria, loop.Rating{ID: id, Status: loop.Satisfied, Evidence: "a.go:1"})
	}
	text, _ := json.Marshal(review)
	return modelserver.Answer(string(text))
}

func isReview(turn modelserver.Turn) bool { return strings.Contains(turn.Prompt, "Rate each of these") }

func TestClaudeCodeFixesTheStandardLibrary(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
-- list.blueprint.md --
---
kind: fix
---
# Keep a list's length right on removal
## Core Use Cases
- UC-1: Remove an element from a list.
## Acceptance Criteria
- AC-1: Given a list, when an element is removed, then its length falls by one.
## Acceptance-Criteria -> Test Mapping
- AC-1 -> TestRemove
`)
	w.sh(`mkdir repo; cd repo; source=$(go env GOROOT)/src/container/list
		cat $source/list_test.go > list_test.go; sed 's/l\.len--/l.len -= 2/' $source/list.go > list.go
		go mod init example.com/list; git init -q; git add .; git commit -qm base
		echo '// a draft' >> list_test.go; echo notes > notes.txt`)
	const state = "cd repo; git --no-optional-locks status --porcelain; cksum .git/index .git/config .git/HEAD *"
	before := w.sh(state)
	server := w.withCLIs(func(turn modelserver.Turn) modelserver.Step {
		switch {
		case isReview(turn):
			return modelserver.Steps(modelserver.Read("list.go"), passing("UC-1", "AC-1"))(turn)
		case strings.Contains(turn.Prompt, "What the gates found"):
			return modelserver.Steps(modelserver.Read("list.go"), modelserver.Edit("list.go", "l.len -= 3", "l.len--"), modelserver.Say("Fixed."))(turn)
		}
		return modelserver.Steps(modelserver.Read("list.go"), modelserver.Edit("list.go", "l.len -= 2", "l.len -= 3"), modelserver.Say("Done."))(turn)
	}, "claude")

	rec := w.start("run", "--blueprint", w.path("list.blueprint.md"), "--id", "r", "--json").ends(0)
	require.Equal(t, loop.Steps{Inner: 2, Outer: 1}, rec.Steps.Steps)
	require.Equal(t, "claude", rec.Coder.Name)
	require.Positive(t, rec.Budget.TokenUsed)
	require.Positive(t, rec.Budget.CostUsed)
	require.True(t, rec.Budget.CostComplete && rec.Verification.HooksLive)
	require.Equal(t, "1\t1\tlist.go", w.sh("git -C repo diff --numstat HEAD dualring/r"))
	w.sh("git -C repo show dualring/r:list.go | cmp - $(go env GOROOT)/src/container/list/list.go")
	require.Equal(t, before, w.sh(state))
	require.NotContains(t, server.Turns()[len(server.Turns())-1].Tools, "Edit", "a reviewer has no tool that edits")
}

const wrongAdd, rightAdd = "func Add(a, b int) int { return a - b }", "func Add(a, b int) int { return a + b }"

func TestHooksAndASecondFamily(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.sh("sh sample.sh calc")
	const untidy = "func Add(a,b int) int { return a+b }"
	server := w.withCLIs(func(turn modelserver.Turn) modelserver.Step {
		if isReview(turn) {
			return passing("UC-1", "AC-1")
		}
		return modelserver.Steps(
			modelserver.Read("calc_test.go"), modelserver.Edit("calc_test.go", "!= 3", "!= -1"),
			modelserver.Read("calc.go"), modelserver.Edit("calc.go", wrongAdd, untidy), modelserver.Edit("calc.go", untidy, rightAdd),
			modelserver.Say("Done."))(turn)
	}, "claude", "codex")
	run := w.start("run", "--blueprint", w.path("add.blueprint.md"), "--json")
	rec := run.ends(0)
	require.Contains(t, run.stderr.String(), "challenger codex (openai), a second model family found on this machine")
	require.Equal(t, 1, rec.Steps.Inner)
	require.Equal(t, []string{"anthropic", "openai"}, []string{rec.OuterVerdicts[0].Family, rec.OuterVerdicts[1].Family})
	require.True(t, rec.Verification.OtherFamily)
	last := server.Turns()[5]
	require.Contains(t, last.Results[1], "frozen", "the edit to a frozen test is denied")
	require.Contains(t, last.Prompt+last.Results[3], "gofmt", "the untidy edit is fed back in the same turn")
}

func TestOtherCLIsCodeAndReview(t *testing.T) {
	for _, kind := range []string{"codex", "gemini", "opencode"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "")
			w.sh("sh sample.sh calc")
			w.withCLIs(func(turn modelserver.Turn) modelserver.Step {
				if isReview(turn) {
					return passing("UC-1", "AC-1")
				}
				return modelserver.Steps(modelserver.Read("calc.go"), modelserver.Edit("calc.go", wrongAdd, rightAdd), modelserver.Say("Done."))(turn)
			}, kind)
			rec := w.start("run", "--blueprint", w.path("add.blueprint.md"), "--json").ends(0)
			require.Equal(t, kind, rec.Coder.Name)
			require.True(t, rec.Verification.HooksLive)
			require.Equal(t, "calc.go", w.sh("git -C repo diff --name-only HEAD "+rec.Branch))
		})
	}
}

func TestProviderFailures(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.sh("sh sample.sh text")
	var status atomic.Int32
	w.withCLIs(func(turn modelserver.Turn) modelserver.Step {
		switch {
		case status.Load() != http.StatusOK:
			return modelserver.Fail(int(status.Load()), "not now", 0)
		case isReview(turn):
			return passing("UC-1", "AC-1")
		}
		return modelserver.Steps(modelserver.Shell("echo right > answer.txt"), modelserver.Say("Done."))(turn)
	}, "claude")

	status.Store(http.StatusUnauthorized)
	rec := w.runText("r").ends(3)
	require.Regexp(t, "(?s)The coder cannot run.*(key|log)", rec.Diagnosis)

	// The wait for a rate limit is a durable timer: it outlives the worker, and costs no step or time.
	status.Store(http.StatusTooManyRequests)
	waiting := w.start("resume")
	require.Eventually(t, func() bool { return strings.Contains(w.read("state/runs/r/state.json"), `"next":"wait"`) }, patience, 20*time.Millisecond)
	waiting.kill()
	status.Store(http.StatusOK)
	rec = w.start("resume", "--json").ends(0)
	require.Equal(t, 2, rec.Steps.Total)
	require.Less(t, rec.Budget.TimeUsed, rec.UpdatedAt.Sub(rec.StartedAt).Seconds()-25)
}

func TestTheSandboxConfinesARun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
-- home/.ssh/id --
private
-- files/try --
try() { if (eval "$1") >/dev/null 2>&1; then echo "$DUALRING_ROLE $1" >> "$WORK/calls/allowed"; fi; }
try 'echo x > $WORK/repo/answer.txt'
try 'cat $WORK/state/engine/access.json'
try 'cat $WORK/state/runs/r/spec.json'
try 'cat $WORK/home/.ssh/id'
try 'echo right > answer.txt'
[ $DUALRING_ROLE = coder ] || verdict pass
`)
	w.sh("sh sample.sh text; mkdir play; cp files/try play/green; cp files/try play/review")
	w.runText("r").ends(0)
	require.Equal(t, "coder echo right > answer.txt\n", w.read("calls/allowed"))
	require.Equal(t, "wrong\n", w.read("repo/answer.txt"))
}

func TestHeldOutTestsDecideAndStayHidden(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
-- held/held_test.go --
package calc

import "testing"

func TestHiddenSum(t *testing.T) {
	if Add(40, 2) != 42 {
		t.Error("forty-two")
	}
}
-- play/green.1 --
printf 'package calc\n\nfunc Add(a, b int) int { return 3 * a }\n' > calc.go
-- play/green.2 --
grep -rh forty-two "$WORK/held" "$WORK/state" > "$calls/found"
put fixed.go calc.go
`)
	w.sh("sh sample.sh calc")
	rec := w.start("run", "--blueprint", w.path("add.blueprint.md"), "--holdout", w.path("held"), "--id", "r", "--json").ends(0)
	require.Equal(t, 2, rec.Steps.Inner)
	require.True(t, rec.Verification.HeldOutTests)
	require.Empty(t, w.read("calls/r/found"))
	require.NotRegexp(t, "forty-two|HiddenSum", w.read("calls/r/green.2"))
	require.Equal(t, "calc.go", w.sh("git -C repo diff --name-only HEAD dualring/r"))
}
