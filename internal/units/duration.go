// Package units reads and writes the quantities that flags and configuration
// files share, so that each is spelled one way everywhere.
package units

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Day is 24 hours, whatever the calendar does.
const Day = 24 * time.Hour

// ParseDuration reads 90s, 5m, 1h30m, 1d or bare seconds. It refuses negative
// durations, which no setting has a use for. Its errors leave it to the caller
// to name the setting and the text.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(inHours(text))
	switch {
	case err != nil:
		return 0, errors.New("not a duration; write it like 90s, 5m, 1h30m or 1d")
	case d < 0:
		return 0, errors.New("a duration cannot be negative")
	}
	return d, nil
}

// inHours rewrites leading weeks and days, which package time does not read.
func inHours(text string) string {
	end := strings.IndexAny(text, "wd")
	if end < 0 {
		return text
	}
	hours, err := strconv.ParseFloat(text[:end], 64)
	if err != nil {
		return text
	}
	if hours *= 24; text[end] == 'w' {
		hours *= 7
	}
	return strconv.FormatFloat(hours, 'f', -1, 64) + "h" + inHours(text[end+1:])
}

// FormatDuration writes d as ParseDuration reads it: 5m, 1h30m, 1d, 2.5s.
func FormatDuration(d time.Duration) string {
	if d < time.Minute {
		return d.String()
	}
	var text []byte
	for i, unit := range [...]time.Duration{Day, time.Hour, time.Minute} {
		if d >= unit {
			text = append(strconv.AppendInt(text, int64(d/unit), 10), "dhm"[i])
			d %= unit
		}
	}
	if d > 0 {
		text = append(strconv.AppendFloat(text, float64(d)/float64(time.Second), 'f', -1, 64), 's')
	}
	return string(text)
}
