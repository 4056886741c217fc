// Package gates judges a snapshot with deterministic checks.
package gates

import (
	"context"
	"slices"
	"time"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/tree"
)

// Options is what the gates need for one run or one check.
type Options struct {
	Trees tree.Store
	// Proc confines what it runs to the checkouts, Scratch and tool caches, if the sandbox is on.
	Proc proc.Runner
	// Env is the environment for tools, already without provider keys.
	Env  []string
	Base tree.ID
	// Subdir is the folder of a monorepo that the run is about, or "".
	Subdir string
	// Origin is the user's checkout, from which no code may be imported.
	Origin   string
	Settings Settings
	// StateDir keeps this run's logs and judgments, and CacheDir what other runs may reuse.
	// Tools can reach neither. Scratch is the temporary folder that they may write.
	StateDir, CacheDir, Scratch string
	// Temp is their TMPDIR, if that is not Scratch. HomePaths are paths of the user's that their private home has too.
	Temp      string
	HomePaths []string
	// Denied, if set, finds a refusal by the sandbox in a tool's output, and names the setting that lifts it.
	Denied func(output string) string
	// Ignores, if set, reports whether git ignores a file of Origin.
	Ignores func(ctx context.Context, file string) bool
	// Holdout is a folder of held-out tests to lay over the tree, or "". Tools cannot read it there.
	Holdout string
	// Grace is the part of a gate's time limit that does not come from its time on the base.
	// MutationBudget is the time that mutation may take. Zero is the default for each.
	Grace, MutationBudget time.Duration
}

// Settings are the user's choices about gates.
type Settings struct {
	Detect   bool
	Mutation bool
	// TDD off lets a command gate stand in for tests, and criteria go unmapped.
	TDD bool
	// Skip names checks that are reported as not run, and never block.
	Skip []string
	// Setup, and the project's own commands for the CleanRoom, are detected when nil.
	Setup, CleanRoom []string
	Services         Services
	Commands         []Command
}

// Services are shell commands that manage what tests need, such as a database.
type Services struct{ Up, Reset, Down string }

// Command is a gate that the shell runs.
type Command struct {
	Name, Run string
	// JUnit and SARIF name reports that the command writes.
	JUnit, SARIF string
	// Exclusive commands run one at a time on a host.
	Exclusive bool
}

// Mode is the question put to the gates.
type Mode string

// The modes.
const (
	// Green asks whether the tree may be delivered.
	Green Mode = "green"
	// Red asks whether the tree's new tests fail without the change, for the right reason.
	Red Mode = "red"
	// Quick is Green, and also proves that a new or mapped test fails without the tree's product code.
	Quick Mode = "quick"
)

// Request asks for one judgment.
type Request struct {
	Mode Mode
	Tree tree.ID
	// Frozen holds the tests and support files as they were frozen: the base, or the RED tree.
	// When RED is reopened it is the earlier RED tree, whose own tests may then change.
	Frozen tree.ID
	// Reopened is set for a Red request on a tree that already holds product work.
	Reopened bool
	// Within, if set, is a tree whose changed files are the only ones that Tree may change.
	Within tree.ID
	// Blueprint has Tests filled with RED's mapping too. It is nil for a check without one.
	Blueprint *blueprint.Blueprint
	// Allowed adds to the blueprint's "Test Changes".
	Allowed []blueprint.TestChange
	// Pinned paths, such as the blueprint's copy and the design reference, must stay as in Base.
	Pinned []string
	// Origin, if set, is where the work began, when the base already holds some of it.
	Origin tree.ID
	// AllowEmpty lets a tree equal to the base pass, as a check does and a run does not.
	AllowEmpty bool
	// WeakTestsStand is a person's ruling that a test which notices no planted fault only warns.
	WeakTestsStand bool
	// Folder, if set, is where the tree was written.
	Folder Folder `json:"-"`
}

func (r Request) testChanges() []blueprint.TestChange {
	if r.Blueprint == nil {
		return r.Allowed
	}
	return slices.Concat(r.Blueprint.TestChanges, r.Allowed)
}

// Report is the gates' judgment.
type Report struct {
	// Tier is the first tier with a blocker, or finding.TierGreen.
	Tier finding.Tier `json:"tier"`
	// Results has every gate. A required gate that could not run carries a blocker.
	Results []finding.GateResult `json:"results"`
	// Criteria says for each mapped criterion whether all of its tests passed.
	Criteria map[string]bool `json:"criteria,omitempty"`
	// Broken says, with the cure, that the environment is at fault and no coder could help.
	Broken string `json:"broken,omitempty"`
	// RedTree answers a Red request that passed: the new tests without the change. It is the tree to freeze.
	RedTree tree.ID `json:"red_tree,omitempty"`
	// Failing is how the mapped tests fail on RedTree.
	Failing []finding.Finding `json:"failing,omitempty"`
	// ReopenRed is set when only changing a frozen RED test can cure a blocker.
	ReopenRed bool `json:"reopen_red,omitempty"`
	// TestChanges lists the files in which the base's tests, data or settings changed, and NeedLeave those whose change needs permission.
	TestChanges []string `json:"test_changes,omitempty"`
	NeedLeave   []string `json:"need_leave,omitempty"`
	// Gaps name, in phrases for people, what was not verified though no gate is missing.
	Gaps []string `json:"gaps,omitempty"`
	// Untested is set when only the clean room can run the project's tests, and Mended when the base has failing tests and the tree none.
	Untested bool `json:"untested,omitempty"`
	Mended   bool `json:"mended,omitempty"`
	// HeldOut says that held-out tests ran on this tree, and Mutated that a test was seen to notice a planted fault.
	HeldOut bool `json:"held_out,omitempty"`
	Mutated bool `json:"mutated,omitempty"`
}
