package loop

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Limits are the breakers' thresholds and the caps. A zero cap on time, cost or tokens is no cap.
type Limits struct {
	SameFailure int           `json:"same_failure"`
	Inner       int           `json:"inner"`
	Steps       int           `json:"steps"`
	Time        time.Duration `json:"time"`
	Cost        float64       `json:"cost"`
	// CapNotional counts a subscription's notional cost too. It is set when a person chose the cap.
	CapNotional bool          `json:"cap_notional,omitempty"`
	Tokens      int64         `json:"tokens"`
	Turn        time.Duration `json:"turn"`
	Idle        time.Duration `json:"idle"`
}

// DefaultLimits are the limits when no setting says otherwise.
func DefaultLimits() Limits {
	return Limits{
		SameFailure: 3, Inner: 8, Steps: 200, Time: 2 * time.Hour, Cost: 20, Tokens: 10_000_000,
		Turn: 45 * time.Minute, Idle: 10 * time.Minute,
	}
}

// Caps are those that a person asks for. A zero one is left as it is.
type Caps struct {
	Steps  int           `json:"steps,omitempty"`
	Time   time.Duration `json:"time,omitempty"`
	Cost   float64       `json:"cost,omitempty"`
	Tokens int64         `json:"tokens,omitempty"`
}

// Over returns the limits with these caps.
func (c Caps) Over(l Limits) Limits {
	l.Steps, l.Time, l.Tokens = cmp.Or(c.Steps, l.Steps), cmp.Or(c.Time, l.Time), cmp.Or(c.Tokens, l.Tokens)
	l.Cost, l.CapNotional = cmp.Or(c.Cost, l.Cost), l.CapNotional || c.Cost > 0
	return l
}

// Allowance is what an agent call may still use before it is stopped. Zero is no limit.
type Allowance struct {
	Time        time.Duration `json:"time,omitempty"`
	Cost        float64       `json:"cost,omitempty"`
	CapNotional bool          `json:"cap_notional,omitempty"`
	Tokens      int64         `json:"tokens,omitempty"`
}

// Allowance is what is left under the caps, shared among calls that run at once.
func (s *State) Allowance(calls int) Allowance {
	limits := s.Rules.Limits
	left := Allowance{CapNotional: limits.CapNotional}
	if limits.Time > 0 {
		left.Time = max(limits.Time-s.Worked, 1)
	}
	if limits.Cost > 0 {
		left.Cost = max(limits.Cost-s.Usage.Billed(limits.CapNotional), 1e-9) / float64(calls)
	}
	if limits.Tokens > 0 {
		left.Tokens = max((limits.Tokens-s.Usage.Tokens())/int64(calls), 1)
	}
	return left
}

// Gauge is one cap and how much of it is used.
type Gauge struct {
	// Name is steps, time, cost or tokens, as in the flag --max-….
	Name string
	// Share is the part that is used, and zero where there is no cap.
	Share float64
	Text  string
}

// Cause is how a run ends when this cap is reached. Only steps measure capability.
func (g Gauge) Cause() Cause {
	if g.Name == "steps" {
		return StepCapped
	}
	return ResourceCapped
}

// Fullest is the cap of which most is used.
func (s *State) Fullest() Gauge { return fullest(s.Gauges()) }

func fullest(gauges []Gauge) Gauge {
	return slices.MaxFunc(gauges, func(a, b Gauge) int { return cmp.Compare(a.Share, b.Share) })
}

// Gauges lists the four caps.
func (s *State) Gauges() []Gauge {
	limits := s.Rules.Limits
	gauge := func(name string, used, limit float64, show func(float64) string) Gauge {
		if limit == 0 {
			return Gauge{name, 0, show(used) + ", no cap"}
		}
		// Sums of cents fall a hair short of the cap that they equal.
		return Gauge{name, used/limit + 1e-9, show(used) + " of " + show(limit)}
	}
	count := func(n float64) string { return fmt.Sprintf("%.0f", n) }
	return []Gauge{
		gauge("steps", float64(s.Steps.Total()), float64(limits.Steps), count),
		gauge("time", float64(s.Worked), float64(limits.Time), func(n float64) string { return time.Duration(n).Round(time.Second).String() }),
		gauge("cost", s.Usage.Billed(limits.CapNotional), limits.Cost, func(n float64) string { return fmt.Sprintf("$%.2f", n) }),
		gauge("tokens", float64(s.Usage.Tokens()), float64(limits.Tokens), count),
	}
}

// past returns the first cap that is used up to the given share.
func (s *State) past(share float64) (Gauge, bool) {
	for _, gauge := range s.Gauges() {
		if gauge.Share >= share {
			return gauge, true
		}
	}
	return Gauge{}, false
}

// Exhausted reports whether a call that has spent this much must stop.
func (a Allowance) Exhausted(spent Spent) bool {
	cost := spent.Usage.Billed(a.CapNotional)
	return a.Time > 0 && spent.Worked >= a.Time || a.Cost > 0 && cost >= a.Cost || a.Tokens > 0 && spent.Usage.Tokens() >= a.Tokens
}
