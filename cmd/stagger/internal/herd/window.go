package herd

import "slices"

// A window is the seconds of a cycle that belong to its burst.
type window struct {
	shift float64 // of its centre from the beat
	width int
}

func (w window) opening(beat float64) int64 { return opening(beat+w.shift, w.width) }

// widestBurst is in seconds. Daily habits are wider, and daily jobs are not.
const widestBurst = 3600

// extent finds the window that holds a train's bursts. They are narrow unless
// they are a swell, such as that of the working day.
func (s *search) extent(t *train, sample []float64) (w window, narrow bool) {
	step := max(t.width/4, int(t.period/1024), 1)
	p := profile{s.grid(t, sample, step, s.countClients(nil)).fold(quietMean), step}
	middle, half := len(p.cycle)/2, (t.width-1)/step/2
	core := p.cycle[middle-half : min(middle+half+1, len(p.cycle))]
	quiet, usual := quantile(p.cycle, 0.25), median(p.cycle)

	halfHeight := (quiet + mean(core)) / 2
	narrow = float64((p.reach(halfHeight, -1)+1+p.reach(halfHeight, +1))*step) <= min(t.period/4+0.75, widestBurst)

	// The foot of the burst is nearly three deviations above the usual load.
	foot := usual + 4*(usual-quiet) + (slices.Max(core)-usual)/100
	before, after := max(p.reach(foot, -1), half), max(p.reach(foot, +1), half)
	// A margin takes in stragglers, and beats that round to the next second.
	width := (before+1+after)*step*5/4 + 1
	return window{float64((after-before)*step) / 2, max(min(width, int(t.period/2+0.1)), 1)}, narrow
}

// A profile is a typical cycle in steps of some seconds, the beat in its middle.
type profile struct {
	cycle []float64
	step  int
}

// reach returns for how many steps from the middle, in a direction of -1 or
// +1, the profile stays above a level. One step of a wide burst may dip.
func (p profile) reach(level float64, direction int) (steps int) {
	above := func(steps int) bool {
		i := len(p.cycle)/2 + direction*steps
		return 0 <= i && i < len(p.cycle) && p.cycle[i] > level
	}
	for above(steps+1) || p.step > 1 && above(steps+2) {
		steps++
	}
	return steps
}
