// Package loop decides what a run does next. It is pure: no I/O, clock, randomness or Temporal.
//
// A State always holds one pending Action. The caller carries it out and hands what happened to
// Step, which sets the next. A State survives JSON, and its size does not grow with the run.
package loop

import (
	"cmp"
	"time"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/tree"
)

// Phase is the part of the loop that a run is in.
type Phase string

// The phases.
const (
	PhaseBaseline Phase = "baseline"
	PhasePlan     Phase = "plan"
	PhaseRed      Phase = "red"
	PhaseGreen    Phase = "green"
	PhaseRefactor Phase = "refactor"
)

// Action is what the caller must do next.
type Action string

// The actions, each with the event that answers it.
const (
	Prepare  Action = "prepare"  // Prepared
	Plan     Action = "plan"     // Planned
	Approve  Action = "approve"  // Decision
	Permit   Action = "permit"   // Revised
	Revise   Action = "revise"   // Revised
	Freeze   Action = "freeze"   // Frozen
	Code     Action = "code"     // Coded
	Snapshot Action = "snapshot" // Snapshotted
	Judge    Action = "judge"    // Judged
	Confirm  Action = "confirm"  // Confirmed
	Ask      Action = "ask"      // Reviewed
	Restore  Action = "restore"  // Restored
	Wait     Action = "wait"     // Waited
	Halt     Action = "halt"     // Halted
	Deliver  Action = "deliver"  // Delivered
	Await    Action = "await"    // Decision
	End      Action = "end"      // none, though a Decision can reopen a converged or capped run
	// Coordinate is a plan's one action: package plan decides its steps.
	Coordinate Action = "coordinate"
)

// CallsAgent reports whether the action is a call of a model.
func (a Action) CallsAgent() bool {
	return a == Plan || a == Permit || a == Revise || a == Code || a == Ask
}

// Part is a run's place in a plan, or "" for a run that stands alone.
type Part string

// The parts.
const (
	// PartSplit only has the planner write the plan.
	PartSplit Part = "split"
	PartTask  Part = "task"
	// PartMerge starts from a task's result, merged. It needs a review only if it needs a coder.
	PartMerge Part = "merge"
	// PartWhole starts from all of the tasks, and is reviewed against the plan's own base.
	PartWhole Part = "whole"
)

// Voice is an agent in a role.
type Voice struct {
	Name   string `json:"name"`
	Family string `json:"family"`
}

// UnknownFamily is the family of an agent whose settings name neither a family nor a model that we know.
const UnknownFamily = "unknown"

// OtherFamilies reports whether two families are known to differ. An unknown one could be any.
func OtherFamilies(a, b string) bool {
	known := func(family string) bool { return family != "" && family != UnknownFamily }
	return known(a) && known(b) && a != b
}

// Rules are fixed when a run starts, except that a person may change the caps.
type Rules struct {
	Limits   Limits `json:"limits"`
	TDD      bool   `json:"tdd"`
	Refactor bool   `json:"refactor"`
	Quick    bool   `json:"quick,omitempty"`
	Part     Part   `json:"part,omitempty"`
	// Approve has a person accept the planner's blueprint before it freezes.
	Approve     bool    `json:"approve,omitempty"`
	Coder       Voice   `json:"coder"`
	Reviewer    Voice   `json:"reviewer"`
	Challengers []Voice `json:"challengers,omitempty"`
}

// Contract is what the loop needs to know of the frozen blueprint. The text stays in a file.
type Contract struct {
	Hash    string         `json:"hash"`
	Version string         `json:"version"`
	Kind    blueprint.Kind `json:"kind"`
	Small   bool           `json:"small,omitempty"`
	// Rated is every use case and criterion.
	Rated []string `json:"rated"`
	// CriteriaHash changes when a revision changes what the tests must prove.
	CriteriaHash string `json:"criteria_hash"`
	VisualStrict bool   `json:"visual_strict,omitempty"`
	// FailsOnBase says that every criterion maps to existing tests, and one of those fails on the base.
	FailsOnBase bool `json:"fails_on_base,omitempty"`
	// FromTask marks a quick run's blueprint, which is only the task as it was given.
	FromTask bool `json:"from_task,omitempty"`
}

// Proof is the path by which tests prove the work.
type Proof string

