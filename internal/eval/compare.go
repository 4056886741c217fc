package eval

import (
	"slices"

	"github.com/dualring/dualring/internal/stats"
)

// compare pairs two sides' rates by case.
func compare(what, a, b string, ofA, ofB []stats.Rate) (c Comparison, paired bool) {
	c = Comparison{What: what, A: a, B: b, Test: "mcnemar"}
	var differences []float64
	var pairs stats.Agreement
	var last int
	for i := range ofA {
		if ofA[i].N == 0 || ofB[i].N == 0 {
			continue
		}
		differences = append(differences, *ofA[i].Value-*ofB[i].Value)
		last = i
		pairs.Add(ofA[i].K > 0, ofB[i].K > 0)
		if ofA[i].N > 1 || ofB[i].N > 1 {
			c.Test = "paired-t"
		}
	}
	c.Difference = stats.MeanOf(differences)
	switch {
	case len(differences) == 1:
		// Repeats of one case are not pairs.
		c.Test, c.P = "fisher", new(stats.Fisher(ofA[last], ofB[last]))
	case c.Test == "mcnemar":
		// A t interval of binary results is too narrow, and would contradict the exact test.
		c.P, c.Difference.Interval = new(stats.McNemar(pairs.OnlyFirst, pairs.OnlySecond)), nil
	}
	return c, len(differences) > 0
}

func (s scorer) compare(what, a, b string, ofA, ofB []stats.Rate) {
	if c, paired := compare(what, a, b, ofA, ofB); paired {
		s.report.Comparisons = append(s.report.Comparisons, c)
	}
}

// PassK is pass@k and pass^k, computed for each case that has k results, and then averaged.
type PassK struct {
	K     int     `json:"k"`
	Cases int     `json:"cases"`
	Any   float64 `json:"pass_at_k"`
	All   float64 `json:"pass_hat_k"`
}

func (s scorer) passK(rates ...stats.Rate) []PassK {
	all := []PassK{}
	for _, k := range slices.Compact(slices.Sorted(slices.Values([]int{1, 2, 3, 5, 10, s.Runs}))) {
		var some, every []float64
		for _, rate := range rates {
			if chance, defined := stats.PassAt(rate.N, rate.K, k); defined {
				some = append(some, chance)
				chance, _ = stats.PassAll(rate.N, rate.K, k)
				every = append(every, chance)
			}
		}
		if len(some) > 0 {
			all = append(all, PassK{k, len(some), stats.MeanOf(some).Value, stats.MeanOf(every).Value})
		}
	}
	return all
}
