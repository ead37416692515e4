package logs

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// An instant is a time in microseconds since the Unix epoch. A date such as
// 01/02/2024 has two readings, or one that shows which order its file uses.
type instant struct {
	dayFirst, monthFirst int64 // impossible if the date cannot be read that way
}

const impossible = math.MinInt64

const (
	// A time before earliest or from latest on is a fault, such as Go's zero time.
	earliest, latest = traffic.Earliest * 1000, traffic.Latest * 1000
	year2000         = 946_684_800e6
)

func (i instant) latest() int64 { return max(i.dayFirst, i.monthFirst) }

func (i instant) earliest() int64 {
	if at := min(i.dayFirst, i.monthFirst); at != impossible {
		return at
	}
	return i.latest()
}

func (i instant) isValid() bool { return earliest <= i.earliest() && i.latest() < latest }

// isRecent tells a time from a number that merely could be one.
func (i instant) isRecent() bool { return i.latest() >= year2000 }

// A clock reads times. It tries first what worked last.
type clock struct {
	calendar calendar
	day      day
	spelling spelling
}

// A spelling is a layout for package time. The other two are set if nothing
// shows the order of the date's numbers.
type spelling struct{ dayFirst, monthFirst, yearFirst string }

func (c *clock) parse(text []byte) (instant, bool) {
	at, ok := c.day.parse(text)
	if !ok {
		if at, ok = c.parseNew(bytes.TrimSpace(text)); ok {
			c.day.learn(text, at)
		}
	}
	return at, ok && at.isValid()
}

func (c *clock) parseNew(field []byte) (instant, bool) {
	const longest = 64
	if len(field) == 0 || len(field) > longest {
		return instant{}, false
	}
	if isNumber(field) {
		micro, ok := parseNumber(field)
		return instant{micro, micro}, ok
	}
	text := string(field)
	if at, ok := c.calendar.parse(c.spelling, text); ok {
		return at, true
	}
	if !strings.ContainsAny(text, ":T") && !isCompact(field) || !strings.ContainsAny(text, "0123456789") {
		return instant{}, false
	}
	text = strings.ToUpper(strings.Trim(strings.ReplaceAll(text, "\u202f", " "), "[]"))
	if at, ok := c.calendar.parse(c.spelling, text); ok {
		return at, true
	}
	for _, s := range spellings() {
		if at, ok := c.calendar.parse(s, text); ok {
			c.spelling = s
			return at, true
		}
	}
	return instant{}, false
}

// isCompact reports whether text is digits alone, as in 081109 203015.
func isCompact(text []byte) bool {
	date, clock, _ := cut(text, ' ')
	return isNumber(date) && isNumber(clock) && len(clock) >= len("150405")
}

func (c calendar) parse(s spelling, text string) (instant, bool) {
	read := func(layout string) int64 {
		t, err := time.ParseInLocation(layout, text, time.UTC)
		if err != nil {
			return impossible
		}
		if layout == time.Stamp { // syslog leaves out the year
			t = c.inYear(t)
		}
		if name, offset := t.Zone(); offset == 0 {
			t = t.Add(-zoneOffset(name))
		}
		return t.UnixMicro()
	}
	at := instant{impossible, impossible}
	if s.yearFirst == "" || c.order != YearFirst {
		at.dayFirst = read(s.dayFirst)
		if at.monthFirst = at.dayFirst; s.monthFirst != "" {
			at.monthFirst = read(s.monthFirst)
		}
	}
	// A date that cannot have its year last must have it first.
	if s.yearFirst != "" && at.latest() == impossible && (c.order == YearFirst || c.order == "") {
		at.dayFirst = read(s.yearFirst)
		at.monthFirst = at.dayFirst
	}
	return at, at.latest() != impossible
}

// namesZone reports whether a readable time says how far it is from UTC.
func namesZone(text string) bool {
	var c clock
	c.parse([]byte(text))
	sinceEpoch, hasOffset := c.spelling.dayFirst == "", strings.Contains(c.spelling.dayFirst, "07")
	return sinceEpoch || hasOffset || slices.ContainsFunc(strings.Fields(text), func(word string) bool {
		return word == "UTC" || word == "GMT" || zoneOffset(word) != 0
	})
}

