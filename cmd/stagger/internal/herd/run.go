package herd

import (
	"cmp"
	"math"
	"slices"
)

// A span is the time between two moments, in ticks.
type span struct{ from, to float64 }

func (s span) length() float64 { return s.to - s.from }

// overlap returns how long two spans run alongside each other, if positive.
func (s span) overlap(other span) float64 { return min(s.to, other.to) - max(s.from, other.from) }

// An interval is the ticks [from, to).
type interval struct{ from, to int64 }

func (i interval) holds(tick int64) bool { return i.from <= tick && tick < i.to }

func (i interval) length() int64 { return max(i.to-i.from, 0) }

func (a axis) clip(i interval) interval {
	from := min(max(i.from, a.from), a.to)
	return interval{from, max(min(i.to, a.to), from)}
}

// A run is the bursts of a candidate that passed its tests.
type run struct {
	period  float64
	beats   []float64 // the centre of each burst's window, rising; some cycles may have none
	width   int       // of that window
	members clientSet // empty if it was found by timing
}

func (r *run) span() span { return span{r.beats[0], r.beats[len(r.beats)-1] + r.period} }

func (r *run) window(beat int) interval {
	from := opening(r.beats[beat], r.width)
	return interval{from, from + int64(r.width)}
}

// cycle returns the ticks around a beat, to halfway to the beats on either side.
func (r *run) cycle(beat int) interval {
	at, window := r.beats[beat], r.window(beat)
	from, to := at-r.period/2, at+r.period/2
	if beat > 0 && at-r.beats[beat-1] < 1.5*r.period {
		from = (at + r.beats[beat-1]) / 2
	}
	if beat+1 < len(r.beats) && r.beats[beat+1]-at < 1.5*r.period {
		to = (at + r.beats[beat+1]) / 2
	}
	return interval{min(int64(math.Round(from)), window.from), max(int64(math.Round(to)), window.to)}
}

// nearest returns the distance from a moment to the nearest of some rising ones.
func nearest(moments []float64, at float64) float64 {
	distance := math.Inf(1)
	i, _ := slices.BinarySearch(moments, at)
	for _, other := range moments[max(i-1, 0):min(i+1, len(moments))] {
		if math.Abs(other-at) < math.Abs(distance) {
			distance = other - at
		}
	}
	return distance
}

// continues reports whether two runs are one herd. They must have the same period,
// and either come at the same moments or have the same members. If the members
// are unknown, it is enough that one is silent while the other runs.
func (r *run) continues(other *run) bool {
	if math.Abs(r.period-other.period) > samePeriod*other.period {
		return false
	}
	var apart []float64
	for _, at := range r.beats {
		if distance := math.Abs(nearest(other.beats, at)); distance < 0.75*r.period {
			apart = append(apart, distance)
		}
	}
	alongside := len(apart) > 2
	if alongside && median(apart) <= float64(r.width+other.width)/2+1 {
		return true
	}
	if r.members == nil || other.members == nil {
		return !alongside
	}
	return 2*r.members.shared(other.members) >= min(r.members.size(), other.members.size())
}

// herds lists the runs of each herd found so far.
type herds [][]*run

// add files a run under the herd that it continues, or under a new one. It
// returns the herd's number, from 1.
func (h *herds) add(r *run) int {
	for i, runs := range *h {
		if slices.ContainsFunc(runs, r.continues) {
			(*h)[i] = append(runs, r)
			return i + 1
		}
	}
	*h = append(*h, []*run{r})
	return len(*h)
}

// members returns those of all herds.
func (h herds) members() (members clientSet) {
	for _, r := range slices.Concat(h...) {
		members.addAll(r.members)
	}
	return members
}

// join makes one run of those of a herd. Where several have a beat in one
// cycle, the one that was found first stands.
func join(runs []*run) *run {
	joined := *slices.MaxFunc(runs, func(a, b *run) int { return cmp.Compare(len(a.beats), len(b.beats)) })
	joined.beats, joined.members = nil, nil
	for _, r := range runs {
		known := joined.beats
		for _, at := range r.beats {
			if math.Abs(nearest(known, at)) > joined.period/2 {
				joined.beats = append(joined.beats, at)
			}
		}
		slices.Sort(joined.beats)
		joined.members.addAll(r.members)
	}
	return &joined
}

// alike reports whether two bursts are close enough in size to have one cause.
func alike(a, b float64) bool { return max(a, b) < oversize*min(a, b) }

// herdParts returns the part of each burst that is the herd's. That is 1, unless
// the burst is far larger than its neighbours and than chance, whose standard
// deviation is given, would make it.
func herdParts(sizes []float64, deviation float64) []float64 {
	const neighbours = 3
	// Beats that were missed, or fell in a gap, say nothing about the usual size.
	least := max(median(sizes)/4, 0)
	kept := slices.DeleteFunc(slices.Clone(sizes), func(size float64) bool { return size <= least })
	if len(kept) > 0 {
		deviation = max(deviation, lowerDeviation(slices.Sorted(slices.Values(kept))))
	}
	parts, i := slices.Repeat([]float64{1}, len(sizes)), 0
	for beat, size := range sizes {
		if size <= least {
			continue
		}
		// Every other burst may be oversize, so the usual one is below the median.
		usual := quantile(kept[max(i-neighbours, 0):min(i+neighbours+1, len(kept))], 0.4)
		if i++; size > max(oversize*usual, usual+6*deviation) {
			parts[beat] = usual / size
		}
	}
	return parts
}
