package plan_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/tree"
)

// Whatever its tasks do, a plan comes to rest within its caps, starts none before those that it
// needs, and moves its tip only to what a run made from that very tip.
func TestSchedule(t *testing.T) {
	seen := map[loop.Cause]bool{}
	rapid.Check(t, func(t *rapid.T) {
		var tasks []plan.Task
		for n := range rapid.IntRange(1, 8).Draw(t, "tasks") {
			task := plan.Task{Number: n + 1, Part: loop.PartTask, Status: plan.Waiting}
			if n > 0 {
				task.Needs = rapid.SliceOfN(rapid.IntRange(1, n), 0, 2).Draw(t, "needs")
			}
			tasks = append(tasks, task)
		}
		whole := loop.Limits{Steps: rapid.SampledFrom([]int{0, 3, 15, 40}).Draw(t, "cap")}
		state := plan.Start(loop.Rules{Limits: whole}, loop.DefaultLimits(), plan.Point{Commit: "base"}, rapid.IntRange(1, 4).Draw(t, "parallel"))
		state.SetTasks("hash", tasks)
		m := plan.Machine{State: &state, ID: "p"}
		var running []plan.Launch
		madeFrom := map[string]string{}
		for turns := 0; !m.Run.AtRest(); turns++ {
			require.Less(t, turns, 1000, "the plan never comes to rest")
			launches, landing := m.Advance()
			if landing != nil {
				require.True(t, landing.Index < 0 || madeFrom[landing.Commit] == m.Tip.Commit)
				m.Landed(*landing, loop.Delivered{Branch: loop.Branch{Name: "branch", Commit: landing.Commit}})
				continue
			}
			for _, launch := range launches {
				for _, need := range launch.Task.Needs {
					require.Equal(t, plan.Done, m.Task(need).Status)
				}
			}
			if running = append(running, launches...); len(running) == 0 {
				continue
			}
			require.LessOrEqual(t, len(running), m.Parallel+1)
			i := rapid.IntRange(0, len(running)-1).Draw(t, "next")
			launch := running[i]
			running = slices.Delete(running, i, i+1)
			outcome := finish(t, launch, fmt.Sprint("commit", turns))
			madeFrom[outcome.Result.Commit] = launch.Task.From.Commit
			m.Finished(launch.Index, outcome)
			require.True(t, whole.Steps == 0 || m.Run.Steps.Total() <= whole.Steps)
		}
		require.Empty(t, running)
		seen[m.Run.Stop.Cause] = true
		unfinished := slices.ContainsFunc(m.Tasks, func(task plan.Task) bool { return task.Status != plan.Done })
		require.Equal(t, m.Run.Stop.Cause == loop.Converged, !unfinished)
	})
	require.Equal(t, map[loop.Cause]bool{loop.Converged: true, loop.Suspended: true, loop.StepCapped: true}, seen)
}

func finish(t *rapid.T, launch plan.Launch, commit string) plan.Outcome {
	outcome := plan.Outcome{Totals: launch.Task.Spent, Seq: launch.Task.Seq + 1, Limits: launch.Rules.Limits}
	outcome.Steps.Inner += rapid.IntRange(0, 4).Draw(t, "steps")
	switch {
	case outcome.Steps.Inner > outcome.Limits.Steps:
		outcome.Steps.Inner, outcome.Stop = outcome.Limits.Steps, loop.Stop{Cause: loop.StepCapped, Reason: "steps"}
	case rapid.IntRange(0, 7).Draw(t, "luck") == 3:
		outcome.Stop = loop.Stop{Cause: loop.Suspended, Reason: loop.ReasonStuck}
	default:
		outcome.Stop, outcome.Result = loop.Stop{Cause: loop.Converged}, plan.Point{Commit: commit, Tree: tree.ID(commit)}
	}
	return outcome
}

func TestCancelledTasksAreNotShownAsStuck(t *testing.T) {
	state := plan.Start(loop.Rules{}, loop.DefaultLimits(), plan.Point{Commit: "base"}, 3)
	var tasks []plan.Task
	for n := range 4 {
		tasks = append(tasks, plan.Task{Number: n + 1, Part: loop.PartTask, Status: plan.Waiting})
	}
	state.SetTasks("hash", tasks)
	m := plan.Machine{State: &state, ID: "p"}
	m.Advance()
	m.Finished(0, plan.Outcome{Seq: 9, Stop: loop.Stop{Cause: loop.Suspended, Reason: loop.ReasonStuck}})
	m.Decide(loop.Decision{Cancel: true})
	m.Notes = nil
	m.Finished(1, plan.Outcome{Seq: 9, Stop: loop.Stop{Cause: loop.Manual}, Wip: loop.Branch{Name: "dualring/p.t2-wip"}})
	m.Finished(2, plan.Outcome{Stop: loop.Stop{Cause: loop.Suspended, Reason: loop.ReasonEnvironment, Diagnosis: "canceled"}})

	for i, want := range []plan.Status{plan.Stuck, plan.Cancelled, plan.Cancelled, plan.Cancelled} {
		require.Equal(t, want, m.StatusOf(&m.Tasks[i]), "task %d", i+1)
	}
	require.Equal(t, "task 2 is cancelled", m.Notes[0].Text)
	require.Equal(t, "The plan was cancelled. Its work is on dualring/p.t2-wip.", m.Tasks[1].Stop.Diagnosis)
}
