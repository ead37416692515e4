package herd

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// A train is a run of evenly spaced bursts: a candidate for a herd. Each of
// its beats is a place where a burst is due, whether or not one was seen.
type train struct {
	line
	width    int     // of its bursts, in seconds
	seen     []point // the bursts
	surprise float64 // of a typical one, times their number
	clearest int     // the beat from which they are most surprising
	tried    bool
}

const (
	minBeats  = 4
	maxMisses = 3         // in a row, before a train has ended
	maxPeriod = 8 * 86400 // a weekly job, and some slack
	maxSkip   = 8         // bursts of other origin between two beats
)

// findTrains returns the candidates, the most surprising first.
func (s *search) findTrains() (trains []*train) {
	s.eachScale(func(width int, bursts []burst) {
		// Without the faint bursts, the strong ones are neighbours however far apart.
		linked := 0
		for _, least := range []float64{faintSurprise, 12, 50} {
			bursts = slices.DeleteFunc(bursts, func(b burst) bool { return b.surprise < least })
			if len(bursts) != linked {
				trains, linked = append(trains, link(bursts, width)...), len(bursts)
			}
		}
	})
	slices.SortStableFunc(trains, func(a, b *train) int { return cmp.Compare(b.surprise, a.surprise) })
	return trains
}

// link tries each burst and each of the next few as the start of a train.
func link(bursts []burst, width int) (trains []*train) {
	f := follower{bursts: bursts, width: width, walked: make([][maxSkip]bool, len(bursts))}
	for i := range bursts {
		for j := i + 1; j < min(i+1+maxSkip, len(bursts)); j++ {
			gap := bursts[j].at - bursts[i].at
			if f.walked[i][j-i-1] || gap < float64(3*width)-1.25 || gap > maxPeriod {
				continue
			}
			if max(bursts[i].surprise, bursts[j].surprise) < f.notable(gap) {
				continue
			}
			if t := f.follow(i, j); t != nil {
				trains = append(trains, t)
			}
		}
	}
	return trains
}

type follower struct {
	bursts []burst
	width  int
	walked [][maxSkip]bool // steps that some train has taken, so that none starts midway

	// Of the train being followed.
	seen      []point
	surprises []float64
}

// notable is the surprise at which a burst stands out in a cycle: the highest
// of n windows reaches about log n by chance.
func (f *follower) notable(period float64) float64 { return math.Log(period/float64(f.width)) + 2 }

// follow tracks the rhythm that two bursts set. It returns nil if that soon
// ends, or if many beats are empty, as at a fraction of a true period.
func (f *follower) follow(i, j int) *train {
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
		// These gains make a running least-squares fit. Their floor lets it
		// follow a rhythm that wanders.
		n := float64(min(beat, 12) + 1)
		late := f.bursts[next].at - at
		at, period = at+late*2*(2*n-1)/(n*(n+1)), period+late*6/(n*(n+1))
		f.seen, f.surprises = append(f.seen, point{beat, f.bursts[next].at}), append(f.surprises, f.bursts[next].surprise)
		j, misses = next, 0
	}
	if len(f.seen) < minBeats || 5*len(f.seen) < 3*(f.seen[len(f.seen)-1].beat+1) {
		return nil
	}
	typical := quantile(f.surprises, 0.4)
	t := &train{line: fit(f.seen), width: f.width, seen: slices.Clone(f.seen), surprise: typical * float64(len(f.seen))}
	if t.tiles(t.width) < 2 || typical < f.notable(t.period) {
		return nil
	}
	t.clearest = f.clearest()
	return t
}

// clearest returns the first beat of the sample's worth of bursts that are the
// most surprising. A herd that dissolves is thus judged by its beginning.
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

func (t *train) beats() int { return t.seen[len(t.seen)-1].beat + 1 }

func (t *train) span() float64 { return float64(t.beats()) * t.period }

// overlap returns how long two trains run alongside each other, if positive.
func (t *train) overlap(other *train) float64 {
	return min(t.origin+t.span(), other.origin+other.span()) - max(t.origin, other.origin)
}

// tiles returns how many windows of a width fit in the period, which may have
// been measured a little short.
func (t *train) tiles(width int) int { return int((t.period + 0.1) / float64(width)) }

// centres returns the times of the beats [from, to): the fitted line, bent
// towards the bursts seen nearby.
func (t *train) centres(from, to int) []float64 {
	const nearby = 6
	centres := make([]float64, 0, to-from)
	for beat := from; beat < to; beat++ {
		first, _ := slices.BinarySearchFunc(t.seen, beat-nearby, func(p point, beat int) int { return p.beat - beat })
		var late, n float64
		for _, p := range t.seen[first:] {
			if p.beat > beat+nearby {
				break
			}
			late, n = late+p.at-t.at(p.beat), n+1
		}
		centres = append(centres, t.at(beat)+late/max(n, 1))
	}
	return centres
}

// sampleBeats are enough to judge a train by, and bound the cost of that.
const sampleBeats = 16

// sample returns the centres of the train's clearest beats.
func (t *train) sample() []float64 {
	from := t.clearest
	return t.centres(from, min(from+sampleBeats, t.beats()))
}

// opening returns the first second of the window of a width around a centre.
func opening(centre float64, width int) int64 { return int64(math.Round(centre - float64(width)/2)) }
