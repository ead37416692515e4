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
	inParallel(len(parts), func(i int) { parts[i] = newSignal(fillAbsent(set.Series[i].Values), ticks) })
	all := sumOf(parts)
	a := seriesOverview(all, ticks)

	total := newSeriesSource(newSignal(slices.Clone(all), ticks), oddsAgainstChance, true)
	search(total)
	found := total.herds
	for _, runs := range found {
		a.Herds = append(a.Herds, describeSeries(join(runs), all, total.signal, parts, set))
	}
	if len(parts) > 1 {
		a.Herds = append(a.Herds, findHidden(found, parts, set)...)
	}
	slices.SortStableFunc(a.Herds, func(x, y Herd) int { return cmp.Compare(y.Peak-y.Baseline, x.Peak-x.Baseline) })

	window := func(values []float64) func(from, to int64) []float64 {
		return func(from, to int64) []float64 { return slices.Clone(values[from:to]) }
	}
	for _, s := range findSpikes(spikeSearch{ticks, total.load, window(total.signal.values), window(all), spikeShare * a.Peak}) {
		s.Series = sharesOf(parts, set, []interval{s.ticks})
		a.Spikes = append(a.Spikes, s.Spike)
	}
	return a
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
		// Each series is one more try for chance.
		source := newSeriesSource(&rest, oddsAgainstChance+math.Log(float64(len(parts))), false)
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
				h := describeSeries(r, parts[i].values, source.signal, parts, set)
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

// seriesSource is the source that searches one series.
type seriesSource struct {
	byTiming
	signal *signal
	folds  bool // whether to look for faint herds too
	herds  herds
}

func newSeriesSource(s *signal, odds float64, folds bool) *seriesSource {
	source := &seriesSource{byTiming: byTiming{s.axis, &counts{}, seriesDuty, odds}, signal: s, folds: folds}
	s.count(source.load)
	return source
}

func (s *seriesSource) candidates() []*candidate {
	candidates := s.byTiming.candidates()
	if s.folds {
		if faint := foldCandidate(s.signal); faint != nil {
			return append(candidates, faint)
		}
	}
	return candidates
}

func (s *seriesSource) take(c *candidate) *run {
	r := s.runOf(c)
	if r == nil || !standsOut(r, s.signal) {
		return nil
	}
	s.herds.add(r)
	s.signal.remove(r)
	s.signal.count(s.load)
	return r
}

// standsOut checks a run against the values as they are, since a baseline cuts
// corners. The windows must be above both their sides, unlike the start of the
// working day, and the sides must be level, unlike the top of a swell.
func standsOut(r *run, s *signal) bool {
	var overLeft, overRight, curves, rises, levels []float64
	width := min(int64(r.width), max(int64(r.period)-int64(r.width), 1))
	for beat := range r.beats {
		w := r.window(beat)
		on, left, right := s.level(w), s.level(interval{w.from - width, w.from}), s.level(interval{w.to, w.to + width})
		if math.IsNaN(on + left + right) {
			continue
		}
		overLeft, overRight, levels = append(overLeft, on-left), append(overRight, on-right), append(levels, math.Abs(left+right)/2)
		excess, _ := s.excess(w)
		rises = append(rises, excess/float64(r.width))
		if far := s.level(interval{w.from - 2*width, w.from - width}) + s.level(interval{w.to + width, w.to + 2*width}); !math.IsNaN(far) {
			curves = append(curves, (left+right-far)/2)
		}
	}
	over := min(median(overLeft), median(overRight))
	if n := float64(len(rises)); n >= minFoldBeats {
		// Most beats must show it, and not just those that fall on a daily edge.
		for i := range overLeft {
			overLeft[i] = (overLeft[i] + overRight[i]) / 2
		}
		if deviation := (quantile(overLeft, 0.75) - quantile(overLeft, 0.25)) / 1.35; median(overLeft) < 3.5*deviation/math.Sqrt(n) {
			return false
		}
	}
	// The window has a margin, so its mean is about half the burst's height.
	return len(rises) >= 2 && over > median(rises)/4 && 2*over > minRise*median(levels) &&
		(r.period < s.ticks(6*time.Hour) || median(curves) < over/2)
}
