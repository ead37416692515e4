package rows

import (
	"strconv"
	"strings"
	"time"
)

// A form is a way to write a time: a layout of package time, or unixSeconds.
type form string

const unixSeconds form = "unix"

var layouts = []form{time.TimeOnly, "15:04", time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime}

func (f form) isTimeOfDay() bool { return strings.HasPrefix(string(f), "15:") }

func (f form) format(t time.Time) string {
	if f == unixSeconds {
		return strconv.FormatInt(t.Unix(), 10)
	}
	return t.Format(string(f))
}

// parseTime reads a time in the zone of day. A time of day is put on that day.
func parseTime(text string, day time.Time) (_ time.Time, _ form, ok bool) {
	for _, f := range layouts {
		t, err := time.ParseInLocation(string(f), text, day.Location())
		if err != nil {
			continue
		}
		if f.isTimeOfDay() {
			t = time.Date(day.Year(), day.Month(), day.Day(), t.Hour(), t.Minute(), t.Second(), 0, day.Location())
		}
		return t.In(day.Location()), f, true
	}
	// Other lengths are something else, such as 0830 or milliseconds.
	seconds, err := strconv.ParseInt(text, 10, 64)
	return time.Unix(seconds, 0).In(day.Location()), unixSeconds, err == nil && len(text) == 10
}

// nearest returns t, or the same time of day on the day before or after, if that
// is nearer to another moment.
func nearest(t, to time.Time) time.Time {
	switch apart := t.Sub(to); {
	case apart > 12*time.Hour:
		return t.AddDate(0, 0, -1)
	case apart < -12*time.Hour:
		return t.AddDate(0, 0, 1)
	}
	return t
}

func midnight(day time.Time) time.Time {
	return time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, day.Location())
}
