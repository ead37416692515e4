// Package rows answers many callers from one list of rows with times, such as a
// stop's departure board.
//
// Each caller asks for the rows from its own time on. The proxy fetches one
// longer board, and cuts each caller's rows from it. It does so only if the board
// is sure to hold all that the upstream would have given that caller.
//
// The package does no I/O and reads no clock.
package rows

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagger/stagger/proxy/internal/query"
)

const (
	// A caller asks about the present if its time is at most behind before now,
	// as with a slow clock, or at most ahead after it, as with a long walk.
	behind = 2 * time.Minute
	ahead  = 30 * time.Minute

	// A board for another time starts leadIn before its first caller's time, so that
	// it also serves callers with a shorter walk.
	leadIn = 20 * time.Minute

	// MaxMinutes keeps a board so short that a time of day names one moment in it.
	MaxMinutes = 12 * 60
)

// A Layout says how an API is asked for rows, and where they are in its answer.
// proxy.Rows describes the fields.
type Layout struct {
	List                 string
	Times                []string
	Zone                 *time.Location
	TimeParam, DateParam string
	Count, Minutes       Bound
}

// A Bound is a query parameter that limits a list.
type Bound struct {
	Param          string
	Default, Fetch int
}

// An Ask is what one caller wants, and the board to fetch for it.
type Ask struct {
	// Query asks for the board, but does not say when that starts. All callers
	// who can share a board have the same Query and the same Present.
	Query string
	// Present says that the caller asks from about now on. Such callers have a
	// board of their own, which a question about tomorrow cannot displace.
	Present bool
	// Start is when the board starts, if it is fetched for this caller.
	Start time.Time

	from           time.Time
	count, minutes int // zero for no bound

	layout   *Layout
	form     form // of the caller's time
	sendDate bool
}

// Ask reads a caller's query. It reports false if the caller cannot be served
// from a shared board, and the upstream must judge the query as it is.
func (l *Layout) Ask(rawQuery string, now time.Time) (_ Ask, ok bool) {
	values, rest, ok := takeParams(rawQuery, l.TimeParam, l.DateParam, l.Count.Param, l.Minutes.Param)
	if !ok {
		return Ask{}, false
	}
	clock, date, count, minutes := values[0], values[1], values[2], values[3]
	a := Ask{layout: l, Query: rest + l.Count.fetchParam() + l.Minutes.fetchParam()}
	var countOK, minutesOK bool
	a.count, countOK = l.Count.read(count)
	a.minutes, minutesOK = l.Minutes.read(minutes)
	if !countOK || !minutesOK || !a.readTime(clock, date, now.In(l.Zone)) {
		return Ask{}, false
	}

	a.Start = a.from.Add(-leadIn).Truncate(time.Minute)
	if a.Present {
		a.Start = earliestPresent(now).In(l.Zone)
	}
	a.sendDate = l.DateParam != "" && (a.Present || date != "")
	if today := midnight(now.In(l.Zone)); a.form.isTimeOfDay() && !a.sendDate && a.Start.Before(today) {
		a.Start = today // the upstream would take 23:50 for tonight
	}
	return a, !l.clocksChangeNear(a.Start)
}

// readTime sets the moment from which the caller wants rows.
func (a *Ask) readTime(clock, date string, now time.Time) (ok bool) {
	day := now
	if date != "" {
		var err error
		if day, err = time.ParseInLocation(time.DateOnly, date, now.Location()); err != nil {
			return false
		}
	}
	if clock == "" {
		clock = now.Format(time.RFC3339)
		if a.layout.DateParam != "" {
			clock = now.Format("15:04")
		}
	}
	if a.from, a.form, ok = parseTime(clock, day); !ok {
		return false
	}
	if a.form.isTimeOfDay() {
		a.from = a.from.Truncate(time.Minute) // as timetables do
		// At 23:55, a display that asks for 00:05 does not mean this morning.
		if soon := nearest(a.from, now); date == "" && isPresent(soon, now) {
			a.from = soon
		}
	}
	a.Present = isPresent(a.from, now)
	return true
}

func earliestPresent(now time.Time) time.Time { return now.Add(-behind).Truncate(time.Minute) }

func isPresent(t, now time.Time) bool {
	return !t.Before(earliestPresent(now)) && !t.After(now.Add(ahead))
}

// clocksChangeNear reports whether a board would reach the hour on either side of
// a change to or from summer time. There, a time of day may mean two moments or
// none, and only the upstream knows which it takes.
func (l *Layout) clocksChangeNear(start time.Time) bool {
	minutes := l.Minutes.Fetch
	if minutes == 0 {
		minutes = MaxMinutes
	}
	_, before := start.Add(-time.Hour).Zone()
	_, after := start.Add(time.Duration(minutes)*time.Minute + time.Hour).Zone()
	return before != after
}

// StartQuery returns the parameters that say when the board starts.
func (a *Ask) StartQuery() string {
	// Colons are legal in a query, and not every upstream decodes them.
	clock := strings.ReplaceAll(url.QueryEscape(a.form.format(a.Start)), "%3A", ":")
	params := url.QueryEscape(a.layout.TimeParam) + "=" + clock
	if a.sendDate {
		params += "&" + url.QueryEscape(a.layout.DateParam) + "=" + a.Start.Format(time.DateOnly)
	}
	return params
}

func (b Bound) read(text string) (n int, ok bool) {
	if text == "" {
		return b.Default, true
	}
	parsed, err := strconv.ParseUint(text, 10, 16)
	return int(parsed), err == nil && parsed > 0
}

func (b Bound) fetchParam() string {
	if b.Param == "" {
		return ""
	}
	return "&" + url.QueryEscape(b.Param) + "=" + strconv.Itoa(b.Fetch)
}

// takeParams returns the values of some parameters, and the query without them.
// It reports false if one of them is empty, repeated, badly escaped or in another
// letter case, as only the upstream knows what it makes of that.
func takeParams(text string, names ...string) (values []string, rest string, ok bool) {
	values = make([]string, len(names))
	others := make([]string, 0, 8)
	for param := range strings.SplitSeq(text, "&") {
		name := query.Name(param)
		if name == "" || !query.Has(names, name) {
			others = append(others, param)
			continue
		}
		_, escaped, _ := strings.Cut(param, "=")
		value, _ := url.QueryUnescape(escaped)
		i := slices.Index(names, name)
		if i < 0 || value == "" || values[i] != "" {
			return nil, "", false
		}
		values[i] = value
	}
	return values, strings.Join(others, "&"), true
}
