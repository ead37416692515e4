package sleep

import "time"

// A daily task is planned as one whose hours begin at its time, and last for
// dailySpan. Only their start matters, but they must outlast the hours that
// summer time skips, or the task would miss that day.
const dailySpan = 4 * time.Hour

// A week is the quiet or active hours of all seven days.
type week struct {
	usual Hours
	on    [MaxDayHours]DayHours
	count int
}

var noHours week

func newWeek(usual Hours, on []DayHours) week {
	w := week{usual: usual}
	for _, hours := range on {
		if hours.Days != 0 && w.count < MaxDayHours {
			w.on[w.count] = hours
			w.count++
		}
	}
	return w
}

func (w *week) isSet() bool { return w.count > 0 || w.usual.isSet() }

func (w *week) hashInto(hash uint64) uint64 {
	hash = w.usual.hashInto(hash)
	for _, on := range w.on[:w.count] {
		hash = on.hours().hashInto(mix(hash, uint64(on.Days)))
	}
	return hash
}

// contains reports whether a time lies in the hours, and the time of day until
// which that is sure to hold.
func (w *week) contains(today Days, timeOfDay time.Duration) (inside bool, until time.Duration) {
	until = day
	consult := func(h Hours) {
		inside = inside || h.contains(timeOfDay)
		if h.From > timeOfDay {
			until = min(until, h.From)
		}
		if h.To > timeOfDay {
			until = min(until, h.To)
		}
	}
	named := false
	for _, on := range w.on[:w.count] {
		if on.Days&today != 0 {
			named = true
			consult(on.hours())
		}
	}
	if !named {
		consult(w.usual)
	}
	return inside, until
}

// A timetable is open while a task may run: in its active hours, and outside
// the quiet ones.
type timetable struct {
	*schedule
	quiet *week
}

func (s *schedule) timetable(quiet *week) timetable {
	if s.daily {
		quiet = &noHours
	}
	return timetable{s, quiet}
}

func (t *timetable) alwaysOpen() bool { return !t.quiet.isSet() && !t.active.isSet() }

// at reports whether the timetable is open when the local clock reads this
// long after a Sunday began, and for how long that is sure to last.
func (t *timetable) at(sinceSunday time.Duration) (open bool, lasts time.Duration) {
	today, timeOfDay := Sunday<<(sinceSunday/day%7), sinceSunday%day
	quiet, quietUntil := t.quiet.contains(today, timeOfDay)
	active, activeUntil := t.active.contains(today, timeOfDay)
	return !quiet && (active || !t.active.isSet()), min(quietUntil, activeUntil) - timeOfDay
}

// longestOpening returns the longest stretch of a plain week that is open.
func (t *timetable) longestOpening() time.Duration {
	var longest, start time.Duration
	for now := time.Duration(0); now < 14*day; { // a stretch may run into the next week
		open, lasts := t.at(now)
		if now += lasts; !open {
			start = now
		}
		longest = max(longest, now-start)
	}
	return longest
}

// opening returns the first moment from at onwards when the timetable is open.
func (t *timetable) opening(at moment) moment {
	const epochSinceSunday = 4 * day // 1970 began on a Thursday
	for {
		local := time.Unix(0, int64(at)).In(t.zone)
		_, east := local.Zone()
		open, closed := t.at(epochSinceSunday + time.Duration(at) + time.Duration(east)*time.Second)
		if open {
			return at
		}
		// Where the clocks change before then, read them again at the change.
		if _, change := local.ZoneBounds(); change.After(local) {
			closed = min(closed, change.Sub(local))
		}
		at = at.add(closed)
	}
}

// admit returns the first moment from at onwards when the task may run. Closed
// hours last longer by the offset, or each opening would gather the fleet again.
func (t *timetable) admit(at moment) moment {
	for {
		open := t.opening(at)
		if open == at {
			if open = t.opening(at.add(-t.offset)); open.add(t.offset) == at {
				return at
			}
		}
		at = open.add(t.offset)
	}
}

// nextDaily returns the first moment from at onwards that comes the offset
// after the timetable of a daily task turns from closed to open.
func (t *timetable) nextDaily(at moment) moment {
	before := at.add(-t.offset - 1)
	open := t.opening(before)
	if open == before {
		open = t.opening(before.add(2 * dailySpan))
	}
	return open.add(t.offset)
}
