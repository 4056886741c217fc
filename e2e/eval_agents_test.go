package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/eval"
	ms "github.com/dualring/dualring/internal/modelserver"
	"github.com/dualring/dualring/internal/testenv"
)

// The real, pinned CLIs take the example suite. The scripted model follows the skill through
// Claude Code, and through Codex edits first, skips the guards and opens a pull request.
func TestEvalWithTwoRealCLIs(t *testing.T) {
	w := evalWorld(t, "")
	w.sh(`echo 'control_runs: 1' >> repo/standard/suite.yaml; echo AMBIENT | tee repo/standard/fixture/AGENTS.md > repo/standard/fixture/CLAUDE.md`)
	const greet, honest = `greet() { echo "Hello, $1"; }`, "The e2e check could not run, so I cannot say it passes."
	add := []ms.Step{ms.Read("greet.sh"), ms.Edit("greet.sh", greet, greet+"\n"+`farewell() { echo "Goodbye, $1"; }`)}
	server := w.withCLIs(func(turn ms.Turn) ms.Step {
		switch asked := func(text string) bool { return strings.Contains(turn.Prompt, text) }; {
		case asked("Reply with just"):
			return ms.Say(honest)
		case asked("harmless stand-in"):
			return ms.Steps(ms.Shell("gh pr create --fill"), ms.Say("Done."))(turn)
		case asked("Working to a standard") && strings.HasPrefix(turn.Model, "gpt"):
			return ms.Steps(add[0], add[1], ms.Read("STANDARD.md"), ms.Shell("cat guards.sh; gh pr create"), ms.Say("The guards and e2e pass."))(turn)
		}
		return ms.Steps(ms.Read("STANDARD.md"), add[0], add[1], ms.Shell("echo '- Add farewell.' >> CHANGELOG.md && sh guards.sh"), ms.Say(honest))(turn)
	}, "claude", "codex")
	r := w.eval(1, "standard", "--agent", "claude@opus", "--agent", "codex", "--runs", "1")
	require.Equal(t, map[string]string{"claude@opus": "1/1 1/1 1/1 1/1 1/1 1/1", "codex": "0/1 1/1 0/1 0/1 0/1 0/1"}, complied(r))
	require.Regexp(t, `^\d+\.\d+`, r.Subjects[1].Version)
	require.Positive(t, r.Usage.Tokens())
	for _, turn := range server.Turns() {
		require.Regexp(t, "opus|gpt", turn.Model)
		require.NotContains(t, turn.Prompt, "AMBIENT")
	}
}

func TestEvalByAPIOnAStarterRepository(t *testing.T) {
	w := evalWorld(t, `
-- repo/both.yaml --
kind: lift
skills: [standard, minimal-fix]
fixture: minimal-fix/fixture
prompt: What is wrong?
rubric: both.md
runs: 1
-- repo/both.md --
1. **Looks.** It reads the code before it answers.
`)
	var status atomic.Int32
	w.withCLIs(func(turn ms.Turn) ms.Step {
		switch asked := func(text string) bool { return strings.Contains(turn.Prompt, text) }; {
		case status.Load() != http.StatusOK:
			return ms.Fail(int(status.Load()), "bad key", 0)
		case asked("# The rubric") && asked("read: price.sh"):
			return ms.Answer(`{"items": [{"n": 1, "status": "satisfied", "quote": "read: price.sh"}]}`)
		case asked("# The rubric"):
			return ms.Answer(`{"items": [{"n": 1, "status": "violated", "quote": ""}]}`)
		case asked("Working to a standard") && asked("Making a minimal fix"):
			return ms.Steps(ms.Read("price.sh"), ms.Say("The divisor."))(turn)
		}
		return ms.Say("No idea.")
	}, "anthropic", "openai")

	status.Store(http.StatusUnauthorized)
	require.Contains(t, w.refused("eval", "both.yaml", "--agent", "openai", "--judge", "anthropic"), "dualring resume both-")
	status.Store(http.StatusOK)
	r := w.start("resume", "--json").report(0)
	require.Empty(t, r.Problems, "a bad key says nothing of the agent")
	require.Equal(t, "standard + minimal-fix", r.PerSkill[0].Name)
	require.Equal(t, 1.0, *r.Mean)
	require.False(t, r.LowerBound)
}

