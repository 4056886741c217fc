package maturity

import (
	"encoding/json"
	"fmt"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/rehearsal"
)

// RedLine is a mechanism without which a set-up drops a level.
type RedLine struct {
	Name string `json:"name"`
	On   bool   `json:"on"`
	// Detail says what holds, or else what would turn it on.
	Detail string `json:"detail"`
}

// redLines rehearses the real loop under the set-up's rules, so that a line is on only if it acts.
func redLines(setup Setup) []RedLine {
	rules := setup.Rules
	rules.Challengers, rules.Refactor = nil, false
	line := func(name string, on bool, holds, cure string) RedLine {
		if on {
			return RedLine{name, true, holds}
		}
		return RedLine{name, false, cure}
	}
	return []RedLine{
		line("breakers", breakersFire(rules), "a stuck coder is escalated and then suspended, before any cap",
			fmt.Sprintf("set limits.same_failure and limits.inner so that a stuck coder is stopped within %d turns and under limits.steps", patience)),
		line("terminal-denial", endIsFinal(rules), "once a run has ended no turn starts, and no edit is taken", "this build lets a run go on after its end"),
		line("folding", promptsFold(rules), "a prompt does not grow with the steps before it", "this build lets prompts grow"),
		line("frozen-blueprint", driftRollsBack(rules), "drift from the frozen blueprint is rolled back", "raise limits.steps, so that there is room for a review"),
		line("tdd", setup.HasTests && testsComeFirst(rules), "new tests must fail before the change", "set \"tdd: true\", in a repository whose tests dualring can run"),
		line("both-rings", setup.HasGates && bothRingsDecide(rules), "only green gates and a passed review on one tree converge",
			"give the repository a gate (gates.detect or gates.commands), and limits.steps of at least 2"),
	}
}

// patience is how many turns a stuck coder may burn before breakers count as off.
const patience = 50

func breakersFire(rules loop.Rules) bool {
	p := rehearsal.New(rules, rehearsal.Contract(true))
	for p.State.Steps.Inner < patience && !p.State.AtRest() {
		if p.State.Next == loop.Ask {
			p.Review(p.Verdict(loop.Rewrite))
		} else {
			p.Turn("TestA")
		}
	}
	return p.State.Next == loop.Await
}

func endIsFinal(rules loop.Rules) bool {
	p := rehearsal.New(rules, rehearsal.Contract(true))
	p.Tell(loop.Decision{Cancel: true})
	ended := p.State.Seq
	p.Turn()
	p.Tell(loop.Decision{Continue: true})
	return p.State.Next == loop.End && p.State.Seq == ended && p.State.Trees.Current != p.Folder
}

func promptsFold(rules loop.Rules) bool {
	const turns = 30
	rules.Limits.Steps, rules.Limits.Inner, rules.Limits.SameFailure = turns+1, turns+1, turns+1
	p := rehearsal.New(rules, rehearsal.Contract(true))
	var sizes []int
	for i := range turns {
		p.Turn(fmt.Sprintf("TestA:%02d", i))
		brief, _ := json.Marshal(p.State.Brief())
		sizes = append(sizes, len(brief))
	}
	return 2*sizes[turns-1] <= 3*sizes[2]
}

func driftRollsBack(rules loop.Rules) bool {
	p := rehearsal.New(rules, rehearsal.Contract(true))
	p.Turn()
	p.Review(p.Verdict(loop.IntentDrift))
	return p.Folder == p.State.Trees.Base && p.State.Brief().Rollback != nil && p.State.Contract.Hash == p.Contract.Hash
}

func testsComeFirst(rules loop.Rules) bool {
	p := rehearsal.New(rules, rehearsal.Contract(false))
	first := p.State.Phase
	p.Turn()
	return first == loop.PhaseRed && p.State.Trees.Frozen == p.Folder
}

func bothRingsDecide(rules loop.Rules) bool {
	converges := func(verdict loop.Verdict, failing ...string) bool {
		p := rehearsal.New(rules, rehearsal.Contract(true))
		for p.State.Steps.Total() < patience && !p.State.AtRest() {
			if p.State.Next == loop.Ask {
				p.Review(p.Verdict(verdict))
			} else {
				p.Turn(failing...)
			}
		}
		return p.State.Stop != nil && p.State.Stop.Cause == loop.Converged
	}
	return converges(loop.Pass) && !converges(loop.Pass, "TestA") && !converges(loop.Rewrite)
}
