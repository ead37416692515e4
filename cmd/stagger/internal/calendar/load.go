package calendar

import (
	"maps"
	"slices"
)

// A load is how many jobs run in each minute of the day, on each day.
type load [minutesADay]struct {
	// Most runs belong to frequent jobs, which run every day and need no counter.
	everyDay int
	others   counter
	most     int // of the others, on any day that is judged
}

// A footprint is the load of one schedule, or of a few that move together.
type footprint []cell

// A cell says that count jobs run in a minute of the day on some days. Cells of
// one minute have no day in common.
type cell struct {
	minute, count int
	days          daySet
	everyDay      bool
}

// later returns the cell moved by some minutes, which may be negative.
func (c cell) later(minutes int) cell {
	if c.minute += minutes; c.minute < 0 || c.minute >= minutesADay {
		var days int
		days, c.minute = split(c.minute)
		c.days = c.days.later(days)
	}
	return c
}

// minuteAfter returns the minute of the day after a delay of -1 day or more.
func (c *cell) minuteAfter(delay int) int {
	if minute := c.minute + delay; 0 <= minute && minute < minutesADay {
		return minute // nearly always, which spares the hottest loops a division
	}
	return (c.minute + delay + minutesADay) % minutesADay
}

// judgedAfter returns the days of the judged year on which the cell falls after a delay.
func (c *cell) judgedAfter(delay int) daySet {
	days := c.days
	if c.minuteAfter(delay) != c.minute+delay {
		days = c.later(delay).days
	}
	days.keep(&judged)
	return days
}

// footprintOf returns the load of runs that begin at starts, which may overlap,
// and take busy minutes each.
func footprintOf(starts []cell, busy int) (f footprint) {
	counters := map[int]counter{}
	for _, start := range starts {
		for i := range busy {
			c := start.later(i)
			counts := counters[c.minute]
			counts.add(&c.days, c.count)
			counters[c.minute] = counts
		}
	}
	for _, minute := range slices.Sorted(maps.Keys(counters)) {
		for counts := counters[minute]; ; {
			days := daysBetween(0, heldDays)
			count := counts.highest(&days)
			if count == 0 {
				break
			}
			// A delay moves days at the edge in or out of the year, hence the slack.
			slack := daysBetween(marginDays-3, heldDays-marginDays+3)
			everyDay := days
			everyDay.keep(&slack)
			if f = append(f, cell{minute, count, days, everyDay == slack}); everyDay == slack {
				break
			}
			counts.add(&days, -count)
		}
	}
	return f
}

// add adds a footprint, delayed by some minutes, n times. With -1 it removes it.
func (l *load) add(f footprint, delay, n int) {
	for i := range f {
		m := &l[f[i].minuteAfter(delay)]
		if f[i].everyDay {
			m.everyDay += n * f[i].count
			continue
		}
		days, year := f[i].later(delay).days, judged
		m.others.add(&days, n*f[i].count)
		m.most = m.others.highest(&year)
	}
}

// fits reports whether adding a delayed footprint n times would leave at most
// limit jobs in each of its minutes. With 0 it judges one that is already there.
func (l *load) fits(f footprint, delay, n, limit int) bool {
	for i := range f {
		m := &l[f[i].minuteAfter(delay)]
		free := limit - m.everyDay - n*f[i].count
		if m.most <= free {
			continue
		}
		if f[i].everyDay {
			return false
		}
		if days := f[i].judgedAfter(delay); !days.empty() && m.others.highest(&days) > free {
			return false
		}
	}
	return true
}

// height returns the most jobs that a delayed footprint's minutes would have with it.
func (l *load) height(f footprint, delay int) (jobs int) {
	for i := range f {
		m := &l[f[i].minuteAfter(delay)]
		others := m.most
		if !f[i].everyDay && m.everyDay+others+f[i].count > jobs {
			days := f[i].judgedAfter(delay)
			others = m.others.highest(&days)
		}
		jobs = max(jobs, m.everyDay+others+f[i].count)
	}
	return jobs
}

// clashes counts the cells of a delayed footprint that do not fit under limit.
func (l *load) clashes(f footprint, delay, limit int) (n int) {
	for i := range f {
		if !l.fits(f[i:i+1], delay, 1, limit) {
			n++
		}
	}
	return n
}

// A moment is a number of minutes since the first day began.
type moment = int

// busiest returns the most jobs that a minute of the day ever has, and the first
// moment at which it has them.
func (l *load) busiest(minute int) (jobs int, at moment) {
	days := judged
	jobs = l[minute].everyDay + l[minute].others.highest(&days)
	return jobs, days.first()*minutesADay + minute
}

// peak returns the most jobs in any minute, and the first moment with as many.
func (l *load) peak() (peak int, first moment) {
	peak, first = l.busiest(0)
	for minute := range l {
		if jobs, at := l.busiest(minute); jobs > peak || jobs == peak && at < first {
			peak, first = jobs, at
		}
	}
	return peak, first
}

// running returns how many jobs run at a moment.
func (l *load) running(at moment) int {
	day, minute := split(at)
	return l[minute].everyDay + l[minute].others.on(day)
}

// fullestHour returns the start of the hour with the most load in the first week.
func (l *load) fullestHour() moment {
	const first = marginDays * minutesADay
	var hours [7 * 24]int
	for minute := range 7 * minutesADay {
		hours[minute/60] += l.running(first + minute)
	}
	return first + 60*slices.Index(hours[:], slices.Max(hours[:]))
}

func (l *load) clone() *load {
	twin := *l
	for minute := range l {
		twin[minute].others = slices.Clone(l[minute].others)
	}
	return &twin
}

// covers reports whether the footprint has a job running at a moment.
func (f footprint) covers(at moment) bool {
	day, minute := split(at)
	i, _ := slices.BinarySearchFunc(f, minute, func(c cell, minute int) int { return c.minute - minute })
	for ; i < len(f) && f[i].minute == minute; i++ {
		if f[i].days.has(day) {
			return true
		}
	}
	return false
}
