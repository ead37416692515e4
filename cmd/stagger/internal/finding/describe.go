package finding

import (
	"cmp"
	"math"
	"slices"
)

// describe says when a herd comes and how high. Rest is the load without any
// herd, and own returns that with this herd, in bins.
func (t train) describe(rest load, usualPeak float64, own func(from, width, n int) []float64) Herd {
	h := Herd{Fleet: rest.newFleet(fitPeriod(t.runs))}
	for i, b := range t.bursts {
		h.Starts = append(h.Starts, rest.time(b.start))
		if i > 0 && b.start-t.bursts[i-1].start > 4.5*t.period { // the four misses that end a run
			h.Pauses++
		}
	}
	h.Last = h.Starts[len(h.Starts)-1]
	h.placeOnClock()
	h.Width = rest.duration(median(each(t.bursts, func(b burst) float64 { return b.width })))
	h.Rise = median(each(t.bursts, func(b burst) float64 { return b.share * b.rise }))
	h.Baseline = median(each(t.bursts, func(b burst) float64 { return b.baseline }))
	// The bursts that ride on the busy hours are those that make the peak.
	h.Top = quantile(each(t.bursts, func(b burst) float64 { return b.baseline + b.share*b.rise }), 0.95)
	h.Without = usualPeak + t.size()/t.period

	// The burst stands a quarter into the cycle, so that both its sides show.
	width := int(t.period)/curvePoints + 1
	h.Cycle = Curve{Step: rest.duration(float64(width)), Values: make([]float64, int(math.Round(t.period))/width)}
	var cycles [][]float64
	for _, b := range some(slices.DeleteFunc(slices.Clone(t.bursts), func(b burst) bool { return b.share < 1 }), foldedBeats) {
		cycles = append(cycles, own(int(b.start)-int(t.period/4), width, len(h.Cycle.Values)))
	}
	for i := range h.Cycle.Values {
		h.Cycle.Values[i] = mean(slices.DeleteFunc(each(cycles, func(cycle []float64) float64 { return cycle[i] }), math.IsNaN))
	}
	return h
}

func sortHerds(herds []Herd) {
	slices.SortStableFunc(herds, func(a, b Herd) int { return cmp.Compare(b.Rise, a.Rise) })
}

// overview measures the load as a whole.
func (l load) overview() Result {
	tick, peak := l.top(span{0, l.ticks})
	return Result{
		From: l.start, To: l.time(float64(l.ticks)), Step: l.step, Load: l.curve(),
		Mean: l.bins(0, l.ticks, 1)[0], Peak: peak, PeakAt: l.time(float64(tick)),
		// Any stretch of four periods holds four bursts, which most herds need.
		Periods: Periods{2 * l.step, min(l.duration(float64(l.ticks/4)), maxPeriod)},
	}
}
