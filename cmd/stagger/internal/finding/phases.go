package finding

import (
	"math"
	"math/cmplx"
	"slices"
)

// inStep is how close a fleet's phases must be, as the length of their mean on a
// circle: within about a seventh of the period.
const inStep = 0.9

// takeIfInStep takes out a whole cohort as a herd, if its phases agree.
func (s *logSearch) takeIfInStep(c cohort) {
	if t, found := s.wakes(c.clients).agreeing(c); found && len(t.bursts) >= minBeats {
		s.take(t, s.loadOf(nil, c.clients, nobody), slices.Clone(c.clients), false)
		clear(c.clients)
	}
}

// agreeing returns the train of a cohort's wakes if their phases agree, by
// Rayleigh's test. A log of a few beats has too few peaks for the tracker to rule
// out chance, but its clients' gaps give the period, and each client is evidence.
func (l load) agreeing(c cohort) (_ train, found bool) {
	var total float64
	var direction complex128
	for _, p := range l.points {
		total += float64(p.value)
		direction += cmplx.Rect(float64(p.value), 2*math.Pi*(float64(p.tick)+0.5)/c.period)
	}
	length, angle := cmplx.Polar(direction)
	agreement := length / total
	if total == 0 || c.period < 2*(1-samePeriod) || agreement < inStep || float64(c.clients.len())*square(agreement) < minOdds {
		return train{}, false
	}

	half := int(c.period / 7)
	var run []beat
	for at := math.Mod(angle/(2*math.Pi)+1, 1) * c.period; at < float64(l.ticks); at += c.period {
		if height := l.bins(int(at)-half, 2*half+1, 1)[0]; height > 0 {
			run = append(run, beat{at: at, height: height})
		} else if run != nil {
			return train{}, false // a fleet that pauses is the tracker's to follow
		}
	}
	if len(run) < minBeats {
		return train{}, false
	}
	t := track{period: c.period, width: 2*half + 1, gate: float64(half) + 0.5, runs: [][]beat{run}, hitRate: 1}
	return train{t, l.bursts(t.windows(span{-half, half + 1}))}, true
}
