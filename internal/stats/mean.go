package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// Mean is an average with its t interval, which takes at least two values.
type Mean struct {
	N        int       `json:"n"`
	Value    float64   `json:"mean"`
	SD       float64   `json:"sd"`
	Interval *Interval `json:"interval"`
}

// MeanOf averages independent values.
func MeanOf(values []float64) Mean {
	m, n := Mean{N: len(values)}, float64(len(values))
	for _, v := range values {
		m.Value += v
	}
	m.Value /= max(n, 1)
	if m.N < 2 {
		return m
	}
	for _, v := range values {
		m.SD += (v - m.Value) * (v - m.Value)
	}
	m.SD = math.Sqrt(m.SD / (n - 1))
	m.Interval = around(m.Value, m.SD/math.Sqrt(n), n-1)
	return m
}

// Difference is Welch's interval for a minus b, or nil if either has fewer than two values.
func Difference(a, b Mean) *Interval {
	if a.N < 2 || b.N < 2 {
		return nil
	}
	va, vb := a.SD*a.SD/float64(a.N), b.SD*b.SD/float64(b.N)
	if va+vb == 0 {
		return &Interval{a.Value - b.Value, a.Value - b.Value}
	}
	return around(a.Value-b.Value, math.Sqrt(va+vb), (va+vb)*(va+vb)/(va*va/float64(a.N-1)+vb*vb/float64(b.N-1)))
}

func around(centre, standardError, freedom float64) *Interval {
	// Both tails of Student's t beyond t hold I_x(ν/2, 1/2), where x = ν/(ν+t²).
	x := mathext.InvRegIncBeta(freedom/2, 0.5, 0.05)
	spread := standardError * math.Sqrt(freedom*(1-x)/x)
	return &Interval{centre - spread, centre + spread}
}

func (m Mean) String() string {
	switch {
	case m.N == 0:
		return "n=0"
	case m.Interval == nil:
		return fmt.Sprintf("%.3f (n=%d)", m.Value, m.N)
	}
	return fmt.Sprintf("%.3f [%.3f, %.3f] (n=%d)", m.Value, m.Interval.Low, m.Interval.High, m.N)
}

const resamples = 20_000

// Bootstrap is the percentile interval of the mean, the same on every call. It is too narrow below
// about 20 values, and nil below two.
func Bootstrap(values []float64) *Interval {
	if len(values) < 2 {
		return nil
	}
	random := rand.New(rand.NewPCG(1, 2))
	means := make([]float64, resamples)
	for i := range means {
		for range values {
			means[i] += values[random.IntN(len(values))] / float64(len(values))
		}
	}
	slices.Sort(means)
	return &Interval{means[resamples/40], means[resamples-1-resamples/40]}
}
