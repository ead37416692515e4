package herd

import (
	"math"
	"math/bits"
	"slices"
)

// A burst is a window that holds more clients than the time around it.
type burst struct {
	at       float64 // its centre, in seconds since the epoch
	surprise float64
}

const (
	// Bins are up to 2^9 s long, so the widest window is about 25 minutes.
	levels = 10
	// One window in a hundred or so is this surprising by chance. That lets
	// faint bursts through; it is their rhythm that has to convince.
	faintSurprise = 3.5
)

// A bin counts the clients in the seconds whose number, shifted right by the
// level, is index.
type bin struct{ index, clients int64 }

// eachScale calls visit with the bursts of each width: 1, 2, 3, 4, 6, 8, 12 …
// seconds. A client counts once a bin, so no single one can make a burst.
func (s *search) eachScale(visit func(width int, bursts []burst)) {
	t, repeats := s.rest, s.repeats()
	bins := make([]bin, len(t.seconds))
	for i, second := range t.seconds {
		bins[i] = bin{second, int64(t.starts[i+1] - t.starts[i])}
	}
	for level := range levels {
		subtract(bins, repeats[level])
		if level == 0 {
			visit(1, findBursts(bins, 0, 1))
		}
		visit(2<<level, findBursts(bins, level, 2))
		visit(3<<level, findBursts(bins, level, 3))
		joined := bins[:0]
		for _, b := range bins {
			joined = addTo(joined, b.index>>1, b.clients)
		}
		bins = joined
	}
}

// repeats counts, in the bins of each level, the requests that at this level
// first share a bin with their client's previous one.
func (s *search) repeats() (repeats [levels][]bin) {
	if !s.named {
		return repeats
	}
	t := s.rest
	previous := slices.Repeat([]int64{math.MinInt64}, s.clients)
	for i, second := range t.seconds {
		var counts [65]int32
		for _, e := range t.events[t.starts[i]:t.starts[i+1]] {
			counts[bits.Len64(uint64(second^previous[e.Client]))]++
			previous[e.Client] = second
		}
		for level, n := range counts[:levels] {
			if n > 0 {
				repeats[level] = addTo(repeats[level], second>>level, int64(n))
			}
		}
	}
	return repeats
}

// addTo adds to the last of some bins, or to a new one after it.
func addTo(bins []bin, index, clients int64) []bin {
	if last := len(bins) - 1; last >= 0 && bins[last].index == index {
		bins[last].clients += clients
		return bins
	}
	return append(bins, bin{index, clients})
}

func subtract(bins, some []bin) {
	for i := 0; len(some) > 0; i++ {
		if bins[i].index == some[0].index {
			bins[i].clients, some = bins[i].clients-some[0].clients, some[1:]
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
		c.total += bins[c.next].clients
	}
	return c.total
}

// findBursts slides a window of width bins over the log. Of windows that
// overlap it keeps the most surprising.
func findBursts(bins []bin, level int, width int64) (bursts []burst) {
	var edges [4]cursor
	var lastIndex int64
	for i, b := range bins {
		var clients int64
		for j := i; j < len(bins) && bins[j].index < b.index+width; j++ {
			clients += bins[j].clients
		}
		count := float64(clients)
		if count < minClients {
			continue
		}
		// The near flanks serve when the next burst is close, the far ones
		// when this one spills over.
		near := float64(edges[0].before(bins, b.index+2*width)-edges[1].before(bins, b.index-width)-clients) / 2
		far := float64(edges[2].before(bins, b.index+4*width)-edges[3].before(bins, b.index-3*width)-clients) / 6
		expected := max(min(near, far), 0.5)
		if excess := count - expected; excess <= 0 || excess*excess < 2*faintSurprise*expected {
			continue // an upper bound, to spare the logarithm
		}
		found := burst{centre(bins[i:], width, expected) * float64(int64(1)<<level), surprise(count, expected)}
		switch last := len(bursts) - 1; {
		case found.surprise < faintSurprise:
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
		excess := max(float64(b.clients)-expected/float64(width), 0)
		mass, moment = mass+excess, moment+excess*(float64(place)+0.5)
	}
	return float64(bins[0].index) + moment/mass
}
