package loop

import "cmp"

// Words are what the coder says of its work. They are passed on as its own, and are never evidence.
type Words struct {
	Summary string `json:"summary,omitempty"`
	// Caveats is nil where an answer says nothing of them, and empty where it withdraws them.
	Caveats []string `json:"caveats,omitzero"`
	// Commit is the message for the commit that the present stretch of work will make.
	Commit string `json:"commit,omitempty"`
	// Note is for the coder's own next turn.
	Note string `json:"note,omitempty"`
}

// takeWords keeps what a turn does not replace, except the note, which is only true of the turn that left it.
func (m *machine) takeWords(said Words) {
	if m.Phase == PhaseRefactor { // it may be dropped, and changes no behaviour
		return
	}
	m.Words.Note = said.Note
	if said.Caveats != nil {
		m.Words.Caveats = said.Caveats
	}
	if m.Phase == PhaseGreen && m.Rules.Part != PartMerge {
		m.Words.Summary, m.Words.Commit = cmp.Or(said.Summary, m.Words.Summary), cmp.Or(said.Commit, m.Words.Commit)
	}
}
