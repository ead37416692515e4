package logs

import (
	"bytes"
	"math"
	"slices"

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

func (i instant) plus(micro int64) instant {
	if i.dayFirst != impossible {
		i.dayFirst += micro
	}
	if i.monthFirst != impossible {
		i.monthFirst += micro
	}
	return i
}

// A clock reads timestamps. It finds one by its time of day, and reads the text
// around that only once for each day, which is a hundred times as slow.
type clock struct {
	calendar calendar
	last     *day            // of the last written time
	days     map[string]*day // by their text, for lines that come in any order
	key      []byte
	spelled  []byte

	// A busy log has many lines to a second, which all start alike.
	seen       []byte // the last text, to just past its timestamp
	start, end int
	at         instant
}

// parse reads a field that holds a timestamp and nothing else.
func (c *clock) parse(field []byte) (instant, bool) {
	const longest = 64
	field = fieldValue(field)
	if len(field) == 0 || len(field) > longest {
		return instant{}, false
	}
	if field[0] == '[' {
		field = bytes.Trim(field, "[]")
	}
	if start, end, at := c.find(field); start == 0 && end == len(field) {
		return at, end > 0
	}
	if bytes.IndexByte(field, ':') >= 0 {
		return c.parseAfresh(field)
	}
	if n := compactLength(field); n > 0 {
		c.spelled = append(append(c.spelled[:0], field[:n-4]...), ':', field[n-4], field[n-3], ':')
		c.spelled = append(c.spelled, field[n-2:]...)
		return c.parse(c.spelled)
	}
	micro, ok := parseNumber(field)
	at := instant{micro, micro}
	return at, ok && at.isValid()
}

// parseAfresh is for a field that is written otherwise than the last. It passes
// over the name of a zone that has several meanings.
func (c *clock) parseAfresh(field []byte) (instant, bool) {
	c.last, c.end = nil, 0
	start, end, at := c.search(field)
	name := bytes.Trim(field[end:], " ()")
	isZone := len(name) == 0 || len(name) <= len("GMT+10") && !bytes.Contains(name, []byte(" ")) && !isDigit(name[0])
	if start > 0 || end == 0 || !isZone {
		return instant{}, false
	}
	withZone := *c.last
	withZone.after = slices.Concat(withZone.after, field[end:])
	c.last = &withZone
	return at, true
}

// find returns the place of the first date with a time of day. The end is 0 if
// there is none.
func (c *clock) find(text []byte) (start, end int, at instant) {
	if c.end == 0 || !bytes.Equal(text[:min(c.end+1, len(text))], c.seen) {
		c.start, c.end, c.at = c.search(text)
		c.seen = append(c.seen[:0], text[:min(c.end+1, len(text))]...)
	}
	return c.start, c.end, c.at
}

func (c *clock) search(text []byte) (start, end int, at instant) {
	// Reading a day is slow, and a line that is full of times has its date early.
	const mostTries = 4
	for colon, tries := 0, 0; tries < mostTries; colon++ {
		next := bytes.IndexByte(text[colon:], ':')
		if next < 0 {
			break
		}
		colon += next
		start, end, micro := timeOfDay(text, colon)
		if end == 0 {
			continue
		}
		if d := c.day(text[:start], text[end:]); d != nil {
			if d.twelveHours {
				micro %= halfDay
			}
			return start - len(d.before), end + len(d.after), d.midnight.plus(micro)
		}
		tries++
	}
	return 0, 0, instant{}
}

// day returns the day that is written around a time of day, or nil.
func (c *clock) day(before, after []byte) *day {
	if d := c.last; d != nil && len(d.before) <= len(before) && len(d.after) <= len(after) {
		start, end := len(before)-len(d.before), len(d.after)
		// Neither end may be the middle of a number, or lack its zone.
		if (start == 0 || !isDigit(before[start-1])) && (end == len(after) || !continuesTime(after[end:])) {
			if bytes.Equal(before[start:], d.before) && bytes.Equal(after[:end], d.after) {
				return d
			}
			if d = c.days[string(c.keyOf(before[start:], after[:end]))]; d != nil {
				c.last = d
				return d
			}
		}
	}
	d := c.calendar.readDay(before, after)
	if d == nil {
		return nil
	}
	const mostDays = 10_000 // decades, and a megabyte or two
	if c.days == nil || len(c.days) == mostDays {
		c.days = map[string]*day{}
	}
	c.last, c.days[string(c.keyOf(d.before, d.after))] = d, d
	return d
}

func (c *clock) keyOf(before, after []byte) []byte {
	c.key = append(append(append(c.key[:0], before...), 0), after...)
	return c.key
}

// continuesTime reports whether text starts as a zone or PM does.
func continuesTime(text []byte) bool {
	if text[0] == ' ' && len(text) > 2 {
		isOffset := (text[1] == '+' || text[1] == '-') && isDigit(text[2])
		isHalf := (text[1]|0x20 == 'a' || text[1]|0x20 == 'p') && text[2]|0x20 == 'm'
		return isOffset || isHalf && (len(text) == 3 || text[3] == ' ')
	}
	return text[0]|0x20 == 'z' || len(text) > 1 && (text[0] == '+' || text[0] == '-') && isDigit(text[1])
}

// timeOfDay reads the h:mm or hh:mm:ss.fff whose first colon is at the given
// place. The end is 0 if there is none.
func timeOfDay(text []byte, colon int) (start, end int, micro int64) {
	digitAt := func(i int) bool { return uint(i) < uint(len(text)) && isDigit(text[i]) }
	pairAt := func(i int) int64 { return int64(text[i]-'0')*10 + int64(text[i+1]-'0') }
	if !digitAt(colon-1) || !digitAt(colon+1) || !digitAt(colon+2) {
		return 0, 0, 0
	}
	start, end = colon-1, colon+3
	hours, minutes, seconds := int64(text[start]-'0'), pairAt(colon+1), int64(0)
	if digitAt(start - 1) {
		start--
		hours = pairAt(start)
	}
	if digitAt(end+2) && digitAt(end+1) && text[end] == ':' {
		seconds, end = pairAt(end+1), end+3
		if digitAt(end+1) && (text[end] == '.' || text[end] == ',') {
			fraction := end + 1
			for unit := int64(1e5); digitAt(fraction); unit /= 10 {
				micro, fraction = micro+int64(text[fraction]-'0')*unit, fraction+1
			}
			if text[end] == ',' && digitAt(fraction+1) && text[fraction] == '.' { // the next cell, as in 14:00:05,10.0.0.1
				micro, fraction = 0, end
			}
			end = fraction
		}
	}
	if digitAt(start-1) || digitAt(end) || hours > 23 || minutes > 59 || seconds > 59 {
		return 0, 0, 0
	}
	return start, end, micro + ((hours*60+minutes)*60+seconds)*1e6
}
