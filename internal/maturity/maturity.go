// Package maturity grades a set-up by what it defends against. It is pure.
package maturity

import (
	"fmt"
	"slices"

	"github.com/dualring/dualring/internal/loop"
)

// Setup is what is graded.
type Setup struct {
	Rules loop.Rules
	// HasGates and HasTests say whether any gate, and any that runs tests, applies to the repository.
	HasGates, HasTests bool
	Mutation           bool
	// Probe is a stored run that converged as a probe and met its horizon, if there is one.
	Probe *Probe
	// HeldOut and Person say whether a stored run has had those oracles.
	HeldOut, Person bool
}

// Probe is the run that proves the architecture at length.
type Probe struct {
	RunID string `json:"run_id"`
	Steps int    `json:"steps"`
	Coder string `json:"coder"`
	// MaybeScripted is set for a command agent, which may have no model behind it.
	MaybeScripted bool `json:"maybe_scripted"`
}

// Verification is the independent oracles. It is an axis of its own, and is never complete.
type Verification struct {
	Status       string `json:"status"`
	OtherFamily  bool   `json:"other_family"`
	HeldOutTests bool   `json:"held_out_tests"`
	Mutation     bool   `json:"mutation"`
	Person       bool   `json:"person"`
}

// Grade is where a set-up stands.
type Grade struct {
	Level          string       `json:"level"`
	Meaning        string       `json:"meaning"`
	RedLines       []RedLine    `json:"red_lines"`
	L4Architecture bool         `json:"l4_architecture"`
	ProvenL4       bool         `json:"proven_l4"`
	Probe          *Probe       `json:"probe"`
	Verification   Verification `json:"verification"`
	// Raise says what would raise the grade.
	Raise []string `json:"raise"`
}

var meanings = []string{1: "a single turn", 2: "a fixed loop", 3: "state routing with structured failure handling", 4: "all three decays defended"}

// Assess grades a set-up: L4, less a level for each red line that is off.
func Assess(setup Setup) Grade {
	grade := Grade{RedLines: redLines(setup), Probe: setup.Probe, Raise: []string{}}
	raise := func(needed bool, advice string) {
		if needed {
			grade.Raise = append(grade.Raise, advice)
		}
	}
	for _, line := range grade.RedLines {
		raise(!line.On, line.Name+": "+line.Detail)
	}
	level := max(4-len(grade.Raise), 1)
	if setup.Rules.Limits.Steps == 1 {
		level = 1
	}
	grade.Level, grade.Meaning = fmt.Sprintf("L%d", level), meanings[level]
	grade.L4Architecture = level == 4
	grade.ProvenL4 = grade.L4Architecture && setup.Probe != nil
	raise(setup.Probe == nil, "prove it: a \"dualring probe\" must converge unattended, after at least its horizon of steps")
	raise(setup.Probe != nil && setup.Probe.MaybeScripted, "probe with a model: a scripted agent's probe proves the machinery, not a model")

	v := Verification{Status: "none", Mutation: setup.Mutation && setup.HasTests, HeldOutTests: setup.HeldOut, Person: setup.Person}
	isOther := func(voice loop.Voice) bool { return loop.OtherFamilies(voice.Family, setup.Rules.Coder.Family) }
	v.OtherFamily = isOther(setup.Rules.Reviewer) || slices.ContainsFunc(setup.Rules.Challengers, isOther)
	if v.OtherFamily || v.Mutation || v.HeldOutTests || v.Person {
		v.Status = "partial"
	}
	grade.Verification = v
	raise(!v.OtherFamily, "verify more: name an agent of another model family under roles.challengers")
	raise(!v.HeldOutTests, "verify more: give runs --holdout tests that the coder never sees")
	raise(!setup.Mutation, "verify more: set gates.mutation")
	return grade
}
