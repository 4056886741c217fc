package loop

import (
	"fmt"
	"time"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/spend"
)

// maxRounds is how often challengers may press blockers that the primary reviewer disputes.
const maxRounds = 2

// Dispute is a challenge that is not settled. Nothing converges while it has blockers.
type Dispute struct {
	Round    int               `json:"round,omitempty"`
	Blockers []finding.Finding `json:"blockers,omitempty"`
	By       []Voice           `json:"by,omitempty"`
}

func (m *machine) challenge(challengers []Voice) {
	if len(challengers) == 0 {
		m.passed()
		return
	}
	m.ask(PurposeChallenge, challengers...)
}

// challengerFailed returns how long to wait before asking that challenger again.
func (m *machine) challengerFailed(seat *Seat, failure spend.Failure) time.Duration {
	seat.Retry.fail(failure)
	if failure.Class == spend.Fatal || failure.Class == spend.RateLimited || seat.Retry.Failures >= maxFailures {
		seat.Done, seat.Out = true, true
		m.tell(Note{Kind: NoteDegraded, Tree: m.Trees.Current,
			Text: fmt.Sprintf("the challenger %s could not run (%s): %s", seat.Name, failure.Class, failure.Message)})
		return 0
	}
	m.say(NoteRetry, "the challenger %s's attempt failed (%s), trying again: %s", seat.Name, failure.Class, failure.Message)
	return seat.Retry.backoff(failure)
}

func (m *machine) challenged(heard []Seat) {
	earlier := m.Outer.Dispute
	open := Dispute{Round: earlier.Round + 1}
	for _, seat := range heard {
		m.Outer.Warnings = adopt(m.Outer.Warnings, finding.Warnings(seat.Review.Findings))
		if blockers := seat.blockers(); len(blockers) > 0 {
			open.Blockers = adopt(open.Blockers, blockers)
			open.By = append(open.By, seat.Voice)
		}
	}
	switch {
	case len(heard) < len(earlier.By):
		// A challenger that falls silent has not dropped its blocker.
		m.Outer.Dispute.Blockers = adopt(earlier.Blockers, open.Blockers)
		m.stalemate()
	case len(open.Blockers) == 0:
		m.passed()
	default:
		m.Outer.Dispute = open
		m.ask(PurposeReconcile, m.Rules.Reviewer)
	}
}

// blockers is what a challenger holds against the tree. A bare refusal counts as one.
func (seat Seat) blockers() []finding.Finding {
	if seat.Review.Verdict == Pass {
		return nil
	}
	if blockers := finding.Blockers(seat.Review.objections()); len(blockers) > 0 {
		return blockers
	}
	return []finding.Finding{{
		Gate: "review", Severity: finding.Blocker, Rule: string(seat.Review.Verdict),
		Detail: fmt.Sprintf("%s answered %s: %s", seat.Name, seat.Review.Verdict, firstOf(seat.Review.Findings)),
	}}
}

// disputed follows a primary reviewer that saw the blockers and still passed the tree.
func (m *machine) disputed() {
	if m.Outer.Dispute.Round >= maxRounds {
		m.stalemate()
		return
	}
	m.challenge(m.Outer.Dispute.By)
}

func (m *machine) stalemate() {
	dispute := m.Outer.Dispute
	m.tell(Note{Kind: NoteVerdict, Text: "the reviewers cannot agree", Tree: m.Trees.Current, Findings: dispute.Blockers, Verdict: &Ruling{
		Verdict: Stalemate, Purpose: PurposeChallenge, Reviewer: dispute.By[0].Name, Family: dispute.By[0].Family,
		FindingsCount: len(dispute.Blockers), At: m.now,
	}})
	m.suspend(ReasonStalemate, Code, fmt.Sprintf("%s passed the change, and %s holds a blocker against it: %s",
		m.Rules.Reviewer.Name, dispute.By[0].Name, firstOf(dispute.Blockers)), "")
}
