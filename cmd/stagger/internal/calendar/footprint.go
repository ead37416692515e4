package calendar

import (
	"slices"
	"sort"
)

// A footprint is the load of one schedule, or of a few that move together. Its
// segments lie within the day and are in order, and those that share a minute
// have no day in common.
type footprint []segment

// A segment says that count jobs run on some days, in the minutes of the day from
// from up to but not including to.
type segment struct {
	from, to, count int
	days            daySet
	everyDay        bool
}

// byDay cuts the minutes from from up to to at each midnight. It yields how many
// days ahead each part lies, and its minutes of that day.
func byDay(from, to int, yield func(ahead, from, to int)) {
	for from < to {
		ahead, minute := split(from)
		length := min(to-from, minutesADay-minute)
		yield(ahead, minute, minute+length)
		from += length
	}
}

// reachable is the judged days, and those that a run, a zone and a delay of a day
// each can carry into them.
var reachable = daysBetween(marginDays-3, heldDays-marginDays+3)

// footprintOf adds up runs, which may overlap and pass midnight.
func footprintOf(runs []segment) (f footprint) {
	type edge struct{ minute, change, run, ahead int }
	edges := make([]edge, 0, 2*len(runs)+2)
	for i, run := range runs {
		byDay(run.from, run.to, func(ahead, from, to int) {
			edges = append(edges, edge{from, run.count, i, ahead}, edge{to, -run.count, i, ahead})
		})
	}
	slices.SortFunc(edges, func(a, b edge) int { return a.minute - b.minute })
	var running counter
	for i, e := range edges {
		days := runs[e.run].days.later(e.ahead)
		running.add(&days, e.change)
		if i+1 == len(edges) || edges[i+1].minute == e.minute {
			continue
		}
		for left := reachable; !left.empty(); {
			s := segment{from: e.minute, to: edges[i+1].minute, days: left}
			if s.count = running.highest(&s.days); s.count == 0 {
				break
			}
			left.remove(&s.days)
			s.everyDay = s.days == reachable
			if n := len(f) - 1; n >= 0 && f[n].to == s.from && f[n].count == s.count && f[n].everyDay && s.everyDay {
				f[n].to = s.to
			} else {
				f = append(f, s)
			}
		}
	}
	return f
}

// covers reports whether the footprint has a job running at a moment.
func (f footprint) covers(at moment) bool {
	day, minute := split(at)
	for i := sort.Search(len(f), func(i int) bool { return f[i].to > minute }); i < len(f) && f[i].from <= minute; i++ {
		if f[i].days.has(day) {
			return true
		}
	}
	return false
}

// level reports whether the load is the same at all times, so that no move changes it.
func (f footprint) level() bool {
	return len(f) == 0 || f[0].everyDay && f[0].to-f[0].from == minutesADay
}

// size returns the minutes of a day in which it may run.
func (f footprint) size() (minutes int) {
	for i := range f {
		minutes += f[i].to - f[i].from
	}
	return minutes
}
