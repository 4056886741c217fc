package loop

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/finding"
)

// Rule is a person's ruling on a stalemate, or on a test that mutation calls weak.
type Rule string

// The rulings.
const (
	// Uphold sends the challenger's blockers to the coder.
	Uphold Rule = "uphold"
	// Dismiss lets the primary reviewer's pass stand.
	Dismiss Rule = "dismiss"
)

// maxNote is the longest note that a person may give.
const maxNote = 4000

// Decision is what a person tells a run. Its parts can be combined.
type Decision struct {
	Cancel bool `json:"cancel,omitempty"`
	// Continue lifts a suspension, accepts a draft, or reopens a run that has ended.
	Continue bool   `json:"continue,omitempty"`
	Note     string `json:"note,omitempty"`
	// Blueprint is the hash of the next version.
	Blueprint string `json:"blueprint,omitempty"`
	// BlueprintText comes with it for a fleet's workers, which cannot read the sender's disk.
	BlueprintText string `json:"blueprint_text,omitempty"`
	Rule          Rule   `json:"rule,omitempty"`
	// Limits replaces the run's limits.
	Limits *Limits `json:"limits,omitempty"`
	// Settings says what a person has changed of the run's settings or held-out tests.
	Settings string `json:"settings,omitempty"`
	// Task and Skip are for a plan: the task that the rest is about, and a task to go on without.
	Task int `json:"task,omitempty"`
	Skip int `json:"skip,omitempty"`
	// Unattended marks what no person chose: a draft that froze unasked, or a plan continuing its task.
	Unattended bool `json:"unattended,omitempty"`
}

// Check says why the run cannot take the decision.
func (d Decision) Check(s *State) error {
	var stop Stop
	if s.Stop != nil {
		stop = *s.Stop
	}
	switch {
	case d.Cancel && s.Next == End:
		return errors.New("it has already ended")
	case d.Cancel:
		return nil
	case s.Seq == 0:
		return errors.New("no worker has taken it yet")
	case len(d.Note) > maxNote:
		return fmt.Errorf("the note has %d bytes, and the limit is %d: put the rest in a revised blueprint", len(d.Note), maxNote)
	case d.Task != 0 || d.Skip != 0:
		return errors.New("it is not a plan, so it has no tasks")
	case d.Rule != "" && !stop.Reason.TakesRuling():
		return errors.New("it has no stalemate to rule on")
	case stop.Cause == Converged && !s.AtRest() && (d.Note != "" || d.Blueprint != "" || d.Settings != ""):
		return errors.New("it is delivering its branch: resume it without changes, and then ask for a follow-up")
	case !d.Continue:
		return nil
	case stop.Cause == Manual:
		return errors.New("it was cancelled: start a new run, with --base set to its branch if you want its work")
	case stop.Cause == Converged && d.Note == "" && d.Blueprint == "":
		return errors.New("it has converged: ask for a follow-up with --note")
	case stop.Reason == ReasonStalemate && d.Rule == "" && d.Note == "" && d.Blueprint == "":
		return errors.New("its reviewers disagree: rule with --rule uphold or --rule dismiss")
	}
	after := *s
	if d.Limits != nil {
		after.Rules.Limits = *d.Limits
	}
	if gauge, capped := after.past(1); capped && s.Next == End {
		return fmt.Errorf("its cap on %s is used up (%s): raise it with --max-%s", gauge.Name, gauge.Text, gauge.Name)
	}
	return nil
}

func (Decision) answers(Action) bool { return true }

func (d Decision) apply(m *machine) {
	if d.Check(m.State) != nil {
		return
	}
	if d.Cancel {
		m.cancel(d)
		return
	}
	// A plan answers for its own runs' branches.
	if d.Continue && m.AtRest() && m.Stop != nil && m.Stop.Cause == Converged && m.Rules.Part == "" {
		m.keepConverged()
	}
	if text := d.Describe(m.State); text != "" {
		m.tell(Note{Kind: NotePerson, Text: text, Decision: &d})
	}
	if d.Limits != nil {
		m.Rules.Limits = *d.Limits
	}
	if d.Settings != "" {
		m.Trees.Clean = nil // so that nothing is delivered before the gates, as they now are, have had the last word
	}
	if d.Note != "" {
		m.Memory.Guide(d.Note)
		m.Unheard, m.Unplanned = d.Rule != Dismiss, d.Rule != Dismiss
		m.Outer.RefusedAgain = false // it may answer the reviewer
	}
	if d.Blueprint != "" {
		m.Draft, m.Delegated, m.Unplanned = d.Blueprint, false, false
	}
	switch {
	case !d.Continue || !m.AtRest():
	case m.Next == Approve:
		m.do(Freeze)
	default:
		m.resume(d)
	}
}

