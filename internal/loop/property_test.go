package loop_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/rehearsal"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/tree"
)

// world answers the loop at random, and keeps its own account of what each tree has earned.
type world struct {
	t      *rapid.T
	state  loop.State
	folder tree.ID
	// written says that a person wrote the frozen blueprint, or the one that the planner revised.
	written bool
	// These are void once the blueprint is revised.
	green, clean, passed map[tree.ID]bool
}

func (w *world) chance(percent int) bool {
	return rapid.IntRange(0, 99).Draw(w.t, "roll")*37%100 < percent
}

func pick[T any](w *world, values ...T) T { return rapid.SampledFrom(values).Draw(w.t, "pick") }

func (w *world) failure() *spend.Failure {
	if w.chance(88) {
		return nil
	}
	return &spend.Failure{Class: pick(w, spend.Crashed, spend.Transient, spend.RateLimited, spend.Fatal, spend.Capped)}
}

func (w *world) event() loop.Event {
	s := &w.state
	switch {
	case s.AtRest() || !w.chance(97):
		return w.decision()
	case !w.chance(98):
		return pick[loop.Event](w, loop.Faulted{}, loop.Waited{}, loop.Coded{}, loop.Delivered{})
	}
	switch s.Next {
	case loop.Prepare:
		return loop.Prepared{Base: "base"}
	case loop.Plan:
		return loop.Planned{Hash: "planned", Failure: w.failure()}
	case loop.Permit, loop.Revise:
		require.True(w.t, s.Next == loop.Revise || !w.written, "the planner rules on a blueprint that a person wrote")
		return pick(w, loop.Revised{}, loop.Revised{Failure: w.failure()}, loop.Revised{Hash: "next"}, loop.Revised{Hash: "next", Allowed: []string{"a.golden"}})
	case loop.Freeze:
		w.written = s.Draft == "given" || s.Draft == "revised" || s.Draft == "next" && w.written
		clear(w.green)
		clear(w.clean)
		clear(w.passed)
		contract := rehearsal.Contract(w.chance(50))
		contract.Small, contract.FromTask = w.chance(30), s.Rules.Quick && s.Draft == "given"
		w.written = w.written && !contract.FromTask
		return loop.Frozen{Contract: contract, OnlyAllowsMore: s.Contract.Hash != "" && w.chance(50)}
	case loop.Code:
		w.folder = pick[tree.ID](w, "one", "two", "three", "four", "base")
		return loop.Coded{
			Failure: w.failure(), Blocked: pick(w, "", "", "", "", "", "why"),
			Refactor: pick(w, nil, new(true), new(false)),
			Request:  pick(w, nil, nil, nil, []blueprint.TestChange{{Pattern: "a.golden"}}),
		}
	case loop.Snapshot:
		if !w.chance(95) {
			w.folder = "meddled"
		}
		return loop.Snapshotted{Tree: w.folder}
	case loop.Judge:
		judged := rehearsal.Judgment(s.Trees.Current, pick(w, nil, nil, []string{"A"}, []string{"A", "B"}))
		judged.ReopenRed, judged.Broken = !w.chance(90), pick(w, "", "", "", "", "", "", "", "down")
		if judged.Broken == "" && judged.Score.Tier == finding.TierGreen && s.Phase != loop.PhaseRed {
			w.green[judged.Tree] = true
		}
		return judged
	case loop.Confirm:
		return w.cleanRoom()
	case loop.Ask:
		return w.review()
	case loop.Restore:
		w.folder = s.Trees.Restore
		return loop.Restored{}
	}
	return map[loop.Action]loop.Event{loop.Wait: loop.Waited{}, loop.Halt: loop.Halted{}, loop.Deliver: loop.Delivered{}}[s.Next]
}

func (w *world) cleanRoom() loop.Confirmed {
	room := loop.Confirmed(rehearsal.Judgment(w.state.Trees.Current, pick(w, nil, nil, nil, []string{"A"})))
	if room.Broken = pick(w, "", "", "", "", "", "", "", "down"); room.Broken == "" && room.Score.Tier == finding.TierGreen {
		w.clean[room.Tree] = true
	}
	return room
}

