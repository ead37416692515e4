package cause

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/finding"
)

// A fit is a job that starts only where there is a burst. Bursts go by their
// places in the list of all the input's bursts.
type fit struct {
	job    Job
	begins []int         // the bursts that follow its starts
	joins  []int         // the bursts that are already under way when it starts
	delay  time.Duration // the usual one, from a start to its burst
	herd   int           // that those bursts are nearest to
}

// A blame is the jobs that explain one herd.
type blame struct {
	jobs   []Job // the fewest whose starts are its bursts
	others []Job // that also start only at its bursts, and so may take part
	// apart is set if the jobs are several, and no burst can hold more than one.
	apart bool
	// ambiguous is set if the samples are too far apart to choose among some jobs,
	// which are then left out of jobs.
	ambiguous bool

	// These say how good the explanation is.
	bursts, schedules int
	delay             time.Duration // the sum over the schedules
}

// match blames each herd on its jobs, if the input's clock is a shift ahead of theirs.
func (c *Case) match(jobs []Job, bursts []finding.Burst, shift time.Duration) match {
	var fits []fit
	for _, job := range jobs {
		if f, ok := c.fit(job, bursts, shift); ok {
			fits = append(fits, f)
		}
	}
	m, taken := c.cover(slices.Clone(fits), len(bursts))
	starts := make([]int, len(m))
	// A job that starts often is the least likely to fit by chance, so it is listed first.
	slices.SortStableFunc(fits, func(a, b fit) int { return len(b.begins) + len(b.joins) - len(a.begins) - len(a.joins) })
	for _, f := range fits {
		starts[f.herd] += len(f.begins) + len(f.joins)
		if b := &m[f.herd]; !slices.ContainsFunc(b.jobs, f.job.is) {
			b.others = append(b.others, f.job)
		}
	}
	for i, h := range c.Herds {
		m[i].apart = len(m[i].jobs) > 1 && m[i].others == nil && agreement*float64(starts[i]) <= float64(m[i].bursts)
		explained := 0.0
		for _, start := range h.Starts {
			if slices.Contains(taken[placeOf(bursts, start.Add(-c.reach(h))):placeOf(bursts, start.Add(c.reach(h)))], true) {
				explained++
			}
		}
		// The log itself has shown some causes, whatever else starts then.
		if explained < agreement*float64(len(h.Starts)-1) || h.Cause == Controller || h.Cause == Expiry {
			m[i] = blame{}
		}
	}
	return m
}

// cover is a greedy set cover: it takes the schedule that begins the most bursts,
// and then the same among those that are left. It also returns which it took.
func (c *Case) cover(fits []fit, bursts int) (m match, taken []bool) {
	m, taken = make(match, len(c.Herds)), make([]bool, bursts)
	free := func(bursts []int) (n float64) {
		for _, burst := range bursts {
			if !taken[burst] {
				n++
			}
		}
		return n
	}
	gain := func(f fit) float64 { return free(f.begins) + free(f.joins) }
	// Otherwise a job of twice the true pace could hide every other start in another job's bursts.
	fits = slices.DeleteFunc(fits, func(f fit) bool { return 2*len(f.begins) <= 3*len(f.joins) })
	for {
		// Any job may meet one burst by chance, or some of those that another job begins.
		fits = slices.DeleteFunc(fits, func(f fit) bool { return free(f.begins) < max(2, float64(len(f.begins))/2) })
		if len(fits) == 0 {
			return m, taken
		}
		most := gain(slices.MaxFunc(fits, func(a, b fit) int { return cmp.Compare(gain(a), gain(b)) }))
		best := slices.DeleteFunc(slices.Clone(fits), func(f fit) bool { return gain(f) < min(agreement*most, most-1) })
		// A job of an earlier minute would have begun the burst earlier.
		first := slices.MinFunc(best, func(a, b fit) int { return cmp.Compare(a.delay.Abs(), b.delay.Abs()) })
		b := &m[first.herd]
		b.bursts, b.schedules, b.delay = b.bursts+int(free(first.begins)), b.schedules+1, b.delay+first.delay.Abs()
		for _, burst := range first.begins {
			taken[burst] = true
		}
		alike := slices.DeleteFunc(best, func(f fit) bool {
			return 2*free(f.begins) >= float64(len(f.begins)) || c.showsMinutes() && f.delay-first.delay >= sameDelay
		})
		if !c.showsMinutes() && slices.ContainsFunc(alike, func(f fit) bool { return f.delay != first.delay }) {
			b.ambiguous = true
			continue
		}
		for _, f := range alike {
			b.jobs = append(b.jobs, f.job)
		}
	}
}

// reach returns how near a herd's burst another must be to have merged with it.
// The search for herds takes in a few ticks on either side of each.
func (c *Case) reach(h Herd) time.Duration { return h.Width + min(6*c.Step+startUp, h.Period/2) }

// herdOf returns the herd that most of some bursts belong to, or -1. Of
// several that reach them, it is the nearest.
func (c *Case) herdOf(places []int, bursts []finding.Burst) int {
	nearest, least := -1, time.Duration(math.MaxInt64)
	for i, h := range c.Herds {
		var distances []time.Duration
		for _, place := range places {
			at := bursts[place].Start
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
	early := max(c.Step-time.Millisecond, time.Second) // a burst's time is rounded down to its tick
	from, _ := slices.BinarySearchFunc(job.Starts, c.From.Add(-shift-startUp), time.Time.Compare)
	to, _ := slices.BinarySearchFunc(job.Starts, c.To.Add(-shift), time.Time.Compare)
	f, missed := fit{job: job}, 0.0
	var delays []time.Duration
	for i := from; i < to; i++ {
		start, late := job.Starts[i].Add(shift), startUp
		if i+1 < len(job.Starts) { // or the next start's burst would count for this one too
			late = min(late, job.Starts[i+1].Sub(job.Starts[i])-early-1)
		}
		switch next := placeOf(bursts, start.Add(-early)); {
		case next < len(bursts) && bursts[next].Start.Sub(start) <= late:
			f.begins, delays = append(f.begins, next), append(delays, bursts[next].Start.Sub(start))
		case next > 0 && bursts[next-1].End.After(start):
			f.joins = append(f.joins, next-1)
		case c.shows(start.Add(-c.Step)) && c.shows(start.Add(startUp+c.Step)):
			if missed++; missed > (1-agreement)*float64(to-from) {
				return f, false
			}
		}
	}
	if f.begins == nil && f.joins == nil {
		return f, false
	}
	f.delay, f.herd = median(delays), c.herdOf(slices.Concat(f.begins, f.joins), bursts)
	return f, f.herd >= 0
}

func median(durations []time.Duration) time.Duration {
	if len(durations) == 0 {
		return 0
	}
	slices.Sort(durations)
	return durations[len(durations)/2]
}

// shows reports whether the input has data for a time.
func (c *Case) shows(t time.Time) bool {
	return !t.Before(c.From) && t.Before(c.To) && !math.IsNaN(c.Load.Values[t.Sub(c.From)/c.Load.Step])
}
