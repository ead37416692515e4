package herd

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"
)

// A candidate is evenly spaced bursts that may be a herd. Each of its beats is
// a moment when a burst is due, whether or not one was seen.
type candidate struct {
	line
	width    int     // of its bursts, in ticks
	seen     []point // the bursts
	surprise float64 // of a typical burst, times their number
	clearest int     // the first beat of its most surprising stretch
	// proven is set for a candidate from a fold or on a round period, whose
	// search has ruled out chance already.
	proven bool
}

// findCandidates links bursts into candidates, the most surprising first.
func findCandidates(scales iter.Seq2[int, []burst], a axis) (candidates []*candidate) {
	for width, bursts := range scales {
		// Linking looks only a few bursts ahead, so it is done again without the
		// faint ones, which may lie between the strong.
		linked := 0
		for _, least := range []float64{faintSurprise, clearSurprise, strongSurprise} {
			bursts = slices.DeleteFunc(bursts, func(b burst) bool { return b.surprise < least })
			if len(bursts) != linked {
				candidates, linked = append(candidates, link(bursts, width, a.ticks(maxPeriod))...), len(bursts)
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(b.surprise, a.surprise) })
	return candidates
}

// link tries each burst and each of the next few as the start of a candidate.
func link(bursts []burst, width int, longest float64) (candidates []*candidate) {
	f := follower{bursts: bursts, width: width, walked: make([][maxSkip]bool, len(bursts))}
	for i := range bursts {
		for j := i + 1; j < min(i+1+maxSkip, len(bursts)); j++ {
			// A period has room for three bursts, give or take a tick.
			gap := bursts[j].at - bursts[i].at
			if f.walked[i][j-i-1] || gap < float64(3*width)-1.25 || gap > longest {
				continue
			}
			if max(bursts[i].surprise, bursts[j].surprise) < f.notable(gap) {
				continue
			}
			if c := f.follow(i, j); c != nil {
				candidates = append(candidates, c)
			}
		}
	}
	return candidates
}

// A follower extends two bursts into a candidate, beat by beat.
type follower struct {
	bursts []burst
	width  int
	// walked[i][n] is set once a candidate has stepped from burst i over n others.
	// To start from that pair would only find the same candidate again.
	walked [][maxSkip]bool

	// Of the candidate being followed.
	seen      []point
	surprises []float64
}

// notable is the surprise at which a burst stands out in a cycle: the highest
// of n windows reaches about log n by chance.
func (f *follower) notable(period float64) float64 { return math.Log(period/float64(f.width)) + 2 }

// follow tracks the period that two bursts set. It returns nil if that soon
// ends, or if many beats are empty, as at a fraction of a true period.
func (f *follower) follow(i, j int) *candidate {
	at, period := f.bursts[j].at, f.bursts[j].at-f.bursts[i].at
	tolerance := min(0.75*float64(f.width)+0.5, period/3)
	f.seen = append(f.seen[:0], point{0, f.bursts[i].at}, point{1, at})
	f.surprises = append(f.surprises[:0], f.bursts[i].surprise, f.bursts[j].surprise)
	for beat, misses := 2, 0; misses <= min(maxMisses, len(f.seen)-1); beat++ {
		at += period
		next, ok := f.nearest(j, at, tolerance)
		if !ok {
			misses++
			continue
		}
		if misses == 0 && next-j <= maxSkip {
			f.walked[j][next-j-1] = true
		}
		// This is an alpha-beta filter with the gains of a least-squares fit.
		// They stop shrinking after 12 beats, so it can follow a period that wanders.
		n := float64(min(beat, 12) + 1)
		late := f.bursts[next].at - at
		at, period = at+late*2*(2*n-1)/(n*(n+1)), period+late*6/(n*(n+1))
		f.seen, f.surprises = append(f.seen, point{beat, f.bursts[next].at}), append(f.surprises, f.bursts[next].surprise)
		j, misses = next, 0
	}
	if len(f.seen) < minBeats || float64(len(f.seen)) < minBeatsSeen*float64(f.seen[len(f.seen)-1].beat+1) {
		return nil
	}
	typical := quantile(f.surprises, 0.4)
	c := &candidate{line: fit(f.seen), width: f.width, seen: slices.Clone(f.seen), surprise: typical * float64(len(f.seen))}
	if c.tiles(c.width) < 2 || typical < f.notable(c.period) {
		return nil
	}
	c.clearest = f.clearest()
	return c
}

// clearest returns the beat at which the most surprising sampleBeats bursts in a
// row begin. A herd that slowly drifts apart is thus judged by its beginning.
func (f *follower) clearest() (beat int) {
	var total, best float64
	for i, surprise := range f.surprises {
		if total += math.Log(surprise); i >= sampleBeats {
			total -= math.Log(f.surprises[i-sampleBeats])
		}
		if total > best {
			beat, best = f.seen[max(i+1-sampleBeats, 0)].beat, total
		}
	}
	return beat
}

// nearest returns the burst after the given one that lies closest to a time.
func (f *follower) nearest(after int, at, tolerance float64) (best int, ok bool) {
	reach := 1
	for after+reach < len(f.bursts) && f.bursts[after+reach].at < at-tolerance {
		reach *= 2
	}
	later := f.bursts[after+1 : min(after+reach, len(f.bursts))]
	i := after + 1 + sort.Search(len(later), func(i int) bool { return later[i].at >= at-tolerance })
	for ; i < len(f.bursts) && math.Abs(f.bursts[i].at-at) <= tolerance; i++ {
		best, ok, tolerance = i, true, math.Abs(f.bursts[i].at-at)
	}
	return best, ok
}

func (c *candidate) beats() int { return c.seen[len(c.seen)-1].beat + 1 }

func (c *candidate) span() span { return span{c.origin, c.at(c.beats())} }

// scatter returns how far a burst typically lies from its beat.
func (c *candidate) scatter() float64 {
	squares := 0.0
	for _, p := range c.seen {
		squares += (p.at - c.at(p.beat)) * (p.at - c.at(p.beat))
	}
	return math.Sqrt(squares / float64(len(c.seen)))
}

// tiles returns how many windows of a width fit in the period, which may have
// been measured a little short.
func (c *candidate) tiles(width int) int { return int((c.period + 0.1) / float64(width)) }

// centres returns the times of the beats [from, to): the fitted line, bent
// towards the bursts seen nearby.
func (c *candidate) centres(from, to int) []float64 {
	const nearby = 6
	centres := make([]float64, 0, to-from)
	for beat := from; beat < to; beat++ {
		first, _ := slices.BinarySearchFunc(c.seen, beat-nearby, func(p point, beat int) int { return p.beat - beat })
		var late, n float64
		for _, p := range c.seen[first:] {
			if p.beat > beat+nearby {
				break
			}
			late, n = late+p.at-c.at(p.beat), n+1
		}
		centres = append(centres, c.at(beat)+late/max(n, 1))
	}
	return centres
}

// sample returns the centres of the candidate's clearest beats. A proven one
// may be too faint to show in a few, and gives them all.
func (c *candidate) sample() []float64 {
	if c.proven {
		return c.centres(0, c.beats())
	}
	return c.centres(c.clearest, min(c.clearest+sampleBeats, c.beats()))
}

// provenCandidate returns a candidate with a burst at every beat.
func provenCandidate(first, period float64, beats, width int) *candidate {
	c := &candidate{line: line{origin: first, period: period}, width: width, proven: true}
	for beat := range beats {
		c.seen = append(c.seen, point{beat, c.at(beat)})
	}
	return c
}
