package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/combin"
)

func logChoose(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }

// Fisher is the two-sided p of Fisher's exact test for two independent rates.
func Fisher(a, b Rate) float64 {
	successes := a.K + b.K
	chance := func(k int) float64 {
		return math.Exp(logChoose(a.N, k) + logChoose(b.N, successes-k) - logChoose(a.N+b.N, successes))
	}
	// A table that is exactly as likely must count, whatever the rounding.
	seen, p := chance(a.K)*(1+1e-7), 0.0
	for k := max(0, successes-b.N); k <= min(a.N, successes); k++ {
		if c := chance(k); c <= seen {
			p += c
		}
	}
	return min(p, 1)
}

// McNemar is the two-sided p of the exact test, from the pairs in which only one side succeeded.
func McNemar(onlyFirst, onlySecond int) float64 {
	n, p := onlyFirst+onlySecond, 0.0
	for k := 0; k <= min(onlyFirst, onlySecond); k++ {
		p += 2 * math.Exp(logChoose(n, k)-float64(n)*math.Ln2)
	}
	return min(p, 1)
}

// Agreement counts the items that two judges marked.
type Agreement struct {
	Both       int `json:"both"`
	OnlyFirst  int `json:"only_first"`
	OnlySecond int `json:"only_second"`
	Neither    int `json:"neither"`
}

// Add counts one item.
func (a *Agreement) Add(first, second bool) {
	switch {
	case first && second:
		a.Both++
	case first:
		a.OnlyFirst++
	case second:
		a.OnlySecond++
	default:
		a.Neither++
	}
}

// Total is the number of items.
func (a Agreement) Total() int { return a.Both + a.OnlyFirst + a.OnlySecond + a.Neither }

// Kappa is Cohen's. It is nil where chance alone would give full agreement.
func (a Agreement) Kappa() *float64 {
	n, first, second := a.Total(), a.Both+a.OnlyFirst, a.Both+a.OnlySecond
	byChance := first*second + (n-first)*(n-second)
	if byChance == n*n {
		return nil
	}
	return new(float64(n*(a.Both+a.Neither)-byChance) / float64(n*n-byChance))
}
