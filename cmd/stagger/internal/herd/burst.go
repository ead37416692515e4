package herd

import (
	"iter"
	"math"
)

// A burst is a window that holds more than the time around it.
type burst struct {
	at       float64 // its centre, in ticks
	surprise float64
}

// A bin counts the load in 2^level ticks, from the tick index·2^level on. Each
// level is made by joining the bins of the one below in pairs.
type bin struct{ index, count int64 }

// repeats holds, for each level, how many clients were in both halves of a bin.
// Taking those off makes each client count once in a bin.
type repeats [levels][]bin

// findBursts yields, for each width of 1, 2, 3, 4, 6, 8, 12 … ticks, the bursts
// that have at least some surprise. It reuses the slice for the next width.
func findBursts(load *counts, a axis, repeated repeats, least float64) iter.Seq2[int, []burst] {
	return func(yield func(int, []burst) bool) {
		bins := make([]bin, 0, len(load.ticks))
		for i, tick := range load.ticks {
			if n := load.at(i); n > 0 {
				bins = append(bins, bin{tick, int64(n)})
			}
		}
		var bursts []burst
		for level := range levels {
			subtract(bins, repeated[level])
			for width := int64(min(level+1, 2)); width <= 3; width++ {
				if float64(width<<level) > math.Ceil(a.ticks(widestBurst)) {
					return
				}
				if bursts = slideWindow(bursts[:0], bins, level, width, least); !yield(int(width<<level), bursts) {
					return
				}
			}
			joined := bins[:0]
			for _, b := range bins {
				joined = addTo(joined, b.index>>1, b.count)
			}
			bins = joined
		}
	}
}

// addTo adds to the last of some bins, or to a new one after it.
func addTo(bins []bin, index, count int64) []bin {
	if last := len(bins) - 1; last >= 0 && bins[last].index == index {
		bins[last].count += count
		return bins
	}
	return append(bins, bin{index, count})
}

func subtract(bins, some []bin) {
	for i := 0; len(some) > 0; i++ {
		if bins[i].index == some[0].index {
			bins[i].count, some = bins[i].count-some[0].count, some[1:]
		}
	}
}

// A cursor sums the bins before an index that only ever rises.
type cursor struct {
	next  int
	total int64
}

func (c *cursor) before(bins []bin, index int64) int64 {
	for ; c.next < len(bins) && bins[c.next].index < index; c.next++ {
		c.total += bins[c.next].count
	}
	return c.total
}

// slideWindow appends the bursts that are width bins wide. Of windows that
// overlap it keeps the most surprising.
func slideWindow(bursts []burst, bins []bin, level int, width int64, least float64) []burst {
	var edges [4]cursor
	var lastIndex int64
	for i, b := range bins {
		var inside int64
		for j := i; j < len(bins) && bins[j].index < b.index+width; j++ {
			inside += bins[j].count
		}
		if inside < minClients {
			continue
		}
		// The expected count comes from one width on each side, or from three.
		// The first is right if another burst is near, the second if this one
		// spills over, and a wrong one errs upwards. Both are for six widths.
		near := 3 * (edges[0].before(bins, b.index+2*width) - edges[1].before(bins, b.index-width) - inside)
		far := edges[2].before(bins, b.index+4*width) - edges[3].before(bins, b.index-3*width) - inside
		sixfold := max(min(near, far), 3)
		// The surprise is under excess²/(2·expected), which spares most logarithms.
		if excess := float64(max(6*inside-sixfold, 0)); excess*excess < 12*least*float64(sixfold) {
			continue
		}
		count, expected := float64(inside), float64(sixfold)/6
		found := burst{centre(bins[i:], width, expected) * float64(int64(1)<<level), surprise(count, expected)}
		switch last := len(bursts) - 1; {
		case found.surprise < least:
		case last < 0 || b.index >= lastIndex+width:
			bursts, lastIndex = append(bursts, found), b.index
		case found.surprise > bursts[last].surprise:
			bursts[last], lastIndex = found, b.index
		}
	}
	return bursts
}

// centre returns the centre of mass, in bins, of what the window that opens
// with bins[0] holds beyond the expected.
func centre(bins []bin, width int64, expected float64) float64 {
	var mass, moment float64
	for _, b := range bins {
		place := b.index - bins[0].index
		if place >= width {
			break
		}
		excess := max(float64(b.count)-expected/float64(width), 0)
		mass, moment = mass+excess, moment+excess*(float64(place)+0.5)
	}
	return float64(bins[0].index) + moment/mass
}
