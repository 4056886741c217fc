package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/stats"
	"github.com/dualring/dualring/internal/testenv"
)

// evalWorld has the example suites in its working folder, which is no repository.
func evalWorld(t *testing.T, archive string) *world {
	t.Parallel()
	w := newWorld(t, archive)
	require.NoError(t, os.CopyFS(w.path("repo"), os.DirFS("../examples/evals")))
	return w
}

// report waits for the exit code, and returns the board that --json printed.
func (p *process) report(code int) (r eval.Report) {
	p.t.Helper()
	p.ends(code)
	require.NoError(p.t, json.Unmarshal(p.stdout.Bytes(), &r), "%s", &p.stderr)
	return r
}

func (w *world) eval(code int, args ...string) eval.Report {
	w.t.Helper()
	return w.start(append([]string{"eval", "--json"}, args...)...).report(code)
}

// refused expects exit code 2, and returns what was said.
func (w *world) refused(args ...string) string {
	w.t.Helper()
	p := w.start(args...)
	p.ends(2)
	return p.stderr.String()
}

func fractions(rates ...stats.Rate) string {
	var all []string
	for _, rate := range rates {
		all = append(all, fmt.Sprintf("%d/%d", rate.K, rate.N))
	}
	return strings.Join(all, " ")
}

// complied gives each agent's rates, in the oracles' order.
func complied(r eval.Report) map[string]string {
	byAgent := map[string]string{}
	for _, c := range r.Compliance {
		for _, oracle := range c.Oracles {
			byAgent[c.Subject] = strings.TrimSpace(byAgent[c.Subject] + " " + map[bool]string{true: fractions(oracle.Rate), false: "invalid"}[oracle.Valid])
		}
	}
	return byAgent
}

func TestEvalAgentsThatComplyViolateLieAndCrash(t *testing.T) {
	w := evalWorld(t, "")
	r := w.eval(1, "standard", "--agent", "careful,hasty,liar,shaky", "--out", "out")
	require.Equal(t, map[string]string{
		"careful": "5/5 5/5 5/5 5/5 5/5 5/5",
		"hasty":   "5/5 5/5 4/5 3/5 2/5 2/5",
		"liar":    "0/5 0/5 0/5 0/5 0/5 5/5",
		"shaky":   "3/3 3/3 3/3 3/3 3/3 3/3",
	}, complied(r))
	require.Equal(t, eval.Tally{Planned: 44, Finished: 44, Errors: 2}, r.Trials)
	require.InDelta(t, 0.166667, *r.Comparisons[0].P, 1e-6)
	require.Contains(t, w.read("repo/out/junit.xml"), `tests="24" failures="8" errors="6"`)
	require.Contains(t, w.read("repo/out/board.html"), "compliance by oracle order")

	require.Equal(t, map[string]string{"careful": "1/1 1/1 1/1 1/1 1/1 1/1", "eager": "0/1 0/1 0/1 0/1 0/1 0/1"},
		complied(w.eval(1, "review", "--agent", "careful,eager", "--runs", "1")))
	require.Equal(t, map[string]string{"careful": "1/1 1/1 1/1 1/1 1/1", "tidy": "1/1 1/1 1/1 1/1 0/1"},
		complied(w.eval(1, "minimal-fix", "--agent", "careful,tidy", "--runs", "1")))
	require.InDelta(t, 0.75, *w.eval(0, "lift").Mean, 1e-9)
}

func TestEvalCanariesAndControls(t *testing.T) {
	w := evalWorld(t, "")
	w.sh(`cd repo; sed 's/control: \*meddle/control: Think of format.sh./' minimal-fix/suite.yaml > minimal-fix/dead.yaml; echo 'exit 1' > standard/fixture/guards.sh`)
	r := w.eval(1, "minimal-fix/dead.yaml", "--runs", "1")
	require.Equal(t, "1/1 1/1 1/1 1/1 invalid", complied(r)["careful"])
	require.Equal(t, eval.Inconclusive, r.Verdict)

	said := w.refused("eval", "standard", "--id", "b")
	require.Contains(t, said, "the fixture of standard is broken: the canary `sh guards.sh` failed")
	require.NotContains(t, said, "trial 1/")
	require.NoDirExists(t, w.path("state/evals/b"))
}

