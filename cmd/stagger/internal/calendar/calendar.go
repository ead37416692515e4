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
	Busy  time.Duration  // of a run, up to [Longest]. If it is 0, only the starts count.
	Lag   time.Duration  // how long after its time a run begins
	// File and Place say where the expression is written. Jobs that agree in
	// both share an expression, and move together.
	File       string
	Place      int
	Freedom    Freedom
	AvoidsHour bool // its scheduler serves minute 0 badly
	// Uncounted means that the job has no part in the peak, and stays. But a spread
	// keeps the others out of its way.
	Uncounted bool
}

// A Calendar is the load that jobs cause in each minute of a year.
type Calendar struct {
	*year
	limits   Limits
	jobs     []Job
	patterns []*pattern // of each job
	groups   []group
	load     *load
	// uncounted is the load of the jobs that have no part in the peak, or nil. A job
	// that moves may meet at most mayMeet of them.
	uncounted *load
	mayMeet   int
}

// A group is the jobs that share a written expression: nearly always one.
type group struct {
	*pattern // of all its jobs together
	jobs     []int
	freedom  Freedom
}

// New returns the calendar of the 366 days after now.
func New(jobs []Job, now time.Time, limits Limits) *Calendar {
	return newYear(now).calendar(jobs, limits)
}

func (y *year) calendar(jobs []Job, limits Limits) *Calendar {
	c := &Calendar{year: y, limits: limits, jobs: jobs, load: new(load)}
	type place struct {
		file   string
		offset int
	}
	groups, copies := map[place]int{}, map[*pattern]int{}
	for j, job := range jobs {
		p := y.patternOf(job)
		if job.Uncounted {
			if c.uncounted == nil {
				c.uncounted = new(load)
			}
			c.uncounted.add(p.running, 0, 1)
			p, job.Freedom = &pattern{times: p.times, clock: p.clock}, Pinned // it keeps its place in the order
		}
		c.patterns = append(c.patterns, p)
		copies[p]++
		g := &c.groups[remember(groups, place{job.File, job.Place}, func() int {
			c.groups = append(c.groups, group{pattern: p, freedom: job.Freedom})
			return len(c.groups) - 1
		})]
		g.jobs = append(g.jobs, j)
		if g.freedom != job.Freedom {
			g.freedom = Pinned
		}
	}
	for i, g := range c.groups {
		if len(g.jobs) > 1 {
			c.groups[i].pattern = c.jointPattern(g.jobs)
		}
	}
	for p, n := range copies {
		c.load.add(p.running, 0, n)
	}
	return c
}

// moved returns the calendar of the jobs as they would be rewritten, with a delay
// for each group.
func (c *Calendar) moved(delays []int) *Calendar {
	jobs := slices.Clone(c.jobs)
	for i, g := range c.groups {
		for _, j := range g.jobs {
			jobs[j].Times = c.delayed(jobs[j].Times, delays[i])
		}
	}
	return c.with(jobs)
}

// with returns a calendar of other jobs, under the same limits.
func (c *Calendar) with(jobs []Job) *Calendar {
	other := c.calendar(jobs, c.limits)
	other.mayMeet = c.mayMeet
	return other
}

// Peak returns the most jobs that run in one minute, and the first such minute.
func (c *Calendar) Peak() (jobs int, at time.Time) {
	jobs, first := c.load.peak()
	return jobs, c.time(first)
}

func (c *Calendar) peak() int {
	peak, _ := c.load.peak()
	return peak
}

// Running returns how many jobs run in the minute of t, which is within a week
// of the calendar's year.
func (c *Calendar) Running(t time.Time) int { return c.load.running(c.moment(t)) }

// Runs reports whether one job runs in the minute of t.
func (c *Calendar) Runs(job int, t time.Time) bool {
	return c.patterns[job].running.covers(c.moment(t))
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

// PileUps returns at most n pile-ups, the largest first. It leaves out one that has
// most of its jobs from another that it returns: an hourly pile-up comes back 23
// times a day, and long runs change one job at a time.
func (c *Calendar) PileUps(n int) (piles []PileUp) {
	type minute struct{ running, at int }
	minutes := make([]minute, minutesADay)
	for m := range minutes {
		minutes[m].running, minutes[m].at = c.load.busiest(m)
	}
	slices.SortFunc(minutes, func(a, b minute) int { return cmp.Or(b.running-a.running, a.at-b.at) })
	for _, m := range minutes {
		if m.running < 2 || len(piles) == n {
			break
		}
		var jobs []int
		for j, p := range c.patterns {
			if p.running.covers(m.at) {
				jobs = append(jobs, j)
			}
		}
		if !slices.ContainsFunc(piles, func(p PileUp) bool { return 2*inBoth(p.Jobs, jobs) > len(jobs) }) {
			piles = append(piles, PileUp{c.time(m.at), m.running, jobs})
		}
	}
	return piles
}

func inBoth(sorted, others []int) (n int) {
	for _, j := range others {
		if _, found := slices.BinarySearch(sorted, j); found {
			n++
		}
	}
	return n
}
