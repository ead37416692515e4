// Package cronexpr reads cron expressions as Vixie cron and its descendants do,
// with the H of Jenkins and the L, W and # of Quartz. A [Dialect] reads those of
// another scheduler, and writes them back at other times.
package cronexpr

import (
	"fmt"
	"iter"
	"math"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/stagger/stagger"
)

// searchYears reaches the rarest date that cron can name: a 29 February on a
// given weekday can be 40 years away.
const searchYears = 41

// An Expr is the times that a cron expression names in one zone.
//
// The library matches the expression against a clock face, held as a time in UTC.
// Which instant a face stands for is decided here, because the library does not
// treat summer time as cron does.
type Expr struct {
	faces        *cron.SpecSchedule
	zone         *time.Location
	fixed        bool                 // names times of day, which run once whatever summer time does
	text         string               // as written, with a name such as @daily spelled out
	gap          func() time.Duration // found on first use, since it can take milliseconds
	phase        stagger.Phase
	hashed       bool
	hashesMinute bool
	// The rest is set by a dialect.
	second    int                // of the first start in a minute
	keepsHour bool               // the hour field may not be rewritten
	write     func(*Expr) string // spells it, if not as the five fields of text
}

// Minutes returns the minutes of the hour at which it fires, in order.
func (e *Expr) Minutes() []int { return members(e.faces.Minute, minute) }

// Hours returns the hours of the day in which it fires, in order.
func (e *Expr) Hours() []int { return members(e.faces.Hour, hour) }

func members(set uint64, field int) (values []int) {
	for v := range fields[field].last + 1 {
		if set>>v&1 == 1 {
			values = append(values, v)
		}
	}
	return values
}

// Zone returns the zone whose clock it follows.
func (e *Expr) Zone() *time.Location { return e.zone }

// Dates yields the dates on which it fires, starting at from. A date is
// midnight in UTC, whatever the zone.
func (e *Expr) Dates(from time.Time) iter.Seq[time.Time] {
	midnights := *e.faces
	midnights.Minute, midnights.Hour = 1, 1
	return func(yield func(time.Time) bool) {
		date := midnights.Next(from.Add(-1))
		for !date.IsZero() && yield(date) {
			date = midnights.Next(date.Add(24*time.Hour - 1))
		}
	}
}

// DatesKey returns text that two expressions without an H share only if they
// have the same dates.
func (e *Expr) DatesKey() string {
	return fmt.Sprint(strings.Fields(e.text)[day:], e.faces.DowOrDom)
}

// Second returns how long after the start of its minute it first fires.
func (e *Expr) Second() time.Duration { return time.Duration(e.second) * time.Second }

// Phase returns what is left of the phase once each H has its value. An offset
// must come from this: the whole phase would add late offsets to late minutes.
func (e *Expr) Phase() stagger.Phase { return e.phase }

// HashesMinute reports whether the minute field has an H.
func (e *Expr) HashesMinute() bool { return e.hashesMinute }

// Hashed reports whether any field has an H.
func (e *Expr) Hashed() bool { return e.hashed }

// Gap returns the shortest distance between two times, leaving summer time aside.
func (e *Expr) Gap() time.Duration { return e.gap() }

// shortestGap samples the times from a set date, so that the default window,
// and with it every offset, does not depend on the day a process starts.
func (e *Expr) shortestGap() time.Duration {
	const samples = 1500 // more than a day has minutes
	gap := time.Duration(math.MaxInt64)
	t := e.faces.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))
	for i := 0; i < samples && gap > time.Minute && t.Year() < 2000+searchYears; i++ {
		next := e.faces.Next(t)
		gap, t = min(gap, next.Sub(t)), next
	}
	return gap
}

// After returns the first time strictly later than t. A fixed time that the clock
// skips comes when the skip ends, and one that the clock repeats comes the first
// time only. Other expressions follow the clock as it reads.
func (e *Expr) After(t time.Time) time.Time {
	t = t.Round(0).In(e.zone)
	seen := face(t)
	if changed, _ := t.ZoneBounds(); e.fixed && !changed.IsZero() && face(changed.Add(-1)).After(seen) {
		seen = face(changed.Add(-1))
	}
	match := e.faces.Next(seen)
	// Each turn covers a stretch over which the zone's offset stays the same.
	for limit := t.AddDate(searchYears, 0, 0); !match.IsZero() && t.Before(limit); {
		at := t.Add(max(match.Sub(face(t)), 0))
		_, end := t.ZoneBounds()
		if !end.IsZero() && !end.After(t) {
			end = t.Add(time.Hour) // ZoneBounds ends a leap year a day early
		}
		if end.IsZero() || at.Before(end) {
			return at
		}
		if t = end; !e.fixed {
			match = e.faces.Next(face(t).Add(-1))
		}
	}
	return time.Time{}
}

// face returns what a clock in t's zone reads at t.
func face(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}
