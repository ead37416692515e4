package finding

import (
	"iter"
	"slices"
	"time"
)

// widestBurst tells a daily job, which is narrower, from the evening's traffic.
const widestBurst = time.Hour

// widest returns widestBurst in ticks. However short a burst is, it may fall in
// two samples.
func (a axis) widest() float64 { return max(a.in(widestBurst), 2) }

// A peak is a window that holds more load than the time on both its sides.
type peak struct {
	at     float64 // its centre of mass, in ticks
	height float64 // its mean, above that of the higher side
}

// A scale is the peaks that windows of one width show.
type scale struct {
	axis
	width   int
	peaks   []peak    // in order of time
	heights []float64 // the highest first
}

// noise returns the height that the peak of every tenth window passes. That is
// about one standard deviation of Gaussian noise, and bursts hardly move it.
func (s scale) noise() float64 {
	if rank := s.ticks / s.width / 10; rank < len(s.heights) {
		return s.heights[rank]
	}
	return 0
}

// scales yields the peaks at the widths 1, 2, 4 and so on. From 2 on, a window
// is two bins, so that windows overlap and one of them holds most of any burst.
// A scale is valid until the next.
func (l load) scales() iter.Seq[scale] {
	return func(yield func(scale) bool) {
		bins, s := l, scale{axis: l.axis, peaks: make([]peak, 0, len(l.points)/3)}
		room := make([]point, 0, min(len(l.points), l.ticks/2))
		// A window needs room for others beside it, to be compared with.
		for width := 1; float64(width) <= l.widest() && 8*width <= l.ticks; width *= 2 {
			if width > 2 {
				bins = bins.halved(room)
			}
			s.width, s.peaks = width, bins.appendPeaks(s.peaks[:0], min(width, 2), max(width/2, 1))
			s.heights = slices.Grow(s.heights[:0], len(s.peaks))
			for _, p := range s.peaks {
				s.heights = append(s.heights, p.height)
			}
			slices.Sort(s.heights)
			slices.Reverse(s.heights)
			if !yield(s) {
				return
			}
		}
	}
}

// halved returns the means of each two ticks, in some room that may be the load's
// own. An odd sample at the end is left out, or it would look like a dip. A log's
// last second stays, since a log that only a herd writes ends with a burst.
func (l load) halved(room []point) load {
	half := load{axis: axis{ticks: l.ticks / 2, counted: l.counted}, points: room}
	if l.counted {
		half.ticks += l.ticks % 2
	}
	for _, p := range l.within(span{0, 2 * half.ticks}) {
		half.add(int(p.tick/2), p.value/2)
	}
	return half
}

// appendPeaks appends the windows of some bins that stand higher above their sides
// than the windows next to them do. A step up to a new level makes no peak.
func (l load) appendPeaks(peaks []peak, window, binWidth int) []peak {
	side := 4 * window // long enough to add little noise of its own
	var edges [4]runningTotal
	last := -side
	for i, p := range l.points {
		from := int(p.tick)
		left, right := l.clip(span{from - side, from}), l.clip(span{from + window, from + window + side})
		before, after := edges[1].upTo(l.points, left.to), edges[2].upTo(l.points, right.from)
		level := max((before-edges[0].upTo(l.points, left.from))/float64(max(left.len(), 1)),
			(edges[3].upTo(l.points, right.to)-after)/float64(max(right.len(), 1)))
		height := (after-before)/float64(window) - level
		if height <= 0 {
			continue
		}
		if from-last <= window {
			if height <= peaks[len(peaks)-1].height {
				continue
			}
			peaks = peaks[:len(peaks)-1]
		}
		var mass, moment float64
		for _, q := range l.points[max(i-1, 0):min(i+window+1, len(l.points))] {
			if above := float64(q.value) - level; above > 0 && from-1 <= int(q.tick) && int(q.tick) <= from+window {
				mass, moment = mass+above, moment+above*(float64(q.tick)+0.5)
			}
		}
		if mass > 0 {
			peaks, last = append(peaks, peak{moment / mass * float64(binWidth), height}), from
		} else {
			last = -side
		}
	}
	return peaks
}

// A runningTotal adds up the points before a tick that only moves on.
type runningTotal struct {
	next  int
	total float64
}

func (r *runningTotal) upTo(points []point, tick int) float64 {
	for ; r.next < len(points) && int(points[r.next].tick) < tick; r.next++ {
		r.total += float64(points[r.next].value)
	}
	return r.total
}
