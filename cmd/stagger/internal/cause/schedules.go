package cause

import (
	"math"
	"slices"
	"sort"
	"time"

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
)

// A match is the jobs that explain each herd, at one shift between the clocks.
type match struct {
	jobs      [][]Job // by herd
	explained int     // herds
	delay     time.Duration
}

// NameJobs gives each herd the jobs whose starts are its bursts. If the input's
// times name no zone, it takes the zone that explains the most herds.
func (c *Case) NameJobs(jobs []Job, zoneless bool) {
	zones := []time.Duration{0}
	if zoneless {
		zones = c.zones()
	}
	var best match
	for _, zone := range zones {
		// A sample is stamped with the start of its step or with its end.
		m, lagged := c.match(jobs, zone), c.match(jobs, zone+c.Step)
		if lagged.beats(m) {
			m = lagged
		}
		if m.beats(best) {
			best, c.Shift, c.OtherShifts = m, zone, false
		} else if !best.beats(m) && !slices.EqualFunc(m.jobs, best.jobs, sameJobs) {
			c.OtherShifts = best.explained > 0
		}
	}
	for i, named := range best.jobs {
		if h := &c.Herds[i]; len(named) > 0 {
			h.Jobs = named
			h.Diagnosis = diagnosis(Schedule, Nothing, "Its bursts are the starts of %s in the schedules.", report.Counted(len(named), "job"))
		}
	}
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

// beats reports whether a match explains more herds, or as many by jobs of a
// later minute, which need less time to start.
func (m match) beats(other match) bool {
	return m.explained > other.explained || m.explained == other.explained && m.delay+time.Minute/2 < other.delay
}

func sameJobs(a, b []Job) bool {
	return slices.EqualFunc(a, b, func(x, y Job) bool { return x.File == y.File && x.Line == y.Line })
}

// A fit is how the starts of one job fall on the bursts of one herd.
type fit struct {
	job    Job
	bursts []int   // that it starts
	share  float64 // of its starts, about
	delay  time.Duration
}

func (c *Case) match(jobs []Job, shift time.Duration) match {
	fits := make([][]fit, len(c.Herds))
	for _, job := range jobs {
		for herd, f := range c.fits(job, shift) {
			if len(f.bursts) > 1 { // any job may meet one burst
				fits[herd] = append(fits[herd], f)
			}
		}
	}
	m := match{jobs: make([][]Job, len(c.Herds))}
	for i, h := range c.Herds {
		// The log itself has shown some causes, whatever else starts then.
		if len(fits[i]) == 0 || h.Cause == Controller || h.Cause == Expiry {
			continue
		}
		// A job that starts at every burst, and at no other time, is the best explanation.
		own := prefer(fits[i], func(f fit) bool { return float64(len(f.bursts)) >= agreement*float64(len(h.Starts)) })
		own = prefer(own, func(f fit) bool { return f.share >= agreement })
		covered := map[int]bool{}
		var named []Job
		var delay time.Duration
		for _, f := range own {
			if slices.ContainsFunc(own, func(other fit) bool { return other.replaces(f, c.Step) }) {
				continue
			}
			named, delay = append(named, f.job), max(delay, f.delay.Abs())
			for _, burst := range f.bursts {
				covered[burst] = true
			}
		}
		if float64(len(covered)) >= agreement*float64(len(h.Starts)) {
			m.jobs[i], m.explained, m.delay = named, m.explained+1, m.delay+delay
		}
	}
	return m
}

// replaces reports whether a fit leaves nothing for another to explain. It has all
// of its bursts, and either many more, or they follow it sooner: a job of an
// earlier minute would have made a burst of its own.
func (f fit) replaces(other fit, step time.Duration) bool {
	for _, burst := range other.bursts {
		if _, found := slices.BinarySearch(f.bursts, burst); !found {
			return false
		}
	}
	sooner := step <= time.Minute && other.delay.Abs()-f.delay.Abs() >= time.Minute/2 // longer steps do not show the minute
	return sooner || float64(len(other.bursts)) < agreement*float64(len(f.bursts))
}

// prefer returns the fits that pass a test, or all if none does.
func prefer(fits []fit, good func(fit) bool) []fit {
	if chosen := slices.DeleteFunc(slices.Clone(fits), func(f fit) bool { return !good(f) }); len(chosen) > 0 {
		return chosen
	}
	return fits
}

// fits returns how a job fits each herd, or nil if it also starts where there is
// no burst.
func (c *Case) fits(job Job, shift time.Duration) []fit {
	place := func(times []time.Time, t time.Time) int {
		return sort.Search(len(times), func(i int) bool { return !times[i].Before(t) })
	}
	// A burst is known to a tick.
	early, late := c.Step-time.Millisecond, startUp+c.Step
	starts := job.Starts[place(job.Starts, c.From.Add(-shift-late)):]
	starts = starts[:place(starts, c.To.Add(-shift))]
	fits, missed := make([]fit, len(c.Herds)), 0.0
	delays := make([][]time.Duration, len(c.Herds))
	for _, start := range starts {
		start = start.Add(shift)
		explained := !c.shows(start) || !c.shows(start.Add(late)) || slices.ContainsFunc(c.Spikes, func(s Spike) bool {
			return s.At.Sub(start) >= -early && s.At.Sub(start) <= late+s.Width
		})
		for i, h := range c.Herds {
			if next := place(h.Starts, start.Add(-max(early, time.Second))); next < len(h.Starts) && h.Starts[next].Sub(start) <= min(late, h.Period-c.Step) {
				if own := fits[i].bursts; len(own) == 0 || own[len(own)-1] != next { // a burst has one start of each job
					fits[i].bursts = append(fits[i].bursts, next)
					delays[i] = append(delays[i], h.Starts[next].Sub(start))
					explained = true
				}
			}
		}
		if !explained {
			if missed++; missed > (1-agreement)*float64(len(starts)) {
				return nil
			}
		}
	}
	for i, own := range delays {
		if len(own) > 0 {
			slices.Sort(own)
			fits[i].job, fits[i].delay, fits[i].share = job, own[len(own)/2], float64(len(own))/float64(max(len(starts)-1, 1)) // one may lie before the input
		}
	}
	return fits
}

// shows reports whether the input has data for a time.
func (c *Case) shows(t time.Time) bool {
	return !t.Before(c.From) && t.Before(c.To) && !math.IsNaN(c.Load.Values[t.Sub(c.From)/c.Load.Step])
}
