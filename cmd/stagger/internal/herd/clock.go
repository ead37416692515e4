package herd

import (
	"math"
	"time"
)

// clockCandidates finds clear bursts at every one of a round period's few beats,
// on the clock's round minutes. Three hours of a log can so show an hourly job.
func (s byTiming) clockCandidates(bursts []burst, width int) (candidates []*candidate) {
	tolerance := float64(width)/2 + max(s.ticks(cronDelay), 1)
	for _, every := range roundPeriods {
		period, mark := s.ticks(every), min(every, time.Hour)
		if every < time.Minute || s.length() > 2*minBeats*period || s.length() < 2*period || period < 8*tolerance {
			continue
		}
		for _, first := range bursts {
			if first.at-float64(s.from) > period+tolerance {
				break
			}
			if first.surprise < clearSurprise || math.Abs(s.pastMultiple(first.at, mark)) > tolerance {
				continue
			}
			alike := atLeast(bursts, max(first.surprise/4, clearSurprise)) // about half as high
			beats, late := 0, 0.0
			for at := first.at; math.Abs(nearest(alike, at)) <= float64(width); at += period {
				beats, late = beats+1, late+nearest(alike, at)
			}
			toTheEnd := first.at+float64(beats)*period+float64(width) >= float64(s.to)
			// Chance has a try at each whole hour of the period, for a few periods and widths.
			tries, nearBurst := 10*float64(every/mark), float64(len(alike))*2*tolerance/s.length()
			if toTheEnd && beats >= minClockBeats && -math.Log(tries*math.Pow(nearBurst, float64(beats))) > s.odds {
				candidates = append(candidates, provenCandidate(first.at+late/float64(beats), period, beats, width))
			}
		}
	}
	return candidates
}

// atLeast returns the times of the bursts that reach a surprise.
func atLeast(bursts []burst, surprise float64) (times []float64) {
	for _, b := range bursts {
		if b.surprise >= surprise {
			times = append(times, b.at)
		}
	}
	return times
}
