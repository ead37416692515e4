package herd

import (
	"math"
	"time"
)

// roundCandidates covers round periods that fit only a few times in the input,
// so that three hours can show an hourly job. Every beat must have a clear burst.
func (s byTiming) roundCandidates(bursts []burst, width int) (candidates []*candidate) {
	var clearBursts []burst
	for _, b := range bursts {
		if b.surprise >= clearSurprise {
			clearBursts = append(clearBursts, b)
		}
	}
	if len(clearBursts) > candidatesPerPass { // among so many, a few beats prove nothing
		return nil
	}
	for _, every := range roundPeriods {
		period := s.ticks(every)
		if every < time.Minute || s.length() > 2*minBeats*period || s.length() < 2*period || period < 8*float64(width) {
			continue
		}
		for _, first := range clearBursts {
			if c := s.roundCandidate(first, clearBursts, every, width); c != nil {
				candidates = append(candidates, c)
			}
		}
	}
	return candidates
}

// roundCandidate returns the candidate that begins with a burst, if every beat
// of the input has a burst or falls in a gap, and chance cannot explain that.
func (s byTiming) roundCandidate(first burst, bursts []burst, every time.Duration, width int) *candidate {
	var rivals []float64 // the bursts that are at least about half as high
	for _, b := range bursts {
		if b.surprise >= first.surprise/4 {
			rivals = append(rivals, b.at)
		}
	}
	period, tolerance := s.ticks(every), float64(width)
	var seen []point
	for beat := -int((first.at - float64(s.from)) / period); first.at+float64(beat)*period < float64(s.to); beat++ {
		at := first.at + float64(beat)*period
		atEdge := at < float64(s.from)+tolerance || at > float64(s.to)-tolerance
		if late := nearest(rivals, at); math.Abs(late) <= tolerance {
			seen = append(seen, point{beat, at + late})
		} else if !atEdge && !s.inGap(at, width) {
			return nil
		}
	}
	if len(seen) < minRoundBeats || seen[0].beat < 0 {
		return nil
	}

	// Chance has a try at each place in the period, for about ten periods and
	// widths. A burst at the top of the hour is one of far fewer tries.
	places, mark := period/(2*tolerance), min(every, time.Hour)
	if delay := tolerance/2 + max(s.ticks(cronDelay), 1); math.Abs(s.pastMultiple(first.at, mark)) <= delay {
		places = min(places, float64(every/mark)*delay/tolerance)
	}
	nearBurst := float64(len(rivals)) * 2 * tolerance / s.length()
	if -math.Log(10*places*math.Pow(nearBurst, float64(len(seen)))) <= s.odds {
		return nil
	}
	origin := 0.0
	for _, p := range seen {
		origin += (p.at - float64(p.beat)*period) / float64(len(seen))
	}
	return provenCandidate(origin, period, seen[len(seen)-1].beat+1, width)
}
