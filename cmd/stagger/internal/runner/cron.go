package runner

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// searchYears reaches the rarest date that cron can name: a 29 February on a
// given weekday can be 40 years away.
const searchYears = 41

// Cron is the [Times] of a crontab expression, as Vixie cron and its
// descendants read it.
//
// The library parses the expression and matches it against a clock face, held
// as a time in UTC. Which instant a face stands for is decided here, because
// the library runs a job twice when summer time ends.
type Cron struct {
	faces *cron.SpecSchedule
	zone  *time.Location
	fixed bool // names times of day, which run once whatever summer time does
	gap   time.Duration
}

// ParseCron reads five fields or a name such as @daily. It refuses an
// expression that never fires.
func ParseCron(expr string, zone *time.Location) (*Cron, error) {
	fields := strings.Fields(expr)
	faces, err := parseFields(fields)
	if err != nil {
		return nil, err
	}
	c := &Cron{faces: faces, zone: zone, fixed: fields[0] != "@hourly"}
	if len(fields) > 1 {
		// Cron looks only at a field's first character, so */2 is a star too.
		const minute, hour, day, weekday = 0, 1, 2, 4
		star := func(field int) bool { return strings.ContainsAny(fields[field][:1], "*?") }
		c.fixed = !star(minute) && !star(hour)
		faces.DowOrDom = !star(day) && !star(weekday)
	}
	if faces.Minute == 0 || faces.Hour == 0 || c.After(time.Now()).IsZero() {
		return nil, errors.New("it never fires; no date and time match all its fields")
	}
	c.gap = shortestGap(faces)
	return c, nil
}

func parseFields(fields []string) (*cron.SpecSchedule, error) {
	text := strings.Join(fields, " ")
	switch {
	case strings.Contains(text, "TZ="):
		return nil, errors.New("give the time zone with --tz")
	case len(fields) == 5:
		text = strings.Join(withoutLongSteps(fields), " ")
	case len(fields) != 1 || text[0] != '@':
		return nil, errors.New("write five fields in quotes (minute, hour, day, month, weekday), or a name such as @daily")
	}
	schedule, err := cron.StandardParser().WithMaxSearchYears(searchYears).Parse(text)
	if err != nil {
		return nil, err
	}
	faces, ok := schedule.(*cron.SpecSchedule)
	if !ok {
		return nil, errors.New("it names no times")
	}
	const libraryStar = 1 << 63 // the library's own idea of which fields are stars
	faces.Dom &^= libraryStar
	faces.Dow &^= libraryStar
	faces.Location = time.UTC
	return faces, nil
}

// withoutLongSteps rewrites the likes of */60, which crontabs hold and the
// library refuses, as the one value that they match.
func withoutLongSteps(fields []string) []string {
	ranges := [...]struct{ first, count int }{{0, 60}, {0, 24}, {1, 31}, {1, 12}, {0, 7}}
	plain := make([]string, len(fields))
	for i, field := range fields {
		plain[i] = field
		text, stepped := strings.CutPrefix(field, "*/")
		if step, err := strconv.Atoi(text); stepped && err == nil && step >= ranges[i].count {
			plain[i] = strconv.Itoa(ranges[i].first)
		}
	}
	return plain
}

// shortestGap samples the times from a set date, so that the default window,
// and with it every offset, does not depend on the day a process starts.
func shortestGap(faces *cron.SpecSchedule) time.Duration {
	const samples = 1500 // more than a day has minutes
	gap := time.Duration(math.MaxInt64)
	t := faces.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))
	for i := 0; i < samples && gap > time.Minute && t.Year() < 2000+searchYears; i++ {
		next := faces.Next(t)
		gap, t = min(gap, next.Sub(t)), next
	}
	return gap
}

// Gap implements [Times]. It leaves summer time out of account.
func (c *Cron) Gap() time.Duration { return c.gap }

// After implements [Times]. A fixed time that the clock skips comes when the
// skip ends, and one that the clock repeats comes the first time only. Other
// expressions follow the clock as it reads.
func (c *Cron) After(t time.Time) time.Time {
	t = t.Round(0).In(c.zone)
	seen := face(t)
	if changed, _ := t.ZoneBounds(); c.fixed && !changed.IsZero() {
		seen = later(seen, face(changed.Add(-1)))
	}
	match := c.faces.Next(seen)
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
		if t = end; !c.fixed {
			match = c.faces.Next(face(t).Add(-1))
		}
	}
	return time.Time{}
}

// face returns what a clock in t's zone reads at t.
func face(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
