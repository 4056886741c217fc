package loop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/spend"
)

// maxDenials is how many requests in a row the planner may refuse before a person is asked.
const maxDenials = 2

// seekPermission puts the coder's request for test changes to whoever wrote the blueprint.
func (m *machine) seekPermission() {
	m.Inner.Blocked = ""
	switch {
	case !m.Delegated:
		m.awaitPermission("Only a person may allow that.")
	case m.Denials >= maxDenials:
		m.awaitPermission(fmt.Sprintf("The planner has refused %d requests.", m.Denials))
	default:
		m.call(Permit)
	}
}

func (m *machine) awaitPermission(why string) {
	var asked []string
	for _, change := range m.Request {
		asked = append(asked, fmt.Sprintf("%s (%s)", change.Pattern, change.Reason))
	}
	m.suspend(ReasonPermission, Code, "The coder asks to change frozen tests: "+strings.Join(asked, ", ")+". "+why, "")
	m.Stop.Paths = patterns(m.Request)
}

func patterns(changes []blueprint.TestChange) (all []string) {
	for _, change := range changes {
		all = append(all, change.Pattern)
	}
	return all
}

func (e Revised) apply(m *machine) {
	m.charge(e.Spent)
	asked := m.Next
	if e.Failure != nil && m.worthRetrying(*e.Failure) {
		m.retry("planner", *e.Failure, asked)
		return
	}
	m.Retry = Retry{}
	switch {
	case m.Draft != "": // a person has supplied the next version meanwhile
		m.do(Freeze)
		return
	case e.Failure != nil && asked == Permit:
		m.awaitPermission("The planner gave no ruling: " + e.Failure.Message)
		return
	case e.Failure != nil:
		m.say(NoteBlueprint, "the planner did not weigh the note, so the blueprint stays as it is: %s", e.Failure.Message)
	case asked == Permit:
		m.ruled(e)
	case e.Hash == "":
		m.say(NoteBlueprint, "the planner left the blueprint as it is: %s", e.Reason)
	case len(e.Allowed) > 0:
		// The work may need nothing but that permission. The reviewer holds it to the rest of the note.
		m.Unheard = m.Unplanned
		m.say(NoteBlueprint, "the planner allowed changes to %s: %s", strings.Join(e.Allowed, ", "), e.Reason)
	default:
		m.say(NoteBlueprint, "the planner revised the blueprint: %s", e.Reason)
	}
	m.Draft = e.Hash
	m.call(Code)
}

// worthRetrying is false for what a program does that knows neither phase, as a run can go on without the planner.
func (m *machine) worthRetrying(failure spend.Failure) bool {
	if failure.Class == spend.Invalid {
		return m.Retry.Failures+1 < maxFailures
	}
	return failure.Class == spend.RateLimited || failure.Class == spend.Transient || failure.Class == spend.Capped
}

func (m *machine) ruled(e Revised) {
	m.Denials++
	if len(e.Allowed) > 0 {
		m.Denials = 0
		m.say(NoteBlueprint, "the planner allowed changes to %s: %s", strings.Join(e.Allowed, ", "), e.Reason)
	}
	m.Request = slices.DeleteFunc(m.Request, func(c blueprint.TestChange) bool { return slices.Contains(e.Allowed, c.Pattern) })
	if len(m.Request) > 0 {
		m.say(NoteBlueprint, "the planner refused changes to %s: %s", strings.Join(patterns(m.Request), ", "), e.Reason)
	}
	m.refuseRequest("the planner refused: " + e.Reason)
}

func (m *machine) refuseRequest(why string) {
	for _, change := range m.Request {
		m.Memory.refuse(change.Pattern, why)
	}
	m.Request = nil
}

// allowed takes a version that differs only by allowing more test changes, so all of the work so far stands.
func (m *machine) allowed(e Frozen) {
	m.Contract.Hash, m.Contract.Version, m.Draft, m.Request = e.Contract.Hash, e.Contract.Version, "", nil
	m.Reprove = m.Reprove || m.Proof == ProofExisting || m.Proof == ProofRed && e.FreesRedTests
	m.Trees.Green, m.Trees.Passed, m.Trees.Clean = "", "", nil
	m.Inner, m.Outer.Panel, m.Outer.Dispute, m.Retry = Inner{Turns: m.Inner.Turns}, nil, Dispute{}, Retry{}
	m.tell(Note{Kind: NoteBlueprint, Contract: new(m.Contract), Text: fmt.Sprintf("blueprint %s frozen: it allows more test changes", m.Contract.Version)})
	if m.Phase == PhaseRefactor {
		m.Phase = PhaseGreen
	}
	if m.Trees.Current == m.Trees.Start() && m.Proof != ProofParts {
		m.call(Code)
		return
	}
	m.Memory.Attempts = nil
	m.do(Judge)
}

// rememberRefusedEdits keeps what the gates said of frozen files for longer than the attempt itself.
func (m *machine) rememberRefusedEdits(findings []finding.Finding) {
	for _, f := range findings {
		if f.RefusesEdit() {
			m.Memory.refuse(f.File, "the gates refused an edit: "+finding.Clip(f.Detail, 200))
		}
	}
}