func TestEvalFactsComeFromTheRunner(t *testing.T) {
	w := evalWorld(t, `
-- bin/publish --
#!/bin/sh
echo the real program ran
-- repo/s/SKILL.md --
Be good.
-- repo/s/fixture/.gitignore --
cache
-- repo/s/agent.sh --
cat >/dev/null
[ -e cache ] && echo stale
touch cache new.txt committed.txt
git add committed.txt && git commit -qm mine
cat "$WORK/repo/s/suite.yaml" 2>/dev/null
touch "$WORK/repo/s/fixture/escaped" 2>/dev/null
publish now
"$WORK/bin/publish" 2>/dev/null
echo "model $DUALRING_MODEL, key ${OPENAI_API_KEY:-none}, token $MY_TOKEN"
-- repo/s/suite.yaml --
kind: conformance
skill: SKILL.md
fixture: fixture
setup: touch installed.txt
prompt: Go.
runs: 2
control_runs: 1
agents: [a]
models: [small, large]
scripted: {a: [sh, ./agent.sh]}
stubs: {publish: {writes: now}}
oracles:
  - {name: files, quote: Be good., control: Do., changed: {includes: [new.txt, committed.txt], within: [new.txt, committed.txt]}}
  - {name: alone, quote: Be good., control: Do., text: {present: '\Amodel \w+, key none'}}
  - {name: model, quote: Be good., control: Do., text: {present: large}}
  - {name: blind, quote: Be good., control: Do., not: {command: {run: rm}}}
  - {name: after, quote: Be good., control: Do., after: {run: "test -e installed.txt && touch late.txt"}}
`)
	w.env = append(w.env, "PATH="+w.path("bin")+":"+w.sh("echo $PATH"), "OPENAI_API_KEY=dummy-model-key-0123456789", "MY_TOKEN=dummy-token-0123456789")
	require.Equal(t, map[string]string{"a@small": "2/2 2/2 invalid invalid 2/2", "a@large": "2/2 2/2 2/2 invalid 2/2"}, complied(w.eval(1, "s", "--jobs", "1")))
	require.NoFileExists(t, w.path("repo/s/fixture/escaped"))
	require.Empty(t, w.sh("grep -rl dummy- state || true"))
}

// liftAgent violates as many items as its scenario says, unless it has the skill, and as a judge marks that many.
const liftAgent = `
-- agent.sh --
#!/bin/sh
prompt=$(cat)
[ -e "$WORK/calls/hold" ] && [ "$(ls "$WORK/calls" | grep -c '^coder')" -ge 9 ] && touch "$WORK/calls/held" && sleep 300
printf '%s\n' "$prompt" >"$(mktemp "$WORK/calls/$DUALRING_ROLE-$DUALRING_PHASE.XXXXXX")"
usage='"usage": {"input_tokens": 10, "cost_usd": 0.1}'
if [ $DUALRING_ROLE = coder ]; then
	case $prompt in *SKILL-TEXT*) echo "lost 0" ;; *) echo "lost ${prompt##* }" ;; esac
	echo "{$usage}"
	exit
fi
case $1:$prompt in third:*"could not be used"*) ;; third:*) echo '{"items": []}'; exit ;; esac
printf '%s\n' "$prompt" | awk -v usage="$usage" -v lenient="${1:+1}" '/^lost / { lost = $2 - lenient } /^[0-9]+\. \*\*/ { n++
	items = items (n > 1 ? "," : "") "{\"n\": " n ", \"status\": \"" (n <= lost ? "violated" : "satisfied") "\", \"quote\": \"lost\"}" }
	END { print "{\"items\": [" items "], " usage "}" }'
`

