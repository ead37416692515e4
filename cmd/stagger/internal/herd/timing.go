package herd

import "slices"

// byTiming finds and tests candidates by counts alone. A log and a series each
// add their own way to take a herd out, which makes it a source.
type byTiming struct {
	axis
	load  *counts
	duty  float64 // the part of its cycle that a burst may fill
	least float64 // the surprise that makes a burst
	odds  float64 // the surprise that makes a candidate convincing
	// leastClumping is assumed even if the counts show less.
	leastClumping float64
	// inGap reports whether a burst of some width would have gone unrecorded.
	inGap func(at float64, width int) bool
}

func (s byTiming) candidates() []*candidate {
	var round []*candidate
	// One pass over the bursts serves both kinds of candidate.
	linked := findCandidates(func(yield func(int, []burst) bool) {
		for width, bursts := range findBursts(s.load, s.axis, repeats{}, s.least) {
			if round = append(round, s.roundCandidates(bursts, width)...); !yield(width, bursts) {
				return
			}
		}
	}, s.axis)
	return append(linked, round...)
}

func (s byTiming) convincing(c *candidate) bool {
	t, m := newTrial(c, timingTiles), meter(s.load.row)
	if t.sample = slices.DeleteFunc(t.sample, func(at float64) bool { return s.inGap(at, c.width) }); len(t.sample) < minRoundBeats {
		return false
	}
	if t.proven {
		return t.isTruePeriod(m)
	}
	on, off := t.measure(m).typical()
	off, clumping := clumpingOf(off)
	return beatStandsOut(on, off, t.count, max(clumping, s.leastClumping)) && t.isTruePeriod(m) && t.punctuality(m, s.axis) > s.odds
}

// runOf returns the run of a convincing candidate, or nil if its bursts are too
// wide. The run reaches as far as the bursts go on, across gaps in the input,
// and drops beats at its ends that were chance.
func (s byTiming) runOf(c *candidate) *run {
	burst, narrow := locateBurst(c, s.load.row, s.axis, s.duty)
	if !narrow {
		return nil
	}
	// Bursts that come early and late are looked for one by one.
	if c.scatter() > max(wander*c.period, 1) {
		centres := c.centres(0, c.beats())
		if period, beats := followHerd(s.load, c, centres); !slices.Equal(beats, centres) && len(beats) >= minBeats {
			return burst.run(period, beats)
		}
	}
	before, after := int((c.origin-float64(s.from)+1)/c.period), int((float64(s.to)-c.at(c.beats()-1))/c.period)
	// Far from the bursts that were seen, the period's error outgrows the window.
	reach := 4 * c.beats()
	before, after = min(before, reach), min(after, reach)
	r := burst.run(c.period, c.centres(-before, c.beats()+after))
	sizes := s.sizes(r)
	typical := median(sizes[before : before+c.beats()])
	// A beat gains if it has half a typical burst, and no one beat counts for much.
	gains := make([]float64, len(sizes))
	for beat, size := range sizes {
		gains[beat] = min(max(size, -typical), 2*typical) - typical/2
	}
	from, to := bestStretch(gains)
	if typical <= 0 || to-from < min(c.beats(), minBeats) && !c.proven {
		return nil
	}
	// A clear burst on the beat is the herd's, even beyond a long gap.
	var beats []float64
	for beat, at := range r.beats {
		usual := max(s.usual(r, beat)*float64(r.width), 0.5)
		if from <= beat && beat < to || gains[beat] > 0 && surprise(usual+sizes[beat], usual) > clearSurprise {
			beats = append(beats, at)
		}
	}
	if r.beats = beats; len(beats) < minRoundBeats {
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
