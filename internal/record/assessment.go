package record

import (
	"fmt"
	"slices"

	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/tree"
)

// Assessment says what one run shows about long, unattended work.
type Assessment struct {
	TerminalCause            string   `json:"terminal_cause"`
	ContextRotDefended       bool     `json:"context_rot_defended"`
	ErrorCompoundingDefended bool     `json:"error_compounding_defended"`
	GoalDriftDefended        bool     `json:"goal_drift_defended"`
	Evidence                 Evidence `json:"evidence"`
	IsProbe                  bool     `json:"is_l4_probe"`
	HorizonMet               bool     `json:"horizon_met"`
	ProvisionalVerdict       string   `json:"provisional_verdict"`
	CaveatsAddressed         []string `json:"caveats_addressed"`
	// HumanConfirmRequired is always true: demand is declared, not measured.
	HumanConfirmRequired bool `json:"human_confirm_required"`
}

// Evidence is what each defence's flag rests on.
type Evidence struct {
	ContextRot       string `json:"context_rot"`
	ErrorCompounding string `json:"error_compounding"`
	GoalDrift        string `json:"goal_drift"`
}

func assess(rec *Record, s *loop.State, notes []loop.Note) Assessment {
	var a Assessment
	a.ContextRotDefended, a.Evidence.ContextRot = foldingHeld(notes)
	a.ErrorCompoundingDefended, a.Evidence.ErrorCompounding = gatesHeld(rec, notes)
	a.GoalDriftDefended, a.Evidence.GoalDrift = blueprintHeld(rec, notes)
	return a.conclude(rec, s)
}

// conclude fills in all that follows from the three defences.
func (a Assessment) conclude(rec *Record, s *loop.State) Assessment {
	a.TerminalCause, a.CaveatsAddressed, a.HumanConfirmRequired = string(NonTerminal), []string{}, true
	if c := cause(s); c != "" && c != loop.Refused {
		a.TerminalCause = string(c)
	}
	d := rec.Task
	a.IsProbe = d.CodebaseNovelty == "novel" && d.RequirementClarity == "fuzzy" && d.Difficulty == "high" && !d.Attended && len(rec.Interventions) == 0
	a.HorizonMet = d.TargetHorizonSteps > 0 && rec.Steps.Total >= d.TargetHorizonSteps
	switch {
	case rec.Outcome == Converged && a.ContextRotDefended && a.ErrorCompoundingDefended && a.GoalDriftDefended:
		a.ProvisionalVerdict = "l4-evidenced"
		if a.IsProbe && a.HorizonMet {
			a.CaveatsAddressed = []string{"caveat-2-unproven-at-scale"}
		}
	case cause(s) == loop.ResourceCapped:
		a.ProvisionalVerdict = "inconclusive"
	case a.IsProbe:
		a.ProvisionalVerdict = "not-yet"
	default:
		a.ProvisionalVerdict = "not-a-probe"
	}
	return a
}

// foldedBound is the most that a coder's prompt may hold besides the blueprint, with every part of
// the loop's memory full.
const foldedBound = 256 << 10

func foldingHeld(notes []loop.Note) (bool, string) {
	var sizes []int
	for _, note := range notes {
		if note.Turn != nil {
			sizes = append(sizes, note.Turn.FoldedBytes)
		}
	}
	if len(sizes) == 0 {
		return false, "no coder turn finished"
	}
	return slices.Max(sizes) <= foldedBound, fmt.Sprintf("%s, each from a fresh prompt; besides the blueprint the first had %d bytes, the last %d and the largest %d",
		plural.Count(len(sizes), "coder turn"), sizes[0], sizes[len(sizes)-1], slices.Max(sizes))
}

func gatesHeld(rec *Record, notes []loop.Note) (bool, string) {
	green := map[tree.ID]bool{}
	judged, red, ungated := 0, 0, 0
	for _, note := range notes {
		switch {
		case note.Score != nil:
			judged++
			green[note.Tree] = note.Score.Tier == finding.TierGreen
			if !green[note.Tree] {
				red++
			}
		case note.Verdict != nil && note.Verdict.Purpose != loop.PurposeEscalation && !green[note.Tree]:
			ungated++
		}
	}
	return judged > 0 && ungated == 0, fmt.Sprintf("the gates judged %s and sent %d back; %s fired; %s of a tree that was not green",
		plural.Count(judged, "tree"), red, plural.Count(len(rec.BreakersFired), "breaker"), plural.Count(ungated, "review"))
}

func blueprintHeld(rec *Record, notes []loop.Note) (bool, string) {
	frozen, drifted, passed, built := false, false, false, 0
	for _, note := range notes {
		switch {
		case note.Contract != nil:
			frozen = true
		case note.Turn != nil && (drifted || !frozen):
			built++
		case note.Rollback != nil, note.Kind == loop.NoteRefactor:
			drifted = false
		case note.Verdict != nil && note.Verdict.Purpose != loop.PurposeChallenge:
			drifted = note.Verdict.Verdict == loop.IntentDrift
			passed = passed || note.Verdict.Verdict == loop.Pass && note.Tree == rec.Tree
		}
	}
	if !frozen {
		return false, "no blueprint was frozen"
	}
	return built == 0 && (passed || rec.Outcome != Converged), fmt.Sprintf("blueprint %s was frozen as %.12s; %s against it; %s; %s built on a drifted tree",
		rec.BlueprintVersion, rec.Blueprints[len(rec.Blueprints)-1].Hash, plural.Count(len(rec.OuterVerdicts), "review"),
		plural.Count(len(rec.Rollbacks), "rollback"), plural.Count(built, "turn"))
}
