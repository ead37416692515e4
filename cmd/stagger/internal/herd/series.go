package herd

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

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
			a.addRun(total.describe(r, spikes, parts), spreadSeries(r, parts))
		}
	}
	for _, s := range spikes {
		if !total.isMissedBeat(s) {
			s.Series = sharesOf(parts, []interval{s.ticks})
			s.Breakdowns = byWorkload(s.Series)
			a.Spikes = append(a.Spikes, s.Spike)
		}
	}
	if len(parts) > 1 {
		a.addHidden(total.herds, total.removed, parts)
	}
	slices.SortStableFunc(a.Herds, func(x, y Herd) int { return cmp.Compare(y.Peak-y.Baseline, x.Peak-x.Baseline) })
	return a
}

// isMissedBeat reports whether a spike is an ordinary burst of a herd, which
// gaps have cut off from the others.
func (s *seriesSource) isMissedBeat(spike locatedSpike) bool {
	return slices.ContainsFunc(s.removed, func(r *run) bool {
		late := math.Remainder(nearest(r.beats, float64(spike.ticks.from+spike.ticks.to)/2), r.period)
		return math.Abs(late) <= float64(r.width)/2+1 && spike.Peak-spike.Baseline < oversize*s.whole.height(r)
	})
}

// addRun adds a herd, unless it is only a slice of a spread fleet of so many series.
func (a *Analysis) addRun(h Herd, spread int) {
	if spread == 0 {
		a.Herds = append(a.Herds, h)
	} else if !a.knowsSpread(h.Period) {
		a.Lookalikes = append(a.Lookalikes, Lookalike{Period: h.Advised, SpreadSeries: spread})
	}
}

func (a *Analysis) knowsSpread(period time.Duration) bool {
	return slices.ContainsFunc(a.Lookalikes, func(l Lookalike) bool { return (l.Period - period).Abs() <= partOf(period, samePeriod) })
}

// addHidden searches each series by itself, without the runs that the sum
// showed, and adds the herds that are not known yet.
func (a *Analysis) addHidden(known herds, removed []*run, parts []*signal) {
	sources := make([]*seriesSource, len(parts))
	inParallel(len(parts), func(i int) {
		source := newSeriesSource(parts[i], removed).oneAmong(len(parts))
		if search(source); len(source.herds) > 0 {
			sources[i] = source
		}
	})
	if sources = slices.DeleteFunc(sources, func(s *seriesSource) bool { return s == nil }); len(sources) == 0 {
		return
	}
	// A known herd that comes at the same moments has no share in a hidden one.
	rests := make([]*signal, len(parts))
	inParallel(len(parts), func(i int) { rests[i] = parts[i].without(removed) })
	for _, source := range sources {
		for _, runs := range source.herds {
			r, before := join(runs), len(known)
			if before < maxPasses && !a.knowsSpread(source.duration(r.period)) && known.add(r) > before {
				a.addRun(source.describe(r, nil, rests), spreadSeries(r, parts))
			}
		}
	}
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
