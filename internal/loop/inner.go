package loop

import (
	"fmt"
	"slices"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/plural"
)

// Inner is the inner ring's count of how it is going. It starts anew with each pass through the ring.
type Inner struct {
	Turns int   `json:"turns,omitempty"`
	Best  Score `json:"best,omitzero"`
	// Stalled counts turns since the last progress, and Repeats each fingerprint's turns among them.
	Stalled int            `json:"stalled,omitempty"`
	Repeats map[string]int `json:"repeats,omitempty"`
	// Escalated counts escalations by fingerprint.
	Escalated map[string]int `json:"escalated,omitempty"`
	// Failing is the subjects that failed when the tests last ran, and Deferred those set aside.
	Failing  []string `json:"failing,omitempty"`
	Deferred []string `json:"deferred,omitempty"`
	// Blocked is the coder's reason for giving up on its last turn.
	Blocked string `json:"blocked,omitempty"`
}

func (e Coded) apply(m *machine) {
	m.charge(e.Spent)
	if e.Failure != nil {
		m.retry("coder", *e.Failure, Code)
		return
	}
	m.Retry = Retry{}
	m.Steps.Inner++
	m.Inner.Turns++
	m.Inner.Blocked, m.Request = e.Blocked, e.Request
	m.Memory.Expected, m.Memory.Conflicts = nil, nil
	m.mapTests(e.Tests)
	m.takeWords(e.Words)
	text := fmt.Sprintf("the coder finished a %s turn", m.Phase)
	if e.Blocked != "" {
		text = "the coder says that it is blocked: " + e.Blocked
	}
	m.tell(Note{Kind: NoteTurn, Text: text, Turn: &Turn{Phase: m.Phase, HooksLive: e.HooksLive, FoldedBytes: e.FoldedBytes}})
	m.takeClaim(e.Refactor)
	m.snapshot(Judge)
}

// mayClaim reports whether the coder may say that the task is a refactor, as no planner or person has said what kind it is.
func (s *State) mayClaim() bool {
	return s.Contract.FromTask && (s.Proof == ProofClaimed || s.Proof == ProofQuick && s.Trees.Shipped == "")
}

func (m *machine) takeClaim(refactor *bool) {
	if refactor == nil || !m.mayClaim() || *refactor == (m.Proof == ProofClaimed) {
		return
	}
	m.Proof = ProofQuick
	if *refactor {
		m.Proof = ProofClaimed
	}
	m.say(NoteBlueprint, "%s", m.Proof.Describe())
}

// mapTests takes the coder's mapping, unless RED has frozen it.
func (m *machine) mapTests(tests map[string][]string) {
	if m.Phase != PhaseRed && m.Proof == ProofRed || m.Rules.Part == PartMerge {
		return
	}
	for _, id := range m.Contract.Rated {
		if len(tests[id]) == 0 {
			continue
		}
		if m.Mapping == nil {
			m.Mapping = map[string][]string{}
		}
		m.Mapping[id] = tests[id]
	}
}

func (m *machine) afterTurn() {
	switch {
	case m.Phase == PhaseRefactor && (m.Inner.Blocked != "" || m.Trees.Current == m.Trees.Passed):
		m.dropRefactor("the coder left the code as it was")
	case m.Phase != PhaseRefactor && len(m.Request) > 0 && (m.Inner.Blocked != "" || m.Trees.Current == m.Trees.Judged):
		// Otherwise the gates go first, as an edit that they pass needs no permission.
		m.seekPermission()
	case m.Inner.Blocked != "":
		m.escalate("blocked", "the coder is blocked: "+m.Inner.Blocked)
	default:
		m.do(Judge)
	}
}

// unchanged is the loop's own guard. No gate setting can make an empty diff converge.
var unchanged = finding.Finding{
	Gate: "change", Severity: finding.Blocker, Rule: "no-change",
	Detail:     "Nothing has changed.",
	Suggestion: "Edit the files to do what is asked, or answer that you are blocked.",
}

func (e Judged) apply(m *machine) {
	m.charge(e.Spent)
	if e.Tree != m.Trees.Current {
		m.do(Judge)
		return
	}
	m.Trees.Judged = e.Tree
	if e.Broken != "" {
		m.suspendForGates(e.Broken, Judge)
		return
	}
	if e.Score.Tier == finding.TierGreen && e.Tree == m.Trees.Start() {
		e.Score, e.Findings = Score{finding.TierDeep, 1}, []finding.Finding{unchanged}
		e.Fingerprints, e.Subjects = []string{unchanged.Fingerprint()}, []string{unchanged.Subject()}
	}
	if !m.Trees.BestScore.beats(e.Score) {
		m.Trees.Best, m.Trees.BestScore = e.Tree, e.Score
	}
	switch {
	case e.Score.Tier != finding.TierGreen:
		m.tellRed("the gates are red", e)
		m.red(e)
	case m.Phase == PhaseRed:
		m.freezeTests(e)
	default:
		m.Trees.Green, m.Trees.Formatted = e.Tree, e.Formatted
		m.tell(Note{Kind: NoteGates, Text: "the gates are green", Tree: e.Tree, Score: &e.Score})
		m.CleanRoomFirst = m.CleanRoomFirst || e.Untested
		if m.ProvesWithChange() {
			m.weighProof(e.Findings)
		}
		m.green()
	}
}

