package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagger/stagger/cmd/stagger/internal/calendar"
	"github.com/stagger/stagger/cmd/stagger/internal/crontab"
)

// A cronSurvey is what "stagger cron" found.
type cronSurvey struct {
	*cronOptions
	tree      crontab.Tree
	jobs      []*crontab.Job // the tree's
	groups    []*cronGroup   // without --by, one
	changes   []crontab.Change
	now       time.Time
	shownZone *time.Location
}

// A cronGroup is the jobs that load the same thing.
type cronGroup struct {
	name    string
	jobs    []*crontab.Job // in the calendars' order
	others  []crontab.Job  // that --only leaves out
	written *calendar.Calendar
	spread  *calendar.Calendar // nil without --spread
	floor   int
}

// A cronState picks one of a group's calendars.
type cronState func(*cronGroup) *calendar.Calendar

func asWritten(g *cronGroup) *calendar.Calendar { return g.written }
func asSpread(g *cronGroup) *calendar.Calendar  { return g.spread }

// survey reads the schedules and lays them on the calendar.
func (c *cronOptions) survey(cmd *cobra.Command, paths []string) (*cronSurvey, error) {
	s := &cronSurvey{cronOptions: c, now: time.Now()}
	if err := s.read(cmd, paths); err != nil {
		return nil, err
	}
	if err := s.findRunTimes(cmd); err != nil {
		return nil, err
	}
	if err := s.findGroups(); err != nil {
		return nil, err
	}
	for _, g := range s.groups {
		g.written = s.calendarOf(g, s.allowExtraRun)
		g.floor = g.written.Floor()
		if s.spread {
			var delays []int
			g.spread, delays = g.written.Spread()
			for j, job := range g.jobs {
				job.Delay = delays[j]
			}
		}
	}
	s.changes = crontab.Move(s.tree.Jobs)
	return s, nil
}

func (s *cronSurvey) read(cmd *cobra.Command, paths []string) (err error) {
	hostZone := sync.OnceValues(func() (*time.Location, error) { return loadZone(s.zone) })
	reader := crontab.Reader{
		HostZone: hostZone, ClusterZone: time.UTC, Stdin: cmd.InOrStdin(),
		Exclude: s.exclude, Only: regexp.MustCompile(s.only), By: s.by,
	}
	if s.zone != "" {
		if s.shownZone, err = hostZone(); err != nil {
			return err
		}
		reader.ClusterZone = s.shownZone
	}
	if s.tree, err = reader.Read(paths...); err != nil {
		return err
	}
	switch {
	case len(s.tree.Jobs)+len(s.tree.Skipped) > 0:
	case s.only != "" || s.exclude != nil:
		return errors.New("found no schedules that --only and --exclude leave in")
	default:
		return errors.New(`found no schedules; it looks for crontabs, timers, and "schedule" or "cron" keys in YAML, JSON and TOML, outside test data`)
	}
	for i := range s.tree.Jobs {
		s.jobs = append(s.jobs, &s.tree.Jobs[i])
	}
	if s.shownZone == nil {
		s.shownZone = commonZone(s.jobs)
	}
	return nil
}

// commonZone returns the zone that all jobs are in, or else UTC.
func commonZone(jobs []*crontab.Job) *time.Location {
	if len(jobs) == 0 || slices.ContainsFunc(jobs, func(j *crontab.Job) bool { return j.Zone().String() != jobs[0].Zone().String() }) {
		return time.UTC
	}
	return jobs[0].Zone()
}

// findRunTimes gives each job the run time from its comment, --busy-from or --busy.
func (s *cronSurvey) findRunTimes(cmd *cobra.Command) error {
	var measured crontab.RunTimes
	if s.busyFrom != "" {
		err := readFrom(cmd, s.busyFrom, func(in io.Reader) (_ []string, err error) {
			measured, err = crontab.ReadRunTimes(in)
			return nil, err
		})
		if err != nil {
			return err
		}
		if len(s.jobs) > 0 && !slices.ContainsFunc(s.jobs, func(job *crontab.Job) bool { return measured.Of(*job) > 0 }) {
			return fmt.Errorf("%s names none of the jobs, which have names like %q; --csv lists them", s.busyFrom, s.jobs[0].Name)
		}
	}
	for _, jobs := range [][]crontab.Job{s.tree.Jobs, s.tree.Others} {
		for i, job := range jobs {
			busy := cmp.Or(job.Busy, measured.Of(job), s.busy)
			if busy > calendar.Longest {
				notef(cmd, "%s runs for more than a day, and is counted for one", placeOf(job.Entry))
			}
			jobs[i].Busy = min(busy, calendar.Longest)
		}
	}
	return nil
}