func (m *machine) cancel(d Decision) {
	if m.Stop != nil && m.Stop.Cause != Suspended {
		return // it is already on its way to another end
	}
	m.tell(Note{Kind: NotePerson, Text: "a person cancelled the run", Decision: &d})
	stopping := m.Stop != nil && !m.AtRest()
	m.Stop = &Stop{Cause: Manual, Diagnosis: "A person cancelled the run."}
	if !stopping {
		m.Interrupted, m.WaitUntil = m.Seq, time.Time{}
		m.do(Halt)
	}
}

// resume restarts the breakers' counts, and never the steps or the spend.
func (m *machine) resume(d Decision) {
	stop := *m.Stop
	m.Stop, m.Retry, m.Reopenings, m.Denials, m.Outer.Rejections = nil, Retry{}, 0, 0, 0
	m.Inner = Inner{Turns: m.Inner.Turns, Blocked: m.Inner.Blocked}
	switch {
	case stop.Cause == Converged:
		m.Trees.Passed, m.Trees.Green, m.Trees.Part, m.Words.Commit = "", "", "", ""
		m.Memory, m.Outer, m.Refactored = Memory{Guidance: m.Memory.Guidance}, Outer{Last: m.Outer.Last}, false
		m.enter(PhaseGreen)
		m.call(Code)
	case d.Rule == Dismiss && stop.Reason == ReasonWeakTest:
		m.WeakTestsStand, m.Reopened, m.Memory = true, false, Memory{Guidance: m.Memory.Guidance}
		m.enter(PhaseGreen)
		m.snapshot(Judge)
	case d.Rule == Dismiss && m.Draft == "" && m.Trees.Current == m.Trees.Green:
		m.passed()
	case stop.Reason == ReasonStalemate:
		if d.Rule != Dismiss {
			m.sendBack(m.Outer.Dispute.Blockers)
		}
		m.Outer.Dispute = Dispute{}
		m.snapshot(Code)
	case stop.Reason == ReasonPermission:
		// The coder is told only of those that the blueprint still does not allow by its next turn.
		m.refuseRequest("a person was asked, and has not allowed it")
		m.snapshot(Code)
	case stop.Resume == Prepare:
		m.do(Prepare)
	case stop.Resume == Code && d.Settings != "" && d.Note == "" && len(m.Memory.Attempts) > 0:
		// What was red may no longer be.
		m.Inner.Blocked = ""
		m.snapshot(Judge)
	case stop.Resume == Ask && d.Note != "":
		// The note needs a coder turn anyway, and may be the cure for what stopped the review.
		m.Outer.Panel = nil
		m.snapshot(Code)
	case stop.Resume == Ask && m.Outer.Purpose != PurposeEscalation && m.Trees.Current != m.Trees.Green:
		m.snapshot(Judge)
	default:
		// A person may have edited the workspace in the meantime.
		m.snapshot(stop.Resume)
	}
}

// Describe says what a person did, or returns "" where no person decided anything.
func (d Decision) Describe(s *State) string {
	var parts []string
	if d.Skip != 0 {
		parts = append(parts, fmt.Sprintf("skipped task %d", d.Skip))
	}
	if d.Task != 0 {
		parts = append(parts, fmt.Sprintf("took up task %d", d.Task))
	}
	if d.Blueprint != "" {
		parts = append(parts, "supplied a blueprint")
	}
	if d.Settings != "" {
		parts = append(parts, d.Settings)
	}
	if d.Note != "" {
		parts = append(parts, fmt.Sprintf("noted %q", finding.Clip(d.Note, 200)))
	}
	if d.Rule != "" {
		what := "the challenger's blockers"
		if s.Stop != nil && s.Stop.Reason == ReasonWeakTest {
			what = "the blocker on a weak test"
		}
		parts = append(parts, fmt.Sprintf("ruled to %s %s", d.Rule, what))
	}
	if d.Limits != nil && d.Task == 0 && !d.Unattended {
		after := *s
		after.Rules.Limits = *d.Limits
		for i, gauge := range after.Gauges() {
			if was := s.Gauges()[i]; was.Text != gauge.Text {
				parts = append(parts, fmt.Sprintf("changed the cap on %s (%s, now %s)", gauge.Name, was.Text, gauge.Text))
			}
		}
	}
	switch {
	case len(parts) > 0:
		return "a person " + strings.Join(parts, ", and ")
	case d.Unattended || !d.Continue || !s.AtRest():
		return ""
	case s.Next == Approve:
		return "a person accepted the blueprint"
	}
	return "a person resumed the run"
}
