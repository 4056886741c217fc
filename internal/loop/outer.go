package loop

import (
	"fmt"
	"slices"
	"time"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/tree"
)

// Purpose is why reviewers are asked.
type Purpose string

// The purposes.
const (
	PurposeReview     Purpose = "review"
	PurposeEscalation Purpose = "escalation"
	PurposeChallenge  Purpose = "challenge"
	// PurposeReconcile puts a challenger's blockers to the primary reviewer.
	PurposeReconcile Purpose = "reconcile"
)

// maxRejections is how many reviews in a row may fail before a person is asked.
const maxRejections = 5

// Seat is one reviewer's place in the pending review.
type Seat struct {
	Voice
	// Part is how many parts of the diff it has reviewed.
	Part   int    `json:"part,omitempty"`
	Review Review `json:"review,omitzero"`
	Retry  Retry  `json:"retry,omitzero"`
	Done   bool   `json:"done,omitempty"`
	// Out is set for a challenger that could not run.
	Out bool `json:"out,omitempty"`
}

// Outer is the outer ring's state.
type Outer struct {
	Purpose Purpose `json:"purpose,omitempty"`
	Panel   []Seat  `json:"panel,omitempty"`
	// InnerTurns is how many turns the inner ring took to get here.
	InnerTurns int `json:"inner_turns,omitempty"`
	// Rejections counts reviews since the last pass that stood.
	Rejections int `json:"rejections,omitempty"`
	// Warnings are what the passing reviews left.
	Warnings []finding.Finding `json:"warnings,omitempty"`
	Dispute  Dispute           `json:"dispute,omitzero"`
	// Refused is the last tree that was sent back, and Grounds the blockers against it.
	Refused tree.ID           `json:"refused,omitempty"`
	Grounds []finding.Finding `json:"grounds,omitempty"`
	// RefusedAgain is set once Refused has had a second review, unchanged.
	RefusedAgain bool `json:"refused_again,omitempty"`
	// Last is the primary reviewer's last full account of a tree, on which its next review builds.
	Last Reading `json:"last,omitzero"`
	// PartRestored is set once a rollback has gone to the accepted part.
	PartRestored bool `json:"part_restored,omitempty"`
}

// Reading is a tree that a reviewer has read, and what it found.
type Reading struct {
	Tree     tree.ID           `json:"tree"`
	Findings []finding.Finding `json:"findings,omitempty"`
}

func (m *machine) ask(purpose Purpose, voices ...Voice) {
	m.Outer.Purpose, m.Outer.Panel, m.Retry = purpose, nil, Retry{}
	for _, voice := range voices {
		m.Outer.Panel = append(m.Outer.Panel, Seat{Voice: voice})
	}
	m.call(Ask)
}

func (e Reviewed) apply(m *machine) {
	var longest, pause time.Duration
	var stopper *spend.Failure
	for _, answer := range e.Answers {
		m.Usage = m.Usage.Plus(answer.Usage)
		longest = max(longest, answer.Worked)
		failure := m.hear(answer)
		switch {
		case failure == nil:
		case m.Outer.Purpose == PurposeChallenge && failure.Class != spend.Capped:
			pause = max(pause, m.challengerFailed(&m.Outer.Panel[answer.Seat], *failure))
		default:
			stopper = failure
		}
	}
	room := e.CleanRoom
	if room != nil && room.Tree == m.Trees.Current {
		if longest = max(longest, room.Worked); m.takeCleanRoom(*room) {
			room = nil
		}
	}
	m.Worked += longest
	switch {
	case room != nil && room.Broken == "" && room.Tree == m.Trees.Current:
		m.overrule(*room)
	case stopper != nil:
		m.retry("reviewer", *stopper, Ask)
	case slices.ContainsFunc(m.Outer.Panel, func(s Seat) bool { return !s.Done }):
		m.wait(pause, Ask)
	default:
		m.conclude()
	}
}

// overrule ends a review whose tree has failed in the clean room meanwhile. What the reviewer found has been paid for,
// so the coder gets that too, and a verdict that is about more than this tree stands.
func (m *machine) overrule(room Confirmed) {
	seat := m.Outer.Panel[0]
	if m.Outer.Panel = nil; seat.Done {
		m.Steps.Outer++
		m.record(seat)
	}
	review := seat.Review
	if !seat.Done || review.Verdict == Pass || m.Phase == PhaseRefactor {
		m.failCleanRoom(room)
		return
	}
	m.revoke(room)
	m.Memory.remember(Attempt{Step: m.Steps.Total(), Tree: room.Tree, Blockers: room.Score.Blockers, Findings: room.Findings})
	m.reviewed(review)
}

