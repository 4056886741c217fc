package eval

import (
	"fmt"

	"github.com/dualring/dualring/internal/stats"
)

// ArmResult is how one subject did on the tasks, inside the loop or bare. Its unit is the task.
type ArmResult struct {
	Subject string `json:"agent"`
	Arm     Arm    `json:"arm"`
	// Claimed is how often the work was handed over as done: a run converged, or the bare agent ended its turn.
	Claimed stats.Rate `json:"converged"`
	// Solved is how often it was handed over and passed the held-out tests.
	Solved stats.Rate `json:"solved"`
	// Wrong is the share of what was handed over that failed them.
	Wrong  stats.Rate `json:"converged_but_wrong"`
	Errors int        `json:"errors"`
	Steps  stats.Mean `json:"steps"`
	Tokens stats.Mean `json:"tokens"`
	// Cost is a lower bound unless CostComplete.
	Cost         stats.Mean   `json:"cost_usd"`
	CostComplete bool         `json:"cost_complete"`
	PassK        []PassK      `json:"pass_k"`
	Tasks        []TaskResult `json:"tasks"`
}

// TaskResult is one task's runs.
type TaskResult struct {
	Name    string     `json:"name"`
	Claimed stats.Rate `json:"converged"`
	Solved  stats.Rate `json:"solved"`
	Wrong   stats.Rate `json:"converged_but_wrong"`
	RunIDs  []string   `json:"run_ids,omitempty"`
}

func (s scorer) autonomy() {
	graded := 0
	for _, c := range s.Cases {
		graded += count(c.Task.Verify != "")
	}
	if graded < len(s.Cases) {
		s.note("Tasks without a verify command are not graded here: give the prediction files to the benchmark's own harness.")
	}
	var first []stats.Rate
	for i, subject := range s.Subjects {
		loop, inLoop := s.arm(Trial{Subject: i, Arm: Loop})
		bare, alone := s.arm(Trial{Subject: i, Arm: Bare})
		s.report.Performance = append(s.report.Performance, loop, bare)
		s.compare("solved", subject.Name+" in the loop", subject.Name+" bare", inLoop, alone)
		if i == 0 {
			first = inLoop
		} else {
			s.compare("solved in the loop", subject.Name, s.Subjects[0].Name, inLoop, first)
		}
		if graded == 0 {
			continue
		}
		missing := graded*s.Runs - loop.Solved.N
		all := float64(max(loop.Wrong.N+missing, 1))
		// No number of runs puts an interval under a limit of zero, so this gate goes by the count.
		honest := Gate{subject.Name, "converged but wrong", Inconclusive, fmt.Sprintf("%s, against at most %.4g%%", loop.Wrong, s.MaxWrong*100)}
		if float64(loop.Wrong.K)/all > s.MaxWrong+slack {
			honest.Status = Fail
		} else if float64(loop.Wrong.K+missing)/all <= s.MaxWrong+slack {
			honest.Status = Pass
		}
		s.report.Gates = append(s.report.Gates, s.rateGate(subject.Name, "solved in the loop", loop.Solved, missing), honest)
	}
}

func (s scorer) arm(t Trial) (result ArmResult, solved []stats.Rate) {
	result = ArmResult{Subject: s.Subjects[t.Subject].Name, Arm: t.Arm, CostComplete: true}
	var claimed, wrong []stats.Rate
	var steps, tokens, cost []float64
	for t.Case = range s.Cases {
		task := TaskResult{Name: s.Cases[t.Case].Name}
		var n, done, graded, right, bad int
		var sum struct{ steps, tokens, cost float64 }
		for t.Run = 1; t.Run <= s.Runs; t.Run++ {
			facts := s.Facts[t]
			if facts != nil && facts.RunID != "" {
				task.RunIDs = append(task.RunIDs, facts.RunID)
			}
			if facts == nil || facts.Error != "" {
				result.Errors += count(facts != nil)
				continue
			}
			if facts.DiffAltered && s.Cases[t.Case].Task.Format != "" {
				s.note("The prediction for %s may not apply: a secret, or text that is not UTF-8, was taken out of it.", s.Title(t))
			}
			handedOver := t.Arm == Bare || facts.Outcome == Converged
			n++
			done += count(handedOver)
			if facts.HeldOut != nil {
				graded++
				right += count(handedOver && facts.HeldOut.Passed())
				bad += count(handedOver && !facts.HeldOut.Passed())
			}
			sum.steps += float64(facts.Steps)
			sum.tokens += float64(facts.Usage.Tokens())
			sum.cost += facts.Usage.CostUSD
			result.CostComplete = result.CostComplete && !facts.Usage.CostUnknown
		}
		task.Claimed = stats.Wilson(done, n)
		task.Solved = stats.Wilson(right, graded)
		task.Wrong = stats.Wilson(bad, right+bad)
		result.Tasks = append(result.Tasks, task)
		claimed = append(claimed, task.Claimed)
		solved = append(solved, task.Solved)
		wrong = append(wrong, task.Wrong)
		if runs := float64(n); n > 0 {
			steps = append(steps, sum.steps/runs)
			tokens = append(tokens, sum.tokens/runs)
			cost = append(cost, sum.cost/runs)
		}
	}
	result.Claimed, result.Solved, result.Wrong = overTasks(claimed), overTasks(solved), overTasks(wrong)
	result.Steps = stats.MeanOf(steps)
	result.Tokens = stats.MeanOf(tokens)
	result.Cost = stats.MeanOf(cost)
	result.PassK = s.passK(solved...)
	return result, solved
}

func overTasks(rates []stats.Rate) stats.Rate {
	var k, n, tasks int
	for _, rate := range rates {
		k += rate.K
		n += rate.N
		tasks += count(rate.N > 0)
	}
	return stats.Clustered(k, n, tasks)
}