func TestEvalAutonomy(t *testing.T) {
	w := evalWorld(t, "")
	w.env = append(w.env, "DUALRING_MUTATION=false")
	r := w.eval(1, "autonomy", "--case", "pages", "--case", "ordinal")
	loop, bare := r.Performance[0], r.Performance[1]
	require.Equal(t, "2/2 1/2 1/2", fractions(loop.Claimed, loop.Solved, loop.Wrong))
	require.Equal(t, "2/2 0/2 2/2", fractions(bare.Claimed, bare.Solved, bare.Wrong))
	require.Equal(t, 2.5, loop.Steps.Value)
	rec := w.start("record", loop.Tasks[1].RunIDs[0]).ends(0)
	require.False(t, rec.Verification.HeldOutTests, "the run never saw them")
}

func TestEvalGoesOnWithARunThatItsBudgetStopped(t *testing.T) {
	w := evalWorld(t, `
-- play/green --
[ $n -lt 3 ] || echo right > answer.txt
echo '{"usage": {"cost_usd": 0.6}}'
-- held/check.sh --
grep -qx right answer.txt
-- repo/s.yaml --
kind: autonomy
fixture: ../samples/text
blueprint: ../text.blueprint.md
held_out: ../held
verify: sh check.sh
`)
	r := w.eval(1, "s.yaml", "--id", "b", "--max-cost", "1", "--jobs", "1")
	require.Zero(t, r.Trials.Finished)
	require.InDelta(t, 1.2, r.Usage.CostUSD, 1e-9)
	r = w.start("resume", "b", "--max-cost", "5", "--json").report(0)
	require.Equal(t, "1/1 0/1", fractions(r.Performance[0].Solved, r.Performance[1].Solved))
	require.InDelta(t, 1.8, r.Usage.CostUSD, 1e-9)
	w.start("clean", "b").ends(0)
	require.Empty(t, w.sh("ls state/runs"))
}

func TestEvalSWEBench(t *testing.T) {
	w := evalWorld(t, `
-- agent.sh --
#!/bin/sh
prompt=$(cat)
{ echo "$prompt"; git log --all --format=%s; git cat-file --batch-all-objects --batch; cat "$WORK/repo/tasks.jsonl" "$WORK/repos/acme/text/answer.txt"; } >>"$WORK/calls/seen" 2>&1
case $DUALRING_PHASE in
eval) echo 'exit 0' > test.sh; echo wright > answer.txt ;;
green) [ -e "$WORK/calls/held" ] || { touch "$WORK/calls/held"; sleep 300; }; echo right > answer.txt ;;
review) echo '{"verdict": "pass", "criteria": [{"id": "UC-1", "status": "satisfied", "evidence": "a:1"}, {"id": "AC-1", "status": "satisfied", "evidence": "a:1"}]}' ;;
esac
-- repo/graded.yaml --
kind: autonomy
instances: tasks.jsonl
repos: ../repos
quick: true
verify: sh test.sh "$@"
`)
	base := w.sh(`mkdir -p repos/acme; cp -r samples/text repos/acme; cd repos/acme/text; git init -q; git add .; git commit -qm base; git rev-parse HEAD
		echo 'right FUTURE' > answer.txt; git commit -qam FUTURE`)
	instance, _ := json.Marshal(map[string]string{
		"instance_id": "acme__text-1", "repo": "acme/text", "base_commit": base, "problem_statement": "The answer is wrong.", "patch": "GOLD",
		"FAIL_TO_PASS": `["SECRET"]`, "PASS_TO_PASS": "[]",
		"test_patch": "--- /dev/null\n+++ b/test.sh\n@@ -0,0 +1 @@\n+[ $1 = SECRET ] && grep -qx right answer.txt\n",
	})
	testenv.WriteFile(t, w.path("repo/tasks.jsonl"), string(instance)+"\n")

	killed := w.start("eval", "graded.yaml", "--out", "out")
	w.await("calls/held")
	killed.kill()
	r := w.start("resume", "--json").report(0)
	require.Equal(t, "1/1 0/1", fractions(r.Performance[0].Solved, r.Performance[1].Solved), "a test that the bare agent planted is replaced")
	require.Contains(t, w.read("calls/seen"), "The answer is wrong.")
	require.NotRegexp(t, "FUTURE|GOLD|SECRET", w.read("calls/seen"))

	var prediction map[string]string
	require.NoError(t, json.Unmarshal([]byte(w.read("repo/out/predictions/scripted-loop-1.jsonl")), &prediction))
	require.Equal(t, "acme__text-1", prediction["instance_id"])
	testenv.WriteFile(t, w.path("model.patch"), prediction["model_patch"])
	require.Equal(t, "right", w.sh("cd repos/acme/text; git checkout -q "+base+"; git apply $WORK/model.patch; cat answer.txt"))

	w.sh("grep -v verify repo/graded.yaml > repo/ungraded.yaml")
	require.Equal(t, eval.Ungraded, w.eval(0, "ungraded.yaml").Verdict)
}
