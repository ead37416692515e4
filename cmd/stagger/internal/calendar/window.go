package calendar

import (
	"slices"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/cronexpr"
)

// Limits say how far jobs may move.
type Limits struct {
	Within  time.Duration // a move is shorter than this, which is at most [Longest]
	Between Span          // a daily job that starts in it may start anywhere in it
}

// A Span is a part of the day on a job's own clock, which may pass midnight. The
// zero value is no part.
type Span struct{ From, Length int } // in minutes

// place returns how far into the span a minute of the day is, and whether it is in it.
func (s Span) place(minute int) (int, bool) {
	_, place := split(minute - s.From)
	return place, place < s.Length
}

// A Freedom is the way in which a job may move.
type Freedom int

// The freedoms that a job can have.
const (
	Later         Freedom = iota // and earlier too, in [Limits.Between]
	Earlier                      // never later
	EarlierInSpan                // only in [Limits.Between], and never later
	Pinned
)

// A window is the delays that a job may have, in minutes: the shortest first, and
// so 0 first. They are negative for an earlier time.
type window struct {
	delays    []int
	low, high int
}

func windowOf(delays []int) window { return window{delays, slices.Min(delays), slices.Max(delays)} }

// inSpan reports whether a group may start anywhere in [Limits.Between].
func (c *Calendar) inSpan(g *group) bool {
	_, in := c.limits.Between.place(g.times[0])
	return in && len(g.times) == 1
}

// allowed returns the window of a group that has not moved before.
func (c *Calendar) allowed(g *group) window {
	delays := []int{0}
	try := func(delay int) {
		if !c.shuns(g, delay) {
			delays = append(delays, delay)
		}
	}
	switch reach := wholeMinutes(c.limits.Within) - 1; {
	case g.freedom == Pinned:
	case c.inSpan(g):
		leeway, changes := c.jobs[g.jobs[0]].Times.Leeway(nil), c.changesOf(g)
		if leeway.Period > 0 {
			leeway.Later = minutesADay
		}
		place, _ := c.limits.Between.place(g.times[0])
		// It may leap over the hour that summer time changes, but not land in it.
		lands := func(delay int) bool {
			return !slices.ContainsFunc(changes, func(c cronexpr.ClockChange) bool { return c.Holds(g.times[0]) != c.Holds(g.times[0]+delay) })
		}
		for distance := 1; distance < c.limits.Between.Length; distance++ {
			if g.freedom == Later && distance <= leeway.Later && place+distance < c.limits.Between.Length && lands(distance) {
				try(distance)
			}
			if distance <= min(leeway.Earlier, place) && lands(-distance) {
				try(-distance)
			}
		}
	case g.freedom == Earlier:
		for distance := 1; distance <= min(reach, g.leeway.Earlier); distance++ {
			try(-distance)
		}
	case g.freedom == Later:
		if len(g.times) == 1 { // it keeps its date, which it may use to find its work
			reach = min(reach, minutesADay-1-g.times[0])
		}
		for distance := 1; distance <= min(reach, g.leeway.Later); distance++ {
			try(distance)
		}
	}
	return windowOf(delays)
}

func (c *Calendar) changesOf(g *group) (changes []cronexpr.ClockChange) {
	for _, j := range g.jobs {
		changes = append(changes, c.patterns[j].clock.changes()...)
	}
	return changes
}

// shuns reports whether a group may not move by a delay, however few counted jobs it
// would meet there.
func (c *Calendar) shuns(g *group, delay int) bool {
	return g.onTheHour(delay) || c.uncounted != nil && slices.ContainsFunc(g.running, func(s segment) bool {
		return slices.Max(c.uncounted.excess(nil, &s, s.from+delay, s.to+delay, c.mayMeet)) > 0
	})
}

// onTheHour reports whether a delay gives the job a start at minute 0 that it should avoid.
func (p *pattern) onTheHour(delay int) bool {
	return p.avoidsHour && slices.ContainsFunc(p.times, func(t int) bool { return (t+delay)%60 == 0 })
}

// A history says which past delays shorten a window.
//
// The files do not say which jobs an earlier spread has moved. If each spread gave
// them a whole window again, jobs spread from 02:00 to 02:59 would next be spread
// until 03:58, and so on. But a job is only ever moved past times at which it
// would raise the peak. So such times just before its start are a delay that it
// is likely to have had.
type history int

const (
	knownDelays history = iota
	likelyDelays
)

// windows returns what is left of each group's window, given the delays that it is
// known to have had.
func (c *Calendar) windows(had []int, h history) []window {
	type kind struct {
		*pattern
		freedom Freedom
		had     int
	}
	s, known := c.search(nil), map[kind]window{}
	s.target = c.peak()
	reach := wholeMinutes(c.limits.Within) - 1
	windows := make([]window, len(c.groups))
	for i := range c.groups {
		g := &c.groups[i]
		had := max(had[i], -had[i])
		windows[i] = remember(known, kind{g.pattern, g.freedom, had}, func() window {
			w, period := c.allowed(g), g.leeway.Period
			// A job that can reach each of its places from every other gains nothing by a second spread.
			if len(w.delays) == 1 || c.inSpan(g) || len(g.times) > 1 && period > 0 && period-1 <= min(reach, g.leeway.Later) {
				return w
			}
			left := reach - had
			if h == likelyDelays {
				left = min(left, reach-s.passed(i, reach))
			}
			if end := slices.IndexFunc(w.delays, func(delay int) bool { return max(delay, -delay) > left }); end > 0 {
				return windowOf(w.delays[:end])
			}
			return w
		})
	}
	return windows
}

// passed returns over how many minutes, up to reach, a group may have been moved to
// where it is.
func (s *search) passed(i, reach int) (minutes int) {
	g := &s.groups[i]
	back, from, to := -1, -min(reach, g.leeway.Earlier), 0
	if len(g.times) == 1 {
		from = max(from, -g.times[0])
	}
	if g.freedom == Earlier {
		back, from, to = 1, 0, min(reach, g.leeway.Later)
	}
	s.lift(i)
	defer s.put(i, 0)
	costs := s.overloads(g.running, from, to)
	for delay := back; from <= delay && delay <= to && (costs[delay-from] > 0 || s.shuns(g, delay)); delay += back {
		minutes++
	}
	return minutes
}
