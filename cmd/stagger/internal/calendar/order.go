package calendar

import (
	"fmt"
	"maps"
	"slices"
)

// unplaced stands for the delay of a group that has yet to be given one.
const unplaced = -1

// An order keeps a daily job from passing a later one in its file, which may
// depend on it. It records the sequence in which such jobs start under some
// delays. Jobs that start in the same minute may end up either way round.
type order struct {
	delays   []int
	maxDelay int
	ranks    [][]rank // of each group
}

// A rank is a job's place among the daily jobs of its file. Summer time can change
// the sequence of jobs in different zones, so a job has a rank for each season.
type rank struct {
	sequence []batch // by minute
	index    int
}

// A batch is the groups of a sequence that start in one minute.
type batch struct {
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
	o := &order{delays: delays, maxDelay: c.maxDelay, ranks: make([][]rank, len(c.groups))}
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
			sequence := make([]batch, len(starters))
			for i, minute := range slices.Sorted(maps.Keys(starters)) {
				sequence[i] = batch{minute, starters[minute]}
				for _, g := range starters[minute] {
					o.ranks[g] = append(o.ranks[g], rank{sequence, i})
				}
			}
		}
	}
	return o
}

// seasons returns one moment from each part of the year in which the clocks differ
// from each other by other amounts.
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
	for _, s := range o.ranks[g] {
		low = max(low, o.delays[g]-o.gap(g, s, -1, delays)+1)
		high = min(high, o.delays[g]+o.gap(g, s, +1, delays)-1)
	}
	return low, high
}

// gap returns the minutes from a rank to where its nearest neighbour on one side,
// -1 or +1, now starts. Placed groups are in order, so the search ends at the first
// batch that has any.
func (o *order) gap(g int, s rank, side int, delays []int) int {
	const far = 2 * minutesADay
	gap, n := far, len(s.sequence)
	for i := 1; i < n && gap == far; i++ {
		other := s.sequence[(s.index+side*i+n)%n]
		_, distance := split(side * (other.minute - s.sequence[s.index].minute))
		if distance > o.maxDelay {
			break
		}
		for _, h := range other.groups {
			if h != g && delays[h] != unplaced {
				gap = min(gap, distance+side*(delays[h]-o.delays[h]))
			}
		}
	}
	return gap
}
