package herd

import (
	"math"
	"slices"
	"time"
)

// seriesSource is the source that searches one series.
type seriesSource struct {
	byTiming
	whole   *signal // with all its herds
	signal  *signal // without those that are taken out
	removed []*run
	folds   bool // whether to look for faint herds too
	herds   herds
}

// newSeriesSource returns a source for a series without some known runs.
func newSeriesSource(whole *signal, known []*run) *seriesSource {
	rest := whole.without(known)
	s := &seriesSource{
		byTiming: byTiming{rest.axis, &counts{}, seriesDuty, faintSurprise, oddsAgainstChance, 1, rest.inGap},
		whole:    whole, signal: rest, removed: slices.Clip(known), folds: true,
	}
	rest.count(s.load)
	return s
}

// oneAmong asks for clear bursts and longer odds, because each of n series is
// one more try for chance.
func (s *seriesSource) oneAmong(n int) *seriesSource {
	s.least, s.odds, s.folds = clearSurprise, oddsAgainstChance+math.Log(float64(n)), false
	return s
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
	if r == nil || !risesAboveSides(r, s.signal, c.proven) {
		return nil
	}
	if !slices.ContainsFunc(s.removed, func(earlier *run) bool { return s.isRemnant(r, earlier) }) {
		s.herds.add(r)
	}
	s.removed = append(s.removed, r)
	s.signal.remove(r)
	s.signal.count(s.load)
	return r
}

// isRemnant reports whether a run is only some bursts of an earlier one: they
// come at the same moments, and are about as high. Where the ranges of rate()
// overlap, every few bursts count in two samples, and removal leaves one.
func (s *seriesSource) isRemnant(r, earlier *run) bool {
	var apart []float64
	for _, at := range r.beats {
		apart = append(apart, math.Abs(nearest(earlier.beats, at)))
	}
	return median(apart) <= float64(r.width+earlier.width)/2 && alike(s.whole.height(r), s.whole.height(earlier))
}

// risesAboveSides compares each of a run's windows with the samples on both its
// sides. The baseline alone would not do: it lags at the start of the working day
// and at the top of a swell, and both come back every day.
func risesAboveSides(r *run, s *signal, proven bool) bool {
	// Each lists, for every beat, how far its window stands above something.
	var overLeft, overRight, overSides, overHigherSide, overBaseline []float64
	var levels []float64 // of the sides
	var curves []float64 // how far the sides stand above the samples beyond them
	width := min(int64(r.width), max(int64(r.period)-int64(r.width), 1))
	for beat := range r.beats {
		w := r.window(beat)
		side := func(from int64) float64 { return s.level(interval{from, from + width}) }
		on, left, right := s.level(w), side(w.from-width), side(w.to)
		if far := side(w.from-2*width) + side(w.to+width); !math.IsNaN(far + left + right) {
			curves = append(curves, (left+right-far)/2)
			if len(r.beats) < minFoldBeats { // too few to outvote another burst beside one
				left, right = min(left, side(w.from-2*width)), min(right, side(w.to+width))
			}
		}
		if math.IsNaN(on + left + right) {
			continue
		}
		excess, _ := s.excess(w)
		overLeft, overRight, overSides = append(overLeft, on-left), append(overRight, on-right), append(overSides, on-(left+right)/2)
		overHigherSide, overBaseline = append(overHigherSide, on-max(left, right)), append(overBaseline, excess/float64(r.width))
		levels = append(levels, math.Abs(left+right)/2)
	}
	beats, over := float64(len(levels)), min(median(overLeft), median(overRight))
	// The window has a margin, so its mean is about half the burst's height.
	height, least := 2*over, minRise*median(levels)
	if proven {
		height, least = median(overSides)*math.Sqrt(min(float64(r.width), 4)), minFoldRise*median(levels)
	}
	rises := beats >= 2 && over > median(overBaseline)/4 && height > least
	// The typical rise must be 3.5 standard errors, going by the quartiles.
	deviation := (quantile(overSides, 0.75) - quantile(overSides, 0.25)) / 1.35
	mostBeats := beats < minFoldBeats || median(overSides) > 3.5*deviation/math.Sqrt(beats)
	// With four beats a day or fewer, the day's own shape can lift most of them.
	swell, edge := median(curves) > over/2, median(overHigherSide) < max(median(overLeft), median(overRight))/3
	return rises && mostBeats && (r.period < s.ticks(6*time.Hour) || !swell && !edge)
}
