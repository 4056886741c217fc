// Package spend counts what agent calls use, and names the ways in which they fail.
package spend

import "fmt"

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

// Cost is the cost in words. It never shows an unknown cost as zero.
func (u Usage) Cost() string {
	text := fmt.Sprintf("$%.2f", u.CostUSD)
	switch {
	case u.CostUnknown && u.CostUSD == 0:
		return "cost unknown"
	case u.CostUnknown:
		text = "at least " + text
	}
	if u.NotionalUSD > 0 {
		text += fmt.Sprintf(" ($%.2f notional)", u.NotionalUSD)
	}
	return text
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
