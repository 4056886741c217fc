package loop

import (
	"fmt"
	"slices"
	"time"

	"github.com/dualring/dualring/internal/finding"
)

const (
	// lowBudget is the share of a cap past which a stalled run asks a person instead of narrowing.
	lowBudget = 0.8
	// maxEscalations is how often one failure may go to the reviewer.
	maxEscalations = 2
	// maxTracked bounds the fingerprints counted at once, whatever the limits are set to.
	maxTracked = 2000
	maxTallies = 30
)

// measure counts a red turn. The first has nothing to improve on, so it is not progress.
func (m *machine) measure(e Judged) {
	if m.Inner.Best == (Score{}) {
		m.Inner.Best = e.Score
	}
	if e.Score.beats(m.Inner.Best) {
		m.Inner.Best, m.Inner.Stalled, m.Inner.Repeats = e.Score, 0, nil
		return
	}
	m.Inner.Stalled++
	if m.Inner.Repeats == nil {
		m.Inner.Repeats = map[string]int{}
	}
	for _, fingerprint := range e.Fingerprints {
		if m.Inner.Repeats[fingerprint] > 0 || len(m.Inner.Repeats) < maxTracked {
			m.Inner.Repeats[fingerprint]++
		}
	}
}

// breakers picks what follows a red turn, by priority.
func (m *machine) breakers(e Judged) {
	limits := m.Rules.Limits
	repeated := slices.IndexFunc(e.Fingerprints, func(f string) bool { return m.Inner.Repeats[f] >= limits.SameFailure })
	stalled := fmt.Sprintf("%d turns made no progress", m.Inner.Stalled)
	spent, capped := m.past(1)
	low, isLow := m.past(lowBudget)
	switch {
	case capped:
		m.terminate(spent, Code)
	case repeated >= 0:
		fingerprint := e.Fingerprints[repeated]
		same := slices.DeleteFunc(slices.Clone(e.Findings), func(f finding.Finding) bool { return f.Fingerprint() != fingerprint })
		m.escalate(fingerprint, fmt.Sprintf("the same failure on %d turns without progress: %s", limits.SameFailure, firstOf(append(same, e.Findings...))))
	case m.Inner.Stalled < limits.Inner:
		m.call(Code)
	case isLow:
		m.suspend(ReasonStuck, Code, fmt.Sprintf("%s, and the cap on %s is near (%s). Still failing: %s", stalled, low.Name, low.Text, firstOf(e.Findings)), "")
	default:
		m.degrade(stalled, e.Findings)
	}
}

func (m *machine) escalate(fingerprint, reason string) {
	if m.Unheard { // the note may be the cure
		m.call(Code)
		return
	}
	if m.Inner.Escalated[fingerprint] >= maxEscalations {
		m.suspend(ReasonStuck, Code, "The reviewer's advice did not help twice, and there is again "+reason, "")
		return
	}
	if m.Inner.Escalated == nil {
		m.Inner.Escalated = map[string]int{}
	}
	m.Inner.Escalated[fingerprint]++
	m.Inner.Repeats = nil
	m.fire(Escalate, reason)
	m.ask(PurposeEscalation, m.Rules.Reviewer)
}

func (m *machine) degrade(stalled string, findings []finding.Finding) {
	target := m.targeted(m.Inner.Failing)
	if len(target) < 2 || m.Phase != PhaseGreen {
		m.suspend(ReasonStuck, Code, fmt.Sprintf("%s, and there is nothing left to narrow. Still failing: %s", stalled, firstOf(findings)), "")
		return
	}
	half := len(target) / 2
	m.Inner.Deferred = append(m.Inner.Deferred, target[half:]...)
	m.Inner.Stalled = 0
	m.fire(Degrade, fmt.Sprintf("%s: aiming at %d of %d failures", stalled, half, len(m.Inner.Failing)))
	m.call(Code)
}

func (m *machine) fire(action BreakerAction, reason string) {
	m.tell(BreakerNote(action, reason, m.Steps.Total(), m.now))
}

// BreakerNote tells of a breaker that fired.
func BreakerNote(action BreakerAction, reason string, step int, at time.Time) Note {
	return Note{Kind: NoteBreaker, Text: fmt.Sprintf("%s: %s", action, reason), Breaker: &Breaker{action, reason, step, at}}
}

// Tally is how often one failure was seen in the whole run.
type Tally struct {
	Fingerprint string `json:"fingerprint"`
	Count       int    `json:"count"`
	Gate        string `json:"gate"`
	Example     string `json:"example"`
}

// tally keeps the most frequent failures, most frequent first.
func (m *machine) tally(findings []finding.Finding) {
	var fresh []Tally
	for _, f := range findings {
		fingerprint := f.Fingerprint()
		same := func(t Tally) bool { return t.Fingerprint == fingerprint }
		if i := slices.IndexFunc(m.Tallies, same); i >= 0 {
			m.Tallies[i].Count++
		} else if !slices.ContainsFunc(fresh, same) {
			fresh = append(fresh, Tally{fingerprint, 1, f.Gate, finding.Clip(f.String(), 200)})
		}
	}
	// New ones go first, so that among equals it is the stale that are dropped.
	m.Tallies = append(fresh, m.Tallies...)
	slices.SortStableFunc(m.Tallies, func(a, b Tally) int { return b.Count - a.Count })
	m.Tallies = m.Tallies[:min(len(m.Tallies), maxTallies)]
}
