package eval

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func play(s *Suite, facts func(Trial) Facts, violated func(Judging, int) bool) *Report {
	results := Results{map[Trial]*Facts{}, map[Judging]*Verdict{}}
	for _, trial := range s.Trials() {
		results.Facts[trial] = new(facts(trial))
	}
	for _, j := range s.Judgings("") {
		results.Verdicts[j] = &Verdict{}
		for i := range s.Cases[j.Case].Items() {
			results.Verdicts[j].Marks = append(results.Verdicts[j].Marks, Mark{Status: map[bool]string{true: "violated", false: "satisfied"}[violated(j, i)]})
		}
	}
	return s.Score(results)
}

func TestARateGate(t *testing.T) {
	for _, c := range []struct {
		runs, failures, crashes int
		strict                  bool
		want                    Status
	}{
		{5, 1, 0, false, Pass}, {5, 2, 0, false, Fail},
		{5, 0, 1, false, Pass}, {5, 1, 1, false, Inconclusive}, {5, 2, 1, false, Fail}, {5, 0, 5, false, Inconclusive},
		{15, 0, 0, true, Inconclusive}, {16, 0, 0, true, Pass}, {5, 2, 0, true, Inconclusive}, {5, 3, 0, true, Fail},
	} {
		s := &Suite{Kind: Conformance, Runs: c.runs, ControlRuns: 1, Threshold: 0.8, Strict: c.strict, Subjects: []Subject{{}}, Cases: []Case{
			{Oracles: []Oracle{{Control: "edit", Check: Check{Changed: &Changed{None: true}}}}},
		}}
		r := play(s, func(t Trial) Facts {
			if t.Arm.IsControl() || t.Run <= c.failures {
				return Facts{Changed: []string{"a"}}
			}
			return Facts{Error: map[bool]string{true: "crash"}[t.Run <= c.failures+c.crashes]}
		}, nil)
		require.Equal(t, c.want, r.Verdict, "%+v", c)
		require.Equal(t, c.runs-c.crashes, r.Compliance[0].All.N)
		require.Equal(t, Inconclusive, s.Score(Results{}).Verdict, "an unfinished board never passes")
	}
}

func liftSuite(runs int, items ...int) *Suite {
	s := &Suite{Kind: Lift, Runs: runs, Threshold: 0.3, Subjects: []Subject{{Kind: "openai"}}, Judges: []Subject{{}}}
	for i, n := range items {
		s.Cases = append(s.Cases, Case{Group: fmt.Sprint("skill", i), Rubric: Rubric{Items: make([]string, n)}})
	}
	return s
}

func TestKappaByArm(t *testing.T) {
	s := liftSuite(1, 12)
	s.Judges = make([]Subject, 2)
	r := play(s, func(Trial) Facts { return Facts{} }, func(j Judging, i int) bool {
		return j.Arm == Red && (i < 6 || i < 10 && i%2 == j.Judge)
	})
	require.InDelta(t, 0.25, *r.Agreement[0].Kappa, 1e-9)
	require.Nil(t, r.Agreement[1].Kappa)
	require.InDelta(t, 0.625, *r.Agreement[2].Kappa, 1e-9)
	require.False(t, r.LowerBound)
}

func TestASkillWithoutResultsIsNeitherZeroNorIgnored(t *testing.T) {
	r := play(liftSuite(2, 4, 4, 4), func(t Trial) Facts {
		return Facts{Error: map[bool]string{true: "crash"}[t.Case == 2 && t.Arm == Green], Events: []Event{{Paths: []string{"x/SKILL.md"}}}}
	}, func(j Judging, _ int) bool { return j.Arm == Red && j.Case == 0 })
	require.Nil(t, r.PerSkill[2].Normalized)
	require.Equal(t, 0.5, *r.Mean)
	require.Equal(t, []string{"skill1"}, r.Broken)
	require.Equal(t, Inconclusive, r.Verdict)
	require.True(t, r.LowerBound, "the baseline read a skill")
}

func TestTrialsInterleaveAndJudgingsShuffle(t *testing.T) {
	s := liftSuite(10, 1)
	require.Equal(t, []Trial{{0, 0, Red, 1}, {0, 0, Green, 1}, {0, 0, Green, 2}, {0, 0, Red, 2}}, s.Trials()[:4])
	require.ElementsMatch(t, s.Judgings("a"), s.Judgings("b"))
	require.NotEqual(t, s.Judgings("a"), s.Judgings("b"))
	require.Equal(t, s.Judgings("a"), s.Judgings("a"))
}

func TestAutonomyPairsByTask(t *testing.T) {
	s := &Suite{Kind: Autonomy, Runs: 1, Threshold: 0.5, Subjects: []Subject{{}}, Cases: slices.Repeat([]Case{{Task: Task{Verify: "test"}}}, 10)}
	facts := func(t Trial) Facts {
		// The loop alone solves eight tasks and the bare agent alone one. The loop gives up on that one, and is wrong on the last.
		f := Facts{HeldOut: &Ran{Exit: 1}, Outcome: map[bool]string{true: Converged}[t.Case != 8]}
		if t.Arm == Loop && t.Case < 9 || t.Arm == Bare && t.Case == 8 {
			f.HeldOut.Exit = 0
		}
		return f
	}
	r := play(s, facts, nil)
	loop := r.Performance[0]
	require.Equal(t, []int{9, 8, 1, 9}, []int{loop.Claimed.K, loop.Solved.K, loop.Wrong.K, loop.Wrong.N})
	require.InDelta(t, 0.0390625, *r.Comparisons[0].P, 1e-9)
	require.Equal(t, "0.700 (n=10)", r.Comparisons[0].Difference.String())
	require.Equal(t, []Status{Pass, Fail}, []Status{r.Gates[0].Status, r.Gates[1].Status})

	s.Runs = 3
	repeated := play(s, facts, nil)
	require.Equal(t, "paired-t", repeated.Comparisons[0].Test)
	require.Equal(t, loop.Solved.Interval, repeated.Performance[0].Solved.Interval, "repeats are not more tasks")
}
