package finding

import (
	"math"
	"slices"
	"sort"
	"time"
)

const (
	// minBeats is two bursts to set a period, and one to confirm it.
	minBeats = 3
	// minOdds is the logarithm of the odds that any finding must have against
	// chance, once its tries are allowed for: 400 to 1.
	minOdds = 6
	// A track has a hit on minHitRate of its beats. At half of a true period,
	// every other beat is empty.
	minHitRate = 0.6
	// A beat is compared with the time within neighbourhood of it. Further off,
	// the traffic is that of another time of day.
	neighbourhood = 3 * time.Hour
)

// evidence returns the logarithm of the odds against chance for a track.
//
// The time around its beats is cut into slots as wide as the gate, and some of
// the slots hold a peak as high as the track's. Fisher's exact test says how
// seldom so many of those would be the slots on the beat. It goes by ranks alone,
// so it holds for noise of any shape, and for traffic that is bursty anyway.
func (t *tracker) evidence(found track) (best float64) {
	beats := slices.Concat(found.runs...)
	lowest := math.Inf(1)
	for _, b := range beats {
		if b.height > 0 {
			lowest = min(lowest, b.height)
		}
	}
	reach := min(found.period/2, max(t.in(neighbourhood), 6*float64(t.width)))
	high := 0.0
	for _, b := range beats {
		next := sort.Search(len(t.peaks), func(i int) bool { return t.peaks[i].at >= b.at-reach })
		for ; next < len(t.peaks) && t.peaks[next].at < b.at+reach; next++ {
			if t.peaks[next].height >= lowest {
				high++
			}
		}
	}

	// Bursts that keep closer to the beat than the gate asks are more evidence,
	// down to the tick that times are rounded to.
	for part := 1.0; part >= 1.0/8 && part*found.gate >= 0.5; part /= 2 {
		slot := 2 * part * found.gate * 1.2 // the filter's own error widens a gate by a fifth
		n, hits := float64(len(beats)), 0.0
		for _, b := range beats {
			if b.height > 0 && b.miss <= part {
				hits++
			}
		}
		slots := n * 2 * reach / slot
		// The test needs enough hits, more than chance would give, and counts that are possible.
		if hits < minHitRate*n || hits*slots <= n*high || slots-high < n-hits || high < hits {
			continue
		}
		odds := logChoose(slots, n) - logChoose(high, hits) - logChoose(slots-high, n-hits)
		best = max(best, odds-t.choices(found, slot))
	}
	return best
}

// choices returns the logarithm of how many tracks like this one chance could
// have made: each run had any phase, start and length, and the period any value
// that the slots tell apart. Round periods are so few that they count as one, and
// so does the phase at the top of the hour.
func (t *tracker) choices(found track, slot float64) (choices float64) {
	// About log(ticks) widths of peak were tried, and as many least heights for each.
	choices = 2 * math.Log(math.Log(float64(t.ticks)))
	phases, longest := found.period/slot, 0.0
	for _, run := range found.runs {
		n := float64(len(run))
		choices += math.Log(phases) + 2*math.Log(max(float64(t.ticks)/(n*found.period), 1))
		longest = max(longest, n)
	}
	period, round := roundPeriod(t.duration(found.period), t.duration(slot/longest))
	if !round {
		return choices + math.Log(phases*longest)
	}
	first := t.time(found.runs[0][0].at)
	if late := t.in(first.Sub(first.Truncate(time.Hour))); period >= time.Hour && late < slot {
		choices -= math.Log(max(t.in(time.Hour)/slot, 1))
	}
	return choices
}

// neededOdds returns the evidence that a track must have. The peaks of smooth
// noise keep their distance, so they line up more often than the test assumes. A
// track must make up for that, unless its peaks are twice as high as the next ones.
func (s scale) neededOdds(found track) float64 {
	heights := each(slices.Concat(found.runs...), func(b beat) float64 { return b.height })
	if next := 2 * len(heights); next < len(s.heights) && median(heights) < 2*s.heights[next] {
		return 2 * minOdds
	}
	return minOdds
}
