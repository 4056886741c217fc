package loop

import (
	"slices"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// NeedsCleanRoom reports whether the pending review is to have the clean room run beside it.
func (s *State) NeedsCleanRoom() bool {
	return s.Next == Ask && s.Outer.Purpose == PurposeReview && !s.Trees.isClean(s.Trees.Current)
}

func (t Trees) isClean(id tree.ID) bool { return slices.Contains(t.Clean, id) }

// green sends a tree that the gates have passed to its review, with the clean room beside that. Once the clean room has
// failed, or where nothing else has tested the tree, it goes first: a review of a tree that fails there is money lost.
func (m *machine) green() {
	if m.Unheard && m.Phase != PhaseRefactor { // the note needs a turn, and that a review of its own
		m.Memory.Attempts = nil
		m.call(Code)
		return
	}
	if m.Outer.RefusedAgain && m.Trees.Current == m.Outer.Refused {
		m.Memory.Attempts = nil
		m.suspend(ReasonStuck, Code, "Two reviews refused this tree, and the coder has left it as it is. The last said: "+firstOf(m.Outer.Grounds), "")
		return
	}
	// Both sides of a merge were reviewed, and the review of the whole plan is still to come.
	unreviewed := m.Rules.Part == PartMerge && m.Steps.Inner == 0 && m.Trees.Current == m.Trees.Merged
	if (m.CleanRoomFirst || unreviewed) && !m.Trees.isClean(m.Trees.Current) {
		m.do(Confirm)
		return
	}
	if m.fold(); unreviewed {
		m.passed()
		return
	}
	m.ask(PurposeReview, m.Rules.Reviewer)
}

func (e Confirmed) apply(m *machine) {
	m.charge(e.Spent)
	switch {
	case e.Tree != m.Trees.Current:
		m.do(Judge)
	case e.Broken != "":
		m.suspendForGates(e.Broken, Confirm)
	case !m.takeCleanRoom(e):
		m.failCleanRoom(e)
	case m.Trees.Passed == e.Tree:
		m.snapshot(Deliver)
	default:
		m.green()
	}
}

// takeCleanRoom records a pass, and reports whether it was one.
func (m *machine) takeCleanRoom(e Confirmed) bool {
	if e.Score.Tier != finding.TierGreen || e.Broken != "" {
		return false
	}
	// A refactor may be dropped for the tree that had passed.
	m.Trees.Clean = append(slices.DeleteFunc(m.Trees.Clean, func(id tree.ID) bool { return id != m.Trees.Passed }), e.Tree)
	m.tell(Note{Kind: NoteGates, Text: "it passes in a clean room too", Tree: e.Tree, Score: &e.Score})
	return true
}

func (m *machine) failCleanRoom(e Confirmed) {
	m.revoke(e)
	m.red(Judged(e))
}

// revoke makes a tree red after all.
func (m *machine) revoke(e Confirmed) {
	m.tellRed("it fails in a clean room", Judged(e))
	m.CleanRoomFirst, m.Trees.Green = true, ""
	if m.Trees.Best == e.Tree {
		m.Trees.BestScore = e.Score
	}
	if m.Trees.Passed == e.Tree {
		m.Trees.Passed = ""
	}
}

// Migrate makes a state of older rules mean the same under these. One that was about to deliver has not had the clean
// room, which the snapshot before a delivery demands.
func (s *State) Migrate() {
	if s.Next == Deliver && s.Stop != nil && s.Stop.Cause == Converged && !s.Trees.isClean(s.Trees.Passed) {
		s.Stop, s.Next, s.Then = nil, Snapshot, Deliver
		s.Seq++
	}
}
