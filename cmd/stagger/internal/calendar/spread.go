package calendar

import (
	"slices"

	"github.com/stagger/stagger/cmd/stagger/internal/cronexpr"
)

// Spread returns the calendar with the delays that give the lowest peak it can
// find. It works until it finds nothing to improve in its own result, so a
// calendar of the delayed schedules is spread no further.
func (c *Calendar) Spread() *Calendar {
	written := c.orderAt(c.delays)
	for thorough := false; ; {
		next := c.lower()
		if next == nil {
			return c
		}
		// If one job accounts for all that can be gained, it looks like one that
		// was added to a spread calendar. Then one job may move, but not several.
		lowest, _ := next.load.peak()
		if culprits := c.culprits(lowest); len(culprits) == 0 || thorough {
			thorough = true
		} else if next = c.moveOne(culprits); next == nil {
			return c
		}
		c = next
		c.pullBack(written)
	}
}

// lower returns the calendar with the lowest peak that it can reach, or nil if it
// can reach none below c's.
func (c *Calendar) lower() (best *Calendar) {
	order := c.orderAt(c.delays)
	low := c.Floor()
	high, _ := c.load.peak()
	// The answer is usually at the floor or just above, so the search starts
	// there with growing strides, and bisects after its first success.
	for stride := 0; low < high; stride = 2*stride + 1 {
		target := min(low+stride, high-1)
		if best != nil {
			target = (low + high) / 2
		}
		if found := c.reach(target, order); found != nil {
			best = found
			high, _ = best.load.peak()
		} else {
			low = target + 1
		}
	}
	return best
}

// culprits returns the jobs that are free to move, and without any one of which
// the peak would be at most target. They are groups of one.
func (c *Calendar) culprits(target int) (groups []int) {
	_, at := c.load.peak()
	rest, known := c.load.clone(), map[position]int{}
	for i, g := range c.groups {
		p := position{g.pattern, c.delays[i]}
		if g.pinned || len(g.jobs) > 1 || g.leeway.Period == 1 || g.leeway == (cronexpr.Leeway{}) || !p.running.covers(at-p.delay) {
			continue
		}
		without := remember(known, p, func() int {
			rest.add(p.running, p.delay, -1)
			defer rest.add(p.running, p.delay, 1)
			peak, _ := rest.peak()
			return peak
		})
		if without <= target {
			groups = append(groups, i)
		}
	}
	return groups
}

// moveOne lowers the peak by moving one of the groups, or returns nil. It tries
// the last first, since new jobs tend to be written last.
func (c *Calendar) moveOne(groups []int) *Calendar {
	peak, _ := c.load.peak()
	rooms, order, next := c.rooms(peak-1), c.orderAt(c.delays), c.clone()
	for _, g := range slices.Backward(groups) {
		next.lift(g)
		if next.place(g, c.delays[g], c.delays[g]+rooms[g], peak-1, order) {
			return next
		}
		next.put(g, c.delays[g])
	}
	return nil
}

// pullBack shortens each delay as far as the peak and the written order allow.
func (c *Calendar) pullBack(written *order) {
	peak, _ := c.load.peak()
	for again := true; again; {
		again = false
		for g, delay := range c.delays {
			if delay == 0 {
				continue
			}
			if c.lift(g); c.place(g, 0, delay-1, peak, written) {
				again = true
			} else {
				c.put(g, delay)
			}
		}
	}
}

// place puts a lifted group at the first delay from low to high that keeps the
// order and the target, and reports whether there is one.
func (c *Calendar) place(g, low, high, target int, order *order) bool {
	low, high = order.narrow(g, low, high, c.delays)
	for delay := low; delay <= high; delay++ {
		if c.load.fits(c.groups[g].running, delay, 1, target) {
			c.put(g, delay)
			return true
		}
	}
	return false
}

func (c *Calendar) put(g, delay int) {
	if period := c.groups[g].leeway.Period; period > 0 {
		delay %= period
	}
	c.delays[g] = delay
	c.load.add(c.groups[g].running, delay, 1)
}

func (c *Calendar) lift(g int) {
	c.load.add(c.groups[g].running, c.delays[g], -1)
	c.delays[g] = unplaced
}

func (c *Calendar) clone() *Calendar {
	twin := *c
	twin.delays, twin.load = slices.Clone(c.delays), c.load.clone()
	return &twin
}