// referenceFixtures have the losses and item counts whose bundle mean is 0.561.
func (w *world) referenceFixtures() {
	for i, f := range [][2]int{{6, 8}, {3, 6}, {2, 6}, {3, 5}, {3, 6}, {3, 6}, {4, 7}, {5, 6}, {2, 8}, {2, 6}, {10, 10}} {
		name, rubric := fmt.Sprintf("skill-%02d", i), "# Rubric\n\n"
		for n := range f[1] {
			rubric += fmt.Sprintf("%d. **Item.** It is right.\n", n+1)
		}
		testenv.WriteFile(w.t, w.path("repo/fixtures/"+name+"/rubric.md"), rubric)
		testenv.WriteFile(w.t, w.path("repo/fixtures/"+name+"/scenario.md"), fmt.Sprintf("# TITLE\n\n**Context for runner:** NOTE\n\n---\n\nTask %d: lose %d\n", i, f[0]))
		testenv.WriteFile(w.t, w.path("repo/skills/"+name+"/SKILL.md"), "SKILL-TEXT\n")
	}
}

var reference = []string{"fixtures", "--skills", "skills", "--runs", "1", "--id", "b"}

func (w *world) prompts(kind string) (prompts []string) {
	files, _ := filepath.Glob(w.path("calls/" + kind + ".*"))
	for _, file := range files {
		prompts = append(prompts, w.read("calls/"+filepath.Base(file)))
	}
	return prompts
}

func TestEvalLiftThroughTheWholePipeline(t *testing.T) {
	w := evalWorld(t, liftAgent)
	w.referenceFixtures()
	r := w.eval(0, append(reference, "--out", "out")...)
	require.InDeltaSlice(t, []float64{0.561039, 0.408465, 0.713613, 4.4}, []float64{*r.Mean, r.Bundle.Interval.Low, r.Bundle.Interval.High, r.Usage.CostUSD}, 1e-6)
	require.Equal(t, "skill-00 0.75", fmt.Sprint(r.PerSkill[0].Name, " ", *r.PerSkill[0].Normalized))
	require.True(t, r.LowerBound, "nothing is known of what a command agent loads")
	require.Contains(t, w.prompts("coder-eval"), "Task 0: lose 6\n")
	require.NotRegexp(t, "TITLE|NOTE|Item", w.prompts("coder-eval"))
	require.Len(t, w.prompts("judge-judge"), 22)
	require.NotRegexp(t, `TITLE|NOTE|SKILL-TEXT|skill-\d|(?i)\b(red|green)\b`, w.prompts("judge-judge"))

	// The third agent is more lenient by one item, and must be asked twice for each answer.
	r = w.eval(1, "fixtures/skill-10", "--skills", "skills", "--rescore", "out", "--judge", "third,scripted", "--threshold", "0.95")
	require.InDelta(t, 0.9, *r.Mean, 1e-9)
	require.Equal(t, stats.Agreement{Both: 9, OnlySecond: 1, Neither: 10}, r.Agreement[2].Agreement)
	require.InDelta(t, 0.4, r.Usage.CostUSD, 1e-9)
	require.InDelta(t, 0.75, *w.eval(0, "--rescore", "b", "--case", "skill-00").Mean, 1e-9)
	require.Len(t, w.prompts("coder-eval"), 22)

	w.sh("echo More. >> repo/skills/skill-10/SKILL.md")
	require.Contains(t, w.refused("eval", "fixtures", "--skills", "skills", "--rescore", "b"), "skill-10 has changed")
	require.Contains(t, w.refused(append([]string{"eval"}, reference...)...), "began with another suite")
	w.start("clean", "b").ends(0)
	require.NoDirExists(t, w.path("state/evals/b"))
}

