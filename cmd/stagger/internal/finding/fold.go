package finding

import (
	"math"
	"slices"
	"time"
)

const (
	// minRise is the least that a burst adds to its baseline. A smooth series
	// shows smaller ripples with certainty, but they harm nobody.
	minRise = 0.04
	// One that adds less than slightRise must come for most of the input. Real
	// series are full of slight patterns that last for a while.
	slightRise = 0.25
	// A burst may fill this part of its cycle, and more is a swell. A series is
	// allowed more than a log, because rate() smears each burst over its range.
	logDuty, seriesDuty = 1.0 / 3, 0.5
	// A burst fills at most half of a cycle, so this quantile of it is the baseline.
	belowBursts = 0.4
	// A median of foldedBeats cycles has little noise left, and bounds the cost.
	foldedBeats = 63
	// Timers start within onset of each other, where people take longer to arrive.
	onset = 5 * time.Minute
)

// A fold is the median cycle of a track, with the beat in its middle.
type fold struct {
	axis
	period   float64
	lasts    bool // for most of the input
	binWidth int
	bins     []float64
	burst    span // in bins
	baseline float64
}

func (l load) fold(t track) fold {
	const mostBins = 1024 // are hundreds of windows to compare the burst with
	f := fold{axis: l.axis, period: t.period, binWidth: max(min(t.width/4, int(l.in(onset))), 1)}
	length := min(t.period+0.5, max(2*l.in(neighbourhood), 12*float64(t.width)))
	f.bins = make([]float64, min(int(length)/f.binWidth, mostBins))
	middle := len(f.bins) / 2
	beats := slices.Concat(t.runs...)
	f.lasts = 2*float64(len(beats))*t.period > float64(l.ticks)
	var cycles [][]float64
	var levels []float64
	for _, b := range some(beats, foldedBeats) {
		cycle, level := f.levelled(l, int(b.at)-f.binWidth/2-middle*f.binWidth)
		// A cycle that an end of the input cuts off may be mostly burst, which misplaces its level.
		if whole := !slices.ContainsFunc(cycle, math.IsNaN); whole || len(beats) < minBeats+2 {
			cycles, levels = append(cycles, cycle), append(levels, level)
		}
	}
	for i := range f.bins {
		f.bins[i] = median(levels) + f.typical(each(cycles, func(cycle []float64) float64 { return cycle[i] }))
	}

	level, half := quantile(f.bins, belowBursts), t.width/f.binWidth/2
	top := mean(f.bins[max(middle-half, 0):min(middle+half+1, len(f.bins))])
	f.burst = stretchAbove(f.bins, middle, level+bodyLevel*(top-level), (top-level)*float64(2*half+1)/2)
	f.baseline = mean(slices.Concat(f.bins[:f.burst.from], f.bins[f.burst.to:]))
	return f
}

// typical returns the usual value of one bin over the cycles, whatever else came
// in a few of them. The median of a sparse log's counts would be zero, so those
// are averaged, each capped at two requests above the upper quartile.
func (f fold) typical(values []float64) float64 {
	if !f.counted {
		return median(values)
	}
	most := quantile(values, 0.75) + 2/float64(f.binWidth)
	return mean(each(slices.DeleteFunc(values, math.IsNaN), func(value float64) float64 { return min(value, most) }))
}

// levelled returns the bins of one cycle without their level and slope, so that
// cycles from all times of day can be compared. The slope is that from its start
// to the start of the next, or to its own end if the fold shows only a part.
func (f fold) levelled(l load, from int) (cycle []float64, level float64) {
	cycle = l.bins(from, f.binWidth, len(f.bins))
	block := (len(cycle) + 3) / 4 * f.binWidth
	apart := len(cycle)*f.binWidth - block
	if f.period < float64(apart+2*block) {
		apart = int(math.Round(f.period))
	}
	slope := (l.bins(from+apart, block, 1)[0] - l.bins(from, block, 1)[0]) / float64(apart)
	if math.IsNaN(slope) || len(cycle) < 8 { // a short cycle has little slope, and its blocks hold the burst
		slope = 0
	}
	for i := range cycle {
		cycle[i] -= slope * float64((i-len(cycle)/2)*f.binWidth)
	}
	level = quantile(cycle, belowBursts)
	for i := range cycle {
		cycle[i] -= level
	}
	return cycle, level
}

// extent returns the ticks that the burst takes up, counted from the beat.
func (f fold) extent() span {
	origin := f.binWidth/2 + len(f.bins)/2*f.binWidth
	return span{f.burst.from*f.binWidth - origin, f.burst.to*f.binWidth - origin}
}

func (f fold) rise() float64 { return slices.Max(f.bins[f.burst.from:f.burst.to]) - f.baseline }