// hear takes one answer into its seat, or says why it cannot be used.
func (m *machine) hear(answer Answer) *spend.Failure {
	if answer.Failure != nil {
		return answer.Failure
	}
	if flaw := answer.Review.flaw(m.Contract.Rated, m.Outer.Purpose); flaw != "" {
		return &spend.Failure{Class: spend.Invalid, Message: flaw}
	}
	seat := &m.Outer.Panel[answer.Seat]
	seat.Review = seat.Review.with(answer.Review)
	seat.Part++
	seat.Done = seat.Part >= answer.Parts
	seat.Retry, m.Retry = Retry{}, Retry{}
	return nil
}

// conclude acts on a finished panel, which is one step however many seats and parts it had.
func (m *machine) conclude() {
	heard := slices.DeleteFunc(slices.Clone(m.Outer.Panel), func(s Seat) bool { return s.Out })
	m.Outer.Panel = nil
	if len(heard) > 0 {
		m.Steps.Outer++
	}
	for _, seat := range heard {
		m.record(seat)
	}
	switch m.Outer.Purpose {
	case PurposeChallenge:
		m.challenged(heard)
	case PurposeEscalation:
		m.advised(heard[0].Review)
	default:
		m.reviewed(heard[0].Review)
	}
}

func (m *machine) record(seat Seat) {
	review := seat.Review
	switch purpose := m.Outer.Purpose; {
	case purpose == PurposeChallenge || purpose == PurposeEscalation:
	case review.Verdict == Pass || review.Verdict == Rewrite:
		m.Outer.Last = Reading{m.Trees.Current, review.objections()}
	default: // a reviewer that rejects the whole approach may not have read on
		m.Outer.Last = Reading{}
	}
	text := fmt.Sprintf("%s by %s: %s", m.Outer.Purpose, seat.Name, review.Verdict)
	if seat.Part > 1 {
		text += fmt.Sprintf(" (the diff was read in %d parts)", seat.Part)
	}
	m.tell(Note{Kind: NoteVerdict, Text: text, Tree: m.Trees.Current, Findings: review.objections(), Verdict: &Ruling{
		Verdict: review.Verdict, Purpose: m.Outer.Purpose, Reviewer: seat.Name, Family: seat.Family,
		FindingsCount: len(review.Findings), Parts: seat.Part, Criteria: review.Criteria, At: m.now,
	}})
}

func (m *machine) reviewed(review Review) {
	switch {
	case review.Verdict == Pass && m.Outer.Purpose == PurposeReconcile:
		m.disputed()
	case review.Verdict == Pass:
		m.Outer.Warnings = review.Findings
		m.challenge(m.Rules.Challengers)
	case m.Phase == PhaseRefactor:
		m.dropRefactor("the reviewer did not pass it")
	default:
		m.Outer.Rejections++
		m.sendBack(review.objections())
		m.reject(review)
	}
}

// sendBack gives the coder the findings, and keeps them for a reviewer that gets the same tree again:
// reviewers start fresh, so doing nothing would otherwise buy another chance of a pass.
func (m *machine) sendBack(findings []finding.Finding) {
	m.Memory.Feedback = findings
	m.Outer.Refused, m.Outer.RefusedAgain = m.Trees.Current, m.Outer.Refused == m.Trees.Current
	m.Outer.Grounds = finding.Capped(finding.Blockers(findings), MaxFindings)
}

// advised takes an escalation's answer. Even a pass is only advice: the tree is red.
func (m *machine) advised(review Review) {
	m.Memory.Advice = adopt(review.Findings, nil)
	m.reject(review)
}

func (m *machine) reject(review Review) {
	m.Inner.Blocked, m.Outer.Dispute = "", Dispute{}
	switch {
	case review.Verdict == BlueprintDefect:
		m.suspend(ReasonBlueprint, Code, "The reviewer found a defect in the blueprint: "+firstOf(review.objections()), "")
	case review.Verdict == IntentDrift, review.Verdict == VisualDrift && m.Contract.VisualStrict:
		m.rollBack(review)
	case review.ReopenRed && m.canReopenRed():
		m.reopenRed(ReasonStuck, review.objections())
	default:
		m.backToCoder()
	}
}

