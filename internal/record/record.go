package record

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/tree"
)

// Record is the account of a run that users and their scripts read. record.schema.json describes it.
type Record struct {
	Summary
	Diagnosis   string `json:"diagnosis"`
	PullRequest string `json:"pull_request,omitempty"`
	// Next is the commands that a person may want now.
	Next             []Suggestion         `json:"next"`
	Notices          []string             `json:"notices"`
	BlueprintVersion string               `json:"blueprint_version"`
	Blueprints       []BlueprintVersion   `json:"blueprints"`
	Kind             blueprint.Kind       `json:"kind"`
	Proof            loop.Proof           `json:"proof"`
	Tree             tree.ID              `json:"tree"`
	Coder            loop.Voice           `json:"coder"`
	Criteria         []Criterion          `json:"criteria"`
	BreakersFired    []loop.Breaker       `json:"breakers_fired"`
	TopFingerprints  []loop.Tally         `json:"top_fingerprints"`
	Rollbacks        []loop.Rollback      `json:"rollbacks"`
	OuterVerdicts    []OuterVerdict       `json:"outer_verdicts"`
	Interventions    []Intervention       `json:"interventions"`
	Baseline         []finding.GateResult `json:"baseline"`
	Gates            []finding.GateResult `json:"gates"`
	Task             Demand               `json:"task"`
	Assessment       Assessment           `json:"l4_assessment"`
	Verification     Verification         `json:"verification"`
	// TestChanges names the tests and fixtures of the base that the tree changes.
	TestChanges []string `json:"test_changes,omitempty"`
	// CoderSays is the coder's own account, which nothing has verified. A plan has one for each task.
	CoderSays []Account `json:"coder_says,omitempty"`
	// Subject is that of the commit message that the coder wrote.
	Subject string `json:"subject,omitempty"`
	// FollowUp is set when a follow-up has not passed.
	FollowUp *FollowUp `json:"follow_up,omitempty"`
	// BaseMoved is set if the base's branch had moved on when the run converged.
	BaseMoved *loop.Moved `json:"base_moved,omitempty"`
	Ignored   *Ignored    `json:"ignored,omitempty"`
	// Tasks is set for a plan, whose gates, criteria and verdicts are those of its review of the whole.
	Tasks []PlanTask `json:"tasks,omitempty"`

	ignoredByTasks []Ignored
	// wholeBranch is that of a plan's review of the whole, which does its follow-ups.
	wholeBranch string
}

// Account is what a coder says of its work.
type Account struct {
	Task    int      `json:"task,omitempty"`
	Summary string   `json:"summary,omitempty"`
	Caveats []string `json:"caveats,omitempty"`
}

// FollowUp names the branch that passed before a follow-up, and the one with the follow-up's unfinished work.
type FollowUp struct {
	Passed     string `json:"passed"`
	Unfinished string `json:"unfinished"`
}

// handOver adds the coder's words, and keeps a branch that has passed in sight.
func (r *Record) handOver(spec Spec, s *loop.State) {
	if said := s.Words; said.Summary != "" || len(said.Caveats) > 0 {
		r.CoderSays = []Account{{Summary: said.Summary, Caveats: said.Caveats}}
	}
	r.Subject, _, _ = strings.Cut(s.Words.Commit, "\n")
	if s.Branch.Name == "" || s.Wip.Name == "" || spec.Part != nil {
		return
	}
	r.FollowUp = &FollowUp{Passed: s.Branch.Name, Unfinished: cmp.Or(r.wholeBranch, s.Wip.Name)}
	if r.Outcome != Converged && spec.Fleet == nil {
		r.Next = append(r.Next, Suggestion{"git merge " + s.Branch.Name, "take what passed before the follow-up"})
	}
}

// Cautions are what a person must know before they take the branch, besides what was not verified.
func (r Record) Cautions() (cautions []string) {
	if f := r.FollowUp; f != nil {
		cautions = append(cautions, fmt.Sprintf("%s holds the work that passed. A follow-up has not passed, and its work is on %s.", f.Passed, f.Unfinished))
	}
	if m := r.BaseMoved; m != nil {
		outcome := "The merge is clean, but the merged tree has not been tested."
		if len(m.Conflicts) > 0 {
			outcome = "The merge conflicts in " + strings.Join(m.Conflicts, ", ") + "."
		}
		cautions = append(cautions, fmt.Sprintf("%s has moved on by %s. %s", m.Branch, plural.Count(m.Commits, "commit"), outcome))
	}
	if r.Ignored != nil {
		cautions = append(cautions, r.Ignored.String())
	}
	for _, ignored := range r.ignoredByTasks {
		cautions = append(cautions, ignored.String())
	}
	return cautions
}

