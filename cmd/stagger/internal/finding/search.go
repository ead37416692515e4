package finding

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// maxHerds bounds the passes of a search, each of which takes out one herd.
const maxHerds = 12

// A train is a track that has passed both tests, and its bursts.
type train struct {
	track
	bursts []burst // in order of time
}

// search returns the herd with the most evidence, whatever its period, among the
// peaks of at least so many times the noise.
func (l load) search(noises float64) (_ train, found bool) {
	var tracks []track
	for s := range l.scales() {
		for t := range s.trackers(noises * s.noise()) {
			// The best of so many tries scores about the logarithm of their number by chance.
			if period, score := t.bestPeriod(); score > math.Log(float64(len(t.peaks))) {
				if found := t.track(period); found.evidence > s.neededOdds(found) {
					tracks = append(tracks, found)
				}
			}
		}
	}
	return l.strongest(tracks)
}

// A cycle of under shortCycle ticks has so few places for a peak that a few beats
// in a row could always be chance.
const shortCycle = 30

// searchPeriod returns the herd of a period that clients are known to keep. With
// a short cycle their gaps must stand in for the test against chance.
func (l load) searchPeriod(period float64) (_ train, found bool) {
	var tracks []track
	for s := range l.scales() {
		for t := range s.trackers(0) {
			if !t.canTrack(period) {
				continue
			}
			found := t.track(period)
			flawless := !t.wanders && found.hitRate == 1
			if (found.evidence > minOdds || flawless && period < shortCycle) && math.Abs(found.period-period) <= sameGap*period {
				tracks = append(tracks, found)
			}
		}
	}
	return l.strongest(tracks)
}

// strongest returns the track with the most evidence whose cycle is a herd's.
//
// There is one rule for harmonics: a faster herd goes first if it has clearly more
// bursts of the same size. A multiple of the true period has only some of them,
// and a fraction has no more.
func (l load) strongest(tracks []track) (best train, found bool) {
	const clearly = 1.6 // lies between the same period and half of it
	var tested []track
	slices.SortStableFunc(tracks, func(a, b track) int { return cmp.Compare(b.rank(), a.rank()) })
	for _, t := range tracks {
		if found && clearly*t.period > best.period || slices.ContainsFunc(tested, t.repeats) {
			continue
		}
		tested = append(tested, t)
		f := l.fold(t)
		if !f.isHerd() {
			continue
		}
		bursts, least := l.bursts(t.windows(f.extent())), best.size()/2
		alike := slices.DeleteFunc(slices.Clone(bursts), func(b burst) bool { return b.size < least })
		if len(alike) >= minBeats && float64(len(alike)) >= clearly*float64(len(best.bursts)) {
			best, found = train{t, bursts}, true
		}
	}
	return best, found
}

// rank discounts a track's evidence by its misses. Otherwise two hourly jobs, one
// of which runs only every other hour, would pass for one of every half hour.
func (t track) rank() float64 { return t.evidence * square(t.hitRate) }

// repeats reports whether a track is another one over again. To test it again
// would be one more try for chance.
func (t track) repeats(other track) bool {
	apart := math.Remainder(t.runs[0][0].at-other.runs[0][0].at, t.period)
	return max(t.width, other.width) <= 2*min(t.width, other.width) && nearly(t.period, other.period) && math.Abs(apart) <= t.gate
}

// apart returns how far the bursts of a train typically are from the nearest
// burst of another.
func (t train) apart(other train) float64 {
	return median(each(some(t.bursts, foldedBeats), func(b burst) float64 {
		next := sort.Search(len(other.bursts), func(i int) bool { return other.bursts[i].start >= b.start })
		near := other.bursts[max(next-1, 0):min(next+1, len(other.bursts))]
		return slices.Min(each(near, func(o burst) float64 { return math.Abs(o.start - b.start) }))
	}))
}

// touches reports whether a train's bursts come with those of another.
func (t train) touches(other train) bool {
	return t.apart(other) <= float64(t.bursts[0].window.len()+other.bursts[0].window.len())/2
}

// absorb reports whether a train is more of a herd. A smaller one that comes with
// the herd's bursts is what their removal left. One of the same period at another
// stretch of time is the herd before or after a restart, and is added to it.
func (t *train) absorb(other train) bool {
	same := nearly(other.period, t.period)
	if other.touches(*t) && (same || other.period > t.period && other.size() < t.size()) {
		return true
	}
	if !same || other.apart(*t) <= t.period {
		return false
	}
	t.runs, t.bursts = append(t.runs, other.runs...), append(t.bursts, other.bursts...)
	slices.SortFunc(t.bursts, func(a, b burst) int { return a.window.from - b.window.from })
	return true
}

// size returns the load of a typical burst.
func (t train) size() float64 {
	return median(each(t.bursts, func(b burst) float64 { return b.share * b.size }))
}
