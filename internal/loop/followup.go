package loop

import (
	"maps"
	"slices"
)

// keepConverged sets a converged run aside before a follow-up changes it.
func (m *machine) keepConverged() {
	kept := *m.State
	kept.Mapping, kept.Trees.Clean = maps.Clone(m.Mapping), slices.Clone(m.Trees.Clean)
	m.Converged = &kept
}

// dropFollowUp returns a run whose follow-up was cancelled to how it converged. What was spent stays counted.
func (m *machine) dropFollowUp() {
	back := *m.Converged
	back.Rules, back.Seq, back.Told, back.Wip = m.Rules, m.Seq, m.Told, m.Wip
	back.Steps, back.Usage, back.Worked, back.Tallies = m.Steps, m.Usage, m.Worked, m.Tallies
	*m.State = back
	m.say(NoteDelivery, "the follow-up is dropped, and %s stays as it passed", m.Branch.Name)
	m.do(End)
}
