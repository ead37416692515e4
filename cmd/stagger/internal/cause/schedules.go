package cause

import (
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
	ambiguous bool // see [Case]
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
