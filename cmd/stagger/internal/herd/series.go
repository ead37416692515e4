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
	inParallel(len(parts), func(i int) { parts[i] = newSignal(set.Series[i].Name, fillAbsent(set.Series[i].Values), ticks) })
	total := newSeriesSource(newSignal("", sumOf(parts), ticks), nil)
	a := seriesOverview(total.whole.values, ticks)

	search(total)
	spikes := findSpikes(spikeSearch{ticks, total.load, loadOf(total.signal.values), loadOf(total.whole.values), spikeShare * a.Peak})
	for _, runs := range total.herds {
		for _, r := range splitByTurns(join(runs), parts) {
			a.Herds = append(a.Herds, total.describe(r, spikes, parts))
		}
	}
	for _, s := range spikes {
		if !total.isMissedBeat(s) {
			s.Series = sharesOf(parts, []interval{s.ticks})
			a.Spikes = append(a.Spikes, s.Spike)
		}
	}
	if len(parts) > 1 {
		a.Herds = append(a.Herds, findHidden(total.herds, total.removed, parts)...)
	}
	slices.SortStableFunc(a.Herds, func(x, y Herd) int { return cmp.Compare(y.Peak-y.Baseline, x.Peak-x.Baseline) })
	return a
}

// splitByTurns returns a run as it is, unless different series take turns to
// make its bursts. Two jobs of every ten minutes, five minutes apart, are two
// herds of ten minutes, although their sum spikes every five.
func splitByTurns(r *run, parts []*signal) (turns []*run) {
	type turn struct{ first, every int }
	loads, all := map[turn]float64{}, 0.0
	for _, part := range parts {
		sizes := part.sizes(r)
		first, every := loadedBeats(sizes)
		// The median leaves out a series with one burst, such as a job's pod.
		own := everyNth(sizes[first:], every)
		loads[turn{first, every}] += median(own) * float64(len(own))
		all += sum(sizes)
	}
	for every := 2; every <= maxFoldRatio; every++ {
		explained := 0.0
		turns = nil
		for first := range every {
			if load := loads[turn{first, every}]; load > all/float64(2*every) {
				explained += load
				turns = append(turns, &run{period: r.period * float64(every), beats: everyNth(r.beats[first:], every), width: r.width})
			}
		}
		if len(turns) == every && explained > 0.8*all {
			return turns
		}
	}
	return []*run{r}
}

func everyNth(values []float64, n int) (some []float64) {
	for i := 0; i < len(values); i += n {
		some = append(some, values[i])
	}
	return some
}

// isMissedBeat reports whether a spike is an ordinary burst of a herd, which
// gaps have cut off from the others.
func (s *seriesSource) isMissedBeat(spike locatedSpike) bool {
	return slices.ContainsFunc(s.removed, func(r *run) bool {
		late := math.Remainder(nearest(r.beats, float64(spike.ticks.from+spike.ticks.to)/2), r.period)
		return math.Abs(late) <= float64(r.width)/2+1 && spike.Peak-spike.Baseline < oversize*s.whole.height(r)
	})
}

// findHidden searches each series by itself, without the runs that the sum
// showed, and returns the herds that are not known yet.
func findHidden(known herds, removed []*run, parts []*signal) (hidden []Herd) {
	sources := make([]*seriesSource, len(parts))
	inParallel(len(parts), func(i int) {
		source := newSeriesSource(parts[i], removed).oneAmong(len(parts))
		if search(source); len(source.herds) > 0 {
			sources[i] = source
		}
	})
	if sources = slices.DeleteFunc(sources, func(s *seriesSource) bool { return s == nil }); len(sources) == 0 {
		return nil
	}
	// A known herd that comes at the same moments has no share in a hidden one.
	rests := make([]*signal, len(parts))
	inParallel(len(parts), func(i int) { rests[i] = parts[i].without(removed) })
	for _, source := range sources {
		for _, runs := range source.herds {
			if r, before := join(runs), len(known); len(known) < maxPasses && known.add(r) > before {
				hidden = append(hidden, source.describe(r, nil, rests))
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
