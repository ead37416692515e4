package calendar

import (
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/cronexpr"
)

// A year is the days that are judged, and what has been worked out about them.
// A calendar shares it with those that are made from it.
type year struct {
	origin   time.Time // of day 0
	clocks   map[*time.Location]clock
	dates    map[string]daySet
	known    map[patternKey]*pattern
	delayeds map[delayedKey]*cronexpr.Expr
}

type patternKey struct {
	times      *cronexpr.Expr
	busy, lag  time.Duration
	avoidsHour bool
}

type delayedKey struct {
	times *cronexpr.Expr
	delay int
}

// A pattern is what the calendar has worked out about a job.
type pattern struct {
	times      []int // of day, on its own clock
	clock      clock
	running    footprint
	leeway     cronexpr.Leeway
	avoidsHour bool
	timed      bool // its run time is known
	skipped    bool // summer time skips one of its starts
}

func newYear(now time.Time) *year {
	return &year{
		origin: now.UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-marginDays),
		clocks: map[*time.Location]clock{}, dates: map[string]daySet{},
		known: map[patternKey]*pattern{}, delayeds: map[delayedKey]*cronexpr.Expr{},
	}
}

// A moment is a number of minutes since the first day began.
type moment = int

func (y *year) time(at moment) time.Time { return y.origin.Add(time.Duration(at) * time.Minute) }

func (y *year) moment(t time.Time) moment { return int(t.Sub(y.origin) / time.Minute) }

// remember returns m[key], which it computes the first time.
func remember[K comparable, V any](m map[K]V, key K, compute func() V) V {
	value, ok := m[key]
	if !ok {
		value = compute()
		m[key] = value
	}
	return value
}

func wholeMinutes(d time.Duration) int { return int((d + time.Minute - 1) / time.Minute) }

func (y *year) patternOf(job Job) *pattern {
	return remember(y.known, patternKey{job.Times, job.Busy, job.Lag, job.AvoidsHour}, func() *pattern {
		e := job.Times
		clock := remember(y.clocks, e.Zone(), func() clock { return clockOf(e.Zone(), y.origin) })
		dates := remember(y.dates, e.DatesKey(), func() daySet { return y.datesOf(e) })
		p := &pattern{times: e.Times(), clock: clock, leeway: e.Leeway(clock.changes()), avoidsHour: job.AvoidsHour, timed: job.Busy > 0}
		p.skipped = e.Fixed() && clock.skips(p.times, dates)
		p.running = footprintOf(clock.runs(p.times, dates, int(job.Lag/time.Minute), max(wholeMinutes(job.Busy), 1)))
		return p
	})
}

func (y *year) datesOf(e *cronexpr.Expr) (dates daySet) {
	for date := range e.Dates(y.origin) {
		day := int(date.Sub(y.origin) / (24 * time.Hour))
		if day >= heldDays {
			break
		}
		dates[day/64] |= 1 << (day % 64)
	}
	return dates
}

func (y *year) delayed(e *cronexpr.Expr, delay int) *cronexpr.Expr {
	if delay == 0 {
		return e
	}
	return remember(y.delayeds, delayedKey{e, delay}, func() *cronexpr.Expr { return e.Delayed(delay) })
}

// jointPattern adds up jobs that share an expression, but perhaps not a zone.
func (c *Calendar) jointPattern(jobs []int) *pattern {
	joint := *c.patterns[jobs[0]]
	var runs []segment
	for _, j := range jobs {
		l, own := &joint.leeway, c.patterns[j].leeway
		l.Earlier, l.Later, l.Period = min(l.Earlier, own.Earlier), min(l.Later, own.Later), min(l.Period, own.Period)
		runs = append(runs, c.patterns[j].running...)
	}
	joint.running = footprintOf(runs)
	return &joint
}

// nextFirst returns the start of the first day of a month.
func (y *year) nextFirst(month time.Month) moment {
	first := time.Date(y.origin.Year(), month, 1, 0, 0, 0, 0, time.UTC)
	if first.Before(y.origin) {
		first = first.AddDate(1, 0, 0)
	}
	return y.moment(first)
}
