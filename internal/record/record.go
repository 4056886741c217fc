package record

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/tree"
)

// Outcome is how a run stands for those who only need to know whether it is done.
type Outcome string

// The outcomes.
const (
	Converged      Outcome = "converged"
	Suspended      Outcome = "suspended"
	HardTerminated Outcome = "hard_terminated"
	NonTerminal    Outcome = "non-terminal"
)

// Summary is the part of a record that needs no journal.
type Summary struct {
	FormatVersion int     `json:"format_version"`
	RunID         string  `json:"run_id"`
	Title         string  `json:"title"`
	Outcome       Outcome `json:"outcome"`
	// Status is finer: running, paused, suspended, converged, capped, cancelled or refused.
	Status     string     `json:"status"`
	Phase      loop.Phase `json:"phase"`
	Repository string     `json:"repository"`
	Branch     string     `json:"branch"`
	Commit     string     `json:"commit"`
	Base       string     `json:"base"`
	StartedAt  time.Time  `json:"started_at"`
	UpdatedAt  time.Time  `json:"updated_at"`
	Steps      Steps      `json:"steps"`
	Budget     Budget     `json:"budget"`
}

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
	// Tasks is set for a plan, whose gates, criteria and verdicts are those of its review of the whole.
	Tasks []PlanTask `json:"tasks,omitempty"`
}

// Steps counts coder turns and reviews.
type Steps struct {
	loop.Steps
	Total int `json:"total"`
	Cap   int `json:"cap"`
}

// Budget is spend against the caps. Time is in seconds and cost in US dollars.
type Budget struct {
	TokenUsed int64   `json:"token_used"`
	TokenCap  int64   `json:"token_cap"`
	TimeUsed  float64 `json:"time_used"`
	TimeCap   float64 `json:"time_cap"`
	CostUsed  float64 `json:"cost_used"`
	// CostNotional is the part of CostUsed that a subscription covered.
	CostNotional float64 `json:"cost_notional"`
	CostComplete bool    `json:"cost_complete"`
	CostCap      float64 `json:"cost_cap"`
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

// Summary describes a checkpoint of this run.
func (r *Run) Summary(checkpoint Checkpoint) Summary {
	s := &checkpoint.State
	limits := s.Rules.Limits
	summary := Summary{
		FormatVersion: FormatVersion, RunID: r.Spec.ID, Title: r.Spec.Title(), Phase: s.Phase,
		Repository: r.Spec.Repo, Base: r.Spec.Base, StartedAt: r.Spec.Started, UpdatedAt: checkpoint.At,
		Steps: Steps{s.Steps, s.Steps.Total(), limits.Steps},
		Budget: Budget{
			TokenUsed: s.Usage.Tokens(), TokenCap: limits.Tokens, TimeUsed: s.Worked.Seconds(), TimeCap: limits.Time.Seconds(),
			CostUsed: s.Usage.CostUSD, CostNotional: s.Usage.NotionalUSD, CostComplete: !s.Usage.CostUnknown, CostCap: limits.Cost,
		},
	}
	if p := checkpoint.Plan; p != nil && len(p.Tasks) > 2 && strings.HasPrefix(strings.ToLower(summary.Title), "task "+strconv.Itoa(p.Tasks[0].Number)) {
		// A plan with no title of its own is more than its first task.
		summary.Title = p.Tasks[0].Title + ", and " + plural.Count(len(p.Tasks)-2, "more task")
	}
	summary.Outcome, summary.Status = OutcomeOf(s), r.status(s)
	branch := cmp.Or(s.Wip, s.Branch)
	summary.Branch, summary.Commit = branch.Name, branch.Commit
	return summary
}

// cause is why the run stopped, or "" while it has not: a stop counts once its branch is delivered.
func cause(s *loop.State) loop.Cause {
	if s.Stop == nil || !s.AtRest() {
		return ""
	}
	return s.Stop.Cause
}

// OutcomeOf is how a run in that state stands.
func OutcomeOf(s *loop.State) Outcome {
	switch cause(s) {
	case loop.Converged:
		return Converged
	case loop.Suspended:
		return Suspended
	case loop.StepCapped, loop.ResourceCapped, loop.Manual:
		return HardTerminated
	}
	return NonTerminal
}

func (r *Run) status(s *loop.State) string {
	switch c := cause(s); {
	case c == loop.StepCapped || c == loop.ResourceCapped:
		return "capped"
	case c == loop.Manual:
		return "cancelled"
	case c != "":
		return string(c)
	case r.Spec.Fleet != nil || r.Live():
		return "running"
	}
	return "paused"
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
	rec.PullRequest = done.PullRequest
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
	rec.Verification = verify(&rec, notes, judgment)
	rec.Assessment = assess(&rec, s, notes)
	var ratings []loop.Rating
	for _, verdict := range rec.OuterVerdicts {
		if verdict.Tree == rec.Tree && rates(&verdict.Ruling) {
			ratings = verdict.Criteria
		}
	}
	if rec.Criteria, err = r.criteria(s, judgment, ratings); err != nil || checkpoint.Plan == nil {
		return rec, err
	}
	return rec, r.addTasks(&rec, &checkpoint)
}

func (r *Run) enter(rec *Record, note loop.Note, at time.Time) {
	switch {
	case note.Contract != nil:
		rec.Blueprints = append(rec.Blueprints, BlueprintVersion{note.Contract.Version, note.Contract.Hash, r.BlueprintPath(note.Contract.Hash), at})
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

// Frozen returns the blueprint with that hash, with the coder's mapping added to its own.
func (r *Run) Frozen(hash string, mapping map[string][]string) (*blueprint.Blueprint, string, error) {
	text, err := r.Blueprint(hash)
	if err != nil {
		return nil, "", err
	}
	parsed, err := blueprint.Parse([]byte(text))
	if err != nil {
		return nil, "", err
	}
	for _, item := range parsed.Criteria {
		for _, name := range mapping[item.ID] {
			if !slices.Contains(parsed.Tests[item.ID], name) {
				parsed.Tests[item.ID] = append(parsed.Tests[item.ID], name)
			}
		}
	}
	return parsed, text, nil
}

// Listed prepares gate results for printing, so that scripts find lists where there is nothing.
func Listed(results []finding.GateResult) []finding.GateResult {
	for i := range results {
		results[i].Findings, results[i].Coverage = orEmpty(results[i].Findings), orEmpty(results[i].Coverage)
	}
	return orEmpty(results)
}

func orEmpty[T any](items []T) []T { return append([]T{}, items...) }
