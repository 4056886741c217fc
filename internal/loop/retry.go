package loop

import (
	"fmt"
	"time"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/spend"
)

// Retry counts the failed attempts at the pending call.
type Retry struct {
	Failures int `json:"failures,omitempty"`
	Waits    int `json:"waits,omitempty"`
	// Complaint tells the agent what was wrong with its last attempt.
	Complaint string `json:"complaint,omitempty"`
}

const (
	maxFailures = 3
	// maxWaits bounds waits for a rate limit in a row. With no reset time they add up to over five hours.
	maxWaits = 24
	// maxWait covers a weekly limit.
	maxWait = 8 * 24 * time.Hour
)

func (r *Retry) fail(failure spend.Failure) {
	r.Failures++
	r.Complaint = ""
	if failure.Class == spend.Invalid || failure.Class == spend.TimedOut {
		r.Complaint = finding.Clip(failure.Message, 2000)
	}
}

// backoff is the pause after a failed attempt. Only a provider's fault heals with time.
func (r *Retry) backoff(failure spend.Failure) time.Duration {
	if failure.Class == spend.Transient {
		return time.Duration(r.Failures*r.Failures) * 10 * time.Second
	}
	return 0
}

// retry answers a failed call. Neither a retry nor a wait is a step.
func (m *machine) retry(who string, failure spend.Failure, again Action) {
	if gauge, capped := m.past(1); capped {
		m.terminate(gauge, again)
		return
	}
	switch failure.Class {
	case spend.Capped:
		// Steps never stop an agent in mid-turn.
		m.terminate(fullest(m.Gauges()[1:]), again)
	case spend.Fatal:
		m.suspend(ReasonAgent, again, fmt.Sprintf("The %s cannot run: %s", who, failure.Message), failure.Cure)
	case spend.RateLimited:
		if m.Phase == PhaseRefactor {
			// A tree that has passed is not held back for hours by an optional turn.
			m.dropRefactor(fmt.Sprintf("the %s is rate-limited", who))
			return
		}
		m.awaitReset(who, failure, again)
	default:
		m.Retry.fail(failure)
		if m.Retry.Failures >= maxFailures {
			m.suspend(ReasonAgent, again, fmt.Sprintf("The %s failed %d times in a row: %s", who, maxFailures, failure.Message), failure.Cure)
			return
		}
		m.say(NoteRetry, "the %s's attempt failed (%s), trying again: %s", who, failure.Class, failure.Message)
		m.wait(m.Retry.backoff(failure), again)
	}
}

func (m *machine) awaitReset(who string, failure spend.Failure, again Action) {
	m.Retry.Waits++
	pause := min(15*time.Second<<min(m.Retry.Waits, 6), 20*time.Minute)
	if failure.ResetAt.After(m.now) {
		pause = failure.ResetAt.Sub(m.now)
	}
	if m.Retry.Waits > maxWaits || pause > maxWait {
		m.suspend(ReasonAgent, again, fmt.Sprintf("The %s's rate limit does not end soon: %s", who, failure.Message), failure.Cure)
		return
	}
	m.say(NoteRetry, "the %s is rate-limited; waiting %s, at no cost in steps or time", who, pause.Round(time.Second))
	m.wait(pause, again)
}

func (m *machine) wait(pause time.Duration, then Action) {
	if pause <= 0 {
		m.call(then)
		return
	}
	m.WaitUntil, m.Then = m.now.Add(pause), then
	m.do(Wait)
}

func (Waited) apply(m *machine) {
	m.WaitUntil = time.Time{}
	m.call(m.Then)
}
