// Package stats holds the estimates and tests that evals report. Every interval is at 95%.
package stats

import (
	"fmt"
	"math"
)

const z = 1.959963984540054

// Interval is a confidence interval.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Rate is K successes in N tries, with its Wilson interval. With no tries, Value is nil.
type Rate struct {
	K     int      `json:"k"`
	N     int      `json:"n"`
	Value *float64 `json:"rate"`
	Interval
}

// Wilson gives the rate of independent tries.
func Wilson(k, n int) Rate { return Clustered(k, n, n) }

// Clustered gives the rate of tries that repeat fewer units, such as tasks. Repeats are not
// independent, so the interval is that of one try to a unit.
func Clustered(k, n, units int) Rate {
	if n == 0 {
		return Rate{Interval: Interval{0, 1}}
	}
	p, size := float64(k)/float64(n), float64(units)
	centre, spread, scale := p+z*z/(2*size), z*math.Sqrt(p*(1-p)/size+z*z/(4*size*size)), 1+z*z/size
	rate := Rate{K: k, N: n, Value: &p, Interval: Interval{(centre - spread) / scale, (centre + spread) / scale}}
	// Rounding would leave these a hair off.
	if k == 0 {
		rate.Low = 0
	}
	if k == n {
		rate.High = 1
	}
	return rate
}

func (r Rate) String() string {
	if r.Value == nil {
		return "0/0"
	}
	return fmt.Sprintf("%d/%d %.0f%% [%.0f, %.0f]", r.K, r.N, *r.Value*100, r.Low*100, r.High*100)
}

// PassAt is the chance that at least one of k tries succeeds, from c successes in n. It is undefined when n < k.
func PassAt(n, c, k int) (chance float64, defined bool) {
	none, defined := PassAll(n, n-c, k)
	return 1 - none, defined
}

// PassAll is the chance that all of k tries succeed, from c successes in n. It is undefined when n < k.
func PassAll(n, c, k int) (chance float64, defined bool) {
	if n < k {
		return 0, false
	}
	chance = 1
	for i := range k {
		chance *= float64(max(c-i, 0)) / float64(n-i)
	}
	return chance, true
}
