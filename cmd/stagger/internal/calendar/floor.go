package calendar

import "slices"

// Floor returns a peak that no choice of delays gets below.
func (c *Calendar) Floor() int {
	if c.uncounted != nil { // a job may meet any number of those, if the peak of all allows it
		return c.with(slices.DeleteFunc(slices.Clone(c.jobs), func(job Job) bool { return job.Uncounted })).Floor()
	}
	none := make([]int, len(c.groups))
	// Jobs that an earlier run has spread have used up a part of their windows.
	if peak := c.peak(); c.floor(c.windows(none, likelyDelays)) == peak {
		return peak
	}
	return c.floor(c.windows(none, knownDelays))
}

// floor takes the highest of several bounds. One is the load of the minutes in which
// jobs run whatever their delays. Any span of time gives another: its mean load,
// counting only the runs that cannot leave it.
func (c *Calendar) floor(windows []window) int {
	peak, at := c.load.peak()
	if peak < 2 {
		return peak
	}
	type kind struct {
		*pattern
		low, high int
	}
	copies := map[kind]int{}
	for i, g := range c.groups {
		copies[kind{g.pattern, windows[i].low, windows[i].high}]++
	}
	stuck := new(load)
	var starts, ends []moment // of the times that the runs in the peak can reach
	for k, n := range copies {
		stuck.add(k.running.always(k.low, k.high), 0, n)
		if k.running.covers(at) {
			from, to := k.running.runAround(at)
			starts, ends = append(starts, from+k.low), append(ends, to+k.high)
		}
	}
	floor, _ := stuck.peak()
	hour := c.load.fullestHour()
	// The spans that are likeliest to be full: around the runs of the peak, the day after it, and the fullest hour.
	for _, span := range [][2]moment{
		{slices.Max(starts), slices.Min(ends)}, {slices.Max(starts), slices.Max(ends)}, {slices.Min(starts), slices.Max(ends)},
		{at, at + minutesADay}, {hour, hour + 60},
	} {
		// The days outside the year have no bearing on the peak, and a week on is much the same.
		const first, end, week = marginDays * minutesADay, (marginDays + judgedDays) * minutesADay, 7 * minutesADay
		from, to := span[0], span[1]
		if from < first {
			from, to = from+week, to+week
		} else if to > end {
			from, to = from-week, to-week
		}
		total := 0
		for k, n := range copies {
			total += n * k.running.leastWithin(from, to, k.low, k.high)
		}
		floor = max(floor, (total+to-from-1)/(to-from))
	}
	return min(max(floor, 1), peak)
}

// always returns the part of the footprint that it keeps at every delay from low to high.
func (f footprint) always(low, high int) (kept footprint) {
	if f.level() {
		return f
	}
	for _, s := range f {
		if s.from, s.to = s.from+high, s.to+low; s.from < s.to {
			kept = append(kept, s)
		}
	}
	return kept
}

// runAround returns when the footprint begins and ends to run around a moment, up
// to a day from it.
func (f footprint) runAround(at moment) (from, to moment) {
	if f.level() {
		return at - minutesADay, at + minutesADay
	}
	from, to = at, at
	for at-from < minutesADay && f.covers(from-1) {
		from--
	}
	for to-at < minutesADay && f.covers(to) {
		to++
	}
	return from, to
}

// leastWithin returns the fewest job-minutes that the footprint has between two
// moments, at any delay from low to high.
func (f footprint) leastWithin(from, to moment, low, high int) int {
	totals := make([]int, high-low+1)
	firstDay, _ := split(from - high)
	lastDay, _ := split(to - low)
	for i := range f {
		for day := firstDay; day <= lastDay; day++ {
			start, end := day*minutesADay+f[i].from, day*minutesADay+f[i].to
			if end+high <= from || start+low >= to || !f[i].days.has(day) {
				continue
			}
			for delay := low; delay <= high; delay++ {
				totals[delay-low] += f[i].count * max(min(end+delay, to)-max(start+delay, from), 0)
			}
		}
	}
	return slices.Min(totals)
}
