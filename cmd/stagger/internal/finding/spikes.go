package finding

import (
	"cmp"
	"math"
	"slices"
)

const (
	// A spike stands spikeNoises times as high as the noise, which Gaussian noise
	// does in no input that fits in memory.
	spikeNoises = 7
	// It adds spikeRise of the load around it, and reaches spikeShare of the
	// input's peak. Less is not worth a report.
	spikeRise, spikeShare = 0.5, 0.25
	// In a log it also holds minSpike requests. A few visitors can send fewer.
	minSpike = 15
	// maxSpikes are more than anyone reads.
	maxSpikes = 10
)

// spikes returns the highest bursts of a load that has no herds left, in order
// of time.
func (l load) spikes(inputPeak float64) (spikes []burst) {
	if l.peak() < spikeShare*inputPeak {
		return nil
	}
	type candidate struct {
		window span
		weight float64 // is highest for the width that fits the burst
	}
	var candidates []candidate
	for s := range l.scales() {
		if len(s.heights) == 0 {
			continue
		}
		least := max(spikeNoises*s.noise(), s.heights[min(len(s.heights), 4*maxSpikes)-1])
		for _, p := range s.peaks {
			if p.height >= least {
				from := int(math.Round(p.at - float64(s.width)/2))
				candidates = append(candidates, candidate{span{from, from + s.width}, p.height * math.Sqrt(float64(s.width))})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.weight, a.weight) })
	for _, c := range candidates[:min(len(candidates), 40*maxSpikes)] { // each spike shows at several widths
		b := l.measure(span{c.window.from - c.window.len(), c.window.to + c.window.len()}, math.MaxInt)
		b.window = l.clip(span{int(b.start), int(b.start + b.width)})
		known := slices.ContainsFunc(spikes, func(other burst) bool {
			margin := other.window.len()
			return b.window.from < other.window.to+margin && other.window.from-margin < b.window.to
		})
		if !known && b.window.len() > 0 && l.isSpike(b, inputPeak) {
			spikes = append(spikes, b)
		}
	}
	slices.SortStableFunc(spikes, func(a, b burst) int { return cmp.Compare(b.baseline+b.rise, a.baseline+a.rise) })
	spikes = spikes[:min(len(spikes), maxSpikes)]
	slices.SortFunc(spikes, func(a, b burst) int { return a.window.from - b.window.from })
	return spikes
}

func (l load) isSpike(b burst, inputPeak float64) bool {
	added := l.bins(b.window.from, b.window.len(), 1)[0] - b.baseline
	if l.counted && (added*b.width < minSpike || b.rise < MinClients) {
		return false
	}
	return added > spikeRise*math.Abs(b.baseline) && b.baseline+b.rise >= spikeShare*inputPeak && b.width <= l.widest()
}

// describeSpike measures a spike in the whole load.
func (l load) describeSpike(b burst, earlier []Spike) Spike {
	tick, peak := l.top(b.window)
	s := Spike{At: l.time(float64(tick)), Width: l.duration(b.width), Peak: peak, Baseline: b.baseline}
	for _, other := range earlier {
		gap := s.At.Sub(other.At)
		alike := max(s.Peak, other.Peak) < 2*min(s.Peak, other.Peak)
		if period, round := roundPeriod(gap, min(s.Width, gap/100)); round && alike {
			s.After = period
		}
	}
	return s
}

// rises returns where a series, which has a point for each tick, begins to climb
// by far more than its noise, and by some least amount.
func (l load) rises(least float64) (rises []Burst) {
	steps := make([]float64, len(l.points))
	for i := 1; i < len(steps); i++ {
		steps[i] = float64(l.points[i].value - l.points[i-1].value)
	}
	least = max(least, spikeNoises*median(each(steps, math.Abs)))
	for i := 1; i < len(steps); i++ {
		if steps[i] <= least || steps[i-1] > least {
			continue
		}
		end := i
		for height := steps[i]; end < len(steps) && height > least && float64(end-i) < l.widest(); {
			if end++; end < len(steps) {
				height += steps[end]
			}
		}
		rises = append(rises, Burst{l.time(float64(i)), l.time(float64(end))})
	}
	return rises
}
