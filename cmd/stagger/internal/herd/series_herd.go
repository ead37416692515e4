package herd

import (
	"math"
	"slices"
)

// describe measures a run that the source has found, and splits it among the parts.
func (s *seriesSource) describe(r *run, spikes []locatedSpike, parts []*signal) Herd {
	h := Herd{Within: s.whole.name}
	values, baseline := s.whole.values, s.whole.baseline
	var (
		bursts                  []measuredBurst
		windows                 []interval
		peaks, baselines, sizes []float64
	)
	for beat := range r.beats {
		window := s.clip(r.window(beat))
		excess := make([]float64, window.length())
		for i := range excess {
			if tick := window.from + int64(i); !math.IsNaN(values[tick]) {
				excess[i] = values[tick] - baseline[tick]
			}
		}
		if len(excess) == 0 || slices.Max(excess) <= 0 {
			continue
		}
		top := window.from + int64(slices.Index(excess, slices.Max(excess)))
		bursts, windows = append(bursts, measureExcess(excess, window.from, s.whole.noise[top])), append(windows, window)
		peaks, baselines, sizes = append(peaks, values[top]), append(baselines, baseline[top]), append(sizes, sum(excess))
	}
	measureTiming(&h, bursts, r.period, s.axis)
	last := bursts[len(bursts)-1]
	h.Began, h.Last = s.time(int64(bursts[0].start)), s.time(int64(last.start+last.width-1))
	alone := slices.Clone(s.signal.values)
	for _, w := range windows {
		copy(alone[w.from:w.to], values[w.from:])
	}
	h.Cycle = meanCycle(withoutSpikes(loadOf(alone), spikes), bursts, &h, s.axis)
	h.Peak, h.Baseline = median(peaks), median(baselines)
	h.SpreadPeak = h.Baseline + max(median(sizes), 0)/r.period
	h.Series = sharesOf(parts, windows)
	h.Breakdowns = byWorkload(h.Series)
	return h
}

// measureExcess locates a burst in what a window holds above the baseline. The
// burst is the samples that reach a fifth of the highest, and are not mere noise.
func measureExcess(excess []float64, from int64, noise float64) measuredBurst {
	top := slices.Max(excess)
	least := min(max(top/5, 2*noise), top)
	first := slices.IndexFunc(excess, func(value float64) bool { return value >= least })
	var mass, moment float64
	last := first
	for i, value := range excess {
		if value >= least {
			mass, moment, last = mass+value, moment+value*float64(i), i
		}
	}
	return measuredBurst{float64(from) + float64(first), float64(from) + moment/mass, float64(last + 1 - first)}
}
