package calendar

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// A search looks for delays that bring a calendar's peak down to a target.
//
// It negotiates, as routers of chips do with wires (PathFinder, by McMurchie and
// Ebeling). Each minute has a price. In a sweep, each job that runs in a minute
// above the target moves to where it pays least for such minutes. Those that stay
// above it then get dearer, until some job finds it cheaper to go elsewhere, even
// if that pushes others out in turn. Passing a job that it must stay ahead of has
// a price too, which rises in the same way.
type search struct {
	*Calendar
	windows []window
	load    *load // with the delays, unlike the calendar's
	order   order
	delays  []int // of each group
	target  int
	prices  [minutesADay]int
	work    int // minutes looked at, which stands in for time and is the same in every run

	// nextCrowded has, for each minute of the day, the first one from there on that
	// was above the target when the sweep began.
	nextCrowded [minutesADay + 1]int
	costs, sums []int // scratch space
}

const (
	// fewestSweeps lets prices rise enough to matter, however long a sweep takes. If
	// they have not ended the conflicts by then, the jobs that keep an order queue.
	fewestSweeps = 8
	// halfLife is the sweeps after which prices are halved, so that old conflicts do
	// not keep jobs out of minutes that have long been free.
	halfLife = 100
	// patience is about a fifth of a second of work. Ten times more seldom finds a lower peak.
	patience = 40_000_000
	// sweepsPerJob ends the search sooner where there are few jobs, and so few ways to try.
	sweepsPerJob = 200
)

// givesUp reports whether to stop, given the sweeps and the work since the conflicts last
// fell by a tenth. It is less patient with a high target, where one job more matters less.
func (s *search) givesUp(sweeps, work int) bool {
	return sweeps > fewestSweeps && (work > patience/(1+s.target/20) || sweeps > sweepsPerJob*len(s.groups))
}

func (c *Calendar) search(windows []window) *search {
	s := &search{Calendar: c, windows: windows, load: c.load.clone(), order: c.writtenOrder(), delays: make([]int, len(c.groups))}
	for i := range s.groups {
		s.order.put(i, 0)
	}
	s.resetPrices()
	return s
}

func (s *search) resetPrices() {
	for m := range s.prices {
		s.prices[m] = 1
	}
	for _, batches := range s.order {
		for _, b := range batches {
			b.weight = orderWeight
		}
	}
}

// lift takes a group out of the load and the order, so that other delays can be priced
// for it. It must be put back.
func (s *search) lift(i int) {
	s.load.add(s.groups[i].running, s.delays[i], -1)
	s.order.lift(i, s.delays[i])
}

func (s *search) put(i, delay int) {
	s.delays[i] = delay
	s.load.add(s.groups[i].running, delay, 1)
	s.order.put(i, delay)
}

// descend lowers the peak as far as it can. The floor can often be reached, so it is
// the first target. The later ones halve the range that is left.
func (s *search) descend(floor int) {
	peak, _ := s.load.peak()
	for target, lowest := floor, floor; lowest < peak; target = (lowest + peak) / 2 {
		before := slices.Clone(s.delays)
		if !s.reach(target) {
			lowest = target + 1
			// It has often come closer than the next target, and only has to put jobs back in order.
			if near, _ := s.load.peak(); near >= (lowest+peak)/2 || !s.reach(near) {
				s.set(before)
			}
		}
		peak, _ = s.load.peak()
		if !worthTrying(floor, peak) {
			return
		}
	}
}

// reach reports whether it found delays for the target. If not, it leaves some jobs
// in conflict.
func (s *search) reach(target int) bool {
	s.target = target
	defer s.resetPrices()
	turns := s.turns()
	random := rand.New(rand.NewPCG(1, 1)) // the same files must give the same diff
	best, bestWork, bestSweep := -1, s.work, 0
	for sweep := 0; !s.givesUp(sweep-bestSweep, s.work-bestWork); sweep++ {
		if sweep == fewestSweeps {
			s.queue(turns)
		}
		s.findCrowded()
		s.sweep(turns, s.inConflict, func(i int) bool { return s.move(i, s.delays[i]) })
		left := s.raisePrices()
		if left == 0 {
			return true
		}
		if best < 0 || left < best-best/10 {
			best, bestWork, bestSweep = left, s.work, sweep
		}
		if sweep%halfLife == halfLife-1 {
			for m, price := range s.prices {
				s.prices[m] = (price + 1) / 2
			}
		}
		random.Shuffle(len(turns), func(a, b int) { turns[a], turns[b] = turns[b], turns[a] })
	}
	return false
}

func (s *search) set(delays []int) {
	for i, delay := range delays {
		if s.delays[i] != delay {
			s.lift(i)
			s.put(i, delay)
		}
	}
}

// turns returns the groups that can move. Those that take the most minutes come
// first, since one move of theirs may save several. Then come those written last,
// as a new job tends to be.
func (s *search) turns() (turns []int) {
	sizes := make([]int, len(s.groups))
	for i, g := range s.groups {
		if sizes[i] = g.running.size(); len(s.windows[i].delays) > 1 && !g.running.level() {
			turns = append(turns, i)
		}
	}
	slices.SortFunc(turns, func(i, j int) int { return cmp.Or(sizes[j]-sizes[i], j-i) })
	return turns
}

