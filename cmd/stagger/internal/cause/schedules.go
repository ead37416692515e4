package cause

import (
	"fmt"
	"slices"
	"sort"
	"strings"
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

// Place returns the job's file and line, as stagger cron writes them.
func (j Job) Place() string { return fmt.Sprintf("%s:%d", j.File, j.Line) }

func (j Job) is(other Job) bool { return j.File == other.File && j.Line == other.Line }

// A match is the blame for each herd, at one shift between the clocks.
type match []blame

// NameJobs gives each herd the jobs whose starts are its bursts. If the input's
// times name no zone, it takes the zone that explains the most bursts.
func (c *Case) NameJobs(jobs []Job, zoneless bool) {
	zones := []time.Duration{0}
	if zoneless {
		zones = c.zones()
	}
	best, bursts := make(match, len(c.Herds)), c.bursts()
	for _, zone := range zones {
		m := c.matchEitherStamp(jobs, bursts, zone)
		// Few zones lie between the hours, so a shorter delay is too little to choose one.
		if m.explainsMore(best) || zone%time.Hour == 0 && m.beats(best) {
			c.OtherShifts = !m.explainsMore(best) // a shorter delay is only a hint
			best, c.Shift = m, zone
		} else if !best.explainsMore(m) && !slices.EqualFunc(m, best, blame.sameJobs) {
			c.OtherShifts = true
		}
	}
	for i, b := range best {
		c.Ambiguous = c.Ambiguous || b.ambiguous
		h := &c.Herds[i]
		if b.jobs != nil {
			h.Diagnosis = diagnosis(Schedule, Nothing, "The starts of %s in the schedules fit its bursts.", report.Counted(len(b.jobs), "job"))
			h.Jobs, h.Apart = b.jobs, b.apart && h.Clients < finding.MinClients
			h.Ripple = h.Ripple || h.Apart
		}
		if b.others != nil {
			h.Evidence += fmt.Sprintf(" The times do not rule out %s: %s.", report.Counted(len(b.others), "further job"), somePlaces(b.others))
		}
	}
	c.sortHerds()
}

// matchEitherStamp allows for samples that are stamped with the start of their step,
// as CloudWatch's are, or with its end, as those of Prometheus are. It returns the
// better match, in which the jobs that only the other names are not ruled out.
func (c *Case) matchEitherStamp(jobs []Job, bursts []finding.Burst, zone time.Duration) match {
	better, worse := c.match(jobs, bursts, zone), c.match(jobs, bursts, zone+c.Step)
	tied := !better.explainsMore(worse) && !worse.explainsMore(better)
	if worse.beats(better) {
		better, worse = worse, better
	}
	for i := range better {
		b := &better[i]
		if tied && !c.showsMinutes() && !b.sameJobs(worse[i]) {
			b.jobs, b.others, b.ambiguous = nil, slices.Concat(b.jobs, b.others), true
		}
		rivals := slices.DeleteFunc(worse[i].jobs, func(job Job) bool {
			return slices.ContainsFunc(b.jobs, job.is) || slices.ContainsFunc(b.others, job.is)
		})
		b.others = slices.Concat(rivals, b.others)
	}
	return better
}

func somePlaces(jobs []Job) string {
	const most = 5
	var places []string
	for _, job := range jobs[:min(len(jobs), most)] {
		places = append(places, job.Place())
	}
	if len(jobs) > most {
		places = append(places, "…")
	}
	return strings.Join(places, ", ")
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

// total adds up how well a match explains each herd.
func (m match) total() (sum blame) {
	for _, b := range m {
		sum.bursts, sum.schedules, sum.delay = sum.bursts+b.bursts, sum.schedules+b.schedules, sum.delay+b.delay
	}
	return sum
}

// explainsMore reports whether a match has clearly more bursts, or as many from
// fewer schedules. Among hundreds of jobs, some set fits in any zone.
func (m match) explainsMore(other match) bool {
	const slack = 3 // bursts at the ends of the input, which a shift moves in or out
	a, b := m.total(), other.total()
	return a.bursts > 0 && (b.bursts == 0 || a.bursts > b.bursts+slack || a.bursts >= b.bursts-slack && a.schedules < b.schedules)
}

// beats reports whether a match explains more, or as much by jobs of a later
// minute, which need less time to start.
func (m match) beats(other match) bool {
	return m.explainsMore(other) || !other.explainsMore(m) && m.total().delay+sameDelay < other.total().delay
}

func (b blame) sameJobs(other blame) bool { return slices.EqualFunc(b.jobs, other.jobs, Job.is) }
