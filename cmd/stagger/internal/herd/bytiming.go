package herd

import (
	"math"
	"slices"
	"time"
)

// byTiming is the part of a source that goes by counts alone. Logs and series
// each add their own way to take a herd out.
type byTiming struct {
	axis
	load *counts
	duty float64 // the part of its cycle that a burst may fill
	odds float64 // against chance, that a candidate must beat
}

func (s byTiming) candidates() []*candidate {
	var onTheClock []*candidate
	// One pass over the bursts serves both kinds of candidate.
	linked := findCandidates(func(yield func(int, []burst) bool) {
		for width, bursts := range findBursts(s.load, s.axis, repeats{}) {
			if onTheClock = append(onTheClock, s.clockCandidates(bursts, width)...); !yield(width, bursts) {
				return
			}
		}
	}, s.axis)
	return append(linked, onTheClock...)
}

// clockCandidates finds clear bursts at every one of a round period's few beats,
// on the clock's round minutes. Three hours of a log can so show an hourly job.
func (s byTiming) clockCandidates(bursts []burst, width int) (candidates []*candidate) {
	var clear []float64
	for _, b := range bursts {
		if b.surprise >= clearSurprise {
			clear = append(clear, b.at)
		}
	}
	tolerance := float64(width)/2 + max(s.ticks(cronDelay), 1)
	nearBurst := float64(len(clear)) * 2 * tolerance / s.length() // the chance that any moment is
	for _, every := range roundPeriods {
		period, mark := s.ticks(every), min(every, time.Hour)
		if every < time.Minute || s.length() > 2*minBeats*period || period < 8*tolerance {
			continue
		}
		// The phases that a time zone allows, for each period and width, are the tries.
		tries := float64(every/mark) * 3 * levels
		for _, first := range clear {
			if first-float64(s.from) > period+tolerance {
				break
			}
			beats, late := 0, 0.0
			for at := first; at < float64(s.to) && math.Abs(nearest(clear, at)) <= float64(width); at += period {
				beats, late = beats+1, late+nearest(clear, at)
			}
			complete := first+float64(beats)*period+float64(width) >= float64(s.to)
			if complete && beats >= minClockBeats && math.Abs(s.pastMultiple(first, mark)) <= tolerance &&
				-math.Log(tries*math.Pow(nearBurst, float64(beats))) > s.odds {
				candidates = append(candidates, provenCandidate(first+late/float64(beats), period, beats, width))
			}
		}
	}
	return candidates
}

func (s byTiming) convincing(c *candidate) bool {
	t, m := newTrial(c, timingTiles), meter(s.load.row)
	if c.proven {
		return t.truePeriod(m)
	}
	return crowded(t.measure(m).fold(median), false) && t.truePeriod(m) && t.punctuality(m, s.axis) > s.odds
}

// runOf returns the run of a convincing candidate, or nil if its bursts are too
// wide. The run reaches as far as the bursts go on, across gaps in the input,
// and drops beats at its ends that were chance.
func (s byTiming) runOf(c *candidate) *run {
	burst, narrow := locateBurst(c, s.load.row, s.axis, s.duty)
	if !narrow {
		return nil
	}
	before, after := int((c.origin-float64(s.from)+1)/c.period), int((float64(s.to)-c.at(c.beats()-1))/c.period)
	// Far from the bursts that were seen, the period's error outgrows the window.
	reach := 4 * c.beats()
	before, after = min(before, reach), min(after, reach)
	r := &run{period: c.period, width: burst.width, beats: shifted(c.centres(-before, c.beats()+after), burst.shift)}
	sizes := s.sizes(r)
	typical := median(sizes[before : before+c.beats()])
	gains := make([]float64, len(sizes))
	for beat, size := range sizes {
		gains[beat] = min(max(size, -typical), 2*typical) - typical/2
	}
	from, to := bestStretch(gains)
	if r.beats = slices.Clone(r.beats[from:to]); typical <= 0 || len(r.beats) < minClockBeats {
		return nil
	}
	return r
}

// sizes returns what each of a run's windows holds beyond the usual.
func (s byTiming) sizes(r *run) []float64 {
	sizes := make([]float64, len(r.beats))
	for beat := range r.beats {
		window := s.clip(r.window(beat))
		sizes[beat] = s.load.between(window.from, window.to) - s.usual(r, beat)*float64(window.length())
	}
	return sizes
}

// usual returns the count per tick around a beat's window: the median of a few
// stretches on either side, so that another burst nearby does not raise it.
func (s byTiming) usual(r *run, beat int) float64 {
	const stretches = 3
	window := r.window(beat)
	length := max(min(int64(r.period-float64(r.width))/(2*stretches), 4*int64(r.width)), 1)
	var rates []float64
	for i := range min(stretches, max(int64(r.period-float64(r.width))/2, 1)) {
		for _, from := range []int64{window.from - (i+1)*length, window.to + i*length} {
			if side := s.clip(interval{from, from + length}); side.length() > 0 {
				rates = append(rates, s.load.between(side.from, side.to)/float64(side.length()))
			}
		}
	}
	return median(rates)
}
