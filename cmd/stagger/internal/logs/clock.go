package logs

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"
)

// An instant is a time in microseconds since the Unix epoch. A date such as
// 01/02/2024 has two readings, or one that shows which order its file uses.
type instant struct {
	dayFirst, monthFirst int64 // impossible if the date cannot be read that way
}

const impossible = math.MinInt64

// Times outside these years are faults, such as Go's zero time. The bounds
// keep the span of any log within a time.Duration.
const (
	year1900 = -2_208_988_800e6
	year2000 = 946_684_800e6
	year2190 = 6_942_585_600e6
)

func (i instant) isValid() bool {
	at := max(i.dayFirst, i.monthFirst)
	return year1900 <= at && at < year2190
}

// isRecent tells a time from a number that merely could be one.
func (i instant) isRecent() bool { return max(i.dayFirst, i.monthFirst) >= year2000 }

// A clock reads times. It tries first what worked last.
type clock struct {
	day    day
	layout layout
}

// A layout is for package time. Swapped is set if the day and month are both
// numbers whose order nothing shows.
type layout struct{ plain, swapped string }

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
	if at, ok := c.layout.parse(text); ok {
		return at, true
	}
	if !strings.ContainsAny(text, ":T") || !strings.ContainsAny(text, "0123456789") {
		return instant{}, false
	}
	text = strings.ToUpper(strings.Trim(strings.ReplaceAll(text, "\u202f", " "), "[]"))
	if at, ok := c.layout.parse(text); ok {
		return at, true
	}
	for _, l := range layouts() {
		if at, ok := l.parse(text); ok {
			c.layout = l
			return at, true
		}
	}
	return instant{}, false
}

func (l layout) parse(text string) (instant, bool) {
	read := func(layout string) int64 {
		t, err := time.ParseInLocation(layout, text, time.UTC)
		if err != nil {
			return impossible
		}
		if layout == time.Stamp { // syslog leaves out the year
			t = t.AddDate(time.Now().Year(), 0, 0)
		}
		if name, offset := t.Zone(); offset == 0 {
			t = t.Add(-zoneOffset(name))
		}
		return t.UnixMicro()
	}
	at := instant{dayFirst: read(l.plain)}
	if at.monthFirst = at.dayFirst; l.swapped != "" {
		at.monthFirst = read(l.swapped)
	}
	return at, at.dayFirst != impossible || at.monthFirst != impossible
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

// layouts lists the spellings of a time. Package time itself allows for a
// fraction after the seconds.
var layouts = sync.OnceValue(func() []layout {
	all := []layout{
		{plain: time.RFC3339}, {plain: "2/Jan/2006:15:04:05 -0700"}, {plain: "2/Jan/2006:15:04:05"},
		{plain: time.ANSIC}, {plain: time.UnixDate}, {plain: time.RubyDate}, {plain: time.Stamp},
		{plain: "20060102T150405Z0700"}, {plain: "20060102T150405"},
	}
	dates := []layout{
		{plain: "2006-1-2T"}, {plain: "2006-1-2 "}, {plain: "2006/1/2 "}, {plain: "2006.1.2 "},
		{plain: "2.1.2006 "}, {plain: "2.1.2006, "}, {plain: "2.1.06 "},
		{"2/1/2006 ", "1/2/2006 "}, {"2/1/2006, ", "1/2/2006, "}, {"2/1/06 ", "1/2/06 "}, {"2-1-2006 ", "1-2-2006 "},
		{plain: "2 Jan 2006 "}, {plain: "2-Jan-2006 "}, {plain: "2-Jan-06 "}, {plain: "2/Jan/2006 "}, {plain: "2 January 2006 "},
		{plain: "Jan 2 2006 "}, {plain: "Jan 2, 2006 "}, {plain: "Jan 2, 2006, "}, {plain: "Jan 2, 2006 @ "}, {plain: "January 2, 2006 "},
		{plain: "Mon, 2 Jan 2006 "},
	}
	for _, date := range dates {
		for _, clock := range []string{
			"15:04:05", "15:04:05Z07:00", "15:04:05Z0700", "15:04:05Z07", "15:04:05 Z07:00", "15:04:05 Z0700",
			"15:04:05 MST", "15:04:05 -0700 MST", "3:04:05 PM", "15:04", "15:04Z07:00", "3:04 PM",
		} {
			l := layout{plain: date.plain + clock}
			if date.swapped != "" {
				l.swapped = date.swapped + clock
			}
			all = append(all, l)
		}
	}
	return all
})

// isNumber allows a decimal point or comma, and an exponent.
func isNumber(text []byte) bool {
	for i, c := range text {
		digit := '0' <= c && c <= '9'
		if !digit && (i == 0 || c != '.' && c != ',' && c != '+' && c|0x20 != 'e') {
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
	if bytes.ContainsAny(field, "eE") {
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
