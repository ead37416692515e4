package herd

import (
	"math"
	"slices"
	"time"
)

// A signal is one series, split into a slow baseline and the noise around it.
type signal struct {
	axis
	name            string    // empty for the sum
	values          []float64 // less any herds taken out; NaN is a gap
	baseline, noise []float64 // for each sample; noise is a standard deviation
}

func newSignal(name string, values []float64, a axis) *signal {
	// The baseline follows a daily swell, and passes under a burst of up to two
	// blocks. It is taken low in each block, in case bursts fill half of that.
	const lowQuantile, lowToMean = 0.3, 0.52 // that quantile lies so many deviations below the mean
	block := max(min(int(a.ticks(15*time.Minute)), len(values)/8), 8)
	s := &signal{axis: a, name: name, values: values}
	s.baseline = blockwise(values, block, func(sorted []float64) float64 { return sortedQuantile(sorted, lowQuantile) })

	above := make([]float64, len(values))
	highest := 0.0
	for i, value := range values {
		if above[i] = value - s.baseline[i]; above[i] > highest {
			highest = above[i]
		}
	}
	s.noise = blockwise(above, max(block, 72), func(sorted []float64) float64 {
		// Counts that are mostly zero have no lower deviation, but are noisy still.
		if deviation := lowerDeviation(sorted); deviation > 0 {
			return deviation
		}
		return mean(sorted[:len(sorted)*3/4+1]) + (sortedQuantile(sorted, 0.5)-sorted[0])/2
	})
	for i, noise := range s.noise {
		s.baseline[i] += lowToMean * max(noise, 0)
		// Without noise, the least change would be a certain burst.
		s.noise[i] = max(noise, math.Abs(s.baseline[i])*minRise/10, highest/1000, math.SmallestNonzeroFloat32)
	}
	return s
}

// blockwise measures each block of the values, gaps left out. It returns for
// each sample the median of the five nearest measures, on straight lines between
// the blocks' centres.
func blockwise(values []float64, block int, measure func(sorted []float64) float64) []float64 {
	var centres, measures, sorted []float64
	for from := 0; from < len(values); {
		sorted = sorted[:0]
		to, centre := from, 0.0
		for ; to < len(values) && (len(sorted) < block || len(values)-to < block/2); to++ {
			if !math.IsNaN(values[to]) {
				sorted, centre = append(sorted, values[to]), centre+float64(to)
			}
		}
		if slices.Sort(sorted); len(sorted) > 0 {
			centres, measures = append(centres, centre/float64(len(sorted))), append(measures, measure(sorted))
		}
		from = to
	}
	smooth := make([]float64, len(measures))
	for i := range measures {
		reach := min(2, i, len(measures)-1-i) // equal on both sides, so that a trend is kept
		smooth[i] = median(measures[i-reach : i+reach+1])
	}
	each, next := make([]float64, len(values)), 0
	for i := range each {
		for next < len(centres) && centres[next] <= float64(i) {
			next++
		}
		switch {
		case len(centres) == 0:
		case next == 0 || next == len(centres):
			each[i] = smooth[max(next-1, 0)]
		default:
			part := (float64(i) - centres[next-1]) / (centres[next] - centres[next-1])
			each[i] = smooth[next-1] + part*(smooth[next]-smooth[next-1])
		}
	}
	return each
}

// deviations returns how far a sample is above the baseline. A gap is on it.
func (s *signal) deviations(i int) float64 {
	if math.IsNaN(s.values[i]) {
		return 0
	}
	return (s.values[i] - s.baseline[i]) / s.noise[i]
}

// count writes the signal as counts whose chance variation matches its noise,
// so that it can be searched like a log.
func (s *signal) count(c *counts) {
	const highest = 1e5 // so that no window's total wraps around
	c.ticks, c.before = slices.Grow(c.ticks[:0], len(s.values)), append(slices.Grow(c.before[:0], len(s.values)+1), 0)
	for i := range s.values {
		c.add(int64(i), uint32(min(max(seriesMean+math.Sqrt(seriesMean)*s.deviations(i), 0), highest)+0.5))
	}
}

// excess returns the total above the baseline in some ticks, and how many of
// them have a sample.
func (s *signal) excess(ticks interval) (total float64, samples int) {
	ticks = s.clip(ticks)
	for i := ticks.from; i < ticks.to; i++ {
		if !math.IsNaN(s.values[i]) {
			total, samples = total+s.values[i]-s.baseline[i], samples+1
		}
	}
	return total, samples
}

// inGap reports whether half or more of the window around a moment is missing.
func (s *signal) inGap(at float64, width int) bool {
	from := opening(at, width)
	_, samples := s.excess(interval{from, from + int64(width)})
	return 2*samples <= width
}

// level returns the mean of the values in some ticks, or NaN if there are none.
func (s *signal) level(ticks interval) float64 {
	ticks = s.clip(ticks)
	var total, samples float64
	for _, value := range s.values[ticks.from:ticks.to] {
		if !math.IsNaN(value) {
			total, samples = total+value, samples+1
		}
	}
	return total / samples
}

// sizes returns what each of a run's windows holds above the baseline.
func (s *signal) sizes(r *run) []float64 {
	sizes := make([]float64, len(r.beats))
	for beat := range r.beats {
		sizes[beat], _ = s.excess(r.window(beat))
	}
	return sizes
}

// height returns how far the top of a run's typical burst is above the baseline.
func (s *signal) height(r *run) float64 {
	tops := make([]float64, len(r.beats))
	for beat := range r.beats {
		window := s.clip(r.window(beat))
		for i := window.from; i < window.to; i++ {
			if above := s.values[i] - s.baseline[i]; above > tops[beat] {
				tops[beat] = above
			}
		}
	}
	return median(tops)
}

// without returns a copy from which some runs are removed.
func (s *signal) without(runs []*run) *signal {
	rest := *s
	rest.values = slices.Clone(s.values)
	for _, r := range runs {
		rest.remove(r)
	}
	return &rest
}

// remove brings a run's windows down to the baseline. Of an oversize burst it
// removes only the usual part.
func (s *signal) remove(r *run) {
	sizes := s.sizes(r)
	deviation := s.noise[s.clip(r.window(len(sizes)/2)).from] * math.Sqrt(float64(r.width))
	for beat, part := range herdParts(sizes, deviation) {
		window := s.clip(r.window(beat))
		for i := window.from; i < window.to; i++ {
			s.values[i] -= part * (s.values[i] - s.baseline[i])
		}
	}
}
