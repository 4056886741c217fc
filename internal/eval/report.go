package eval

import (
	"github.com/dualring/dualring/internal/spend"
	"github.com/dualring/dualring/internal/stats"
)

// Report is a board's results, as people and their scripts read them.
type Report struct {
	FormatVersion int    `json:"format_version"`
	ID            string `json:"board_id"`
	Suite         string `json:"suite"`
	Kind          Kind   `json:"kind"`
	Verdict       Status `json:"verdict"`
	// Stopped says why the board has not finished.
	Stopped   string    `json:"stopped,omitempty"`
	Runs      int       `json:"runs"`
	Threshold float64   `json:"threshold"`
	Subjects  []Subject `json:"agents"`
	Judges    []Subject `json:"judges,omitempty"`
	Trials    Tally     `json:"trials"`
	// Usage is what this board spent, on trials and on judges.
	Usage spend.Usage `json:"usage"`
	Gates []Gate      `json:"gates"`
	Notes []string    `json:"notes"`
	// Problems are the trials and judgings that count neither way.
	Problems    []Problem    `json:"errors"`
	Comparisons []Comparison `json:"comparisons"`
	Inputs      []Input      `json:"inputs"`

	// Bundle is the first subject's lift, and Bundles every subject's.
	*Bundle
	Bundles     []Bundle     `json:"bundles,omitempty"`
	Agreement   []Agreement  `json:"judge_agreement,omitempty"`
	Compliance  []Compliance `json:"compliance,omitempty"`
	Performance []ArmResult  `json:"autonomy,omitempty"`
}

// Tally counts trials. Errors are among those that finished.
type Tally struct {
	Planned  int `json:"planned"`
	Finished int `json:"finished"`
	Errors   int `json:"errors"`
}

// Gate is one demand on a board.
type Gate struct {
	Subject string `json:"agent"`
	Name    string `json:"name"`
	Status  Status `json:"status"`
	Detail  string `json:"detail"`
}

// Problem is one error.
type Problem struct {
	Trial string `json:"trial"`
	Error string `json:"error"`
}

// Input says exactly what a case was.
type Input struct {
	Case   string `json:"case"`
	Prompt string `json:"prompt_hash"`
	Skill  string `json:"skill_hash,omitempty"`
	Rubric string `json:"rubric_hash,omitempty"`
}

// Comparison is A against B on the same cases.
type Comparison struct {
	What string `json:"what"`
	A    string `json:"a"`
	B    string `json:"b"`
	// Test is fisher, mcnemar or paired-t.
	Test string `json:"test"`
	// Difference is A less B, averaged over the cases.
	Difference stats.Mean `json:"difference"`
	P          *float64   `json:"p,omitempty"`
}
