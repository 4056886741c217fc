package loop

import (
	"cmp"
	"slices"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

const (
	// MaxFindings is how many findings of one judgment or review travel with the loop.
	MaxFindings = 12
	// attemptsKept is what an escalation sees. The coder sees one fewer.
	attemptsKept = 3
	guidanceKept = 5
)

// Attempt is what the gates said of one turn.
type Attempt struct {
	Step     int               `json:"step"`
	Tree     tree.ID           `json:"tree,omitempty"`
	Blockers int               `json:"blockers"`
	Findings []finding.Finding `json:"findings"`
}

// Memory is all that passes from one turn to the next. Every part of it is bounded.
type Memory struct {
	// Guidance is a person's notes.
	Guidance []string `json:"guidance,omitempty"`
	// Refusals are the edits of frozen files that were not allowed, each with why.
	Refusals []blueprint.TestChange `json:"refusals,omitempty"`
	// Revised is set until the gates are green on a revised blueprint.
	Revised bool `json:"revised,omitempty"`
	// Expected is how the mapped tests fail before the first turn.
	Expected []finding.Finding `json:"expected,omitempty"`
	// Conflicts are those that a merge starts with.
	Conflicts []finding.Finding `json:"conflicts,omitempty"`
	// Feedback is the last review's findings, and Advice the last escalation's.
	Feedback []finding.Finding `json:"feedback,omitempty"`
	Advice   []finding.Finding `json:"advice,omitempty"`
	Rollback *Rollback         `json:"rollback,omitempty"`
	Attempts []Attempt         `json:"attempts,omitempty"`
}

// Guide adds a person's note.
func (memory *Memory) Guide(note string) {
	memory.Guidance = last(append(memory.Guidance, note), guidanceKept)
}

func (memory *Memory) refuse(pattern, why string) {
	others := slices.DeleteFunc(slices.Clone(memory.Refusals), func(c blueprint.TestChange) bool { return c.Pattern == pattern })
	memory.Refusals = last(append(others, blueprint.TestChange{Pattern: pattern, Reason: why}), MaxFindings)
}

func (memory *Memory) remember(attempt Attempt) {
	memory.Attempts = last(append(memory.Attempts, attempt), attemptsKept)
}

func last[T any](items []T, n int) []T { return slices.Clone(items[max(len(items)-n, 0):]) }

// fold ends a pass through the inner ring. All that the reviewer learns of it is how long it took.
func (m *machine) fold() {
	m.Outer.InnerTurns, m.Outer.Dispute = m.Inner.Turns, Dispute{}
	m.Inner, m.Request = Inner{}, nil
	m.Memory = Memory{Guidance: m.Memory.Guidance, Refusals: m.Memory.Refusals}
}

// Brief is what a coder is told besides the blueprint.
type Brief struct {
	Memory
	// Tree is what the coder's folder holds, and ExpectedOn the tree on which the tests fail as Expected says.
	Tree       tree.ID `json:"tree"`
	ExpectedOn tree.ID `json:"expected_on"`
	Words      Words   `json:"words,omitzero"`
	// Retried is set when an attempt at this turn has failed.
	Retried  bool  `json:"retried,omitempty"`
	Merging  bool  `json:"merging,omitempty"`
	FollowUp bool  `json:"follow_up,omitempty"`
	Phase    Phase `json:"phase"`
	Proof    Proof `json:"proof"`
	Reopened bool  `json:"reopened,omitempty"`
	// SetAside is how many failures the narrowed target leaves out.
	SetAside  int    `json:"set_aside,omitempty"`
	Complaint string `json:"complaint,omitempty"`
	// Delegated says that the planner, and not a person, would rule on test changes.
	Delegated bool `json:"delegated,omitempty"`
	// MayClaim lets the coder say that the task is a refactor.
	MayClaim bool `json:"may_claim,omitempty"`
}

// Brief folds the run so far for the next coder turn.
func (s *State) Brief() Brief {
	brief := Brief{
		Memory: s.Memory, Phase: s.Phase, Proof: s.Proof, Reopened: s.Reopened,
		Retried: s.Retry != Retry{}, Tree: s.Trees.Current, ExpectedOn: s.Trees.Frozen, Words: s.Words, Merging: s.Rules.Part == PartMerge, FollowUp: s.Trees.Shipped != "",
		SetAside: len(s.Inner.Deferred), Complaint: s.Retry.Complaint, Delegated: s.Delegated, MayClaim: s.mayClaim(),
	}
	brief.Attempts = last(s.Memory.Attempts, attemptsKept-1)
	for i, attempt := range brief.Attempts {
		brief.Attempts[i].Findings = slices.DeleteFunc(slices.Clone(attempt.Findings), func(f finding.Finding) bool {
			return slices.Contains(s.Inner.Deferred, f.Subject())
		})
	}
	return brief
}

// Petition is what the planner is told when it is asked for the blueprint's next version.
type Petition struct {
	Guidance []string `json:"guidance,omitempty"`
	// Request and Findings are for a ruling: what the coder asks for, and what the gates hold against its tree.
	Request  []blueprint.TestChange `json:"request,omitempty"`
	Findings []finding.Finding      `json:"findings,omitempty"`
	Refusals []blueprint.TestChange `json:"refusals,omitempty"`
	// Delivered says that the notes ask for a follow-up.
	Delivered bool   `json:"delivered,omitempty"`
	Complaint string `json:"complaint,omitempty"`
}

// Petition folds the run so far for the pending Permit or Revise, and gives the tree that the planner reads. A revision
// can change the goal, so it is kept away from what the coder wrote and no reviewer has passed.
func (s *State) Petition() (Petition, tree.ID) {
	p := Petition{Guidance: s.Memory.Guidance, Refusals: s.Memory.Refusals, Delivered: s.Trees.Shipped != "", Complaint: s.Retry.Complaint}
	if s.Next == Revise {
		return p, cmp.Or(s.Trees.Shipped, s.Trees.Base)
	}
	p.Request = s.Request
	if attempts := s.Memory.Attempts; len(attempts) > 0 && s.Trees.Current == s.Trees.Judged {
		p.Findings = attempts[len(attempts)-1].Findings
	}
	return p, s.Trees.Current
}

// Question is what a reviewer is told besides the blueprint, the diff and the gates' warnings.
type Question struct {
	Purpose  Purpose  `json:"purpose"`
	Guidance []string `json:"guidance,omitempty"`
	// InnerTurns is all that a review learns of the inner ring.
	InnerTurns   int  `json:"inner_turns,omitempty"`
	Refactoring  bool `json:"refactoring,omitempty"`
	CanReopenRed bool `json:"can_reopen_red,omitempty"`
	// Attempts and Blocked are for an escalation.
	Attempts []Attempt `json:"attempts,omitempty"`
	Blocked  string    `json:"blocked,omitempty"`
	// Known is what the primary reviewer found, and Disputed the challengers' open blockers.
	Known     []finding.Finding `json:"known,omitempty"`
	Disputed  []finding.Finding `json:"disputed,omitempty"`
	Complaint string            `json:"complaint,omitempty"`
	// Unanswered is why this very tree was sent back before.
	Unanswered []finding.Finding `json:"unanswered,omitempty"`
	// Last is an earlier review of another tree, so that only what has changed since needs reading.
	Last  Reading `json:"last,omitzero"`
	Words Words   `json:"words,omitzero"`
	// Claimed says that no test had to fail first, on the coder's word.
	Claimed  bool `json:"claimed,omitempty"`
	FollowUp bool `json:"follow_up,omitempty"`
}

// Question folds the run so far for the reviewer in a seat.
func (s *State) Question(seat int) Question {
	q := Question{
		Purpose: s.Outer.Purpose, Guidance: s.Memory.Guidance, InnerTurns: s.Outer.InnerTurns, Complaint: s.Retry.Complaint,
		Refactoring: s.Phase == PhaseRefactor, CanReopenRed: s.canReopenRed(), Disputed: s.Outer.Dispute.Blockers, Claimed: s.Proof == ProofClaimed,
		Words: Words{Summary: s.Words.Summary, Caveats: s.Words.Caveats, Commit: s.Words.Commit}, FollowUp: s.Trees.Shipped != "",
	}
	switch q.Purpose {
	case PurposeReview:
		if s.Trees.Current == s.Outer.Refused {
			q.Unanswered = s.Outer.Grounds
		} else if s.Trees.Current != s.Outer.Last.Tree {
			q.Last = s.Outer.Last
		}
	case PurposeEscalation:
		q.Attempts, q.Blocked = s.Memory.Attempts, s.Inner.Blocked
	case PurposeChallenge:
		q.Known, q.Complaint = s.Outer.Warnings, s.Outer.Panel[seat].Retry.Complaint
	}
	return q
}
