package calendar

import "math/bits"

// The calendar numbers days in UTC. It judges a year of them, and holds a margin
// on both sides for runs that reach into the year and for the picture of a week.
const (
	minutesADay = 24 * 60
	heldDays    = 6 * 64
	marginDays  = 9
	judgedDays  = heldDays - 2*marginDays
)

// A daySet has a bit for each day.
type daySet [heldDays / 64]uint64

var judged = daysBetween(marginDays, marginDays+judgedDays)

// daysBetween returns the days from first up to, but not including, end.
func daysBetween(first, end int) (s daySet) {
	below := func(n int) uint64 { return 1<<max(n, 0) - 1 }
	for i := range s {
		s[i] = below(end-64*i) &^ below(first-64*i)
	}
	return s
}

func (s *daySet) has(day int) bool { return s[day/64]>>(day%64)&1 == 1 }

func (s *daySet) empty() bool { return s[0]|s[1]|s[2]|s[3]|s[4]|s[5] == 0 }

// first returns the earliest day of a set that is not empty.
func (s *daySet) first() int {
	i := 0
	for s[i] == 0 {
		i++
	}
	return 64*i + bits.TrailingZeros64(s[i])
}

// keep removes the days that are not in t.
func (s *daySet) keep(t *daySet) {
	for i := range s {
		s[i] &= t[i]
	}
}

// remove removes the days that are in t.
func (s *daySet) remove(t *daySet) {
	for i := range s {
		s[i] &^= t[i]
	}
}

// later returns the set with each day n days later. n is small, and may be negative.
func (s *daySet) later(n int) (moved daySet) {
	for i, word := range s {
		if n >= 0 {
			moved[i] |= word << n
			if i+1 < len(s) {
				moved[i+1] = word >> (64 - n)
			}
		} else {
			moved[i] = word >> -n
			if i > 0 {
				moved[i-1] |= word << (64 + n)
			}
		}
	}
	return moved
}

// A counter holds a count for each day. Element k is the days whose count has
// bit k set, so one machine instruction works on 64 days. That is what lets
// thousands of schedules be tried against a whole year.
type counter []daySet

// add changes the count of each of the days by n. No count may fall below zero.
func (c *counter) add(days *daySet, n int) {
	var borrow uint64 // a carry goes on from a bit that was 1, a borrow from one that was 0
	if n < 0 {
		n, borrow = -n, ^borrow
	}
	for ; n > 0; n &= n - 1 {
		carry := *days
		for k := bits.TrailingZeros(uint(n)); !carry.empty(); k++ {
			for k >= len(*c) {
				*c = append(*c, daySet{})
			}
			bit := &(*c)[k]
			for i := range bit {
				word := bit[i]
				bit[i], carry[i] = word^carry[i], (word^borrow)&carry[i]
			}
		}
	}
}

// highest returns the highest count among days, and narrows days to those that
// have it. Most of a search's time is spent here, so the words are held in registers.
func (c counter) highest(days *daySet) (count int) {
	d0, d1, d2, d3, d4, d5 := days[0], days[1], days[2], days[3], days[4], days[5]
	for k := len(c) - 1; k >= 0; k-- {
		b := &c[k]
		if e0, e1, e2, e3, e4, e5 := b[0]&d0, b[1]&d1, b[2]&d2, b[3]&d3, b[4]&d4, b[5]&d5; e0|e1|e2|e3|e4|e5 != 0 {
			d0, d1, d2, d3, d4, d5 = e0, e1, e2, e3, e4, e5
			count |= 1 << k
		}
	}
	*days = daySet{d0, d1, d2, d3, d4, d5}
	return count
}

func (c counter) on(day int) (count int) {
	for k := range c {
		if c[k].has(day) {
			count |= 1 << k
		}
	}
	return count
}

// split divides minutes into whole days and the minute of the day, which is
// never negative.
func split(minutes int) (days, minute int) {
	minute = (minutes%minutesADay + minutesADay) % minutesADay
	return (minutes - minute) / minutesADay, minute
}
