// Package spend counts what agent calls use, and names the ways in which they fail.
package spend

import "time"

// Usage is what one call or many used.
type Usage struct {
	// InputTokens includes cache writes and excludes cache reads.
	InputTokens     int64   `json:"input_tokens"`
	OutputTokens    int64   `json:"output_tokens"`
	CacheReadTokens int64   `json:"cache_read_tokens,omitempty"`
	CostUSD         float64 `json:"cost_usd"`
	// NotionalUSD is the part of CostUSD that a subscription covered.
	NotionalUSD float64 `json:"notional_usd,omitempty"`
	// CostUnknown is set when some call's cost was not reported, so that CostUSD is a lower bound.
	CostUnknown bool `json:"cost_unknown,omitempty"`
}

// Tokens is what counts towards the token cap.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

// Billed is the cost that counts towards a cap: with or without what a subscription covered.
func (u Usage) Billed(notionalToo bool) float64 {
	if notionalToo {
		return u.CostUSD
	}
	return u.CostUSD - u.NotionalUSD
}

// Plus returns the sum.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		InputTokens:     u.InputTokens + v.InputTokens,
		OutputTokens:    u.OutputTokens + v.OutputTokens,
		CacheReadTokens: u.CacheReadTokens + v.CacheReadTokens,
		CostUSD:         u.CostUSD + v.CostUSD,
		NotionalUSD:     u.NotionalUSD + v.NotionalUSD,
		CostUnknown:     u.CostUnknown || v.CostUnknown,
	}
}

// Class decides what the loop does about a failed call.
type Class string

// The classes.
const (
	// RateLimited waits until the limit resets.
	RateLimited Class = "rate-limited"
	// Transient is a provider's passing fault, retried with backoff.
	Transient Class = "transient"
	// Fatal cannot pass by itself: a bad key, no credit, a missing program.
	Fatal Class = "fatal"
	// Crashed is any other failed attempt, such as a non-zero exit or a context overflow.
	Crashed Class = "crashed"
	// TimedOut was stopped by the watchdog for turn time or for silence.
	TimedOut Class = "timed-out"
	// Invalid finished, with an answer that cannot be used.
	Invalid Class = "invalid"
	// Capped was stopped because the run's budget ran out.
	Capped Class = "capped"
)

// Failure is why a call gave no usable answer.
type Failure struct {
	Class   Class  `json:"class"`
	Message string `json:"message"`
	// Cure tells a person what to do about it.
	Cure string `json:"cure,omitempty"`
	// ResetAt is when a rate limit ends, if the provider said.
	ResetAt time.Time `json:"reset_at,omitzero"`
}