// The proofs.
const (
	ProofRed      Proof = "red"              // new tests failed before they froze
	ProofExisting Proof = "existing-tests"   // a mapped test already failed on the base
	ProofQuick    Proof = "quick"            // a test written with the fix fails without it
	ProofPreserve Proof = "preserve"         // all that passed still passes
	ProofClaimed  Proof = "claimed-refactor" // as ProofPreserve, on the coder's word in a quick run
	ProofTests    Proof = "tests-only"       // product code is frozen, and the new tests are measured
	ProofParts    Proof = "parts"            // each task of a plan was proven in a run of its own
	ProofNone     Proof = "tdd-off"
)

// Trees are the snapshots that matter to the loop.
type Trees struct {
	Base tree.ID `json:"base"`
	// Origin is, for the review of a whole plan, the plan's base.
	Origin tree.ID `json:"origin,omitempty"`
	// Merged is the tree that a merge started from.
	Merged tree.ID `json:"merged,omitempty"`
	// Current is the latest snapshot of the coder's folder.
	Current tree.ID `json:"current"`
	// Frozen holds the frozen tests: the base, or the RED tree.
	Frozen tree.ID `json:"frozen"`
	// Part is an accepted part of the work, after a degrade.
	Part tree.ID `json:"part,omitempty"`
	// Shipped is what the run's branch holds, once it has converged.
	Shipped tree.ID `json:"shipped,omitempty"`
	// Refrozen is set when RED has frozen tests that Shipped lacks.
	Refrozen bool `json:"refrozen,omitempty"`
	// Judged is the last tree that the gates saw, and Green the last that they passed.
	Judged tree.ID `json:"judged,omitempty"`
	Green  tree.ID `json:"green,omitempty"`
	// Formatted is what Green's diff starts from: the base, with dualring's own formatting done.
	Formatted tree.ID `json:"formatted,omitempty"`
	// Clean has the last tree that passed in the clean room, and Passed if that has.
	Clean []tree.ID `json:"clean,omitempty"`
	// Passed has green gates, a valid pass and no open challenge.
	Passed    tree.ID `json:"passed,omitempty"`
	Best      tree.ID `json:"best,omitempty"`
	BestScore Score   `json:"best_score,omitzero"`
	// Restore is the pending restore's target.
	Restore tree.ID `json:"restore,omitempty"`
}

// Steps counts coder turns and reviews.
type Steps struct {
	Inner int `json:"inner"`
	Outer int `json:"outer"`
}

// Total is what the step cap limits.
func (s Steps) Total() int { return s.Inner + s.Outer }

// Branch is a delivery.
type Branch struct {
	Name   string `json:"name"`
	Commit string `json:"commit"`
}

// Moved is how far the base's branch had gone on when a converged branch was delivered.
type Moved struct {
	Branch  string `json:"branch"`
	Commits int    `json:"commits"`
	// Conflicts are the first files in which a merge would stop.
	Conflicts []string `json:"conflicts,omitempty"`
}

