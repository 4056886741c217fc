package loop

import (
	"fmt"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/tree"
)

// Cause is why a run is not going on.
type Cause string

// The causes.
const (
	Converged      Cause = "converged"
	Suspended      Cause = "suspended"
	StepCapped     Cause = "step-capped"
	ResourceCapped Cause = "resource-capped"
	Manual         Cause = "manual"
	// Refused runs failed their baseline, and spent nothing.
	Refused Cause = "refused"
)

// Reason says what a stopped run needs from a person. For a capped run it is the cap's name.
type Reason string

// The reasons.
const (
	ReasonStuck       Reason = "stuck"
	ReasonBlueprint   Reason = "blueprint"
	ReasonStalemate   Reason = "stalemate"
	ReasonAgent       Reason = "agent"
	ReasonEnvironment Reason = "environment"
	// ReasonPermission is a request of the coder's to change frozen tests.
	ReasonPermission Reason = "permission"
	// ReasonWeakTest is a RED test that the coder stands by, and that notices no planted fault.
	ReasonWeakTest Reason = "weak-test"
	// ReasonTasks is a plan's, and ReasonEmpty that of a merge that brings nothing new.
	ReasonTasks Reason = "tasks"
	ReasonEmpty Reason = "empty"
)

// TakesRuling reports whether a person can uphold or dismiss what stopped the run.
func (r Reason) TakesRuling() bool { return r == ReasonStalemate || r == ReasonWeakTest }

// Stop is how a run ended or was suspended.
type Stop struct {
	Cause     Cause  `json:"cause"`
	Reason    Reason `json:"reason,omitempty"`
	Diagnosis string `json:"diagnosis,omitempty"`
	// Resume is the action that was put off.
	Resume Action `json:"resume,omitempty"`
	// Paths are what the coder asks to change, for ReasonPermission.
	Paths []string `json:"paths,omitempty"`
}

func (m *machine) suspend(reason Reason, resume Action, what, cure string) {
	if m.Phase == PhaseRefactor {
		m.dropRefactor(what)
		return
	}
	m.fire(Suspend, what)
	m.stop(Stop{Cause: Suspended, Reason: reason, Diagnosis: strings.TrimSpace(what + "\n" + cure), Resume: resume})
}

func (m *machine) terminate(gauge Gauge, resume Action) {
	what := fmt.Sprintf("the cap on %s is reached (%s)", gauge.Name, gauge.Text)
	if m.Phase == PhaseRefactor {
		m.dropRefactor(what)
		return
	}
	m.fire(HardTerminate, what)
	stop := Stop{Cause: gauge.Cause(), Reason: Reason(gauge.Name), Diagnosis: "The run stopped because " + what + ".", Resume: resume}
	if open := m.openFindings(); open != "" {
		stop.Diagnosis += " Still open: " + open
	}
	m.stop(stop)
}

func (m *machine) openFindings() string {
	if attempts := m.Memory.Attempts; len(attempts) > 0 {
		return firstOf(attempts[len(attempts)-1].Findings)
	}
	if len(m.Memory.Feedback) > 0 {
		return firstOf(m.Memory.Feedback)
	}
	return ""
}

// stop keeps whatever is in the coder's folder, and delivers the best of it, before coming to rest.
func (m *machine) stop(stop Stop) {
	m.Stop, m.WaitUntil = &stop, time.Time{}
	if m.Trees.Base == "" {
		m.rest()
		return
	}
	m.snapshot(Deliver)
}

func (m *machine) rest() {
	if m.Stop.Cause == Suspended {
		m.do(Await)
		return
	}
	m.do(End)
}

// Unfinished is what a run that did not converge delivers: its best tree, and on top of that the
// edits of a turn that was cut short, if there are any.
func (t Trees) Unfinished() (best, unjudged tree.ID) {
	if t.Best == "" {
		return t.Current, ""
	}
	if t.Current != t.Judged && t.Current != t.Best {
		return t.Best, t.Current
	}
	return t.Best, ""
}

func (e Halted) apply(m *machine) {
	m.charge(e.Spent)
	m.stop(*m.Stop)
}

func (e Delivered) apply(m *machine) {
	if m.Stop.Cause == Converged {
		m.Branch, m.Wip, m.Trees.Shipped, m.Trees.Refrozen = e.Branch, Branch{}, m.Trees.Passed, false
		m.Moved, m.Converged = e.Moved, nil
	} else {
		m.Wip = e.Branch
	}
	m.say(NoteDelivery, "%s", strings.Join(append([]string{"delivered " + e.Branch.Name}, e.Notes...), "; "))
	if m.Stop.Cause == Manual && m.Converged != nil {
		m.Trees.Restore = m.Trees.Shipped
		m.do(Restore)
		return
	}
	m.rest()
}

// apply suspends without touching the disk again, as that is the likeliest fault.
func (e Faulted) apply(m *machine) {
	m.charge(e.Spent)
	what := fmt.Sprintf("dualring could not %s: %s", m.Next.Describe(), e.Message)
	switch {
	case m.Next == Prepare:
		m.Stop = &Stop{Cause: Refused, Reason: ReasonEnvironment, Diagnosis: what, Resume: Prepare}
	case m.Stop != nil && m.Stop.Cause != Converged:
		m.Stop.Diagnosis += "\n" + what
	default:
		m.fire(Suspend, what)
		resume := m.Next
		if resume == Snapshot {
			resume = m.Then
		}
		m.Stop = &Stop{Cause: Suspended, Reason: ReasonEnvironment, Diagnosis: what, Resume: resume}
	}
	m.rest()
}