// isHerd reports whether the cycle holds one burst that a timer could have made.
func (f fold) isHerd() bool {
	duty := seriesDuty
	if f.counted {
		duty = logDuty
	}
	least := slightRise
	if f.lasts {
		least = minRise
	}
	width := float64(f.extent().len())
	narrow := width <= math.Ceil(duty*f.period) && width <= f.widest()
	return narrow && f.rise() > least*math.Abs(f.baseline) && f.standsOut() && !f.isDailyTraffic()
}

// standsOut rules out a fleet that is already spread. Random phases clump, and a
// clump comes back in every cycle, so more cycles are no more evidence. The burst
// must be too high to be the highest of the cycle's clumps.
func (f fold) standsOut() bool {
	n, floor := f.burst.len(), min(slices.Min(f.bins), 0)
	total := func(bins []float64) float64 { return (mean(bins) - floor) * float64(n*f.binWidth) }
	on, off := total(f.bins[f.burst.from:f.burst.to]), slices.Concat(f.bins[f.burst.to:], f.bins[:f.burst.from])
	if len(off) == 0 || 2*len(off) < n || f.counted && on-total(off) < MinClients-0.5 {
		return false // too little to compare with, or fewer requests than a fleet sends
	}
	// It could have been anywhere in the cycle, and of any width.
	needed := minOdds + math.Log(f.period/float64(n*f.binWidth))
	switch {
	case f.rise() < slightRise*f.baseline: // most clumps are this slight, so it takes ten times the odds
		needed += math.Ln10
	case f.rise() > f.baseline && !f.counted: // no clump doubles a graph, so a tenth of the odds will do
		needed -= math.Ln10
	}
	// A wide burst leaves few windows as wide to compare with. Single bins are
	// more, and vary at least as much.
	for _, width := range []int{n, 1} {
		var others []float64
		for window := range slices.Chunk(off, width) {
			if len(window) == width {
				others = append(others, total(window))
			}
		}
		if len(others) > 0 && f.outlierOdds(on, withoutOtherHerds(withoutEdge(others, on))) > needed {
			return true
		}
	}
	return false
}

// withoutEdge drops the first or last of the totals after a burst, if a part of
// the burst has spilled into it.
func withoutEdge(totals []float64, burst float64) []float64 {
	last, lowest := len(totals)-1, slices.Min(totals)
	switch part := (max(totals[0], totals[last]) - lowest) / (burst - lowest); {
	case last == 0 || part < 0.05 || part > 0.4: // less is noise, and more is a plateau
		return totals
	case totals[0] > totals[last]:
		return totals[1:]
	}
	return totals[:last]
}

// withoutOtherHerds drops up to three totals that lie beyond Tukey's far fence.
func withoutOtherHerds(totals []float64) []float64 {
	low, high := quantile(totals, 0.25), quantile(totals, 0.75)
	for range min(len(totals)/6, 3) {
		if highest := slices.Index(totals, slices.Max(totals)); totals[highest] > high+3*(high-low) {
			totals = slices.Delete(totals, highest, highest+1)
		}
	}
	return totals
}

// outlierOdds returns the logarithm of the odds against a total being one like
// the others. It is a G-test that allows for how much they vary, with Student's
// correction for how few they are.
func (f fold) outlierOdds(on float64, others []float64) float64 {
	// A few others may be equal by luck, so one more is imagined that is this far off
	// their mean. Counts of 4,000 clients at random vary that much.
	const usualClumping = 0.015
	usual, n := mean(others), float64(len(others))
	squares := square(usualClumping * usual)
	for _, total := range others {
		squares += square(total - usual)
	}
	dispersion := squares / n / max(usual, on*1e-9)
	ratio := binomialLLR(on, on+sum(others), 1/(n+1))
	odds := (n + 2) / 2 * math.Log1p(2*ratio/max(dispersion, on*1e-9)/(n+1))
	if f.counted {
		return min(odds, ratio)
	}
	return odds
}

// isDailyTraffic rules out lunchtime and the rush hours, which also come back on
// time. A timer's load makes half of its rise within the onset. Where samples are
// too far apart to show that, the load must double.
func (f fold) isDailyTraffic() bool {
	if f.period < f.in(2*neighbourhood)*(1-samePeriod) { // people keep no shorter period
		return false
	}
	if f.step > onset {
		return f.rise() < f.baseline
	}
	lag := int(f.in(onset)) / f.binWidth
	for i := f.burst.from; i < f.burst.to; i++ {
		if f.bins[i]-f.bins[max(i-lag, 0)] >= f.rise()/2 {
			return false
		}
	}
	return true
}
