package record

import (
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// Judgment is what the gates said of one tree.
type Judgment struct {
	Gates       []finding.GateResult `json:"gates"`
	Criteria    map[string]bool      `json:"criteria,omitempty"`
	TestChanges []string             `json:"test_changes,omitempty"`
	HeldOut     bool                 `json:"held_out,omitempty"`
	Mutated     bool                 `json:"mutated,omitempty"`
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