func (w *world) decision() loop.Decision {
	d := loop.Decision{Continue: w.chance(90), Cancel: !w.chance(95), Note: pick(w, "", "note"), Rule: pick(w, "", "", loop.Uphold, loop.Dismiss)}
	if !w.chance(85) {
		d.Blueprint = "revised"
	}
	return d
}

func (w *world) review() loop.Reviewed {
	var reviewed loop.Reviewed
	if w.state.NeedsCleanRoom() && w.chance(90) {
		reviewed.CleanRoom = new(w.cleanRoom())
	}
	for i, seat := range w.state.Outer.Panel {
		if seat.Done {
			continue
		}
		review := loop.Review{Verdict: loop.Pass, Criteria: []loop.Rating{{ID: "AC-1", Status: loop.Satisfied, Evidence: "a.go:1"}}}
		valid := w.chance(55)
		if valid && w.chance(40) {
			review.Findings = []finding.Finding{{Severity: finding.Warning}}
		}
		if !valid {
			pick(w,
				func() { review.Verdict = pick(w, loop.Verdicts[1:]...); review.ReopenRed = w.chance(30) },
				func() { review.Verdict = pick[loop.Verdict](w, "", "approved", loop.Stalemate) },
				func() { review.Criteria = nil },
				func() { review.Criteria[0].Status = loop.Partial },
				func() { review.Findings = []finding.Finding{{Severity: finding.Blocker}} },
			)()
		}
		answer := loop.Answer{Seat: i, Parts: 1, Review: review, Failure: w.failure()}
		if valid && answer.Failure == nil && w.state.Outer.Purpose == loop.PurposeReview {
			w.passed[w.state.Trees.Current] = true
		}
		reviewed.Answers = append(reviewed.Answers, answer)
	}
	return reviewed
}

func TestNoEventsConvergeUnearnedOrPassTheStepCap(t *testing.T) {
	converged := 0
	rapid.Check(t, func(t *rapid.T) {
		w := &world{t: t, folder: "base", green: map[tree.ID]bool{}, clean: map[tree.ID]bool{}, passed: map[tree.ID]bool{}}
		rules := loop.Rules{Limits: loop.DefaultLimits(), TDD: w.chance(70), Refactor: w.chance(50), Quick: !w.chance(80), Approve: w.chance(20)}
		rules.Limits.Steps, rules.Limits.Inner, rules.Limits.SameFailure = pick(w, 40, 12, 5, 2, 1), pick(w, 8, 2), pick(w, 3, 1)
		rules.Challengers = make([]loop.Voice, pick(w, 0, 1, 2))
		w.state = loop.Start(rules, pick(w, "given", ""))
		var shipped tree.ID
		var shippedWritten bool
		for range 250 {
			s := &w.state
			event := w.event()
			if _, delivered := event.(loop.Delivered); delivered && s.Next == loop.Deliver && s.Stop.Cause == loop.Converged {
				shipped, shippedWritten = s.Trees.Passed, w.written
			}
			loop.Step(s, event, time.Time{})
			t.Logf("%T%+[1]v -> %s", event, s.Next)
			require.LessOrEqual(t, s.Steps.Total(), rules.Limits.Steps)
			if s.Next.CallsAgent() {
				require.Less(t, s.Steps.Total(), rules.Limits.Steps, "an agent is called with no step left")
				require.Nil(t, s.Stop, "an agent is called after a stop")
			}
			if s.Next == loop.Deliver && s.Stop.Cause == loop.Converged {
				converged++
				id := s.Trees.Passed
				require.True(t, w.green[id] && w.clean[id] && w.passed[id], "%s converged unearned", id)
				require.Equal(t, w.folder, id)
				require.NotEqual(t, s.Trees.Start(), id)
				require.Empty(t, s.Outer.Dispute.Blockers)
			}
			if s.Next == loop.End && s.Stop.Cause == loop.Converged {
				require.Equal(t, shipped, s.Trees.Shipped, "a run is converged on a tree that was not delivered so")
				require.Equal(t, w.folder, shipped)
				w.written = shippedWritten // a cancelled follow-up takes its blueprints with it
			}
			// A run may be stored and read back at any point.
			stored, err := json.Marshal(s)
			require.NoError(t, err)
			w.state = loop.State{}
			require.NoError(t, json.Unmarshal(stored, &w.state))
		}
	})
	require.Positive(t, converged, "no run converged, so the property was never put to the test")
}
