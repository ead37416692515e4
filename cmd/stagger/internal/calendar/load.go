package calendar

import "slices"

// A load is how many jobs run in each minute of the day, on each day.
type load struct {
	// Most runs belong to frequent jobs, which run every day and need no counter.
	everyDay [minutesADay]int
	others   [minutesADay]counter
	most     [minutesADay]int // of the others, on any day that is judged
}

// add adds a footprint, delayed by some minutes, n times. With -1 it removes it.
func (l *load) add(f footprint, delay, n int) {
	for i := range f {
		s := &f[i]
		byDay(s.from+delay, s.to+delay, func(ahead, from, to int) {
			if s.everyDay {
				for m := from; m < to; m++ {
					l.everyDay[m] += n * s.count
				}
				return
			}
			days := s.days.later(ahead)
			for m := from; m < to; m++ {
				year := judged
				l.others[m].add(&days, n*s.count)
				l.most[m] = l.others[m].highest(&year)
			}
		})
	}
}

// highest returns the most jobs that a minute of the day has on any day.
func (l *load) highest(minute int) int { return l.everyDay[minute] + l.most[minute] }

// excess appends, for each minute from from up to to, by how many jobs the load
// is above limit on the worst of a segment's days.
func (l *load) excess(out []int, s *segment, from, to, limit int) []int {
	byDay(from, to, func(ahead, from, to int) {
		var days daySet
		if !s.everyDay {
			days = s.days.later(ahead)
			days.keep(&judged)
		}
		for m := from; m < to; m++ {
			excess := l.highest(m) - limit
			if excess > 0 && !s.everyDay {
				worst := days
				excess += l.others[m].highest(&worst) - l.most[m]
			}
			out = append(out, max(excess, 0))
		}
	})
	return out
}

// busiest returns the most jobs that a minute of the day ever has, and the first
// moment at which it has them.
func (l *load) busiest(minute int) (jobs int, at moment) {
	days := judged
	jobs = l.everyDay[minute] + l.others[minute].highest(&days)
	return jobs, days.first()*minutesADay + minute
}

// peak returns the most jobs in any minute, and the first moment with as many.
func (l *load) peak() (peak int, first moment) {
	peak, first = l.busiest(0)
	for minute := range minutesADay {
		if jobs, at := l.busiest(minute); jobs > peak || jobs == peak && at < first {
			peak, first = jobs, at
		}
	}
	return peak, first
}

// running returns how many jobs run at a moment.
func (l *load) running(at moment) int {
	day, minute := split(at)
	return l.everyDay[minute] + l.others[minute].on(day)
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
	for minute := range minutesADay {
		twin.others[minute] = slices.Clone(l.others[minute])
	}
	return &twin
}