// zoneOffset knows the common abbreviations that have one meaning. Package
// time takes them all for UTC, and the end of summer time would then lay two
// hours on top of each other.
func zoneOffset(name string) time.Duration {
	switch name {
	case "PST":
		return -8 * time.Hour
	case "PDT", "MST":
		return -7 * time.Hour
	case "MDT":
		return -6 * time.Hour
	case "EST":
		return -5 * time.Hour
	case "EDT":
		return -4 * time.Hour
	case "CET", "BST", "WEST":
		return time.Hour
	case "CEST", "EET":
		return 2 * time.Hour
	case "EEST":
		return 3 * time.Hour
	case "JST", "KST":
		return 9 * time.Hour
	case "AEST":
		return 10 * time.Hour
	case "AEDT":
		return 11 * time.Hour
	}
	return 0
}

// spellings lists the ways to write a time. Package time itself allows for a
// fraction after the seconds.
var spellings = sync.OnceValue(func() (all []spelling) {
	for _, layout := range []string{
		time.RFC3339, "2/Jan/2006:15:04:05 -0700", "2/Jan/2006:15:04:05", time.ANSIC, time.UnixDate, time.RubyDate, time.Stamp,
		"20060102T150405Z0700", "20060102T150405", "20060102 150405",
	} {
		all = append(all, spelling{dayFirst: layout})
	}
	all = append(all, spelling{"020106 150405", "010206 150405", "060102 150405"})
	var dates []spelling
	for _, date := range []string{
		"2006-1-2T", "2006-1-2 ", "2006/1/2 ", "2006.1.2 ", "20060102 ", "2.1.2006 ", "2.1.2006, ", "2.1.06 ",
		"2 Jan 2006 ", "2-Jan-2006 ", "2-Jan-06 ", "2/Jan/2006 ", "2 January 2006 ", "Mon, 2 Jan 2006 ", "Mon 2006-1-2 ",
		"Jan 2 2006 ", "Jan 2, 2006 ", "Jan 2, 2006, ", "Jan 2, 2006 @ ", "January 2, 2006 ",
	} {
		dates = append(dates, spelling{dayFirst: date})
	}
	dates = append(dates,
		spelling{"2/1/2006 ", "1/2/2006 ", ""}, spelling{"2/1/2006, ", "1/2/2006, ", ""}, spelling{"2-1-2006 ", "1-2-2006 ", ""},
		spelling{"2/1/06 ", "1/2/06 ", "06/01/02 "})
	for _, date := range dates {
		for _, clock := range []string{
			"15:04:05", "15:04:05Z07:00", "15:04:05Z0700", "15:04:05Z07", "15:04:05 Z07:00", "15:04:05 Z0700",
			"15:04:05 MST", "15:04:05 -0700 MST", "3:04:05 PM", "15:04", "15:04Z07:00", "3:04 PM",
		} {
			with := func(date string) string {
				if date == "" {
					return ""
				}
				return date + clock
			}
			all = append(all, spelling{with(date.dayFirst), with(date.monthFirst), with(date.yearFirst)})
		}
	}
	return all
})

// isNumber allows a decimal point or comma, and an exponent.
func isNumber(text []byte) bool {
	for i, c := range text {
		if !isDigit(c) && (i == 0 || c != '.' && c != ',' && c != '+' && c|0x20 != 'e') {
			return false
		}
	}
	return len(text) > 0
}

// parseNumber reads seconds, milli-, micro- or nanoseconds since the epoch,
// told apart by their number of digits, or the fourteen of 20060102150405.
func parseNumber(field []byte) (micro int64, ok bool) {
	if len(field) == len("20060102150405") && field[0] == '2' {
		t, err := time.Parse("20060102150405", string(field))
		if err == nil {
			return t.UnixMicro(), true
		}
	}
	if slices.ContainsFunc(field, func(c byte) bool { return c|0x20 == 'e' }) {
		n, err := strconv.ParseFloat(strings.Replace(string(field), ",", ".", 1), 64)
		if err != nil || n > 1e20 {
			return 0, false
		}
		field = strconv.AppendFloat(nil, n, 'f', -1, 64)
	}
	// Digit by digit, because a float64 would round into the next second.
	whole, fraction, found := cut(field, '.')
	if !found {
		whole, fraction, _ = cut(field, ',')
	}
	digits := len(whole) + 6 - 3*min(max(len(whole)-9, 0)/3, 3) // that make whole microseconds
	for _, part := range [...][]byte{whole, fraction} {
		for _, c := range part {
			if c-'0' > 9 {
				return 0, false
			}
			if digits > 0 {
				micro, digits = micro*10+int64(c-'0'), digits-1
			}
		}
	}
	for ; digits > 0; digits-- {
		micro *= 10
	}
	return micro, len(whole) <= 20
}
