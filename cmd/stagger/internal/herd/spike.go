package herd

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// A spikeSearch looks for large bursts in what the herds have left.
type spikeSearch struct {
	axis
	counts    *counts  // of what is left
	rest, all loadFunc // the load without the herds, and with them
	least     float64  // peak that is worth a report
}

// A locatedSpike is a spike and the ticks that it takes up.
type locatedSpike struct {
	Spike
	ticks interval
}

// findSpikes returns the largest spikes, in order of time.
func findSpikes(s spikeSearch) (spikes []locatedSpike) {
	type window struct {
		interval
		surprise float64
	}
	var windows []window
	for width, bursts := range findBursts(s.counts, s.axis, repeats{}, strongSurprise/2) {
		for _, b := range bursts {
			from := opening(b.at, width)
			windows = append(windows, window{s.clip(interval{from, from + int64(width)}), b.surprise})
		}
	}
	slices.SortStableFunc(windows, func(a, b window) int { return cmp.Compare(b.surprise, a.surprise) })
	for _, w := range windows[:min(len(windows), candidatesPerPass)] {
		known := slices.ContainsFunc(spikes, func(other locatedSpike) bool {
			margin := other.ticks.length()
			return w.from < other.ticks.to+margin && other.ticks.from-margin < w.to
		})
		if known || w.length() == 0 || len(spikes) == maxSpikes {
			continue
		}
		if spike, large := s.measure(w.interval); large {
			spikes = append(spikes, spike)
		}
	}
	slices.SortFunc(spikes, func(a, b locatedSpike) int { return a.At.Compare(b.At) })
	for i := range spikes {
		spikes[i].After = roundGap(spikes[:i], spikes[i].Spike)
	}
	return spikes
}

// measure compares a window with the load on its two sides. A step up to a new
// level is no spike, and nor is one of many bursts in rough traffic.
func (s spikeSearch) measure(core interval) (spike locatedSpike, large bool) {
	const context = 100 // ticks on each side, at least
	width := core.length()
	reach := max(6*width, context)
	side := func(from, to int64) []float64 {
		i := s.clip(interval{from, to})
		return slices.DeleteFunc(s.rest(i.from, i.to), math.IsNaN)
	}
	left, right := side(core.from-width-reach, core.from-width), side(core.to+width, core.to+width+reach)
	inside := side(core.from, core.to)
	if len(inside) == 0 || len(left)+len(right) < 4*len(inside) {
		return spike, false
	}
	// The nearest parts of the sides tell a spike from the top of a swell.
	near := int(max(width, context/10))
	level := max(median(left), median(right), median(left[max(len(left)-near, 0):]), median(right[:min(near, len(right))]))
	peak := slices.Max(inside)
	rough := max(quantile(append(left, right...), 0.95)-level, 0)
	// Noise averages out over a wide window, so it needs less of a lead.
	leads := peak-level > spikeLead*rough || (mean(inside)-level)*math.Sqrt(float64(width)/4) > spikeLead*rough && mean(inside)-level > 2*rough
	if !leads || mean(inside) < spikeRise*level {
		return spike, false
	}

	// The spike lasts as long as the load stays a tenth of the way up.
	around := s.clip(interval{core.from - 2*width, core.to + 2*width})
	values := s.rest(around.from, around.to)
	for i, value := range values {
		if values[i] = value - level - max((peak-level)/10, rough); math.IsNaN(value) {
			values[i] = 0
		}
	}
	from, to := bestStretch(values)
	spike.ticks = interval{around.from + int64(from), around.from + int64(to)}
	spike.Width, spike.Baseline = s.duration(float64(to-from)), level
	for i, value := range s.all(spike.ticks.from, spike.ticks.to) {
		if value > spike.Peak {
			spike.Peak, spike.At = value, s.time(spike.ticks.from+int64(i))
		}
	}
	ends := int64(to-from) <= 3*width+1 && spike.Width <= max(widestBurst, s.tick)
	return spike, to > from && ends && peak >= s.least
}

// withoutSpikes returns the load with a gap for each spike.
func withoutSpikes(load loadFunc, spikes []locatedSpike) loadFunc {
	return func(from, to int64) []float64 {
		values := load(from, to)
		for _, s := range spikes {
			for tick := max(s.ticks.from, from); tick < min(s.ticks.to, to); tick++ {
				values[tick-from] = math.NaN()
			}
		}
		return values
	}
}

// roundGap returns the time since an earlier spike of about the same height, if
// that time is a round period.
func roundGap(earlier []locatedSpike, s Spike) time.Duration {
	for _, other := range slices.Backward(earlier) {
		gap := s.At.Sub(other.At)
		for _, round := range roundPeriods {
			if (gap-round).Abs() <= min(s.Width, round/100) && alike(s.Peak, other.Peak) {
				return round
			}
		}
	}
	return 0
}
