package calendar

import "slices"

// A position is a pattern at a delay. Groups in one position behave alike.
type position struct {
	*pattern
	delay int
}

// rooms returns how many more minutes each group may be delayed by, in an attempt
// at a peak of target. A group that is in no minute above target gets none.
func (c *Calendar) rooms(target int) []int {
	rooms, known := make([]int, len(c.groups)), map[position]int{}
	for i, g := range c.groups {
		if p := (position{g.pattern, c.delays[i]}); !g.pinned {
			rooms[i] = remember(known, p, func() int {
				if c.load.fits(p.running, p.delay, 0, target) {
					return 0
				}
				return c.room(p, target)
			})
		}
	}
	return rooms
}

// room returns how many more minutes a position may be delayed by.
//
// The files do not say which jobs an earlier spread has moved. If each spread
// gave them the whole window again, jobs spread from 02:00 to 02:59 would next be
// spread until 03:58, and so on. But a job is only ever moved past minutes that
// are full. So the full minutes just before a job count as a delay that it has
// already had.
func (c *Calendar) room(p position, target int) int {
	if period := p.leeway.Period; period > 0 && period-1 <= c.maxDelay {
		return period - 1 // it can reach every position from every other
	}
	had := 0
	if !c.load.fits(p.starts, p.delay-1, 1, target) {
		for had < min(c.maxDelay, p.delay+p.leeway.Earlier) && !c.load.fits(p.running, p.delay-had-1, 1, target) {
			had++
		}
	}
	return min(c.maxDelay-max(had, p.delay), p.leeway.Later-p.delay)
}

// Floor returns a peak that no choice of delays gets below. Any span of time gives
// one: its mean load, counting only the runs that cannot leave it. Floor tries
// spans that begin at the peak, and the fullest hour of a week.
func (c *Calendar) Floor() int {
	peak, at := c.load.peak()
	if peak < 2 {
		return peak
	}
	type kind struct {
		position
		pinned bool
	}
	copies, rooms := map[kind]int{}, map[kind]int{}
	for i, g := range c.groups {
		copies[kind{position{g.pattern, c.delays[i]}, g.pinned}]++
	}
	stuck := new(load)
	var reaches []int // of the jobs in the peak: for how long each can be running
	for k, n := range copies {
		if !k.pinned {
			rooms[k] = c.room(k.position, peak-1)
		}
		if rooms[k] == 0 {
			stuck.add(k.running, k.delay, n)
		}
		if k.running.covers(at - k.delay) {
			reaches = append(reaches, rooms[k]+c.busy)
		}
	}
	floor, _ := stuck.peak()
	for _, span := range []struct{ from, length int }{
		{at, slices.Min(reaches)}, {at, slices.Max(reaches)}, {at, minutesADay}, {c.load.fullestHour(), 60},
	} {
		total := 0
		for k, n := range copies {
			total += n * k.running.leastWithin(span.from-k.delay, span.length, rooms[k])
		}
		floor = max(floor, (total+span.length-1)/span.length)
	}
	return min(max(floor, 1), peak)
}

// leastWithin returns the fewest job-minutes that the footprint has in a span of
// time, under any delay up to room.
func (f footprint) leastWithin(from moment, length, room int) int {
	changes := make([]int, room+2) // of the total, from each delay to the next
	firstDay, _ := split(from - room)
	lastDay, _ := split(from + length)
	for i := range f {
		for day := firstDay; day <= lastDay; day++ {
			enters := from - (day*minutesADay + f[i].minute)
			if leaves := enters + length; f[i].days.has(day) && enters <= room && leaves > 0 {
				changes[max(enters, 0)] += f[i].count
				changes[min(leaves, room+1)] -= f[i].count
			}
		}
	}
	for delay := range room {
		changes[delay+1] += changes[delay]
	}
	return slices.Min(changes[:room+1])
}
