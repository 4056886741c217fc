package loop

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dualring/dualring/internal/blueprint"
)

// Step applies an event that happened at the given time, sets s.Next, and returns what is worth
// telling. An event that does not answer the pending action changes nothing.
func Step(s *State, event Event, at time.Time) []Note {
	if !event.answers(s.Next) {
		return nil
	}
	m := machine{State: s, now: at}
	event.apply(&m)
	return m.notes
}

// machine is a State in the middle of one Step.
type machine struct {
	*State
	now   time.Time
	notes []Note
}

func (m *machine) tell(note Note) {
	note.Step = m.Steps.Total()
	m.Told++
	m.notes = append(m.notes, note)
}

func (m *machine) say(kind NoteKind, format string, args ...any) {
	m.tell(Note{Kind: kind, Text: fmt.Sprintf(format, args...)})
}

func (m *machine) do(action Action) {
	m.Seq++
	m.Next = action
}

func (m *machine) snapshot(then Action) {
	m.Then = then
	m.do(Snapshot)
}

// call is the only way to an agent, so that the caps are checked before every call.
func (m *machine) call(action Action) {
	gauge, capped := m.past(1)
	// A refactor may be dropped, so it does not count as hearing a note.
	works := action == Code && m.Phase != PhaseRefactor
	switch {
	case m.Draft != "":
		m.do(Freeze)
	case capped:
		m.terminate(gauge, action)
	case works && m.Unplanned:
		m.Retry = Retry{}
		m.call(Revise)
	default:
		m.Unheard = m.Unheard && !works
		m.Unplanned = m.Unplanned && action != Plan && action != Revise
		m.do(action)
	}
}

// proceed takes up an action that was put off.
func (m *machine) proceed(action Action) {
	if action.CallsAgent() {
		m.call(action)
		return
	}
	m.do(action)
}

func (m *machine) charge(spent Spent) {
	m.Usage = m.Usage.Plus(spent.Usage)
	m.Worked += spent.Worked
}

func (e Prepared) apply(m *machine) {
	m.charge(e.Spent)
	if e.Broken != "" {
		m.Stop = &Stop{Cause: Refused, Reason: ReasonEnvironment, Diagnosis: e.Broken, Resume: Prepare}
		m.do(End)
		return
	}
	if e.Merged == e.Base && len(e.Conflicts) == 0 {
		m.Stop = &Stop{Cause: Refused, Reason: ReasonEmpty, Diagnosis: "Other tasks had already made the same change."}
		m.do(End)
		return
	}
	m.Trees = Trees{Base: e.Base, Origin: e.Origin, Merged: e.Merged, Current: cmp.Or(e.Merged, e.Base), Frozen: e.Base}
	m.Memory.Conflicts = e.Conflicts
	m.say(NoteBaseline, "%s", e.Summary)
	m.Phase = PhasePlan
	m.call(Plan)
}

func (e Planned) apply(m *machine) {
	m.charge(e.Spent)
	if e.Failure != nil {
		m.retry("planner", *e.Failure, Plan)
		return
	}
	m.Retry, m.Draft, m.Delegated = Retry{}, e.Hash, true
	if m.Rules.Part == PartSplit {
		m.Stop = &Stop{Cause: Converged}
		m.do(End)
		return
	}
	m.say(NoteBlueprint, "the planner wrote the blueprint")
	if m.Rules.Approve {
		m.do(Approve)
		return
	}
	m.do(Freeze)
}

func (e Frozen) apply(m *machine) {
	if e.OnlyAllowsMore {
		m.allowed(e)
		return
	}
	earlier := m.Contract
	redStands := m.Proof == ProofRed && m.Phase != PhaseRed && earlier.CriteriaHash == e.Contract.CriteriaHash
	m.Contract, m.Draft, m.Proof = e.Contract, "", m.proofFor(e.Contract)
	m.Delegated = m.Delegated || e.Contract.FromTask && earlier.Hash == ""
	m.Request, m.Denials, m.Reprove = nil, 0, m.Proof == ProofRed && redStands && (m.Reprove || e.FreesRedTests)
	if m.Proof != ProofRed {
		// With no RED to reopen, an earlier version's tests would stay frozen for good.
		m.Trees.Frozen, m.Trees.Refrozen = m.Trees.Base, false
	}
	if earlier.Hash != "" && earlier.CriteriaHash != e.Contract.CriteriaHash {
		m.Mapping, m.WeakTestsStand = nil, false
	}
	m.Trees.Green, m.Trees.Passed, m.Trees.Part, m.Trees.Clean = "", "", "", nil
	if m.Proof == ProofExisting {
		m.weighProof(e.Failing)
	}
	m.Outer, m.Retry = Outer{}, Retry{}
	m.Memory = Memory{Guidance: m.Memory.Guidance, Expected: e.Failing, Revised: earlier.Hash != "", Conflicts: m.Memory.Conflicts}
	m.tell(Note{Kind: NoteBlueprint, Contract: &e.Contract,
		Text: fmt.Sprintf("blueprint %s frozen (%s): %s", e.Contract.Version, e.Contract.Kind, m.Proof.Describe())})
	if m.Proof == ProofRed && !redStands {
		m.Mapping, m.Reopened = nil, m.Trees.Current != m.Trees.Base
		m.enter(PhaseRed)
	} else {
		m.enter(PhaseGreen)
	}
	if m.Proof == ProofParts && earlier.Hash == "" && len(m.Memory.Conflicts) == 0 {
		m.do(Judge)
		return
	}
	m.call(Code)
}

func (m *machine) proofFor(contract Contract) Proof {
	switch {
	case m.Rules.Part == PartMerge || m.Rules.Part == PartWhole:
		return ProofParts
	case contract.Kind == blueprint.Tests:
		return ProofTests
	case !m.Rules.TDD:
		return ProofNone
	case !contract.Kind.NeedsFailingTest():
		return ProofPreserve
	case contract.FailsOnBase:
		return ProofExisting
	case m.Rules.Quick || contract.Small:
		return ProofQuick
	}
	return ProofRed
}

// enter starts a phase with a clean slate: progress in one says nothing of the next.
func (m *machine) enter(phase Phase) {
	m.Phase, m.Inner = phase, Inner{}
	m.Trees.Best, m.Trees.BestScore = "", Score{}
}

func (e Snapshotted) apply(m *machine) {
	m.charge(e.Spent)
	changed := e.Tree != m.Trees.Current
	m.Trees.Current = e.Tree
	switch {
	case m.Stop != nil:
		m.do(Deliver)
	case m.Draft != "":
		m.do(Freeze)
	case m.Then == Judge:
		m.afterTurn()
	case m.Then == Deliver && m.Unheard:
		m.Trees.Passed = ""
		m.enter(PhaseGreen)
		m.call(Code)
	case m.Then == Deliver && e.Tree == m.Trees.Passed && !m.Trees.isClean(e.Tree):
		m.Phase = PhaseGreen // there is no refactor left to drop
		m.do(Confirm)
	case m.Then == Deliver && e.Tree == m.Trees.Passed:
		m.Stop = &Stop{Cause: Converged}
		m.do(Deliver)
	case m.Then == Deliver, m.Then == Ask && changed, m.Then == Confirm && e.Tree != m.Trees.Green:
		// A verdict belongs to a tree, and this is another.
		m.say(NoteGates, "the workspace changed after it was judged, so earlier verdicts are void")
		m.Trees.Passed = ""
		if m.Phase == PhaseRefactor {
			m.Phase = PhaseGreen
		}
		m.do(Judge)
	default:
		m.proceed(m.Then)
	}
}
