package record

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/plural"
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
	if summary.Outcome == Converged {
		branch = s.Branch
	}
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