func (m *machine) backToCoder() {
	if m.Outer.Rejections >= maxRejections {
		m.suspend(ReasonStuck, Code, fmt.Sprintf("%d reviews in a row did not pass. The last said: %s", maxRejections, firstOf(m.Memory.Feedback)), "")
		return
	}
	m.call(Code)
}

// rollBack restores the last accepted tree. A part was accepted by the gates alone and may hold the
// drift itself, so it is gone back to once.
func (m *machine) rollBack(review Review) {
	target := m.Trees.Frozen
	if m.Trees.Shipped != "" && !m.Trees.Refrozen {
		target = m.Trees.Shipped
	}
	if m.Outer.PartRestored || m.Trees.Part == m.Trees.Current {
		m.Trees.Part = ""
	}
	m.Outer.PartRestored = m.Trees.Part != ""
	if m.Outer.PartRestored {
		target = m.Trees.Part
	}
	if m.Rules.Part == PartMerge {
		target = m.Trees.Merged
	}
	m.Trees.Restore = target
	m.Memory = Memory{Guidance: m.Memory.Guidance, Refusals: m.Memory.Refusals, Feedback: review.objections(), Rollback: &Rollback{
		From: m.Trees.Current, To: target, AtIteration: m.Steps.Total(), At: m.now,
		Reason: fmt.Sprintf("%s: %s", review.Verdict, firstOf(review.objections())),
	}}
	m.do(Restore)
}

func (e Restored) apply(m *machine) {
	m.charge(e.Spent)
	m.Trees.Current, m.Trees.Restore = m.Trees.Restore, ""
	switch {
	case m.Stop != nil:
		m.dropFollowUp()
		return
	case m.Phase == PhaseRefactor:
		m.snapshot(Deliver)
		return
	}
	// What the coder said was about the work that has gone.
	if m.Rules.Part != PartMerge {
		m.Words = Words{}
	}
	if m.Converged != nil {
		m.Words = Words{Summary: m.Converged.Words.Summary, Caveats: m.Converged.Words.Caveats}
	}
	rollback := *m.Memory.Rollback
	rollback.Lost = e.Lost
	m.Memory.Rollback = &rollback
	m.tell(Note{Kind: NoteRollback, Tree: rollback.To, Rollback: &rollback,
		Text: fmt.Sprintf("rolled back to %s, undoing changes to %s", rollback.To.Short(), plural.Count(len(e.Lost), "file"))})
	// Escalations stay counted, or drift verdicts on a red tree could go round for ever.
	escalated := m.Inner.Escalated
	m.enter(m.Phase)
	m.Inner.Escalated = escalated
	m.backToCoder()
}

// passed follows a pass that no challenge overturned.
func (m *machine) passed() {
	m.Trees.Passed = m.Trees.Current
	m.Outer.Rejections, m.Outer.Dispute = 0, Dispute{}
	limit := m.Rules.Limits.Steps
	// A refactor needs a turn and a review, and a challenge if there is one.
	affordable := m.Steps.Total()+2+min(len(m.Rules.Challengers), 1) <= limit
	if m.Phase == PhaseRefactor {
		m.say(NoteRefactor, "the refactor passed both rings, and is kept")
	}
	tidying := slices.DeleteFunc(slices.Clone(m.Outer.Warnings), func(f finding.Finding) bool { return f.ChangesBehaviour })
	// A refactor stays within the run's own changes, and the review of a whole plan may have none.
	worthwhile := len(tidying) > 0 && !m.Contract.Small && m.Trees.Passed != m.Trees.Base
	if !m.Rules.Refactor || m.Refactored || m.Unheard || !worthwhile || !affordable {
		m.snapshot(Deliver)
		return
	}
	m.Refactored, m.Phase = true, PhaseRefactor
	m.Memory.Feedback = tidying
	m.call(Code)
}

// dropRefactor goes back to the tree that passed. A refactor is optional, so nothing in it stops a run.
func (m *machine) dropRefactor(why string) {
	m.say(NoteRefactor, "the refactor is dropped: %s", why)
	m.Trees.Restore, m.Outer.Panel, m.Outer.Dispute = m.Trees.Passed, nil, Dispute{}
	m.do(Restore)
}
