// Package rehearsal plays the loop with scripted outcomes, and no agent, gate or repository. It is pure.
package rehearsal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/tree"
)

// Player answers the loop's mechanical actions itself, and leaves turns and reviews to its caller.
type Player struct {
	State loop.State
	Notes []loop.Note
	// Contract is what the next freeze yields.
	Contract loop.Contract
	// OnlyAllowsMore makes the next freeze that of a version which only allows test changes, which cures the failure "frozen".
	OnlyAllowsMore bool
	// Folder is the tree in the coder's folder.
	Folder tree.ID
	// Unclean has, by tree, the tests that fail only in the clean room.
	Unclean map[tree.ID][]string
	// Now moves only when the loop waits.
	Now time.Time

	failing map[tree.ID][]string
}

// Contract is a feature with one criterion, whose test already fails on the base if proven is set.
func Contract(proven bool) loop.Contract {
	return loop.Contract{Hash: "first", Version: "v1", Kind: blueprint.Feature, Rated: []string{"AC-1"}, FailsOnBase: proven}
}

// New starts a run, and plays it up to its first turn.
func New(rules loop.Rules, contract loop.Contract) *Player {
	p := &Player{State: loop.Start(rules, contract.Hash), Contract: contract, Folder: "base", Unclean: map[tree.ID][]string{}, failing: map[tree.ID][]string{}}
	p.settle()
	return p
}

// Tell gives the loop an event, and plays on until it needs a turn, a review or a person.
func (p *Player) Tell(event loop.Event) {
	p.Notes = append(p.Notes, loop.Step(&p.State, event, p.Now)...)
	p.settle()
}

// Edit puts a new tree in the coder's folder, on which the named tests fail.
func (p *Player) Edit(failing ...string) {
	p.Folder = tree.ID(fmt.Sprintf("tree%d", len(p.failing)+1))
	p.failing[p.Folder] = failing
}

// Turn is a coder turn that edits.
func (p *Player) Turn(failing ...string) {
	p.Edit(failing...)
	p.Tell(loop.Coded{})
}

// Review answers for each open seat in turn.
func (p *Player) Review(answers ...loop.Answer) {
	next := 0
	for i, seat := range p.State.Outer.Panel {
		if !seat.Done && next < len(answers) {
			answers[next].Seat, answers[next].Parts = i, max(answers[next].Parts, 1)
			next++
		}
	}
	reviewed := loop.Reviewed{Answers: answers[:next]}
	if p.State.NeedsCleanRoom() {
		reviewed.CleanRoom = new(p.cleanRoom())
	}
	p.Tell(reviewed)
}

func (p *Player) cleanRoom() loop.Confirmed {
	id := p.State.Trees.Current
	return loop.Confirmed(Judgment(id, p.Unclean[id]))
}

// Verdict is a valid answer: a pass rates every criterion satisfied, and any other has a blocker.
func (p *Player) Verdict(verdict loop.Verdict) loop.Answer {
	review := loop.Review{Verdict: verdict}
	for _, id := range p.Contract.Rated {
		review.Criteria = append(review.Criteria, loop.Rating{ID: id, Status: loop.Satisfied, Evidence: "a.go:1"})
	}
	if verdict != loop.Pass {
		review.Findings = []finding.Finding{{Severity: finding.Blocker, Rule: "wrong", Detail: "it is wrong"}}
	}
	return loop.Answer{Review: review}
}

func (p *Player) settle() {
	s := &p.State
	switch s.Next {
	case loop.Prepare:
		p.Tell(loop.Prepared{Base: "base", Summary: "the baseline is taken"})
	case loop.Freeze:
		frozen := loop.Frozen{Contract: p.Contract, OnlyAllowsMore: p.OnlyAllowsMore}
		if p.OnlyAllowsMore {
			p.failing[p.Folder] = slices.DeleteFunc(p.failing[p.Folder], func(test string) bool { return test == "frozen" })
		}
		p.OnlyAllowsMore = false
		p.Tell(frozen)
	case loop.Snapshot:
		p.Tell(loop.Snapshotted{Tree: p.Folder})
	case loop.Judge:
		p.Tell(Judgment(s.Trees.Current, p.failing[s.Trees.Current]))
	case loop.Confirm:
		p.Tell(p.cleanRoom())
	case loop.Restore:
		p.Folder = s.Trees.Restore
		p.Tell(loop.Restored{Lost: []string{"a.go"}})
	case loop.Wait:
		p.Now = s.WaitUntil
		p.Tell(loop.Waited{})
	case loop.Halt:
		p.Tell(loop.Halted{})
	case loop.Deliver:
		name := fmt.Sprintf("%s as converged", s.Trees.Passed)
		if s.Stop.Cause != loop.Converged {
			best, _ := s.Trees.Unfinished()
			name = fmt.Sprintf("%s as unfinished", best)
		}
		p.Tell(loop.Delivered{Branch: loop.Branch{Name: name}})
	}
}

// Judgment is what the gates say of a tree on which the named tests fail. After a colon, a name may
// carry the failure's message.
func Judgment(id tree.ID, failing []string) loop.Judged {
	judged := loop.Judged{Tree: id, RedTree: id, Score: loop.Score{Tier: finding.TierGreen}}
	for _, failure := range failing {
		test, message, _ := strings.Cut(failure, ":")
		f := finding.Finding{Gate: "tests", Severity: finding.Blocker, Test: test, Detail: strings.TrimSpace(test + " fails " + message)}
		judged.Score = loop.Score{Tier: finding.TierTests, Blockers: len(failing)}
		judged.Findings = append(judged.Findings, f)
		judged.Fingerprints = append(judged.Fingerprints, f.Fingerprint())
		judged.Subjects = append(judged.Subjects, f.Subject())
	}
	return judged
}
