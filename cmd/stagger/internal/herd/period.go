package herd

import (
	"math"
	"time"
)

// A measuredBurst is one burst of a herd, in ticks.
type measuredBurst struct{ start, centre, width float64 }

// measureTiming fills in when a herd comes, from its bursts and a rough period.
func measureTiming(h *Herd, bursts []measuredBurst, rough float64, a axis) {
	fitted, pauses := fitPeriod(bursts, rough)
	h.Period = roundPeriod(a.duration(fitted.period), a.duration(fitted.periodError))
	h.Advised, h.Bursts, h.Pauses = advisedPeriod(h.Period), len(bursts), pauses

	var widths, offsets []float64
	first := a.pastMultiple(bursts[len(bursts)/2].start, h.Period)
	for _, b := range bursts {
		widths = append(widths, b.width)
		offsets = append(offsets, first+math.Remainder(a.pastMultiple(b.start, h.Period)-first, a.ticks(h.Period)))
	}
	h.Width = a.duration(median(widths)).Round(time.Millisecond)

	// Only a period that divides a day falls on the same times of day.
	scatter := quantile(offsets, 0.9) - quantile(offsets, 0.1)
	if h.Fixed = 24*time.Hour%h.Period == 0 && scatter <= max(a.ticks(h.Period)/4, 1); !h.Fixed {
		return
	}
	offset := a.duration(median(offsets))
	h.Scatter = a.duration(scatter / 2)
	h.Offset = (offset.Round(time.Second) + h.Period) % h.Period
	if h.Period%time.Minute == 0 {
		// Any whole minute is round for a job of every minute, and otherwise every fifth.
		mark := 5 * time.Minute
		if h.Period%mark != 0 {
			mark = time.Minute
		}
		late := offset - offset.Round(mark)
		h.LikeCron = -a.tick <= late && late <= max(cronDelay, a.tick) && scatter <= a.ticks(cronDelay)+1
	}
}

// fitPeriod fits one period to all the stretches between restarts and pauses,
// since either may move the beat. It also counts the pauses.
func fitPeriod(bursts []measuredBurst, rough float64) (l line, pauses int) {
	late := make([]float64, len(bursts))
	for i := 1; i < len(bursts); i++ {
		late[i] = math.Abs(math.Remainder(bursts[i].centre-bursts[i-1].centre, rough))
	}
	restart := 5*quantile(late, 0.75) + 1
	stretches := [][]point{{{0, bursts[0].centre}}}
	for i := 1; i < len(bursts); i++ {
		beats := int(math.Round((bursts[i].centre - bursts[i-1].centre) / rough))
		if beats > maxMisses+1 {
			pauses++
		}
		if last := &stretches[len(stretches)-1]; beats == 0 || beats > maxMisses+1 || late[i] > restart {
			stretches = append(stretches, []point{{0, bursts[i].centre}})
		} else {
			*last = append(*last, point{(*last)[len(*last)-1].beat + beats, bursts[i].centre})
		}
	}
	if len(bursts)-len(stretches) < minRoundBeats-1 {
		return line{period: rough}, pauses
	}
	return fit(stretches...), pauses
}

// roundPeriod returns the roundest duration that a measurement allows, so that
// 299.98 ± 0.02 s reads as the five minutes that somebody configured.
func roundPeriod(measured, standardError time.Duration) time.Duration {
	// An error that is estimated from a few beats is often far too small.
	allowed := max(6*standardError, measured/2000)
	return roundest(measured, min(allowed, partOf(measured, samePeriod)), min(allowed, partOf(measured, 0.003)))
}

// advisedPeriod returns the roundest duration that would pass for the period.
func advisedPeriod(period time.Duration) time.Duration {
	return roundest(period, partOf(period, samePeriod), partOf(period, samePeriod/2)).Round(100 * time.Millisecond)
}

// roundest moves a duration to one of roundPeriods, or else to a whole number of
// the largest unit, if that is no further than toRound or toUnit.
func roundest(d, toRound, toUnit time.Duration) time.Duration {
	for _, round := range roundPeriods {
		if (round - d).Abs() <= toRound {
			return round
		}
	}
	for _, unit := range []time.Duration{time.Hour, time.Minute, 10 * time.Second, time.Second, 100 * time.Millisecond, 10 * time.Millisecond} {
		if round := d.Round(unit); (round - d).Abs() <= toUnit {
			return round
		}
	}
	return d.Round(time.Millisecond)
}

func partOf(d time.Duration, part float64) time.Duration { return time.Duration(part * float64(d)) }

// meanCycle lays the load around a herd's bursts on top of each other, at the
// times of the first. The burst stands a quarter in, so that both its sides show.
func meanCycle(load loadFunc, bursts []measuredBurst, h *Herd, a axis) Curve {
	period := a.ticks(h.Period)
	from, length := int64(math.Floor(bursts[0].start-period/4)), int64(math.Ceil(period))
	sums, cycles := make([]float64, length), make([]float64, length)
	for _, b := range bursts {
		later := b.centre - bursts[0].centre
		// A burst that keeps the period is not moved by the error in its centre.
		if late := math.Remainder(later, period); math.Abs(late) <= max(a.ticks(h.Width)/4, 1) {
			later -= late
		}
		opens := from + int64(math.Round(later))
		cycle := a.clip(interval{opens, opens + length})
		for i, value := range load(cycle.from, cycle.to) {
			if place := cycle.from - opens + int64(i); !math.IsNaN(value) {
				sums[place], cycles[place] = sums[place]+value, cycles[place]+1
			}
		}
	}
	for i := range sums {
		sums[i] /= cycles[i]
	}
	// Of a herd that comes early and late, the first burst is off the usual time.
	if early := math.Remainder(a.ticks(h.Offset)-a.pastMultiple(bursts[0].start, h.Period), period); h.Fixed && math.Abs(early) > a.ticks(h.Width)+1 {
		from += int64(math.Round(early))
	}
	return curveOf(a, from, sums)
}
