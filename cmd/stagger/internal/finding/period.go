package finding

import (
	"math"
	"time"
)

// samePeriod is how far two periods may differ and be one. A sleeping device's
// clock errs by up to 1 %, either way.
const samePeriod = 0.02

func nearly(a, b float64) bool { return math.Abs(a-b) <= samePeriod*b }

// fitPeriod fits lines of one slope to the runs, by least squares. The standard
// error is that of a mean of the gaps, which also holds if delays add up.
func fitPeriod(runs [][]beat) (period, standardError float64) {
	var squares, products, gaps, gapSum, gapSquares float64
	for _, run := range runs {
		var n, x, y, xx, xy float64
		last := -1
		for i, b := range run {
			if b.height == 0 {
				continue
			}
			place, at := float64(i), b.at-run[0].at
			n, x, y, xx, xy = n+1, x+place, y+at, xx+place*place, xy+place*at
			if last >= 0 {
				gap := (b.at - run[last].at) / float64(i-last)
				gaps, gapSum, gapSquares = gaps+1, gapSum+gap, gapSquares+gap*gap
			}
			last = i
		}
		if n > 0 {
			squares, products = squares+xx-x*x/n, products+xy-x*y/n
		}
	}
	variance := max(gapSquares/gaps-square(gapSum/gaps), 0)
	return products / squares, math.Sqrt(variance / gaps)
}

// roundPeriod returns a period that people configure, if one is within a margin.
func roundPeriod(d, margin time.Duration) (period time.Duration, found bool) {
	const s, m, h = time.Second, time.Minute, time.Hour
	for _, round := range [...]time.Duration{
		5 * s, 10 * s, 15 * s, 20 * s, 30 * s, m, 2 * m, 3 * m, 5 * m, 10 * m, 15 * m, 20 * m, 30 * m,
		h, 2 * h, 3 * h, 4 * h, 6 * h, 8 * h, 12 * h, 24 * h, 7 * 24 * h,
	} {
		if (round - d).Abs() <= margin {
			return round, true
		}
	}
	return d, false
}

// roundest moves a period by up to a share of itself to a round one. It moves a
// quarter as far to a whole number of some unit, since those lie closer together.
func roundest(d time.Duration, share float64) time.Duration {
	margin := time.Duration(share * float64(d))
	if round, found := roundPeriod(d, margin); found {
		return round
	}
	for _, unit := range [...]time.Duration{time.Hour, time.Minute, 10 * time.Second, time.Second, 100 * time.Millisecond, 10 * time.Millisecond} {
		if whole := d.Round(unit); (whole - d).Abs() <= margin/4 {
			return whole
		}
	}
	return max(d.Round(time.Millisecond), time.Millisecond)
}

// newFleet rounds a measured period as far as its error allows, so that
// 299.98 ± 0.02 s reads as the five minutes that somebody configured.
func (a axis) newFleet(period, standardError float64) Fleet {
	const finest = 0.001 // nobody cares for a fourth digit
	rounded := roundest(a.duration(period), min(max(3*standardError/period, finest), samePeriod/2))
	return Fleet{Period: rounded, Advised: roundest(rounded, samePeriod)}
}

// placeOnClock sets where on the clock a herd's bursts start, if they stay there.
func (h *Herd) placeOnClock() {
	if 24*time.Hour%h.Period != 0 { // else they fall on other times each day
		return
	}
	middle := h.Starts[len(h.Starts)/2]
	late := each(h.Starts, func(t time.Time) float64 { return math.Remainder(float64(t.Sub(middle)), float64(h.Period)) })
	scatter := time.Duration(quantile(late, 0.9) - quantile(late, 0.1))
	if h.Fixed = scatter <= h.Period/4; h.Fixed { // as far as the tracker lets a burst wander
		usual := middle.Add(time.Duration(median(late))).Round(min(time.Second, h.Period))
		h.Offset, h.Scatter = usual.Sub(usual.Truncate(h.Period)), scatter/2
	}
}
