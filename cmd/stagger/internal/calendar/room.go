package calendar

import "slices"

// room is how many minutes are kept clear around a job whose run time is not known.
// Most jobs are done by then, and its multiples miss the round minutes at which the
// rest of the world starts.
const room = 13

// noRoom is the mean load at which a window has no quiet minute left to give.
const noRoom = 5

// withRoom returns the plan with the jobs that it moves set apart from others, where
// nobody knows how long they run.
//
// A second run knows a spread window by its full minutes (see [history]), so gaps may
// make it spread the jobs further. If they would, only windows with a mean load below
// the peak get gaps, and if that does not help either, none does.
func (c *Calendar) withRoom(p plan) plan {
	peak := p.peak()
	var roomless []int
	for i, g := range c.groups {
		if p.delays[i] != 0 && (!g.timed || g.avoidsHour) && len(g.running) > 0 {
			roomless = append(roomless, i)
		}
	}
	windows := make([]window, len(c.groups))
	for _, i := range roomless {
		windows[i] = c.allowed(&c.groups[i])
	}
	s := c.search(windows)
	s.target = peak
	for _, crowd := range slices.Compact([]int{noRoom, min(noRoom, peak-1)}) {
		s.set(p.delays)
		if roomless = slices.DeleteFunc(roomless, func(i int) bool { return s.fullerThan(i, crowd) }); len(roomless) == 0 {
			break
		}
		s.setApart(roomless)
		if roomy := (plan{c.moved(s.delays), slices.Clone(s.delays)}); roomy.peak() <= peak && roomy.asWritten().settled() {
			return roomy
		}
	}
	return p
}

// fullerThan reports whether the mean load in a group's window is above some jobs.
func (s *search) fullerThan(i, jobs int) bool {
	w, first := s.windows[i], &s.groups[i].running[0]
	total := 0
	for _, running := range s.load.excess(nil, first, first.from+w.low, first.from+w.high+1, 0) {
		total += running
	}
	return total > jobs*(w.high-w.low+1)
}

// setApart moves each of the groups to where the fewest jobs run near it.
func (s *search) setApart(groups []int) {
	// The first pass parts the jobs, and the second closes needless gaps.
	for pass := range 2 {
		groups := slices.Clone(groups)
		slices.SortStableFunc(groups, func(i, j int) int { return (2*pass - 1) * (s.delays[i] - s.delays[j]) })
		for _, i := range groups {
			s.lift(i)
			best, least, nearness := s.delays[i], -1, s.nearness(i)
			for _, delay := range s.fitting(i) {
				if near := nearness(delay); delay != 0 && (least < 0 || near < least) {
					best, least = delay, near
				}
			}
			s.put(i, best)
		}
	}
}

// nearness returns how close other jobs would be to a lifted group at each delay.
// A job counts with the square of the room that it takes away, so the best place
// between two is the middle.
func (s *search) nearness(i int) func(delay int) int {
	w, g := s.windows[i], &s.groups[i]
	around := make([]int, w.high-w.low+1+2*room) // jobs at each distance from its starts, as written
	for n := range g.running {
		from := g.running[n].from + w.low - room
		s.sums = s.load.excess(s.sums[:0], &g.running[n], from, from+len(around), 0)
		for k, jobs := range s.sums {
			around[k] += jobs
		}
	}
	for k := range around {
		if g.onTheHour(k + w.low - room) {
			around[k] += len(g.running) // the scheduler's other users
		}
	}
	return func(delay int) (near int) {
		for k, jobs := range around[delay-w.low:][:2*room+1] {
			taken := room - max(k-room, room-k)
			near += jobs * taken * taken
		}
		return near
	}
}
