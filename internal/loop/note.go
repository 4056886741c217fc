package loop

import (
	"time"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// NoteKind says what a Note is about.
type NoteKind string

// The kinds of note.
const (
	NoteBaseline  NoteKind = "baseline"
	NoteBlueprint NoteKind = "blueprint"
	NoteTurn      NoteKind = "turn"
	NoteGates     NoteKind = "gates"
	NoteAccepted  NoteKind = "accepted"
	NoteVerdict   NoteKind = "verdict"
	NoteDegraded  NoteKind = "challenger-degraded"
	NoteBreaker   NoteKind = "breaker"
	NoteRollback  NoteKind = "rollback"
	NoteRefactor  NoteKind = "refactor"
	NoteRetry     NoteKind = "retry"
	NotePerson    NoteKind = "person"
	NoteTask      NoteKind = "task"
	NoteDelivery  NoteKind = "delivery"
)

// Note is one thing that happened. A run's notes are its journal, from which its record is made.
type Note struct {
	Kind NoteKind `json:"kind"`
	Text string   `json:"text"`
	Step int      `json:"step"`
	// Tree is the tree that was judged, reviewed, accepted or restored.
	Tree     tree.ID           `json:"tree,omitempty"`
	Findings []finding.Finding `json:"findings,omitempty"`

	// At most one of these is set, by Kind.
	Turn     *Turn     `json:"turn,omitempty"`
	Contract *Contract `json:"contract,omitempty"`
	Score    *Score    `json:"score,omitempty"`
	Verdict  *Ruling   `json:"verdict,omitempty"`
	Breaker  *Breaker  `json:"breaker,omitempty"`
	Rollback *Rollback `json:"rollback,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
}

// Turn is a finished coder turn.
type Turn struct {
	Phase     Phase `json:"phase"`
	HooksLive bool  `json:"hooks_live,omitempty"`
	// FoldedBytes is the size of the prompt, less the blueprint.
	FoldedBytes int `json:"folded_bytes"`
}

// Ruling is a verdict, and who gave it.
type Ruling struct {
	Verdict       Verdict   `json:"verdict"`
	Purpose       Purpose   `json:"purpose"`
	Reviewer      string    `json:"reviewer"`
	Family        string    `json:"family"`
	FindingsCount int       `json:"findings_count"`
	Parts         int       `json:"parts"`
	Criteria      []Rating  `json:"criteria,omitempty"`
	At            time.Time `json:"at"`
}

// BreakerAction is what a breaker did.
type BreakerAction string

// The breakers' actions.
const (
	HardTerminate BreakerAction = "hard-terminate"
	Escalate      BreakerAction = "escalate"
	Suspend       BreakerAction = "suspend"
	Degrade       BreakerAction = "degrade"
)

// Breaker is a breaker that fired.
type Breaker struct {
	Action      BreakerAction `json:"action"`
	Reason      string        `json:"reason"`
	AtIteration int           `json:"at_iteration"`
	At          time.Time     `json:"at"`
}

// Rollback is a drifted tree that was replaced. From stays reachable in the run's store.
type Rollback struct {
	From        tree.ID   `json:"from"`
	To          tree.ID   `json:"to"`
	Reason      string    `json:"reason"`
	Lost        []string  `json:"lost,omitempty"`
	AtIteration int       `json:"at_iteration"`
	At          time.Time `json:"at"`
}