// State is all that a run knows.
type State struct {
	Rules Rules `json:"rules"`
	// Seq numbers the pending action. An action that is done twice has one Seq.
	Seq  int    `json:"seq"`
	Next Action `json:"next"`
	// Told counts the notes so far.
	Told int `json:"told"`
	// Then follows a pending Snapshot or Wait.
	Then      Action    `json:"then,omitempty"`
	WaitUntil time.Time `json:"wait_until,omitzero"`
	// Interrupted is the Seq of the action that a pending Halt stops.
	Interrupted int   `json:"interrupted,omitempty"`
	Phase       Phase `json:"phase"`

	// Draft is the hash of a blueprint that waits to be frozen.
	Draft    string   `json:"draft,omitempty"`
	Contract Contract `json:"contract,omitzero"`
	Proof    Proof    `json:"proof,omitempty"`
	// Mapping is the coder's mapping of criteria to tests, on top of the blueprint's.
	Mapping map[string][]string `json:"mapping,omitempty"`
	// Reopened is set while RED runs again over product work, and Reopenings counts that.
	Reopened   bool `json:"reopened,omitempty"`
	Reopenings int  `json:"reopenings,omitempty"`
	Refactored bool `json:"refactored,omitempty"`
	// WeakTestsStand is a person's ruling that a test which notices no planted fault is only a warning.
	WeakTestsStand bool `json:"weak_tests_stand,omitempty"`
	// CleanRoomFirst has the clean room run before the review, and not beside it.
	CleanRoomFirst bool `json:"clean_room_first,omitempty"`
	// ProofUnrun is set when the tests were only seen not to build without the change.
	ProofUnrun bool `json:"proof_unrun,omitempty"`
	// Unheard is set while no coder turn has started since a person's last note.
	Unheard bool `json:"unheard,omitempty"`
	// Unplanned is set while the planner has not been shown that note.
	Unplanned bool `json:"unplanned,omitempty"`
	// Delegated is set while no person has written the blueprint, so that the planner may allow test changes.
	Delegated bool `json:"delegated,omitempty"`
	// Request is the test changes that the coder's last turn asked for, and Denials counts refused requests in a row.
	Request []blueprint.TestChange `json:"request,omitempty"`
	Denials int                    `json:"denials,omitempty"`
	// Reprove is set once the tests that failed first may be edited, so that they must fail without the change again.
	Reprove bool `json:"reprove,omitempty"`

	Trees  Trees  `json:"trees"`
	Words  Words  `json:"words,omitzero"`
	Inner  Inner  `json:"inner"`
	Outer  Outer  `json:"outer"`
	Memory Memory `json:"memory"`
	Retry  Retry  `json:"retry,omitzero"`

	Steps   Steps         `json:"steps"`
	Usage   spend.Usage   `json:"usage"`
	Worked  time.Duration `json:"worked"`
	Tallies []Tally       `json:"tallies,omitempty"`

	Stop *Stop `json:"stop,omitempty"`
	// Branch is the converged branch, and Wip the branch of unfinished work.
	Branch Branch `json:"branch,omitzero"`
	Wip    Branch `json:"wip,omitzero"`
	Moved  *Moved `json:"moved,omitempty"`
	// Converged is the run as it was before the follow-up that is under way.
	Converged *State `json:"converged,omitempty"`
}

// Start returns a new run. blueprintHash is empty when the planner must write the blueprint.
func Start(rules Rules, blueprintHash string) State {
	if rules.Quick {
		rules.Challengers, rules.Refactor = nil, false
	}
	return State{Rules: rules, Seq: 1, Next: Prepare, Phase: PhaseBaseline, Draft: blueprintHash}
}

// AtRest reports whether nothing happens until a person acts.
func (s *State) AtRest() bool { return s.Next == Await || s.Next == End || s.Next == Approve }

// Start is the tree that this stretch of work began from, and which it must change.
func (t Trees) Start() tree.ID { return cmp.Or(t.Shipped, t.Origin, t.Base) }

// Score is how far a tree got through the gates.
type Score struct {
	Tier     finding.Tier `json:"tier"`
	Blockers int          `json:"blockers"`
}

// beats reports whether a is progress over b: a deeper tier, or fewer blockers in the same one.
func (a Score) beats(b Score) bool {
	return a.Tier > b.Tier || a.Tier == b.Tier && a.Blockers < b.Blockers
}

// Describe says in a few words what the proof demands.
func (p Proof) Describe() string {
	return map[Proof]string{
		ProofRed:      "new tests must fail first, and then pass",
		ProofExisting: "a mapped test fails on the base, and must pass",
		ProofQuick:    "a test written with the fix must fail without it",
		ProofPreserve: "all that passed must still pass",
		ProofClaimed:  "the coder says that behaviour stays the same, so all that passed must still pass",
		ProofTests:    "product code is frozen, and the new tests are measured",
		ProofParts:    "the tasks' own tests, and all that passed, must still pass",
		ProofNone:     "TDD is off, so no test has to fail first",
	}[p]
}

// FailsFirst reports whether a test is seen to fail without the change.
func (p Proof) FailsFirst() bool { return p == ProofRed || p == ProofExisting || p == ProofQuick }

// Describe is the action in a few words.
func (a Action) Describe() string {
	return map[Action]string{
		Prepare: "prepare the workspace and run the baseline", Plan: "run the planner", Approve: "wait for approval",
		Permit: "have the planner rule on test changes", Revise: "have the planner weigh the note",
		Freeze: "freeze the blueprint", Code: "run the coder", Snapshot: "take a snapshot", Judge: "run the gates",
		Confirm: "run the clean room", Ask: "run the review", Restore: "restore a snapshot", Wait: "wait", Halt: "stop the agent",
		Deliver: "deliver the branch", Await: "wait for a person", End: "end", Coordinate: "see the plan's tasks through",
	}[a]
}