func (m *machine) suspendForGates(broken string, resume Action) {
	m.suspend(ReasonEnvironment, resume, "The gates cannot judge, and no coder could help: "+broken, "")
}

// ProvesWithChange reports whether the gates must take the change away from a finished tree, and see a test fail.
func (s *State) ProvesWithChange() bool { return s.Proof == ProofQuick || s.Reprove }

// weighProof takes how the tests fail without the change.
func (m *machine) weighProof(failing []finding.Finding) {
	m.ProofUnrun = len(failing) > 0 && !slices.ContainsFunc(failing, func(f finding.Finding) bool { return f.Rule != finding.RuleCompile })
}

func (m *machine) freezeTests(e Judged) {
	m.weighProof(e.Findings)
	m.Trees.Frozen, m.Trees.Part, m.Reopened, m.Reprove, m.Request = e.RedTree, "", false, false, nil
	if m.Trees.Shipped != "" {
		// The folder holds both the delivered work and the new tests, which RedTree and Shipped each lack one of.
		m.Trees.Refrozen, m.Trees.Part = true, e.Tree
	}
	m.tell(Note{Kind: NoteAccepted, Text: "the new tests fail without the change, and are frozen", Tree: e.RedTree})
	m.Memory = Memory{Guidance: m.Memory.Guidance, Refusals: m.Memory.Refusals, Feedback: m.Memory.Feedback, Expected: e.Findings}
	m.enter(PhaseGreen)
	if e.RedTree != e.Tree {
		// The folder already holds product work, which may be enough.
		m.do(Judge)
		return
	}
	m.call(Code)
}

func (m *machine) tellRed(what string, e Judged) {
	m.tell(Note{
		Kind: NoteGates, Tree: e.Tree, Score: &e.Score, Findings: e.Findings[:min(len(e.Findings), 3)],
		Text: what + ": " + plural.Count(e.Score.Blockers, "blocker"),
	})
	m.tally(e.Findings)
}

// red follows a tree that has been told to be so.
func (m *machine) red(e Judged) {
	switch {
	case m.Phase == PhaseRefactor:
		m.dropRefactor("it turned the gates red")
		return
	case e.ReopenRed && m.canReopenRed():
		m.reopenRed(ReasonWeakTest, e.Findings)
		return
	}
	m.Memory.remember(Attempt{Step: m.Steps.Total(), Tree: e.Tree, Blockers: e.Score.Blockers, Findings: e.Findings})
	if len(m.Request) > 0 {
		m.seekPermission()
		return
	}
	m.rememberRefusedEdits(e.Findings)
	if e.Score.Tier == finding.TierTests {
		m.Inner.Failing = e.Subjects
	}
	if m.partIsDone(e) {
		m.Trees.Part = e.Tree
		m.Inner = Inner{Turns: m.Inner.Turns, Best: e.Score, Failing: e.Subjects}
		m.tell(Note{Kind: NoteAccepted, Text: "the narrowed target passes: that tree is accepted, and the target widens", Tree: e.Tree})
		m.call(Code)
		return
	}
	m.measure(e)
	m.breakers(e)
}

func (m *machine) partIsDone(e Judged) bool {
	if len(m.Inner.Deferred) == 0 || e.Score.Tier != finding.TierTests || e.Partial {
		return false
	}
	return len(m.targeted(e.Subjects)) == 0
}

// targeted returns the subjects that are not set aside.
func (m *machine) targeted(subjects []string) []string {
	return slices.DeleteFunc(slices.Clone(subjects), func(s string) bool { return slices.Contains(m.Inner.Deferred, s) })
}

func (s *State) canReopenRed() bool { return s.Proof == ProofRed && s.Phase == PhaseGreen }

const maxReopenings = 3

// reopenRed suspends for the given reason once it has been asked for too often.
func (m *machine) reopenRed(reason Reason, why []finding.Finding) {
	m.Reopened, m.Request = true, nil
	m.Reopenings++
	m.Memory = Memory{Guidance: m.Memory.Guidance, Feedback: why}
	m.enter(PhaseRed)
	m.say(NoteBlueprint, "RED is reopened: the tests that it froze may be corrected")
	if m.Reopenings > maxReopenings {
		m.suspend(reason, Code, fmt.Sprintf("The new tests were found wrong %d times: %s", m.Reopenings, firstOf(why)), "")
		return
	}
	m.call(Code)
}

func firstOf(findings []finding.Finding) string {
	if len(findings) == 0 {
		return "no finding was given"
	}
	if blockers := finding.Blockers(findings); len(blockers) > 0 {
		findings = blockers
	}
	return finding.Clip(findings[0].String(), 400)
}
