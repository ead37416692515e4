package calendar

import (
	"cmp"
	"slices"
)

// An attempt tries to bring a calendar's peak down to a target.
type attempt struct {
	from   *Calendar
	target int
	order  *order
	rooms  []int // of each group, counted from its delay in from
}

// reach returns a calendar with a peak of at most target, or nil. It lifts out
// the groups that are in a minute above target, and puts each back at the first
// delay where it fits.
func (c *Calendar) reach(target int, order *order) *Calendar {
	a, rest := attempt{c, target, order, c.rooms(target)}, c.clone()
	var queue []int
	copies := map[position]int{}
	for g, room := range a.rooms {
		if room > 0 {
			queue, rest.delays[g] = append(queue, g), unplaced
			copies[a.position(g)]++
		}
	}
	for p, n := range copies {
		rest.load.add(p.running, p.delay, -n)
	}
	if peak, _ := rest.load.peak(); peak > target {
		return nil
	}
	slices.SortFunc(queue, a.compare)

	if next := a.arrange(rest, queue); next != nil || target > 1 {
		return next
	}
	return a.makeWay(rest, queue)
}

// arrange returns c with the whole queue placed, or nil.
func (a attempt) arrange(c *Calendar, queue []int) *Calendar {
	// The fewest move if all that can stay do so before the others choose.
	next, stay := c.clone(), a
	stay.rooms = make([]int, len(a.rooms))
	left := a.placeAll(next, stay.placeAll(next, queue))
	if left == nil {
		return next
	}
	// Failing that they choose in turn, and those that find no place go first in
	// the next round. That can rescue a few jobs, but not many.
	const rounds, few = 4, 20
	for round, turns := 0, queue; round < rounds && len(left) <= few; round++ {
		next = c.clone()
		if left = a.placeAll(next, turns); left == nil {
			return next
		}
		turns = slices.Concat(left, slices.DeleteFunc(slices.Clone(turns), func(g int) bool { return next.delays[g] == unplaced }))
	}
	return a.level(c.clone(), queue)
}

// level places each group where its load is lowest, and returns c or nil. Runs of
// several minutes need this: packed from the front, they leave gaps too short to use.
//
// Daily jobs that must stay ahead of another go first. They have the least choice,
// and the rest can then fill the minutes around them.
func (a attempt) level(c *Calendar, queue []int) *Calendar {
	var hemmedIn, free []int
	latest := make([]int, len(a.rooms))
	for _, g := range queue {
		delay := a.from.delays[g]
		if _, latest[g] = a.order.narrow(g, delay, delay+a.rooms[g], a.from.delays); latest[g] < delay+a.rooms[g] {
			hemmedIn = append(hemmedIn, g)
		} else {
			free = append(free, g)
		}
	}
	for _, g := range slices.Concat(hemmedIn, free) {
		p := a.position(g)
		low, high := a.order.narrow(g, p.delay, latest[g], c.delays)
		best, limit := unplaced, a.target
		for delay := low; delay <= high; delay++ {
			if c.load.fits(p.running, delay, 1, limit) {
				best, limit = delay, c.load.height(p.running, delay)-1
			}
		}
		if best == unplaced {
			return nil
		}
		c.put(g, best)
	}
	return c
}

func (a attempt) position(g int) position {
	return position{a.from.groups[g].pattern, a.from.delays[g]}
}

func (a attempt) runsADay(g int) int {
	return len(a.from.groups[g].times) * len(a.from.groups[g].jobs)
}

// compare lets frequent jobs choose first, since they are the hardest to fit.
// Others go by time of day, and then as they are written.
func (a attempt) compare(g, h int) int {
	start := func(p position) int { return (p.times[0] + p.delay) % cmp.Or(p.leeway.Period, minutesADay) }
	return cmp.Or(a.runsADay(h)-a.runsADay(g), start(a.position(g))-start(a.position(h)), g-h)
}

// placeAll places each group in turn, and returns those that did not fit.
func (a attempt) placeAll(c *Calendar, groups []int) (left []int) {
	full := map[position]int{} // how many delays from a position on are known to be full
	for _, g := range groups {
		p := a.position(g)
		for full[p] <= a.rooms[g] && !c.load.fits(p.running, p.delay+full[p], 1, a.target) {
			full[p]++
		}
		if !c.place(g, p.delay+full[p], p.delay+a.rooms[g], a.target, a.order) {
			left = append(left, g)
		}
	}
	return left
}

// makeWay places the queue, and moves rarer jobs aside for one that finds no
// place. Two jobs at */5 can seldom be parted otherwise: each other minute of the
// five has some nightly job. This moves jobs that were in no pile-up, so it is
// kept for when it ends all of them.
func (a attempt) makeWay(c *Calendar, queue []int) *Calendar {
	for len(queue) > 0 {
		g, p := queue[0], a.position(queue[0])
		if queue = queue[1:]; c.place(g, p.delay, p.delay+a.rooms[g], a.target, a.order) {
			continue
		}
		clashes := make([]int, a.rooms[g]+1)
		for i := range clashes {
			clashes[i] = c.load.clashes(p.running, p.delay+i, a.target)
		}
		c.put(g, p.delay+slices.Index(clashes, slices.Min(clashes)))
		for h, delay := range c.delays {
			if other := c.groups[h]; delay != unplaced && !other.pinned && len(other.times) < len(p.times) &&
				!c.load.fits(other.running, delay, 0, a.target) {
				c.lift(h)
				a.rooms[h], queue = a.from.room(a.position(h), a.target), append(queue, h)
			}
		}
		if len(p.times) == 1 || !c.load.fits(p.running, c.delays[g], 0, a.target) {
			return nil
		}
		slices.SortFunc(queue, a.compare)
		if next := a.arrange(c, queue); next != nil {
			return next
		}
	}
	return c
}
