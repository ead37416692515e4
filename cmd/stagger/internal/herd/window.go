package herd

import "slices"

// A window is the ticks of a cycle that belong to its burst.
type window struct {
	shift float64 // of its centre from the beat
	width int
}

// run returns the run that has this window at each of some beats.
func (w window) run(period float64, beats []float64) *run {
	return &run{period: period, beats: shifted(beats, w.shift), width: min(w.width, max(int(0.75*period+0.1), 1))}
}

// locateBurst finds the window that holds a candidate's bursts. They are narrow
// if they fill no more than duty of the cycle. A swell, such as that of the
// working day, is not.
func locateBurst(c *candidate, m meter, a axis, duty float64) (w window, narrow bool) {
	step := max(c.width/4, int(c.period/1024), 1)
	p := profile{m.grid(c.sample(), step, c.tiles(step)).fold(quietMean), step}
	middle, half := len(p.cycle)/2, (c.width-1)/step/2
	core := p.cycle[middle-half : min(middle+half+1, len(p.cycle))]
	quiet, usual := quantile(p.cycle, 0.25), median(p.cycle)

	halfHeight := (quiet + mean(core)) / 2
	atHalfHeight := float64((p.reach(halfHeight, -1) + 1 + p.reach(halfHeight, +1)) * step)
	narrow = atHalfHeight <= min(duty*c.period+0.75, a.ticks(widestBurst))

	// The foot of the burst is nearly three deviations above the usual load.
	foot := min(usual+4*(usual-quiet)+(slices.Max(core)-usual)/100, halfHeight)
	before, after := max(p.reach(foot, -1), half), max(p.reach(foot, +1), half)
	// A margin takes in stragglers, and beats that round to the next tick.
	width := (before+1+after)*step*5/4 + 1
	if c.period >= 12 {
		width = max(width, 3)
	}
	return window{float64((after-before)*step) / 2, max(min(width, int((duty+0.25)*c.period+0.1)), 1)}, narrow
}

// A profile is a typical cycle, with the beat in its middle. Each value stands for
// step ticks.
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