func (s *search) findCrowded() {
	s.nextCrowded[minutesADay] = minutesADay
	for m := minutesADay - 1; m >= 0; m-- {
		s.nextCrowded[m] = s.nextCrowded[m+1]
		if s.load.highest(m) > s.target {
			s.nextCrowded[m] = m
		}
	}
	s.work += 2 * minutesADay
}

// inConflict reports whether a group is out of order, or runs in a crowded minute
// that is still above the target.
func (s *search) inConflict(i int) (found bool) {
	f, delay := s.groups[i].running, s.delays[i]
	for n := 0; n < len(f) && !found; n++ {
		s.work += 4
		byDay(f[n].from+delay, f[n].to+delay, func(ahead, from, to int) {
			for m := s.nextCrowded[from]; m < to && !found; m = s.nextCrowded[m+1] {
				at := m + ahead*minutesADay
				s.sums = s.load.excess(s.sums[:0], &f[n], at, at+1, s.target)
				found = s.sums[0] > 0
				s.work += 4
			}
		})
	}
	return found || s.order.cost(i, delay) > 0
}

// move gives a group its cheapest delay, and reports whether that is a new one.
func (s *search) move(i, preferred int) bool {
	was := s.delays[i]
	s.lift(i)
	s.put(i, s.cheapest(i, preferred))
	return s.delays[i] != was
}

// cheapest returns the delay at which a lifted group pays least. Of equally cheap ones
// it takes the preferred one, or else the shortest.
func (s *search) cheapest(i, preferred int) int {
	cost := s.costOf(i)
	best, least := preferred, cost(preferred)
	for _, delay := range s.windows[i].delays {
		if c := cost(delay); c < least {
			best, least = delay, c
		}
	}
	return best
}

// queue places the groups that keep an order anew, from the first of the day to the
// last, each as early as it fits. A pile-up may have a job at each of the next minutes,
// and prices alone would not make them all give way.
func (s *search) queue(groups []int) {
	groups = slices.DeleteFunc(slices.Clone(groups), func(i int) bool { return len(s.order[i]) == 0 })
	slices.SortFunc(groups, func(i, j int) int { return cmp.Or(s.order[i][0].minute-s.order[j][0].minute, i-j) })
	for _, i := range groups {
		s.lift(i)
	}
	for _, i := range groups {
		s.put(i, s.cheapest(i, 0))
	}
}

// sweep offers a move to each of the groups in turn, and reports whether any moved.
// Once one has declined, those that are just like it are not asked.
func (s *search) sweep(groups []int, wants func(i int) bool, move func(i int) bool) (moved bool) {
	type kind struct {
		*pattern
		delay, choices int
	}
	declined := map[kind]bool{}
	for _, i := range groups {
		k := kind{s.groups[i].pattern, s.delays[i], len(s.windows[i].delays)}
		switch unordered := len(s.order[i]) == 0; {
		case unordered && declined[k] || !wants(i):
		case move(i):
			moved = true
		case unordered:
			declined[k] = true
		}
	}
	return moved
}

// costOf returns what a lifted group would pay at each delay in its window.
func (s *search) costOf(i int) func(delay int) int {
	w, f := s.windows[i], s.groups[i].running
	costs, size := s.overloads(f, w.low, w.high), f.size()
	return func(delay int) int { return costs[delay-w.low] + size*s.order.cost(i, delay) }
}

// overloads returns the price of the minutes that a footprint would push above the
// target, at each delay from low to high. The result is good until the next call.
func (s *search) overloads(f footprint, low, high int) []int {
	costs := slices.Grow(s.costs[:0], high-low+1)[:high-low+1]
	clear(costs)
	for n := range f {
		seg := &f[n]
		// Element k becomes the price of the k minutes from the segment's earliest start.
		sums := s.load.excess(append(s.sums[:0], 0), seg, seg.from+low, seg.to+high, s.target-seg.count)
		_, minute := split(seg.from + low)
		for k := 1; k < len(sums); k++ {
			sums[k] = sums[k-1] + min(sums[k], seg.count)*s.prices[minute]
			if minute++; minute == minutesADay {
				minute = 0
			}
		}
		for k, length := 0, seg.to-seg.from; k < len(costs); k++ {
			costs[k] += sums[k+length] - sums[k]
		}
		s.sums = sums
		s.work += 2 * len(sums)
		if !seg.everyDay {
			s.work += 20 * (seg.to - seg.from) // lifting it and putting it back
		}
	}
	s.costs = costs
	return costs
}

// raisePrices makes each conflict dearer, and returns how much of them is left.
func (s *search) raisePrices() (left int) {
	for m := range minutesADay {
		if excess := s.load.highest(m) - s.target; excess > 0 {
			s.prices[m]++
			left += excess
		}
	}
	for i, delay := range s.delays {
		if s.order.cost(i, delay) > 0 {
			s.order.raise(i, delay)
			left++
		}
	}
	return left
}

// fitting returns the delays at which a lifted group causes no conflict, the
// shortest first.
func (s *search) fitting(i int) (delays []int) {
	cost := s.costOf(i)
	for _, delay := range s.windows[i].delays {
		if cost(delay) == 0 {
			delays = append(delays, delay)
		}
	}
	return delays
}

// pullBack shortens each delay as far as the peak allows.
func (s *search) pullBack() {
	s.target, _ = s.load.peak()
	turns := s.turns()
	shorten := func(i int) bool { return s.move(i, 0) }
	for again := true; again; {
		again = s.sweep(turns, func(i int) bool { return s.delays[i] != 0 }, shorten)
	}
}