// BlueprintVersion is one frozen text.
type BlueprintVersion struct {
	Version  string    `json:"version"`
	Hash     string    `json:"hash"`
	Path     string    `json:"path"`
	FrozenAt time.Time `json:"frozen_at"`
}

// OuterVerdict is one review.
type OuterVerdict struct {
	loop.Ruling
	Tree        tree.ID           `json:"tree"`
	AtIteration int               `json:"at_iteration"`
	Findings    []finding.Finding `json:"findings"`
}

// Intervention is something that a person did to the run.
type Intervention struct {
	What        string    `json:"what"`
	AtIteration int       `json:"at_iteration"`
	At          time.Time `json:"at"`
}

// ShownTree is the tree that a record speaks of: the one on its branch, or else the last judged.
func ShownTree(s *loop.State) tree.ID {
	switch cause(s) {
	case loop.Converged:
		return s.Trees.Shipped
	case "":
		return s.Trees.Judged
	}
	best, _ := s.Trees.Unfinished()
	return best
}

// Record makes the run's record from what it has stored so far.
func (r *Run) Record() (Record, error) {
	checkpoint, err := r.Checkpoint()
	if err != nil {
		return Record{}, err
	}
	journal, err := r.Journal()
	if err != nil {
		return Record{}, err
	}
	s := &checkpoint.State
	rec := Record{
		Summary: r.Summary(checkpoint), Notices: orEmpty(r.Spec.Notices), Task: r.Spec.Demand,
		BlueprintVersion: s.Contract.Version, Kind: s.Contract.Kind, Proof: s.Proof, Tree: ShownTree(s), Coder: s.Rules.Coder,
		TopFingerprints: orEmpty(s.Tallies[:min(len(s.Tallies), 10)]),
		Blueprints:      []BlueprintVersion{}, BreakersFired: []loop.Breaker{}, Rollbacks: []loop.Rollback{},
		OuterVerdicts: []OuterVerdict{}, Interventions: []Intervention{},
	}
	rec.Diagnosis, rec.Next = diagnose(r.Spec, rec.Summary, s)
	done, err := r.Aftermath()
	if err != nil {
		return rec, err
	}
	if rec.PullRequest = done.PullRequest; rec.Outcome == Converged {
		rec.BaseMoved = s.Moved
	}
	if rec.Ignored, err = readIfThere[*Ignored](r.ignoredPath()); err != nil {
		return rec, err
	}
	var notes []loop.Note
	for _, entry := range journal {
		for _, note := range entry.Notes {
			r.enter(&rec, note, entry.At)
		}
		notes = append(notes, entry.Notes...)
	}
	baseline, err := r.Judgment(BaselineKey)
	if err != nil {
		return rec, err
	}
	judgment, err := r.Judgment(rec.Tree)
	if err != nil {
		return rec, err
	}
	rec.Baseline, rec.Gates = Listed(baseline.Gates), Listed(judgment.Gates)
	rec.TestChanges = judgment.TestChanges
	rec.Verification = verify(&rec, s, notes, judgment)
	rec.Assessment = assess(&rec, s, notes)
	var ratings []loop.Rating
	for _, verdict := range rec.OuterVerdicts {
		if verdict.Tree == rec.Tree && rates(&verdict.Ruling) {
			ratings = verdict.Criteria
		}
	}
	if rec.Criteria, err = r.criteria(s, judgment, ratings); err == nil && checkpoint.Plan != nil {
		err = r.addTasks(&rec, &checkpoint)
	}
	rec.handOver(r.Spec, s)
	rec.describe()
	return rec, err
}

func (r *Run) enter(rec *Record, note loop.Note, at time.Time) {
	switch {
	case note.Contract != nil:
		rec.Blueprints = append(rec.Blueprints, BlueprintVersion{note.Contract.Version, note.Contract.Hash, r.blueprintPath(note.Contract.Hash), at})
	case note.Breaker != nil:
		rec.BreakersFired = append(rec.BreakersFired, *note.Breaker)
	case note.Rollback != nil:
		rec.Rollbacks = append(rec.Rollbacks, *note.Rollback)
	case note.Verdict != nil:
		rec.OuterVerdicts = append(rec.OuterVerdicts, OuterVerdict{*note.Verdict, note.Tree, note.Step, orEmpty(note.Findings)})
	case note.Decision != nil:
		rec.Interventions = append(rec.Interventions, Intervention{note.Text, note.Step, at})
	}
}

// Listed prepares gate results for printing, so that scripts find lists where there is nothing.
func Listed(results []finding.GateResult) []finding.GateResult {
	for i := range results {
		results[i].Findings, results[i].Coverage = orEmpty(results[i].Findings), orEmpty(results[i].Coverage)
	}
	return orEmpty(results)
}

func orEmpty[T any](items []T) []T { return append([]T{}, items...) }