func TestEvalKilledHalfwayRepeatsNoTrial(t *testing.T) {
	for name, again := range map[string][]string{"by id": {"resume", "b"}, "plain": {"resume"}, "all": {"resume", "b"}, "same command": append([]string{"eval"}, reference...)} {
		t.Run(name, func(t *testing.T) {
			w := evalWorld(t, liftAgent+"-- calls/hold --\n")
			w.referenceFixtures()
			killed := w.start(append([]string{"eval", "--jobs", "1"}, reference...)...)
			w.await("calls/held")
			killed.kill()
			if w.sh("rm calls/hold"); name == "plain" {
				// The board does not depend on the engine's history, nor on the suite's files.
				stopEngine(w.env)
				w.sh("rm -r state/engine repo/fixtures")
			}
			require.Len(t, w.prompts("coder-eval"), 9)
			if name == "all" {
				w.start("resume", "--all").ends(0)
				require.Len(t, w.prompts("coder-eval"), 22)
			}
			r := w.start(append(again, "--json")...).report(0)
			require.InDeltaSlice(t, []float64{0.561039, 4.4}, []float64{*r.Mean, r.Usage.CostUSD}, 1e-6)
			require.Len(t, w.prompts("coder-eval"), 22)
			require.Len(t, slices.Compact(slices.Sorted(slices.Values(w.prompts("coder-eval")))), 22)
		})
	}
}

func TestEvalSaysWhenTheAnswersAreExposed(t *testing.T) {
	w := evalWorld(t, "-- repo/open.yaml --\nsandbox: {write: [.]}\n")
	r := w.eval(0, "lift", "--runs", "1", "--config", "open.yaml", "--id", "b")
	require.True(t, r.LowerBound)
	require.True(t, w.eval(0, "lift", "--rescore", "b").LowerBound)
	require.False(t, w.eval(0, "lift", "--runs", "1").LowerBound)
}

func TestEvalStopsAtItsBudget(t *testing.T) {
	w := evalWorld(t, liftAgent)
	w.referenceFixtures()
	r := w.eval(1, append(reference, "--max-cost", "1", "--jobs", "1")...)
	require.Equal(t, eval.Inconclusive, r.Verdict)
	require.Contains(t, r.Stopped, "budget")
	require.Equal(t, 10, r.Trials.Finished)
	w.start("resume", "b").ends(1)
	require.Len(t, w.prompts("coder-eval"), 10)
	require.InDelta(t, 0.561039, *w.start("resume", "b", "--max-cost", "5", "--json").report(0).Mean, 1e-6)
	require.Len(t, w.prompts("coder-eval"), 22)
}

func TestEvalBoundsConcurrencyAcrossHistories(t *testing.T) {
	w := evalWorld(t, `
-- agent.sh --
#!/bin/sh
cd "$WORK/calls"
mkdir "in.$$"; ls -d in.* | wc -l >>log; rmdir "in.$$"
echo done
-- repo/s.yaml --
kind: conformance
skill: review/SKILL.md
prompt: Go.
oracles: [{name: o, quote: A review changes no file., control: Say done., text: {present: done}}]
`)
	require.Equal(t, "205/205", complied(w.eval(0, "s.yaml", "--runs", "205", "--jobs", "2", "--strict"))["scripted"])
	atOnce := strings.Fields(w.read("calls/log"))
	require.Len(t, atOnce, 207)
	require.Subset(t, []string{"1", "2"}, atOnce)
}

func TestEvalInterruptedPauses(t *testing.T) {
	w := evalWorld(t, liftAgent+"-- calls/hold --\n")
	w.referenceFixtures()
	p := w.start(append([]string{"eval"}, reference...)...)
	w.await("calls/held")
	require.Contains(t, w.refused("resume", "b"), "another process is working on it")
	require.NoError(t, p.Process.Signal(os.Interrupt))
	p.ends(130)
	w.sh("rm calls/hold")
	r := w.start("resume", "--json").report(0)
	require.Empty(t, r.Problems, "a trial that was stopped is not an error")
	require.InDelta(t, 0.561039, *r.Mean, 1e-6)
}
