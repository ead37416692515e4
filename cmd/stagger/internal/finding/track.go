package finding

import (
	"iter"
	"math"
	"slices"
	"time"
)

// Peaks are linked as a radar links echoes into tracks. An alpha-beta filter
// predicts the next beat, the nearest peak within a gate is taken for it, and
// Wald's sequential test keeps the score that says when to give up.

const (
	// maxPeriod takes in a weekly job, with some slack.
	maxPeriod = 8 * 24 * time.Hour
	// expectedHits is the share of its beats on which a herd is expected to show. It
	// allows for lost samples and faint bursts, but not for every other beat.
	expectedHits = 0.8
	// A run ends once its score has fallen by giveUp, which takes four misses in
	// a row. A job that rests at weekends has two.
	giveUp = 5
	// The filter weighs about this many beats, so it follows a period that wanders.
	filterMemory = 12
	// A period is tried from each of maxSeeds peaks to each of the next maxSkip.
	// A herd that has a sixth of the peaks then gets about five tries.
	maxSeeds, maxSkip = 32, 6
)

// A beat is when a burst was due, or when it came.
type beat struct {
	at     float64
	height float64 // 0 if no peak was near
	miss   float64 // how far the peak was from the prediction, in gates
}

// A track is the runs of one period among the peaks of one scale.
type track struct {
	period   float64
	width    int     // of the scale
	gate     float64 // in ticks, to either side of a beat
	runs     [][]beat
	evidence float64
	hitRate  float64
	sharp    []peak // of the scale, those far above its noise
}

// hits returns the beats that have a peak.
func (t track) hits() []beat {
	return slices.DeleteFunc(slices.Concat(t.runs...), func(b beat) bool { return b.height == 0 })
}

// A tracker links the peaks of a scale that reach some height.
type tracker struct {
	axis
	width   int
	peaks   []peak
	sharp   []peak // of the whole scale, those far above its noise
	wanders bool   // whether to allow for bursts that come early and late
	beats   []beat // of the latest run
}

// gate returns how far from its beat a burst may be.
func (t *tracker) gate(period float64) float64 {
	if t.wanders {
		// Any wider, and most of the cycle would be on the beat.
		return min(period/5, t.widest()/2)
	}
	return 0.6 * float64(t.width) // a little more than a window's half, which rounding alone can cost
}

// canTrack reports whether a period leaves room between two windows of this width,
// and whether wandering allows more than punctuality does.
func (t *tracker) canTrack(period float64) bool {
	width := float64(t.width)
	return period >= 1.5*width && period <= t.in(maxPeriod) && (!t.wanders || t.gate(period) >= width)
}

// follow tracks from one peak until a given tick, and returns the run up to its
// best score. The period counts as measured over known beats. The run is valid
// until the next call.
func (t *tracker) follow(first int, period, known, until float64) (run []beat, score float64) {
	at, next, gate := t.peaks[first].at, first+1, t.gate(period)
	density := float64(len(t.peaks)) / float64(t.ticks)
	t.beats = append(t.beats[:0], beat{at: at, height: t.peaks[first].height})
	length, total := 1, 0.0
	for n := known; at+period-gate < until && total > score-giveUp && period > 1; {
		if length == 1 && len(t.beats) > 3 { // most tries end here, with three misses and no hit
			break
		}
		at += period
		// A line through few beats predicts badly, so the gate grows by the error of a least-squares forecast.
		reach := min(gate*math.Sqrt(1+(4*n+2)/(n*(n-1))), period/2)
		chance := min(2*reach*density, expectedHits-0.1) // so that a hit always gains, and a miss loses
		for next+1 < len(t.peaks) && t.peaks[next+1].at-at < at-t.peaks[next].at {
			next++
		}
		if next == len(t.peaks) || math.Abs(t.peaks[next].at-at) > reach {
			total += math.Log((1 - expectedHits) / (1 - chance))
			t.beats = append(t.beats, beat{at: at})
			continue
		}
		hit := t.peaks[next]
		late := hit.at - at
		t.beats = append(t.beats, beat{hit.at, hit.height, math.Abs(late) / reach})
		// These gains make the filter a least-squares line through n beats.
		n = min(n+1, filterMemory)
		at, period, next = at+late*2*(2*n-1)/(n*(n+1)), period+late*6/(n*(n+1)), next+1
		if total += math.Log(expectedHits / chance); total > score {
			length, score = len(t.beats), total
		}
	}
	return t.beats[:length], score
}

// bestPeriod tries the gaps between nearby peaks, and returns the period of the
// run that scores best, or 0.
func (t *tracker) bestPeriod() (period, score float64) {
	// Every try gets the time of 64 peaks, so a multiple of the period has fewer hits.
	horizon := 64 * float64(t.ticks) / float64(len(t.peaks))
	const sure = 10 * minOdds // a score that chance never reaches
	seeds := min(len(t.peaks), maxSeeds)
	for seed := range seeds {
		first := seed * len(t.peaks) / seeds
		for _, second := range t.peaks[first+1 : min(first+1+maxSkip, len(t.peaks))] {
			gap := second.at - t.peaks[first].at
			if score > sure && gap > (1-samePeriod)*period { // only a faster herd could do better
				break
			}
			if !t.canTrack(gap) {
				continue
			}
			if run, s := t.follow(first, gap, 2, min(second.at+horizon, float64(t.ticks))); s > score && len(run) >= minBeats {
				period, _ = fitPeriod([][]beat{run})
				score = s
			}
		}
	}
	return period, score
}

// track returns all runs of a period. A run counts if its score is clearly above
// the logarithm of the number of peaks, which the best start reaches by chance. If
// none is, the best one counts.
func (t *tracker) track(period float64) track {
	found := track{period: period, width: t.width, gate: t.gate(period), sharp: t.sharp}
	var best []beat
	var bestScore, end float64
	for first, p := range t.peaks {
		if p.at < end {
			continue
		}
		run, score := t.follow(first, period, filterMemory/2, float64(t.ticks))
		switch {
		case len(run) < minBeats:
		case score > math.Log(float64(len(t.peaks)))+2:
			found.runs, end = append(found.runs, slices.Clone(run)), run[len(run)-1].at+period/2
		case score > bestScore:
			best, bestScore = append(best[:0], run...), score
		}
	}
	if found.runs == nil && best != nil {
		found.runs = [][]beat{best}
	}
	if found.runs != nil {
		found.period, _ = fitPeriod(found.runs)
		found.hitRate = float64(len(found.hits())) / float64(len(slices.Concat(found.runs...)))
		found.evidence = t.evidence(found)
	}
	return found
}

// trackers yields a tracker for each way to search a scale. Nobody knows how high
// a herd's peaks are, so the first has all peaks above a floor, the next the highest
// two thirds of them, and so on. Each comes twice: for punctual bursts, and for ones
// that wander. It uses up the scale's peaks.
func (s scale) trackers(floor float64) iter.Seq[*tracker] {
	return func(yield func(*tracker) bool) {
		t := &tracker{axis: s.axis, width: s.width, peaks: s.peaks}
		for _, p := range s.peaks {
			if p.height >= spikeNoises*s.noise() {
				t.sharp = append(t.sharp, p)
			}
		}
		tried := 0
		for n := len(s.heights); n >= minBeats; n = n * 2 / 3 {
			least := max(s.heights[n-1], floor)
			t.peaks = slices.DeleteFunc(t.peaks, func(p peak) bool { return p.height < least })
			if len(t.peaks) == tried {
				continue
			}
			tried = len(t.peaks)
			for _, t.wanders = range []bool{false, true} {
				if !yield(t) {
					return
				}
			}
		}
	}
}
