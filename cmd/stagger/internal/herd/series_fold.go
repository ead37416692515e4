package herd

import (
	"math"
	"slices"
	"time"
)

// foldCandidate finds a herd whose single bursts are lost in the noise. It lays
// the cycles of each likely period on top of each other, so that the bursts add
// up and the noise averages out. It returns nil if no period stands out.
func foldCandidate(s *signal) *candidate {
	capped := make([]float64, len(s.values))
	for i := range capped {
		capped[i] = min(max(s.deviations(i), -foldCap), foldCap)
	}
	average := mean(capped)
	before := make([]float64, len(capped)+1)
	for i := range capped {
		if !math.IsNaN(s.values[i]) {
			capped[i] -= average
		}
		before[i+1] = before[i] + capped[i]
	}
	// Neighbouring samples of a rate are alike, so each width has its own noise.
	var widths []foldWidth
	for width := 1; float64(width) <= min(s.ticks(widestBurst), s.length()/minFoldBeats/2); width += (width + 1) / 2 {
		squares := 0.0
		for i := width; i < len(before); i++ {
			squares += (before[i] - before[i-width]) * (before[i] - before[i-width])
		}
		widths = append(widths, foldWidth{width, math.Sqrt(squares / float64(len(before)-width))})
	}

	best := fold{deviations: foldDeviations}
	for _, period := range likelyPeriods(s.axis) {
		if f := foldOn(capped, period, widths); f.deviations > best.deviations {
			best = f
		}
	}
	if best.period == 0 {
		return nil
	}
	// The true period may be a fraction of one that was tried.
	for tried, parts := best.period, 2.0; parts <= maxFoldRatio && tried/parts >= 2; parts++ {
		if f := foldOn(capped, tried/parts, widths); f.deviations > best.deviations {
			best = f
		}
	}

	if !aloneInFold(capped, best) {
		return nil
	}

	// The herd may have begun or ended within the series.
	all := provenCandidate(best.centre, best.period, int(math.Ceil((s.length()-best.centre)/best.period)), best.width)
	sizes := make([]float64, all.beats())
	for beat := range sizes {
		from := opening(all.at(beat), best.width)
		window := s.clip(interval{from, from + int64(best.width)})
		sizes[beat] = before[window.to] - before[window.from]
	}
	from, to := 0, len(sizes)
	for range 2 {
		from, to = bestStretch(shifted(sizes, -mean(sizes[from:to])/2))
	}
	if to-from < minBeats {
		return nil
	}
	first, every := loadedBeats(sizes[from:to])
	return provenCandidate(all.at(from+first), best.period*float64(every), (to-from-first+every-1)/every, best.width)
}

// loadedBeats finds out whether every second, third or further beat carries
// all the load. The true period, which was not among those tried, is then that
// many times as long.
func loadedBeats(sizes []float64) (first, every int) {
	every = 1
	best := sum(sizes) / math.Sqrt(float64(len(sizes)))
	for n := 2; n <= min(maxFoldRatio, len(sizes)/minBeats); n++ {
		for start := range n {
			var total, beats float64
			for beat := start; beat < len(sizes); beat += n {
				total, beats = total+sizes[beat], beats+1
			}
			if evidence := total / math.Sqrt(beats); evidence > 1.1*best {
				first, every, best = start, n, evidence
			}
		}
	}
	return first, every
}

// likelyPeriods returns, in ticks, the round periods, the whole minutes up to
// two hours and the first whole numbers of samples, as far as they fit.
func likelyPeriods(a axis) (periods []float64) {
	for _, round := range roundPeriods {
		periods = append(periods, a.ticks(round))
	}
	for n := 1; n <= 120; n++ {
		periods = append(periods, a.ticks(time.Duration(n)*time.Minute), float64(n))
	}
	slices.Sort(periods)
	return slices.DeleteFunc(slices.Compact(periods), func(period float64) bool {
		return period < 2 || period > a.length()/minFoldBeats
	})
}

// A foldWidth is a width of window, and the deviation of such a window's total.
type foldWidth struct {
	ticks     int
	deviation float64
}

// A fold is the window of a period that stands highest over all cycles.
type fold struct {
	period, centre float64
	width          int
	deviations     float64
}

// aloneInFold rules out a fleet that is spread at random. Its clumps come back
// every cycle too, but the highest is only one among many.
func aloneInFold(values []float64, f fold) bool {
	sums, _ := sumCycles(values, f.period)
	windows, from := make([]float64, len(sums)/f.width), int(opening(f.centre, f.width))+len(sums)
	for i := range len(windows) * f.width {
		windows[i/f.width] += sums[(from+i)%len(sums)]
	}
	if len(windows) < 8 { // too few to show how they vary
		return true
	}
	others := windows[2 : len(windows)-1] // the burst may spill into its neighbours
	usual := median(others)
	deviation := max(quantile(others, 0.84)-usual, usual-quantile(others, 0.16))
	highestByChance := math.Sqrt(2 * math.Log(float64(len(windows))))
	return windows[0]-usual > (highestByChance+1.5)*deviation
}

// sumCycles returns the total at each whole tick of a period.
func sumCycles(values []float64, period float64) (sums []float64, cycles float64) {
	length := int(period)
	sums = make([]float64, length)
	for ; int(cycles*period+0.5) < len(values); cycles++ {
		from := int(cycles*period + 0.5)
		for i, value := range values[from:min(from+length, len(values))] {
			sums[i] += value
		}
	}
	return sums, cycles
}

func foldOn(values []float64, period float64, widths []foldWidth) (best fold) {
	sums, cycles := sumCycles(values, period)
	length := len(sums)
	for _, w := range widths {
		if 2*w.ticks > length || w.deviation == 0 {
			break
		}
		total, noise := sum(sums[:w.ticks]), w.deviation*math.Sqrt(cycles)
		for i := range sums {
			if total/noise > best.deviations {
				best = fold{period, math.Mod(float64(i)+float64(w.ticks)/2, period), w.ticks, total / noise}
			}
			total += sums[(i+w.ticks)%length] - sums[i]
		}
	}
	return best
}
