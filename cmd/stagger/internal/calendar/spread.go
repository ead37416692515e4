package calendar

import "slices"

// A plan is a calendar that was made by moving the groups of a written one.
type plan struct {
	*Calendar
	delays []int // of each group
}

// Spread returns the calendar with the lowest peak that it can find, and by how
// many minutes each job has moved in it.
//
// It never raises the peak of all jobs, the uncounted ones too. It first keeps the jobs
// that move clear of those, and lets them meet more only for a lower peak.
func (c *Calendar) Spread() (spread *Calendar, delays []int) {
	p := c.spread()
	if c.uncounted != nil {
		floor, ceiling := c.Floor(), c.peakOfAll()
		most, _ := c.uncounted.peak()
		for looser := *c; looser.mayMeet < most && p.peak() > floor; {
			looser.mayMeet += 1 + looser.mayMeet/2
			if other := looser.spread(); other.peak() < p.peak() && other.peakOfAll() <= ceiling {
				p = other
			}
		}
	}
	delays = make([]int, len(c.jobs))
	for i, g := range c.groups {
		for _, j := range g.jobs {
			delays[j] = p.delays[i]
		}
	}
	return p.Calendar, delays
}

// spread goes on with its own result, as a second run would, until that is lowered no
// further. So a second run changes nothing.
func (c *Calendar) spread() plan {
	p := c.asWritten().offTheHour()
	for first := true; ; first = false {
		next, ok := p.lowered(first)
		if !ok {
			return c.withRoom(p)
		}
		p = next
	}
}

func (c *Calendar) peakOfAll() int {
	jobs := slices.Clone(c.jobs)
	for j := range jobs {
		jobs[j].Uncounted = false
	}
	return c.with(jobs).peak()
}

// then returns the plan with further delays.
func (p plan) then(delays []int) plan {
	next := plan{p.moved(delays), slices.Clone(p.delays)}
	for i, delay := range delays {
		next.delays[i] += delay
		if g := &p.groups[i]; len(g.times) > 1 && g.leeway.Period > 0 {
			next.delays[i] %= g.leeway.Period
		}
	}
	return next
}

// offTheHour moves the jobs that should not start at minute 0, where that does not
// raise the peak.
func (p plan) offTheHour() plan {
	if !slices.ContainsFunc(p.groups, func(g group) bool { return g.onTheHour(0) }) {
		return p
	}
	s := p.search(p.windows(p.delays, likelyDelays))
	s.target = p.peak()
	for i, g := range slices.Backward(s.groups) {
		if g.onTheHour(0) {
			s.lift(i)
			fitting := s.fitting(i) // the first is where it was
			s.put(i, fitting[min(1, len(fitting)-1)])
		}
	}
	return p.then(s.delays)
}

// oneStep returns a search that has lowered the peak by one or more, and the floor.
// The search is nil if the plan is as low as it goes.
func (p plan) oneStep() (*search, int) {
	peak := p.peak()
	if peak < 2 {
		return nil, peak
	}
	windows := p.windows(p.delays, likelyDelays)
	floor := p.floor(windows)
	if s := p.search(windows); worthTrying(floor, peak) && s.reach(peak-1) {
		return s, floor
	}
	return nil, floor
}

// worthTrying reports whether a peak is more than a hundredth above a bound, to the
// nearest job. The last few jobs of a peak of hundreds would take most of the time.
func worthTrying(bound, peak int) bool { return peak-bound > (bound+50)/100 }

func (p plan) settled() bool {
	s, _ := p.oneStep()
	return s == nil
}

// fewMoves is the most jobs that move for the sake of one new job. A longer diff
// would cost its reader more than one job in the peak costs the server.
const fewMoves = 5

// spreadButForOne reports whether the calendar looks like a spread one to which a job
// has been added. It tries without the smallest job that the peak depends on.
func (p plan) spreadButForOne() bool {
	peak, at := p.load.peak()
	rest, tried := p.load.clone(), map[*pattern]bool{}
	culprit := -1
	for j, pattern := range slices.Backward(p.patterns) {
		if tried[pattern] || !pattern.running.covers(at) || culprit >= 0 && pattern.running.size() >= p.patterns[culprit].running.size() {
			continue
		}
		tried[pattern] = true
		rest.add(pattern.running, 0, -1)
		if without, _ := rest.peak(); without < peak {
			culprit = j
		}
		rest.add(pattern.running, 0, 1)
	}
	return culprit >= 0 && p.with(slices.Delete(slices.Clone(p.jobs), culprit, culprit+1)).asWritten().settled()
}

func (c *Calendar) asWritten() plan { return plan{c, make([]int, len(c.groups))} }

// lowered returns the plan with a lower peak, if it finds one. It is first if it has
// not been lowered before in this run.
func (p plan) lowered(first bool) (plan, bool) {
	s, floor := p.oneStep()
	if s == nil {
		return p, false
	}
	before := p.peak()
	if first {
		if p.spreadButForOne() { // one step makes room for the new job, and the others keep their places
			s.pullBack()
			next := p.then(s.delays)
			moves := slices.DeleteFunc(s.delays, func(delay int) bool { return delay == 0 })
			return next, next.peak() < before && len(moves) <= fewMoves
		}
		// It has not been spread before, so no job has had a delay that is not known.
		s.windows = p.windows(p.delays, knownDelays)
		floor = p.floor(s.windows)
	}
	s.descend(floor)
	s.pullBack()
	next := p.then(s.delays)
	return next, next.peak() < before // it may not be, if a job leapt over the start of summer time
}
