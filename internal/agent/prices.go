package agent

import (
	"strings"

	"github.com/dualring/dualring/internal/spend"
)

// cost prices cache writes as plain input.
func (p Prices) cost(u spend.Usage) float64 {
	return (float64(u.InputTokens)*p.Input + float64(u.OutputTokens)*p.Output + float64(u.CacheReadTokens)*p.CacheRead) / 1e6
}

// priced gives usage whose cost nobody reported the cost at these prices, or marks it unknown if they are nil.
func (p *Prices) priced(u spend.Usage) spend.Usage {
	u.CostUnknown = p == nil
	if p != nil {
		u.CostUSD = p.cost(u)
	}
	return u
}

// claudeFloors are the lowest list prices in each line of models, as Claude Code 2.1.328 has them. It
// reports cost only when a turn ends, so these give a lower bound while one runs, or if it is cut short.
var claudeFloors = map[string]Prices{
	"claude-sonnet": {Input: 2, Output: 10, CacheRead: 0.1},
	"claude-opus":   {Input: 4, Output: 20, CacheRead: 0.2},
	"claude-fable":  {Input: 8, Output: 40, CacheRead: 0.2},
	"claude-mythos": {Input: 8, Output: 40, CacheRead: 0.2},
}

func claudeCostAtLeast(model string, u spend.Usage) float64 {
	for line, prices := range claudeFloors {
		if strings.Contains(model, line) {
			return prices.cost(u)
		}
	}
	return 0
}
