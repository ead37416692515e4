package herd

import (
	"cmp"
	"slices"
	"sort"

	"github.com/stagger/stagger/cmd/stagger/internal/logs"
)

// A timeline is events in order of their second. It stores nothing for an
// empty second, so a stray time decades away costs no more than any other.
type timeline struct {
	events  []logs.Event
	seconds []int64 // those that have events
	starts  []int   // where each of them begins in events, and then the end
}

func secondOf(e logs.Event) int64 {
	second := e.Micro / 1e6
	if e.Micro%1e6 < 0 {
		second--
	}
	return second
}

// newTimeline takes over events.
func newTimeline(events []logs.Event) *timeline {
	slices.SortFunc(events, func(a, b logs.Event) int { return cmp.Compare(a.Micro, b.Micro) })
	t := &timeline{events: events}
	for i, e := range t.events {
		if s := secondOf(e); i == 0 || s != t.seconds[len(t.seconds)-1] {
			t.seconds, t.starts = append(t.seconds, s), append(t.starts, i)
		}
	}
	t.starts = append(t.starts, len(events))
	return t
}

// index returns the place in t.seconds of the first that is not before second.
func (t *timeline) index(second int64) int {
	i, _ := slices.BinarySearch(t.seconds, second)
	return i
}

// eachSecond visits the seconds in [from, to) that have events. first is the
// place of those events in t.events.
func (t *timeline) eachSecond(from, to int64, visit func(second int64, first int, events []logs.Event)) {
	for i := t.index(from); i < len(t.seconds) && t.seconds[i] < to; i++ {
		visit(t.seconds[i], t.starts[i], t.events[t.starts[i]:t.starts[i+1]])
	}
}

// count returns the number of events in the seconds [from, to).
func (t *timeline) count(from, to int64) int {
	return t.starts[t.index(to)] - t.starts[t.index(from)]
}

// split parts the events at the n marked places from the rest.
func (t *timeline) split(marked []bool, n int) (taken []logs.Event, rest *timeline) {
	taken = make([]logs.Event, 0, n)
	rest = &timeline{events: make([]logs.Event, 0, len(t.events)-n), starts: []int{0}}
	for i, second := range t.seconds {
		for j := t.starts[i]; j < t.starts[i+1]; j++ {
			if marked[j] {
				taken = append(taken, t.events[j])
			} else {
				rest.events = append(rest.events, t.events[j])
			}
		}
		if len(rest.events) > rest.starts[len(rest.seconds)] {
			rest.seconds, rest.starts = append(rest.seconds, second), append(rest.starts, len(rest.events))
		}
	}
	return taken, rest
}

// body returns the seconds [from, to) that the log covers, leaving out strays:
// up to a hundredth of the events at each end, or two, if they lie further
// from the others than those span.
func (t *timeline) body() (from, to int64) {
	strays := min(max(len(t.events)/100, 2), (len(t.events)-1)/3)
	least := int64(3600)
	if len(t.events) < 50 { // too few to show what is far
		least = 30 * 86400
	}
	place := func(event int) int { return sort.SearchInts(t.starts, event+1) - 1 }
	low, high := place(strays), place(len(t.events)-1-strays)
	reach := max(t.seconds[high]-t.seconds[low], least)
	return t.seconds[t.index(t.seconds[low]-reach)], t.seconds[t.index(t.seconds[high]+reach+1)-1] + 1
}

func (t *timeline) load() Load {
	load := make(Load, len(t.seconds))
	for i, second := range t.seconds {
		load[i] = Second{second, t.starts[i+1] - t.starts[i]}
	}
	return load
}
