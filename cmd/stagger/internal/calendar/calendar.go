// Package calendar lays cron schedules over the coming year, finds the minutes
// in which they pile up, and chooses delays that lower the peak.
package calendar

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/cronexpr"
)

// Longest is the most that a run may take, and that a job may be delayed by.
const Longest = 24 * time.Hour

// A Job is a schedule and what limits its moves. The calendar knows a job by
// its index.
type Job struct {
	Times *cronexpr.Expr // jobs with equal schedules are cheaper if they share one
	// File and Place say where the expression is written. Jobs that agree in
	// both share an expression, and move together.
	File   string
	Place  int
	Pinned bool
}

// A Calendar is the load that jobs cause in each minute of a year.
type Calendar struct {
	origin   time.Time // of day 0
	busy     int       // minutes that a run takes
	maxDelay int       // in minutes
	jobs     []Job
	patterns []*pattern // of each job
	groups   []group
	delays   []int // of each group, in minutes
	load     *load
}

// A pattern is what the calendar has worked out about an expression.
type pattern struct {
	times           []int // of day, on its own clock
	clock           clock
	starts, running footprint
	leeway          cronexpr.Leeway
	skipped         bool // cron has to make up for one of its runs
}

// A group is the jobs that share a written expression: nearly always one.
type group struct {
	*pattern // of all its jobs together
	jobs     []int
	pinned   bool
}

// New returns the calendar of the 366 days after now. Each run takes busy, and a
// job may be delayed by less than within. Both are above 0 and at most [Longest].
func New(jobs []Job, now time.Time, busy, within time.Duration) *Calendar {
	wholeMinutes := func(d time.Duration) int { return int((d + time.Minute - 1) / time.Minute) }
	c := &Calendar{
		origin: now.UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-marginDays),
		busy:   wholeMinutes(busy), maxDelay: wholeMinutes(within) - 1,
		jobs: jobs, load: new(load),
	}
	c.findPatterns()
	c.findGroups()
	c.delays = make([]int, len(c.groups))
	copies := map[*pattern]int{}
	for _, p := range c.patterns {
		copies[p]++
	}
	for p, n := range copies {
		c.load.add(p.running, 0, n)
	}
	return c
}

// remember returns m[key], which it computes the first time.
func remember[K comparable, V any](m map[K]V, key K, compute func() V) V {
	value, ok := m[key]
	if !ok {
		value = compute()
		m[key] = value
	}
	return value
}

func (c *Calendar) findPatterns() {
	patterns, clocks, dateSets := map[*cronexpr.Expr]*pattern{}, map[*time.Location]clock{}, map[string]daySet{}
	for _, job := range c.jobs {
		e := job.Times
		c.patterns = append(c.patterns, remember(patterns, e, func() *pattern {
			clock := remember(clocks, e.Zone(), func() clock { return clockOf(e.Zone(), c.origin) })
			dates := remember(dateSets, e.DatesKey(), func() daySet { return c.datesOf(e) })
			p := &pattern{times: e.Times(), clock: clock, leeway: e.Leeway(clock.changes())}
			p.skipped = e.Fixed() && clock.skips(p.times, dates)
			p.setStarts(clock.starts(p.times, dates), c.busy)
			return p
		}))
	}
}

func (p *pattern) setStarts(starts []cell, busy int) {
	p.starts = footprintOf(starts, 1)
	if p.running = p.starts; busy > 1 {
		p.running = footprintOf(p.starts, busy)
	}
}

func (c *Calendar) datesOf(e *cronexpr.Expr) (dates daySet) {
	for date := range e.Dates(c.origin) {
		day := int(date.Sub(c.origin) / (24 * time.Hour))
		if day >= heldDays {
			break
		}
		dates[day/64] |= 1 << (day % 64)
	}
	return dates
}

func (c *Calendar) findGroups() {
	type place struct {
		file   string
		offset int
	}
	numbers := map[place]int{}
	for j, job := range c.jobs {
		g := &c.groups[remember(numbers, place{job.File, job.Place}, func() int {
			c.groups = append(c.groups, group{pattern: c.patterns[j]})
			return len(c.groups) - 1
		})]
		g.jobs, g.pinned = append(g.jobs, j), g.pinned || job.Pinned
	}
	for i, g := range c.groups {
		if len(g.jobs) > 1 {
			c.groups[i].pattern = c.jointPattern(g.jobs)
		}
	}
}

// jointPattern adds up jobs that share an expression, but perhaps not a zone.
func (c *Calendar) jointPattern(jobs []int) *pattern {
	joint := *c.patterns[jobs[0]]
	var starts []cell
	for _, j := range jobs {
		l, own := &joint.leeway, c.patterns[j].leeway
		l.Earlier, l.Later, l.Period = min(l.Earlier, own.Earlier), min(l.Later, own.Later), min(l.Period, own.Period)
		starts = append(starts, c.patterns[j].starts...)
	}
	joint.setStarts(starts, c.busy)
	return &joint
}

func (c *Calendar) time(at moment) time.Time { return c.origin.Add(time.Duration(at) * time.Minute) }

// Peak returns the most jobs that run in one minute, and the first such minute.
func (c *Calendar) Peak() (jobs int, at time.Time) {
	jobs, first := c.load.peak()
	return jobs, c.time(first)
}

// Running returns how many jobs run in the minute of t, which is within a week
// of the calendar's year.
func (c *Calendar) Running(t time.Time) int {
	return c.load.running(int(t.Sub(c.origin) / time.Minute))
}

// Delays returns how many minutes later than written each job runs.
func (c *Calendar) Delays() []int {
	delays := make([]int, len(c.jobs))
	for i, g := range c.groups {
		for _, j := range g.jobs {
			delays[j] = c.delays[i]
		}
	}
	return delays
}

// Skipped returns the jobs with a fixed time that their clock skips when summer
// time begins. The calendar has no run for that time.
func (c *Calendar) Skipped() (jobs []int) {
	for j, p := range c.patterns {
		if p.skipped {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// A PileUp is a minute in which several jobs run.
type PileUp struct {
	At      time.Time // the first time that it happens
	Running int       // more than len(Jobs) where a job overlaps its own next run
	Jobs    []int
}

// PileUps returns at most n pile-ups, the largest first. It leaves out one whose
// jobs are all in another that it returns, as an hourly pile-up is 23 times a day.
func (c *Calendar) PileUps(n int) (piles []PileUp) {
	type minute struct{ running, at int }
	minutes := make([]minute, minutesADay)
	for m := range minutes {
		minutes[m].running, minutes[m].at = c.load.busiest(m)
	}
	slices.SortFunc(minutes, func(a, b minute) int { return cmp.Or(b.running-a.running, a.at-b.at) })
	positions := map[position][]int{}
	for j, delay := range c.Delays() {
		p := position{c.patterns[j], delay}
		positions[p] = append(positions[p], j)
	}
	for _, m := range minutes {
		if m.running < 2 || len(piles) == n {
			break
		}
		var jobs []int
		for p, same := range positions {
			if p.running.covers(m.at - p.delay) {
				jobs = append(jobs, same...)
			}
		}
		slices.Sort(jobs)
		if !slices.ContainsFunc(piles, func(p PileUp) bool { return holdsAll(p.Jobs, jobs) }) {
			piles = append(piles, PileUp{c.time(m.at), m.running, jobs})
		}
	}
	return piles
}

func holdsAll(sorted, some []int) bool {
	return !slices.ContainsFunc(some, func(j int) bool {
		_, found := slices.BinarySearch(sorted, j)
		return !found
	})
}