func (s *cronSurvey) findGroups() error {
	named := map[string]*cronGroup{}
	for _, job := range s.jobs {
		if named[job.Group] == nil {
			named[job.Group] = &cronGroup{name: job.Group}
			s.groups = append(s.groups, named[job.Group])
		}
		named[job.Group].jobs = append(named[job.Group].jobs, job)
	}
	for _, job := range s.tree.Others {
		if g := named[job.Group]; g != nil {
			g.others = append(g.others, job)
		}
	}
	switch {
	case len(s.jobs) == 0:
		s.groups = []*cronGroup{{}}
	case s.by != "" && len(s.groups) == 1 && s.groups[0].name == "":
		return fmt.Errorf(`--by %s: no schedule has this key beside or above it`, s.by)
	}
	slices.SortFunc(s.groups, func(a, b *cronGroup) int { return cmp.Compare(a.name, b.name) })
	return nil
}

func (s *cronSurvey) calendarOf(g *cronGroup, allowExtraRun bool) *calendar.Calendar {
	jobs := make([]calendar.Job, len(g.jobs))
	for j, job := range g.jobs {
		jobs[j] = calendar.Job{Times: job.Times, Busy: job.Busy, Lag: job.Lag, File: job.File, Place: job.Offset, AvoidsHour: job.AvoidsHour}
		switch {
		case job.Pinned != "":
			jobs[j].Freedom = calendar.Pinned
		case job.CatchesUp == "" || allowExtraRun:
			jobs[j].Freedom = calendar.Later
		case job.MovesEarlier:
			jobs[j].Freedom = calendar.Earlier
		default:
			jobs[j].Freedom = calendar.EarlierInSpan
		}
	}
	for _, job := range g.others {
		jobs = append(jobs, calendar.Job{Times: job.Times, Busy: job.Busy, Lag: job.Lag, File: job.File, Place: job.Offset, Uncounted: true})
	}
	return calendar.New(jobs, s.now, s.limits)
}

// held reports whether a job stays where it is for fear of an extra run.
func (s *cronSurvey) held(job *crontab.Job) bool {
	return job.Pinned == "" && job.CatchesUp != "" && !s.allowExtraRun && job.Delay == 0
}

// pinned returns why a job may not move, or "".
func (s *cronSurvey) pinned(job *crontab.Job) string {
	if s.held(job) && !job.MovesEarlier {
		return job.CatchesUp
	}
	return job.Pinned
}

// peakWithExtraRuns returns the peak that --allow-extra-run would reach.
func (s *cronSurvey) peakWithExtraRuns() (highest int) {
	for _, g := range s.groups {
		spread := g.spread
		if slices.ContainsFunc(g.jobs, s.held) {
			spread, _ = s.calendarOf(g, true).Spread()
		}
		highest = max(highest, peakOf(spread))
	}
	return highest
}

func peakOf(c *calendar.Calendar) int {
	peak, _ := c.Peak()
	return peak
}

// worst returns the group with the highest peak.
func (s *cronSurvey) worst(state cronState) *cronGroup {
	return slices.MaxFunc(s.groups, func(a, b *cronGroup) int { return peakOf(state(a)) - peakOf(state(b)) })
}

func (s *cronSurvey) peak(state cronState) int { return peakOf(state(s.worst(state))) }

func (s *cronSurvey) floor() int {
	return slices.MaxFunc(s.groups, func(a, b *cronGroup) int { return a.floor - b.floor }).floor
}

func (s *cronSurvey) count(matches func(*crontab.Job) bool) (n int) {
	for _, job := range s.jobs {
		if matches(job) {
			n++
		}
	}
	return n
}

func (s *cronSurvey) suspended() (n int) {
	for _, skipped := range s.tree.Skipped {
		if skipped.Reason == crontab.Suspended {
			n++
		}
	}
	return n
}

// unread returns the schedules that may run, but whose times are not known.
func (s *cronSurvey) unread() []crontab.Skipped {
	return slices.DeleteFunc(slices.Clone(s.tree.Skipped), func(skipped crontab.Skipped) bool { return skipped.Unread == "" })
}
