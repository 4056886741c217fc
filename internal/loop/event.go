package loop

import (
	"time"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/tree"
)

// Event is what became of an action, or a person's decision.
type Event interface {
	// answers reports whether the event can follow the pending action.
	answers(pending Action) bool
	apply(m *machine)
}

// Spent is what an action used, failed attempts included.
type Spent struct {
	Usage  spend.Usage   `json:"usage,omitzero"`
	Worked time.Duration `json:"worked,omitempty"`
}

// Prepared answers Prepare.
type Prepared struct {
	Spent
	Base tree.ID `json:"base"`
	// Merged is the tree that a merge starts from, with Conflicts still marked in it.
	Merged    tree.ID           `json:"merged,omitempty"`
	Conflicts []finding.Finding `json:"conflicts,omitempty"`
	Origin    tree.ID           `json:"origin,omitempty"`
	// Summary says what the gates found on the base.
	Summary string `json:"summary"`
	// Broken says why no run could succeed here.
	Broken string `json:"broken,omitempty"`
}

// Planned answers Plan.
type Planned struct {
	Spent
	Failure *spend.Failure `json:"failure,omitempty"`
	Hash    string         `json:"hash,omitempty"`
}

// Revised answers Permit and Revise.
type Revised struct {
	Spent
	Failure *spend.Failure `json:"failure,omitempty"`
	// Hash names the blueprint's next version, if there is one.
	Hash string `json:"hash,omitempty"`
	// Allowed is set when that version only allows these test changes.
	Allowed []string `json:"allowed,omitempty"`
	Reason  string   `json:"reason,omitempty"`
}

// Frozen answers Freeze.
type Frozen struct {
	Contract Contract `json:"contract"`
	// Failing is how the mapped tests fail on the base.
	Failing []finding.Finding `json:"failing,omitempty"`
	// OnlyAllowsMore is set when the version adds nothing but test changes, and FreesRedTests when they reach what RED froze.
	OnlyAllowsMore bool `json:"only_allows_more,omitempty"`
	FreesRedTests  bool `json:"frees_red_tests,omitempty"`
}

// Coded answers Code.
type Coded struct {
	Spent
	Failure   *spend.Failure      `json:"failure,omitempty"`
	Blocked   string              `json:"blocked,omitempty"`
	Tests     map[string][]string `json:"tests,omitempty"`
	HooksLive bool                `json:"hooks_live,omitempty"`
	// Request is the frozen files that the coder asks to change.
	Request []blueprint.TestChange `json:"request,omitempty"`
	// Refactor, if set, is the coder's word on whether the task leaves behaviour as it is.
	Refactor *bool `json:"refactor,omitempty"`
	Words    Words `json:"words,omitzero"`
	// FoldedBytes is the size of the prompt, less the blueprint.
	FoldedBytes int `json:"folded_bytes"`
}

// Snapshotted answers Snapshot.
type Snapshotted struct {
	Spent
	Tree tree.ID `json:"tree"`
}

// Judged answers Judge.
type Judged struct {
	Spent
	Tree  tree.ID `json:"tree"`
	Score Score   `json:"score"`
	// Findings are the first blockers, or after a RED that passed, how the new tests fail.
	Findings []finding.Finding `json:"findings,omitempty"`
	// Fingerprints and Subjects cover more blockers than Findings does, in the same order.
	Fingerprints []string `json:"fingerprints,omitempty"`
	Subjects     []string `json:"subjects,omitempty"`
	// Partial is set when Subjects does not cover every blocker.
	Partial   bool    `json:"partial,omitempty"`
	Broken    string  `json:"broken,omitempty"`
	RedTree   tree.ID `json:"red_tree,omitempty"`
	ReopenRed bool    `json:"reopen_red,omitempty"`
	// Formatted comes with a green tree: see Trees.
	Formatted tree.ID `json:"formatted,omitempty"`
	// Untested is set when only the clean room can run the tests.
	Untested bool `json:"untested,omitempty"`
}

// Confirmed answers Confirm with what the clean room made of a green tree.
type Confirmed Judged

// Answer is one reviewer's reply on one part of the diff.
type Answer struct {
	Spent
	Seat    int            `json:"seat"`
	Failure *spend.Failure `json:"failure,omitempty"`
	Review  Review         `json:"review,omitzero"`
	// Parts is how many parts the diff has.
	Parts int `json:"parts"`
}

// Reviewed answers Ask, with an Answer for each open seat.
type Reviewed struct {
	Answers []Answer
	// CleanRoom is set if the state asked for it.
	CleanRoom *Confirmed
}

// Restored answers Restore.
type Restored struct {
	Spent
	// Lost names the files whose changes were undone.
	Lost []string `json:"lost,omitempty"`
}

// Waited answers Wait.
type Waited struct{}

// Halted answers Halt, with what the stopped action had spent.
type Halted struct{ Spent }

// Delivered answers Deliver.
type Delivered struct {
	Branch Branch   `json:"branch"`
	Moved  *Moved   `json:"moved,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// Faulted answers any action that dualring itself could not carry out, as on a full disk.
// Spent is what its agents had used by then.
type Faulted struct {
	Spent
	Message string
}

func (Prepared) answers(a Action) bool    { return a == Prepare }
func (Planned) answers(a Action) bool     { return a == Plan }
func (Revised) answers(a Action) bool     { return a == Permit || a == Revise }
func (Frozen) answers(a Action) bool      { return a == Freeze }
func (Coded) answers(a Action) bool       { return a == Code }
func (Snapshotted) answers(a Action) bool { return a == Snapshot }
func (Judged) answers(a Action) bool      { return a == Judge }
func (Confirmed) answers(a Action) bool   { return a == Confirm }
func (Reviewed) answers(a Action) bool    { return a == Ask }
func (Restored) answers(a Action) bool    { return a == Restore }
func (Waited) answers(a Action) bool      { return a == Wait }
func (Halted) answers(a Action) bool      { return a == Halt }
func (Delivered) answers(a Action) bool   { return a == Deliver }
func (Faulted) answers(a Action) bool     { return a != Await && a != End && a != Approve }
