package stats

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const digits = 1e-6

func TestWilson(t *testing.T) {
	for _, c := range []struct {
		k, n      int
		low, high float64
	}{
		{5, 5, 0.565518, 1}, {0, 5, 0, 0.434482}, {2, 5, 0.117621, 0.769276}, {4, 5, 0.375535, 0.963776},
		{1, 5, 0.036224, 0.624465}, {30, 30, 0.886487, 1}, {20, 20, 0.838875, 1}, {0, 0, 0, 1},
	} {
		rate := Wilson(c.k, c.n)
		require.InDeltaSlice(t, []float64{c.low, c.high}, []float64{rate.Low, rate.High}, digits, "%d/%d", c.k, c.n)
	}
	require.Nil(t, Wilson(0, 0).Value)
	require.Equal(t, Wilson(5, 5).Interval, Clustered(30, 30, 5).Interval, "repeats do not narrow an interval")
}

func TestExactTests(t *testing.T) {
	require.InDelta(t, 0.166667, Fisher(Wilson(5, 5), Wilson(2, 5)), digits)
	require.InDelta(t, 1, Fisher(Wilson(3, 5), Wilson(3, 5)), digits)
	require.InDeltaSlice(t, []float64{0.0390625, 0.0625, 0.03125, 1}, []float64{McNemar(8, 1), McNemar(5, 0), McNemar(0, 6), McNemar(0, 0)}, digits)
}

func TestPassK(t *testing.T) {
	some, _ := PassAt(10, 7, 3)
	all, _ := PassAll(10, 7, 3)
	require.InDeltaSlice(t, []float64{119.0 / 120, 7.0 / 24}, []float64{some, all}, digits)
	_, defined := PassAt(2, 2, 3)
	require.False(t, defined)
}

func TestKappa(t *testing.T) {
	require.InDelta(t, 0.25, *Agreement{6, 2, 2, 2}.Kappa(), digits)
	require.InDelta(t, 0.625, *Agreement{6, 2, 2, 14}.Kappa(), digits)
	require.Nil(t, Agreement{Neither: 12}.Kappa())
	require.Nil(t, Agreement{}.Kappa())
}

func TestMean(t *testing.T) {
	deltas := []float64{6. / 8, 3. / 6, 2. / 6, 3. / 5, 3. / 6, 3. / 6, 4. / 7, 5. / 6, 2. / 8, 2. / 6, 1}
	m := MeanOf(deltas)
	require.InDeltaSlice(t, []float64{0.561039, 0.227109, 0.408465, 0.713613}, []float64{m.Value, m.SD, m.Interval.Low, m.Interval.High}, digits)
	// These are the exact percentiles, which resampling only approaches.
	b := Bootstrap(deltas)
	require.InDeltaSlice(t, []float64{0.438745, 0.692857}, []float64{b.Low, b.High}, 0.004)
	require.Equal(t, b, Bootstrap(deltas))
	require.Nil(t, MeanOf(deltas[:1]).Interval)

	// Equal variances of 1 and sizes of 3 give 4 degrees of freedom, where t is 2.776445.
	d := Difference(MeanOf([]float64{4, 5, 6}), MeanOf([]float64{1, 2, 3}))
	require.InDelta(t, 3+2.776445*0.816497, d.High, 1e-5)
}
