package finding

// Tier orders gates from cheap to dear. Judging stops at the first tier with a blocker.
type Tier int

// The tiers. TierGreen is past the last: nothing blocks.
const (
	TierIntegrity Tier = iota + 1
	TierFast
	TierBuild
	TierTests
	// TierDeep runs only on a tree whose tests pass: held-out tests, mutation, audits.
	TierDeep
	TierGreen
)

// Status is what became of one gate.
type Status string

// The statuses. A check that could not run is NotRun, never Passed.
const (
	Passed Status = "passed"
	Failed Status = "failed"
	NotRun Status = "not-run"
)

// GateResult is one gate's judgment of one tree.
type GateResult struct {
	Gate   string `json:"gate"`
	Status Status `json:"status"`
	// Required gates block when they cannot run.
	Required bool `json:"required"`
	// Reason says why a gate did not run.
	Reason   string    `json:"reason,omitempty"`
	Findings []Finding `json:"findings"`
	// Coverage says in sentences what was and was not checked.
	Coverage []string `json:"coverage"`
	// Commands are the project's own that passed.
	Commands []string `json:"commands,omitempty"`
	Seconds  float64  `json:"seconds"`
}
