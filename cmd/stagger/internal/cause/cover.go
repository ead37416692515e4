package cause

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/finding"
)

// A fit is how the starts of one job fall on the bursts.
type fit struct {
	job    Job
	bursts []int // that follow its starts
	hidden []int // that began earlier, and go on over a start
	delay  time.Duration
}

// A choice is the jobs that fit some bursts equally well.
type choice struct {
	alike  []fit
	bursts int // that no earlier choice has
	delay  time.Duration
}

// overlaps reports whether the jobs start with each other, or in another's burst.
func (c choice) overlaps() bool {
	first := c.alike[0]
	return len(c.alike) > 1 || float64(c.bursts) < agreement*float64(len(first.bursts)+len(first.hidden))
}

// cover is a greedy set cover: it takes the schedule that starts the most bursts,
// and then the same among those that are left. It also returns which it took.
func (c *Case) cover(jobs []Job, bursts []finding.Burst, shift time.Duration) (byHerd [][]choice, taken []bool) {
	var fits []fit
	for _, job := range jobs {
		if f, ok := c.fit(job, bursts, shift); ok {
			fits = append(fits, f)
		}
	}
	byHerd, taken = make([][]choice, len(c.Herds)), make([]bool, len(bursts))
	free := func(bursts []int) (n float64) {
		for _, burst := range bursts {
			if !taken[burst] {
				n++
			}
		}
		return n
	}
	gain := func(f fit) float64 { return free(f.bursts) + free(f.hidden) }
	for {
		// Any job may meet one burst, or some of those that another job starts.
		fits = slices.DeleteFunc(fits, func(f fit) bool { return free(f.bursts) < max(2, float64(len(f.bursts))/2) })
		if len(fits) == 0 {
			return byHerd, taken
		}
		most := gain(slices.MaxFunc(fits, func(a, b fit) int { return cmp.Compare(gain(a), gain(b)) }))
		best := slices.DeleteFunc(slices.Clone(fits), func(f fit) bool { return gain(f) < min(agreement*most, most-1) })
		// A job of an earlier minute would have made a burst of its own.
		first := slices.MinFunc(best, func(a, b fit) int { return cmp.Compare(a.delay.Abs(), b.delay.Abs()) })
		started := int(free(first.bursts))
		for _, burst := range first.bursts {
			taken[burst] = true
		}
		alike := slices.DeleteFunc(best, func(f fit) bool {
			return 2*free(f.bursts) >= float64(len(f.bursts)) || c.showsMinutes() && f.delay-first.delay >= sameDelay
		})
		if herd := c.herdOf(first, bursts); herd >= 0 {
			byHerd[herd] = append(byHerd[herd], choice{alike, started, first.delay.Abs()})
		}
	}
}

// match names the jobs of each herd that has nearly all its bursts covered.
func (c *Case) match(jobs []Job, bursts []finding.Burst, shift time.Duration) match {
	byHerd, taken := c.cover(jobs, bursts, shift)
	m := match{jobs: make([][]Job, len(c.Herds)), apart: make([]bool, len(c.Herds))}
	for i, h := range c.Herds {
		started := 0.0
		for _, start := range h.Starts {
			if slices.Contains(taken[placeOf(bursts, start.Add(-c.reach(h))):placeOf(bursts, start.Add(c.reach(h)))], true) {
				started++
			}
		}
		// The log itself has shown some causes, whatever else starts then.
		if started < agreement*float64(len(h.Starts)-1) || h.Cause == Controller || h.Cause == Expiry {
			continue
		}
		m.apart[i] = len(byHerd[i]) > 1 && !slices.ContainsFunc(byHerd[i], choice.overlaps)
		for _, chosen := range byHerd[i] {
			m.bursts, m.schedules, m.delay = m.bursts+chosen.bursts, m.schedules+1, m.delay+chosen.delay
			if !c.showsMinutes() && slices.ContainsFunc(chosen.alike, func(f fit) bool { return f.delay != chosen.alike[0].delay }) {
				m.ambiguous = true
				continue
			}
			for _, f := range chosen.alike {
				m.jobs[i] = append(m.jobs[i], f.job)
			}
		}
	}
	return m
}

// reach returns how near a herd's burst another must be to have merged with it.
// The search takes in a few ticks on either side of each.
func (c *Case) reach(h Herd) time.Duration { return h.Width + min(6*c.Step+startUp, h.Period/2) }

// herdOf returns the herd that a job's bursts are nearest to, or -1 if none reaches them.
func (c *Case) herdOf(f fit, bursts []finding.Burst) int {
	nearest, least := -1, time.Duration(math.MaxInt64)
	for i, h := range c.Herds {
		var distances []time.Duration
		for _, burst := range f.bursts {
			at := bursts[burst].Start
			next, _ := slices.BinarySearchFunc(h.Starts, at, time.Time.Compare)
			distances = append(distances, min(at.Sub(h.Starts[max(next-1, 0)]).Abs(), at.Sub(h.Starts[min(next, len(h.Starts)-1)]).Abs()))
		}
		if distance := median(distances); distance < least && distance <= c.reach(h) {
			nearest, least = i, distance
		}
	}
	return nearest
}

// fit reports false if a job also starts where there is no burst.
func (c *Case) fit(job Job, bursts []finding.Burst, shift time.Duration) (_ fit, ok bool) {
	// A burst is known to a tick.
	early, late := max(c.Step-time.Millisecond, time.Second), startUp
	from, _ := slices.BinarySearchFunc(job.Starts, c.From.Add(-shift-late), time.Time.Compare)
	to, _ := slices.BinarySearchFunc(job.Starts, c.To.Add(-shift), time.Time.Compare)
	f, missed := fit{job: job}, 0.0
	var delays []time.Duration
	for i := from; i < to; i++ {
		start, limit := job.Starts[i].Add(shift), late
		if i+1 < len(job.Starts) { // a burst has one start of each job
			limit = min(late, job.Starts[i+1].Sub(job.Starts[i])-early-1)
		}
		switch next := placeOf(bursts, start.Add(-early)); {
		case next < len(bursts) && bursts[next].Start.Sub(start) <= limit:
			f.bursts, delays = append(f.bursts, next), append(delays, bursts[next].Start.Sub(start))
		case next > 0 && bursts[next-1].End.After(start):
			f.hidden = append(f.hidden, next-1)
		case c.shows(start.Add(-c.Step)) && c.shows(start.Add(late+c.Step)):
			if missed++; missed > (1-agreement)*float64(to-from) {
				return f, false
			}
		}
	}
	if 2*len(f.bursts) <= 3*len(f.hidden) { // or a job of twice the pace could hide every other start
		return f, false
	}
	f.delay = median(delays)
	return f, true
}

func median(durations []time.Duration) time.Duration {
	slices.Sort(durations)
	return durations[len(durations)/2]
}

// shows reports whether the input has data for a time.
func (c *Case) shows(t time.Time) bool {
	return !t.Before(c.From) && t.Before(c.To) && !math.IsNaN(c.Load.Values[t.Sub(c.From)/c.Load.Step])
}
