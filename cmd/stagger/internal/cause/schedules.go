package cause

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/finding"
	"github.com/stagger/stagger/cmd/stagger/internal/report"
)

// A Job is a scheduled job, and when it starts.
type Job struct {
	File, Name string
	Line       int
	Starts     []time.Time // in order, from MaxShift before the input to MaxShift after it
}

const (
	// MaxShift is the furthest that a zone lies from UTC.
	MaxShift = 14 * time.Hour
	// startUp is how long a pod may take from its schedule to its first request.
	startUp = 2 * time.Minute
	// A job's starts must be bursts, and a herd's bursts its starts, this often. The
	// rest allows for a run that was skipped or lost.
	agreement = 0.9
	// Schedules count in minutes, so delays within sameDelay are of the same minute.
	sameDelay = time.Minute / 2
)

// A match is the jobs that explain each herd, at one shift between the clocks.
type match struct {
	jobs      [][]Job // by herd
	apart     []bool  // by herd: whether its jobs are several, and no two run at once
	bursts    int     // that they start
	schedules int     // different ones among them
	delay     time.Duration
	ambiguous bool
}

// NameJobs gives each herd the jobs whose starts are its bursts. If the input's
// times name no zone, it takes the zone that explains the most bursts.
func (c *Case) NameJobs(jobs []Job, zoneless bool) {
	zones := []time.Duration{0}
	if zoneless {
		zones = c.zones()
	}
	var best match
	bursts := c.bursts()
	for _, zone := range zones {
		// A sample is stamped with the start of its step or with its end.
		m, lagged := c.match(jobs, bursts, zone), c.match(jobs, bursts, zone+c.Step)
		if tied := !m.explainsMore(lagged) && !lagged.explainsMore(m); tied && !c.showsMinutes() {
			for i := range m.jobs {
				if !sameJobs(m.jobs[i], lagged.jobs[i]) {
					m.jobs[i], m.ambiguous = nil, true
				}
			}
		} else if lagged.beats(m) {
			m = lagged
		}
		// Few zones lie between the hours, so a shorter delay is too little to choose one.
		if m.explainsMore(best) || zone%time.Hour == 0 && m.beats(best) {
			c.OtherShifts = !m.explainsMore(best) // a shorter delay is only a hint
			best, c.Shift = m, zone
		} else if !best.explainsMore(m) && !slices.EqualFunc(m.jobs, best.jobs, sameJobs) {
			c.OtherShifts = best.bursts > 0
		}
	}
	c.Ambiguous = best.ambiguous
	for i, named := range best.jobs {
		if h := &c.Herds[i]; len(named) > 0 {
			h.Jobs = named
			h.Diagnosis = diagnosis(Schedule, Nothing, "Its bursts are the starts of %s in the schedules.", report.Counted(len(named), "job"))
			if h.Apart = best.apart[i] && h.Clients < finding.MinClients && !best.ambiguous; h.Apart {
				h.Ripple = true
			}
		}
	}
	c.sortHerds()
}

func (c *Case) showsMinutes() bool { return c.Step <= time.Minute }

// bursts returns all bursts of the input in order, whichever finding has them.
func (c *Case) bursts() []finding.Burst {
	bursts := slices.Clone(c.Rises)
	add := func(start time.Time, width time.Duration) {
		if next := placeOf(c.Rises, start.Add(width)); next == 0 || c.Rises[next-1].End.Before(start) {
			bursts = append(bursts, finding.Burst{Start: start, End: start.Add(width)})
		}
	}
	for _, h := range c.Herds {
		for _, start := range h.Starts {
			add(start, h.Width)
		}
	}
	for _, s := range c.Spikes {
		add(s.At, s.Width)
	}
	slices.SortFunc(bursts, func(a, b finding.Burst) int { return a.Start.Compare(b.Start) })
	return bursts
}

func placeOf(bursts []finding.Burst, t time.Time) int {
	return sort.Search(len(bursts), func(i int) bool { return !bursts[i].Start.Before(t) })
}

// zones returns how far each zone is ahead of UTC, the likelier first. A graph is
// mostly exported by the one who analyzes it, so the local zone leads.
func (c *Case) zones() []time.Duration {
	_, local := c.From.Local().Zone()
	zones := []time.Duration{time.Duration(local) * time.Second}
	for _, unit := range []time.Duration{time.Hour, 30 * time.Minute, 15 * time.Minute} {
		for ahead := time.Duration(0); ahead <= MaxShift; ahead += unit {
			for _, zone := range []time.Duration{ahead, -ahead} {
				if !slices.Contains(zones, zone) {
					zones = append(zones, zone)
				}
			}
		}
	}
	return zones
}

// explainsMore reports whether a match has clearly more bursts, or as many from
// fewer schedules. Among hundreds of jobs, some set fits in any zone.
func (m match) explainsMore(other match) bool {
	const slack = 3 // bursts at the ends of the input, which a shift moves in or out
	return m.bursts > other.bursts+slack || m.bursts > 0 && other.bursts == 0 ||
		m.bursts > 0 && m.bursts >= other.bursts-slack && m.schedules < other.schedules
}

// beats reports whether a match explains more, or as much by jobs of a later
// minute, which need less time to start.
func (m match) beats(other match) bool {
	return m.explainsMore(other) || !other.explainsMore(m) && m.delay+sameDelay < other.delay
}

func sameJobs(a, b []Job) bool {
	return slices.EqualFunc(a, b, func(x, y Job) bool { return x.File == y.File && x.Line == y.Line })
}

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

// match is a greedy set cover: it takes the schedule that starts the most bursts,
// and then the same among the bursts that are left.
func (c *Case) match(jobs []Job, bursts []finding.Burst, shift time.Duration) match {
	var fits []fit
	for _, job := range jobs {
		if f, ok := c.fit(job, bursts, shift); ok {
			fits = append(fits, f)
		}
	}
	byHerd, taken := make([][]choice, len(c.Herds)), make([]bool, len(bursts))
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
			break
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
