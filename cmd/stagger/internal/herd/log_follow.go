package herd

import (
	"math"
	"slices"
)

// followHerd looks through all the arrivals of a candidate's clients for the
// moments when they gather, and returns their period and beats. A fleet is thus
// one herd although it rests at night, restarts, or comes minutes early or late.
func followHerd(arrivals *counts, c *candidate, centres []float64) (period float64, beats []float64) {
	gatherings := findGatherings(arrivals, c, centres)
	if parts := gatheringsPerCycle(gatherings, c); parts > 1 {
		return c.period / parts, keepingPeriod(gatherings, nil, c.period/parts)
	}
	beats = slices.Clone(centres)
	for i, at := range beats {
		if late := nearest(gatherings, at); float64(c.width)/2 < math.Abs(late) && math.Abs(late) < c.period/4 {
			beats[i] += late
		}
	}
	return c.period, keepingPeriod(gatherings, beats, c.period)
}

// findGatherings returns the centres of the windows that hold at least half as
// many arrivals as the candidate's beats do. It returns none if the clients are
// so busy that chance would make such windows.
func findGatherings(arrivals *counts, c *candidate, centres []float64) (gatherings []float64) {
	width := int64(c.width)
	g := meter(arrivals.row).grid(centres, c.width, min(c.tiles(c.width), clientTiles))
	usual := max(median(g.offBeat()), 0.5)
	least := max((usual+quantile(g.onBeat(), 0.75))/2, minClients)
	if least < 2*usual || surprise(least, usual) < math.Log(c.period/float64(c.width))+oddsAgainstChance {
		return nil
	}
	var best float64
	for i, tick := range arrivals.ticks {
		n := arrivals.between(tick, tick+width)
		last := len(gatherings) - 1
		same := last >= 0 && float64(tick)-gatherings[last] < max(c.period/5, float64(width)/2)
		if n < least || same && n <= best {
			continue
		}
		at := float64(tick) + 0.5
		for j := i; j < len(arrivals.ticks) && arrivals.ticks[j] < tick+width; j++ {
			at += float64(arrivals.ticks[j]-tick) * float64(arrivals.at(j)) / n
		}
		if best = n; same {
			gatherings = gatherings[:last]
		}
		gatherings = append(gatherings, at)
	}
	return gatherings
}

// arrivals counts the members' requests, but for those that come within some
// seconds of the member's last counted one.
func (t *timeline) arrivals(members clientSet, seconds int64) *counts {
	arrivals, due := &counts{before: []uint32{0}}, make([]int64, 64*len(members))
	for _, request := range t.ownedBy(nobody, t.whole()) {
		if client := request.Client(); members.has(client) && request.Second()-t.from >= due[client] {
			arrivals.add(request.Second(), 1)
			due[client] = request.Second() - t.from + seconds
		}
	}
	return arrivals
}

// gatheringsPerCycle returns 2 or 3 if the members gather that often in each of
// the candidate's cycles, at even steps, and otherwise 1.
func gatheringsPerCycle(gatherings []float64, c *candidate) float64 {
	for _, parts := range []float64{2, 3} {
		steps := 0.0
		for i := 1; i < len(gatherings); i++ {
			if at := gatherings[i]; c.span().from < at && at < c.span().to && aboutOne(at-gatherings[i-1], c.period/parts) {
				steps++
			}
		}
		if steps > 0.75*parts*float64(c.beats()-1) {
			return parts
		}
	}
	return 1
}

// aboutOne reports whether a gap is one period, give or take a quarter.
func aboutOne(gap, period float64) bool { return math.Abs(gap-period) <= period/4 }

// keepingPeriod adds to the known beats the gatherings that lie about a period
// from another, in cycles that have no beat yet.
func keepingPeriod(gatherings, known []float64, period float64) []float64 {
	var added []float64
	for _, at := range gatherings {
		paired := aboutOne(period+nearest(gatherings, at+period), period) || aboutOne(period+nearest(gatherings, at-period), period)
		if paired && min(math.Abs(nearest(known, at)), math.Abs(nearest(added, at))) > 0.6*period {
			added = append(added, at)
		}
	}
	return slices.Sorted(slices.Values(append(added, known...)))
}
