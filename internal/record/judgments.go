package record

import (
	"fmt"
	"strings"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/prompt"
	"github.com/dualring/dualring/internal/tree"
)

// Judgment is what the gates said of one tree.
type Judgment struct {
	Gates       []finding.GateResult `json:"gates"`
	Criteria    map[string]bool      `json:"criteria,omitempty"`
	TestChanges []string             `json:"test_changes,omitempty"`
	HeldOut     bool                 `json:"held_out,omitempty"`
	Mutated     bool                 `json:"mutated,omitempty"`
	Gaps        []string             `json:"gaps,omitempty"`
	// Project is set for the baseline.
	Project prompt.Project `json:"project,omitzero"`
}

// BaselineKey stands for the baseline where a judgment's tree is asked for.
const BaselineKey tree.ID = "baseline"

// SaveJudgment replaces the judgment of a tree.
func (r *Run) SaveJudgment(id tree.ID, judgment Judgment) error {
	return WriteJSON(r.path("judgments", string(id)+".json"), judgment)
}

// Judgment returns the last judgment of a tree, which is empty if there was none.
func (r *Run) Judgment(id tree.ID) (Judgment, error) {
	return readIfThere[Judgment](r.path("judgments", string(id)+".json"))
}

// Ignored is the source files that the coder wrote, that git ignores, and that are therefore on no branch.
type Ignored struct {
	Files []string `json:"files"`
	// Store is the git directory that keeps them, under refs/ignored/.
	Store string `json:"store"`
}

func (r *Run) ignoredPath() string { return r.path("judgments", "ignored.json") }

// SaveIgnored replaces what is known of them.
func (r *Run) SaveIgnored(ignored Ignored) error {
	if len(ignored.Files) == 0 {
		return disk.Remove(r.ignoredPath())
	}
	return WriteJSON(r.ignoredPath(), ignored)
}

func (i Ignored) String() string {
	return fmt.Sprintf("git ignores these files that the coder wrote, so they are on no branch: %s. They are kept under refs/ignored/ in %s.", strings.Join(i.Files, ", "), i.Store)
}
