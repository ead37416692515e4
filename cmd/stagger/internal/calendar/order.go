package calendar

import (
	"fmt"
	"maps"
	"slices"
)

// unplaced stands for the delay of a group that has yet to be given one.
const unplaced = -1

// An order keeps the jobs of each file that run at most once a day in the
// sequence that they had under some delays. Jobs that start together have none.
type order struct {
	delays   []int
	maxDelay int
	seats    [][]seat // of each group
}

// A seat is a job's place among the daily jobs of its file, while the zones'
// offsets stay the same. A file with several zones has a sequence for each season.
type seat struct {
	sequence []slot // by minute
	index    int
}

// A slot is the groups of a sequence that start in one minute.
type slot struct {
	minute int // of the day in UTC
	groups []int
}

func (c *Calendar) orderAt(delays []int) *order {
	type daily struct {
		*pattern
		group int
	}
	files := map[string][]daily{}
	for i, g := range c.groups {
		for _, j := range g.jobs {
			if p := c.patterns[j]; len(p.times) == 1 {
				files[c.jobs[j].File] = append(files[c.jobs[j].File], daily{p, i})
			}
		}
	}
	o := &order{delays: delays, maxDelay: c.maxDelay, seats: make([][]seat, len(c.groups))}
	for _, jobs := range files {
		var clocks []clock
		for _, job := range jobs {
			if !slices.ContainsFunc(clocks, func(c clock) bool { return slices.Equal(c, job.clock) }) {
				clocks = append(clocks, job.clock)
			}
		}
		for _, season := range seasons(clocks) {
			starters := map[int][]int{}
			for _, job := range jobs {
				_, minute := split(job.times[0] + delays[job.group] - job.clock.offsetAt(season))
				starters[minute] = append(starters[minute], job.group)
			}
			sequence := make([]slot, len(starters))
			for i, minute := range slices.Sorted(maps.Keys(starters)) {
				sequence[i] = slot{minute, starters[minute]}
				for _, g := range starters[minute] {
					o.seats[g] = append(o.seats[g], seat{sequence, i})
				}
			}
		}
	}
	return o
}

// seasons returns a moment for each way in which the clocks stand to each other.
func seasons(clocks []clock) (moments []moment) {
	seen := map[string]bool{}
	for _, c := range clocks {
		for _, s := range c {
			var differences []int
			for _, other := range clocks {
				differences = append(differences, other.offsetAt(s.from)-clocks[0].offsetAt(s.from))
			}
			if key := fmt.Sprint(differences); !seen[key] {
				seen[key], moments = true, append(moments, s.from)
			}
		}
	}
	return moments
}

// narrow returns the part of the delays from low to high with which group g keeps
// its place among the groups that are placed.
func (o *order) narrow(g, low, high int, delays []int) (int, int) {
	for _, s := range o.seats[g] {
		low = max(low, o.delays[g]-o.gap(g, s, -1, delays)+1)
		high = min(high, o.delays[g]+o.gap(g, s, +1, delays)-1)
	}
	return low, high
}

// gap returns the minutes from a seat to where its nearest neighbour on one side,
// -1 or +1, now starts. Placed groups are in order, so the search ends at the first
// slot that has any.
func (o *order) gap(g int, s seat, side int, delays []int) int {
	const far = 2 * minutesADay
	gap, n := far, len(s.sequence)
	for i := 1; i < n && gap == far; i++ {
		slot := s.sequence[(s.index+side*i+n)%n]
		_, distance := split(side * (slot.minute - s.sequence[s.index].minute))
		if distance > o.maxDelay {
			break
		}
		for _, other := range slot.groups {
			if other != g && delays[other] != unplaced {
				gap = min(gap, distance+side*(delays[other]-o.delays[other]))
			}
		}
	}
	return gap
}
