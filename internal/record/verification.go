package record

import (
	"fmt"
	"slices"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plan"
	"github.com/dualring/dualring/internal/tree"
)

// Verification says what was seen of the record's tree.
type Verification struct {
	// Verified and NotVerified are phrases for people. The terminal, the report and the pull request show just these.
	Verified    []string `json:"verified"`
	NotVerified []string `json:"not_verified"`
	// The rest say which independent oracles really ran.
	OtherFamily  bool `json:"other_family"`
	HeldOutTests bool `json:"held_out_tests"`
	// Mutation is set when a test was seen to notice a planted fault.
	Mutation bool `json:"mutation"`
	// Person is set when a person ruled on that tree.
	Person bool `json:"person"`
	// Degraded names each challenger that could not run on it.
	Degraded  []string `json:"degraded"`
	HooksLive bool     `json:"hooks_live"`

	gaps []string
	// proofUnrun is the state's ProofUnrun.
	proofUnrun bool
}

func verify(rec *Record, s *loop.State, notes []loop.Note, judgment Judgment) Verification {
	v := Verification{HeldOutTests: judgment.HeldOut, Mutation: judgment.Mutated, Degraded: []string{}, gaps: judgment.Gaps, proofUnrun: s.ProofUnrun}
	var reviewed tree.ID
	for _, note := range notes {
		switch {
		case note.Turn != nil:
			v.HooksLive = v.HooksLive || note.Turn.HooksLive
		case note.Verdict != nil:
			reviewed = note.Tree
			other := loop.OtherFamilies(note.Verdict.Family, rec.Coder.Family)
			v.OtherFamily = v.OtherFamily || other && note.Tree == rec.Tree && note.Verdict.Purpose != loop.PurposeEscalation
		case note.Kind == loop.NoteDegraded && note.Tree == rec.Tree:
			v.Degraded = append(v.Degraded, note.Text)
		case note.Decision != nil && note.Decision.Rule != "":
			v.Person = v.Person || reviewed == rec.Tree
		}
	}
	return v
}

// describe puts the rest of the record into Verified and NotVerified.
func (r *Record) describe() {
	v, converged := &r.Verification, r.Outcome == Converged
	yes, no := gates.Evidence(r.Gates, v.gaps)
	add := func(to *[]string, applies bool, format string, args ...any) {
		if applies {
			*to = append(*to, fmt.Sprintf(format, args...))
		}
	}
	satisfied := 0
	for _, criterion := range r.Criteria {
		if criterion.Status == loop.Satisfied {
			satisfied++
		}
	}
	var last loop.Verdict
	for _, verdict := range r.OuterVerdicts {
		if verdict.Tree == r.Tree && verdict.Purpose != loop.PurposeEscalation {
			last = verdict.Verdict
		}
	}
	passed := last == loop.Pass || last != "" && converged
	add(&yes, converged && r.Proof.FailsFirst() && !v.proofUnrun, "a test fails without the change")
	add(&no, converged && r.Proof.FailsFirst() && v.proofUnrun, "no test was seen to fail without the change, as the tests do not build without it")
	add(&yes, passed && satisfied > 0, "review found %d of %d criteria met", satisfied, len(r.Criteria))
	add(&no, !passed && last != "", "the last review did not pass it (%s)", last)
	add(&yes, converged && v.OtherFamily, "another model family reviewed it")
	add(&yes, v.Person, "a person ruled on it")
	for _, task := range r.Tasks {
		add(&no, task.Status == plan.Skipped, "task %d was skipped, and its work is not on the branch", task.Number)
	}
	add(&no, converged && r.Proof == loop.ProofClaimed, "no test fails without the change: the coder says that behaviour is the same, which only the old tests and the review checked")
	add(&no, converged && r.Proof == loop.ProofNone, "TDD was off")
	no = append(no, v.Degraded...)
	add(&no, converged && !v.OtherFamily && len(v.Degraded) == 0, "no second model family")
	add(&no, converged && !v.HeldOutTests, "no held-out tests")
	v.Verified, v.NotVerified = orEmpty(yes), orEmpty(slices.Compact(no))
}
