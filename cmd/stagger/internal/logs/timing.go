package logs

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
)

// timing is the fields that say when a request began.
type timing struct {
	time int
	date int // set if the time field has only the time of day

	duration     int           // set if the time is that of the request's end
	durationUnit time.Duration // of a duration that is a plain number
	wholeSeconds bool          // the times have no fractions
	wholeMinutes bool          // nor any seconds
}

// stamp returns the text of a line's time. It may use the buffer.
func (t *timing) stamp(cells [][]byte, buffer *[]byte) []byte {
	if t.date < 0 {
		return cells[t.time]
	}
	*buffer = append(append(append((*buffer)[:0], bytes.TrimSpace(cells[t.date])...), ' '), bytes.TrimSpace(cells[t.time])...)
	return *buffer
}

func (l *layout) chooseTime(wanted string) error {
	names := l.format.fields
	l.timing = timing{date: -1, duration: -1}
	candidates := usual(names, timeNames)
	if wanted != "" {
		field, err := given(names, setting.Time, wanted)
		if err != nil {
			return err
		}
		candidates = []int{field}
	}
	byName, all := first(candidates), slices.Clone(candidates)
	for i := range names {
		// A field of any name will do, if it is the one that holds a time.
		if wanted == "" && (looksLikeTime(names[i]) || l.format.onlySeries || !l.mostly(i, isNumber)) {
			all = append(all, i)
		}
	}
	// A program's own time field goes before its collector's, since it is nearer to
	// the request. But a key=value time in free text may be the time of anything.
	inner := slices.DeleteFunc(slices.Clone(all), func(i int) bool { return !l.format.isInner(i) })
	all = slices.DeleteFunc(all, l.format.isInner)
	if l.format.freeText && wanted == "" {
		byName = first(slices.DeleteFunc(candidates, l.format.isInner))
	} else {
		all = append(inner, all...)
	}
	date := named(names, "date")
	for _, i := range all {
		// In any language, the date stands just before the time of day.
		for _, date := range []int{-1, date, i - 1} {
			if l.time, l.date = i, date; l.typicalTime().isRecent() {
				if wanted == "" {
					l.preferStart()
				}
				return nil
			}
		}
	}
	// What is left is a time in seconds from any start, or none at all.
	l.time, l.date = byName, -1
	switch {
	case byName < 0:
		return setting.Errorf("no field looks like a time; name one with %s: %s", setting.Time, listFields(names))
	case wanted == "" && date >= 0 && len(l.rows) > 0:
		l.date = date
		example := excerpt(l.stamp(l.rows[len(l.rows)/2], new([]byte)))
		if l.date == l.time {
			example = excerpt(l.rows[len(l.rows)/2][date])
		}
		if !l.typicalTime().isValid() {
			return setting.Errorf("%q is no date and time that stagger knows; write it as 2006-01-02 15:04:05, or name another field with %s", example, setting.Time)
		}
	}
	return nil
}

// typicalTime returns the time of one of a few lines from all over the sample.
func (l *layout) typicalTime() instant {
	var c clock
	var buffer []byte
	for _, row := range spread(l.rows, 5) {
		if at, ok := c.parse(l.stamp(row, &buffer)); ok {
			return at
		}
	}
	return instant{impossible, impossible}
}

// preferStart takes the request's start where a line also has the time at
// which it was written. A start that is far from that is something else's.
func (l *layout) preferStart() {
	written, at := l.timing, l.typicalTime().latest()
	for _, start := range usual(l.format.fields, startNames) {
		l.time, l.date = start, -1
		if began := l.typicalTime(); began.isRecent() && max(at-began.latest(), began.latest()-at) < time.Hour.Microseconds() {
			return
		}
	}
	l.timing = written
}

// durations lists the fields of servers that log a request when it ends.
var durations = []struct {
	field, beside string // the latter tells whose log it is, if the name alone does not
	unit          time.Duration
}{
	{"request_time", "", time.Second},              // nginx
	{"duration", "request.uri", time.Second},       // Caddy
	{"time-taken", "x-edge-location", time.Second}, // CloudFront
	{"time-taken", "", time.Millisecond},           // IIS, which departs from the standard's seconds
}

func (l *layout) chooseDuration() {
	names := l.format.fields
	if slices.Contains(usual(names, startNames), l.time) {
		return
	}
	for _, d := range durations {
		field := slices.Index(names, d.field)
		if field < 0 || field == l.time || d.beside != "" && !slices.Contains(names, d.beside) || len(l.cells(field)) == 0 {
			continue
		}
		l.duration, l.durationUnit = field, d.unit
		if l.mostly(field, func(cell []byte) bool { return bytes.ContainsRune(cell, '.') }) {
			l.durationUnit = time.Second
		} else if d.field == "request_time" {
			l.duration = -1 // nginx always writes a fraction
		}
		l.wholeSeconds = !slices.ContainsFunc(l.millis, func(milli int64) bool { return milli%1000 != 0 })
		return
	}
}

// took returns the microseconds to take off a line's time. A time that was cut
// to its second loses only whole seconds, so that no request moves to before
// its true start.
func (t *timing) took(cells [][]byte) int64 {
	if t.duration < 0 {
		return 0
	}
	var took time.Duration
	if text := string(cells[t.duration]); isNumber(cells[t.duration]) {
		n, _ := strconv.ParseFloat(text, 64) // on an error, 0 leaves the time as it is
		took = time.Duration(min(n, 1e9) * float64(t.durationUnit))
	} else {
		took, _ = time.ParseDuration(text)
	}
	if t.wholeSeconds {
		took = took.Truncate(time.Second)
	}
	return max(took, 0).Microseconds()
}

// readTimes reads the sample's times. It gives up on a long sample whose typical
// lines have none, because failing is slow.
func (l *layout) readTimes() {
	if !l.typicalTime().isValid() && len(l.rows) > 100 {
		return
	}
	var c clock
	for _, row := range l.rows {
		stamp := l.stamp(row, new([]byte))
		at, ok := c.parse(stamp)
		if !ok {
			continue
		}
		if l.timed == nil { // a number has no day, and counts from the epoch
			l.zoneless = !l.format.inUTC && c.last != nil && !c.last.zoned
		}
		l.timed, l.stamps, l.millis = append(l.timed, row), append(l.stamps, string(stamp)), append(l.millis, at.latest()/1000)
	}
}

// lacksSeconds reports whether the times end at the minute, as spreadsheets
// save them by default.
func (l *layout) lacksSeconds() bool {
	return len(l.stamps) > 0 && !slices.ContainsFunc(l.stamps, func(text string) bool { return strings.Count(text, ":") != 1 })
}

// holdsTime reports whether a field holds the line's time, or another.
func (l *layout) holdsTime(field int) bool {
	var c clock
	return field == l.time || field == l.date || l.mostly(field, func(cell []byte) bool {
		if isNumber(cell) && !looksLikeTime(l.format.fields[field]) {
			return false
		}
		at, ok := c.parse(cell)
		return ok && at.isRecent()
	})
}
