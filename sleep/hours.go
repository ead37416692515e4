package sleep

import (
	"fmt"
	"strings"
	"time"
)

// Hours is a part of each day, from one reading of the local clock until
// another: 22:30 is 22*time.Hour + 30*time.Minute. It runs past midnight if To
// is less than From. The zero value sets no hours.
type Hours struct{ From, To time.Duration }

// ParseHours reads hours written as 22:30-05:30.
func ParseHours(text string) (Hours, error) {
	from, to, _ := strings.Cut(strings.Replace(text, "–", "-", 1), "-")
	start, startOK := parseTimeOfDay(from)
	end, endOK := parseTimeOfDay(to)
	if !startOK || !endOK || start%day == end%day {
		return Hours{}, fmt.Errorf("%q is not a part of the day; write two different times, like 22:30-05:30", text)
	}
	return Hours{start, end}, nil
}

func parseTimeOfDay(text string) (time.Duration, bool) {
	text = strings.TrimSpace(text)
	if text == "24:00" {
		return day, true
	}
	t, err := time.Parse("15:04", text)
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute, err == nil
}

// String writes the hours, to the minute, as [ParseHours] reads them.
func (h Hours) String() string {
	from, to := int(h.From.Minutes()), int(h.To.Minutes())
	return fmt.Sprintf("%02d:%02d-%02d:%02d", from/60, from%60, to/60, to%60)
}

func (h Hours) isSet() bool { return h != Hours{} }

func (h Hours) check() error {
	if h.isSet() && (min(h.From, h.To) < 0 || max(h.From, h.To) > day || h.From%day == h.To%day) {
		return fmt.Errorf("the hours from %v to %v are not a part of the day; set two different times from 0 to 24h, or none", h.From, h.To)
	}
	return nil
}

func (h Hours) contains(timeOfDay time.Duration) bool {
	if h.From <= h.To {
		return h.From <= timeOfDay && timeOfDay < h.To
	}
	return h.From <= timeOfDay || timeOfDay < h.To
}

func (h Hours) stirInto(hash uint64) uint64 {
	return stir(stir(hash, uint64(h.From)), uint64(h.To))
}

// until returns how long a clock that shows from takes to show to next, which
// is a whole day if they are equal.
func until(from, to time.Duration) time.Duration {
	return day - (from-to+day)%day
}

// A timetable is open while a task may run: in its active hours, and outside
// the quiet ones.
type timetable struct {
	quiet, active Hours
	zone          *time.Location
}

func (t *timetable) alwaysOpen() bool { return !t.quiet.isSet() && !t.active.isSet() }

// closedFor returns a time for which the timetable is sure to stay closed, or
// 0 if it is open.
func (t *timetable) closedFor(timeOfDay time.Duration) time.Duration {
	switch {
	case t.quiet.contains(timeOfDay):
		return until(timeOfDay, t.quiet.To)
	case t.active.isSet() && !t.active.contains(timeOfDay):
		return until(timeOfDay, t.active.From)
	}
	return 0
}

// longestOpening returns the longest stretch of a plain day that is open.
func (t *timetable) longestOpening() time.Duration {
	var longest time.Duration
	for _, start := range [...]time.Duration{t.quiet.To % day, t.active.From % day} {
		if t.closedFor(start) > 0 {
			continue
		}
		stretch := day
		if t.quiet.isSet() {
			stretch = until(start, t.quiet.From)
		}
		if t.active.isSet() {
			stretch = min(stretch, until(start, t.active.To))
		}
		longest = max(longest, stretch)
	}
	return longest
}

// opening returns the first moment from at onwards when the timetable is open.
func (t *timetable) opening(at moment) moment {
	for {
		local := time.Unix(0, int64(at)).In(t.zone)
		_, east := local.Zone()
		closed := t.closedFor((time.Duration(at) + time.Duration(east)*time.Second) % day)
		if closed == 0 {
			return at
		}
		// Where the clocks change before then, read them again at the change.
		if _, change := local.ZoneBounds(); change.After(local) {
			closed = min(closed, change.Sub(local))
		}
		at = at.add(closed)
	}
}

// admit returns the first moment from at onwards when a device with this
// offset may run. Closed hours last longer by the offset, or each opening would
// gather the fleet again.
func (t *timetable) admit(at moment, offset time.Duration) moment {
	for {
		open := t.opening(at)
		if open == at {
			if open = t.opening(at.add(-offset)); open.add(offset) == at {
				return at
			}
		}
		at = open.add(offset)
	}
}
