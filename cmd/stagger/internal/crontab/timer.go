package crontab

import (
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

var unitSetting = lazy(`^\s*([\w-]+)\s*=\s*(.*?)\s*$`)

// readTimer reads a timer unit of systemd.
func readTimer(f *file, by string) (found []candidate) {
	var (
		s      = f.source
		group  string
		jitter time.Duration
	)
	for n, line := range s.lines {
		at := unitSetting().FindStringSubmatchIndex(line)
		if at == nil {
			continue
		}
		key, value := line[at[2]:at[3]], line[at[4]:at[5]]
		c := candidate{
			Entry:  Entry{Line: n, Name: strings.TrimSuffix(filepath.Base(f.name), ".timer"), Schedule: value},
			offset: s.start(n) + at[4], scheduler: systemd,
		}
		switch key {
		case "OnCalendar":
		case "OnUnitActiveSec", "OnUnitInactiveSec":
			c.skip = isInterval
		case "OnBootSec", "OnStartupSec", "OnActiveSec":
			c.skip = isAtBoot
		case "RandomizedDelaySec", "RandomizedOffsetSec":
			jitter = max(jitter, timeSpan(value))
			continue
		default:
			if strings.EqualFold(key, by) {
				group = value
			}
			continue
		}
		c.readMarks(s, n)
		s.schedules[n] = n
		found = append(found, c)
		if value == "" { // which clears those before it
			found = nil
		}
	}
	for i := range found {
		// Starts are counted by the minute, and a day holds every minute.
		found[i].group, found[i].jitter = group, min(jitter, 24*time.Hour)
		if jitter <= time.Minute {
			found[i].jitter = 0
		}
	}
	return found
}

var timeSpanPart = lazy(`([\d.]+)\s*([a-zA-Z]*)`)

// timeSpan reads a span such as "1h 30min" or "90".
func timeSpan(text string) (span time.Duration) {
	for _, part := range timeSpanPart().FindAllStringSubmatch(text, -1) {
		number, _ := strconv.ParseFloat(part[1], 64)
		unit := time.Second
		switch name := part[2]; {
		case strings.HasPrefix(name, "ms") || strings.HasPrefix(name, "us"):
			unit = 0
		case name == "m" || strings.HasPrefix(name, "min"):
			unit = time.Minute
		case strings.HasPrefix(name, "h"):
			unit = time.Hour
		case name != "" && name[0] != 's': // a day or more
			unit = 24 * time.Hour
		}
		span += time.Duration(number * float64(unit))
	}
	return span
}
