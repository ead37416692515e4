package herd

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// AnalyzeSeries finds the herds in the sum of some series, and then those that
// show only in one of them.
func AnalyzeSeries(set *traffic.SeriesSet) Analysis {
	ticks := axis{0, int64(set.Len()), set.Start, set.Step}
	parts := make([]*signal, len(set.Series))
	inParallel(len(parts), func(i int) { parts[i] = newSignal(fillAbsent(set.Series[i].Values), ticks) })
	all := sumOf(parts)
	a := seriesOverview(all, ticks)

	total := newSeriesSource(newSignal(slices.Clone(all), ticks), 0)
	search(total)
	found := total.herds
	spikes := findSpikes(spikeSearch{ticks, total.load, loadOf(total.signal.values), loadOf(all), spikeShare * a.Peak})
	for _, runs := range found {
		a.Herds = append(a.Herds, describeSeries(join(runs), all, total.signal, spikes, parts, set))
	}
	for _, s := range spikes {
		if !strayBeat(s, found, a.Herds) {
			s.Series = sharesOf(parts, set, []interval{s.ticks})
			a.Spikes = append(a.Spikes, s.Spike)
		}
	}
	if len(parts) > 1 {
		a.Herds = append(a.Herds, findHidden(found, parts, set)...)
	}
	slices.SortStableFunc(a.Herds, func(x, y Herd) int { return cmp.Compare(y.Peak-y.Baseline, x.Peak-x.Baseline) })
	return a
}

// strayBeat reports whether a spike is an ordinary burst of a herd, which gaps
// have cut off from the others.
func strayBeat(s locatedSpike, found herds, described []Herd) bool {
	for i, runs := range found {
		r, h := join(runs), described[i]
		late := math.Remainder(nearest(r.beats, float64(s.ticks.from+s.ticks.to)/2), r.period)
		if math.Abs(late) <= float64(r.width)/2+1 && s.Peak-s.Baseline < oversize*(h.Peak-h.Baseline) {
			return true
		}
	}
	return false
}

// findHidden searches each series by itself, without the herds already known.
func findHidden(known herds, parts []*signal, set *traffic.SeriesSet) (hidden []Herd) {
	sources := make([]*seriesSource, len(parts))
	inParallel(len(parts), func(i int) {
		rest := *parts[i]
		rest.values = slices.Clone(rest.values)
		for _, r := range slices.Concat(known...) {
			rest.remove(r)
		}
		source := newSeriesSource(&rest, len(parts))
		if search(source); len(source.herds) > 0 {
			sources[i] = source
		}
	})
	for i, source := range sources {
		if source == nil {
			continue
		}
		for _, runs := range source.herds {
			if r, before := join(runs), len(known); len(known) < maxRounds && known.add(r) > before {
				h := describeSeries(r, parts[i].values, source.signal, nil, parts, set)
				h.Within = set.Series[i].Name
				hidden = append(hidden, h)
			}
		}
	}
	return hidden
}

func inParallel(n int, do func(i int)) {
	var workers sync.WaitGroup
	count := runtime.GOMAXPROCS(0)
	for first := range count {
		workers.Go(func() {
			for i := first; i < n; i += count {
				do(i)
			}
		})
	}
	workers.Wait()
}

// fillAbsent takes a series that is mostly missing for one that is only written
// while it has load, as that of a job's pod is, and fills it with zeros.
func fillAbsent(values []float64) []float64 {
	missing := 0
	for _, value := range values {
		if math.IsNaN(value) {
			missing++
		}
	}
	if 2*missing <= len(values) {
		return values
	}
	filled := slices.Clone(values)
	for i, value := range filled {
		if math.IsNaN(value) {
			filled[i] = 0
		}
	}
	return filled
}

// sumOf adds up the series. A short gap in one counts as its baseline, so that
// it makes no dip; before its first sample and after its last it has no load.
func sumOf(parts []*signal) []float64 {
	total, sampled := make([]float64, len(parts[0].values)), make([]bool, len(parts[0].values))
	for _, part := range parts {
		begun, filled := false, 0
		for i, value := range part.values {
			if math.IsNaN(value) {
				continue
			}
			for ; begun && filled < i; filled++ {
				total[filled] += part.baseline[filled]
			}
			total[i], sampled[i], begun, filled = total[i]+value, true, true, i+1
		}
	}
	for i := range total {
		if !sampled[i] {
			total[i] = math.NaN()
		}
	}
	return total
}

func seriesOverview(values []float64, ticks axis) Analysis {
	a := Analysis{From: ticks.time(ticks.from), To: ticks.time(ticks.to), Periods: ticks.periods(), Load: curveOf(ticks, 0, values)}
	if present := slices.DeleteFunc(slices.Clone(values), math.IsNaN); len(present) > 0 {
		a.Mean, a.Peak = mean(present), slices.Max(present)
		a.PeakAt = ticks.time(int64(slices.Index(values, a.Peak)))
	}
	return a
}
