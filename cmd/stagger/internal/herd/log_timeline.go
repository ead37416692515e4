package herd

import (
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// A timeline is the requests of a log, and the herd that each belongs to. Its
// ticks are Unix seconds.
type timeline struct {
	axis
	log      *traffic.Log
	requests []traffic.Request // without strays
	owners   []owner           // of each request
	all      counts            // its running totals are also indexes into requests
	rest     counts            // of the requests that nobody owns
	herds    herds

	attended []attendance // kept between calls of findMembers
}

// An owner is the number of a herd, or one of these.
type owner uint8

const (
	nobody    owner = 0
	lookalike owner = maxHerds + 1
)

func newTimeline(log *traffic.Log) *timeline {
	t := &timeline{log: log, requests: withoutStrays(log.Requests)}
	t.axis = axis{t.requests[0].Second(), t.requests[len(t.requests)-1].Second() + 1, time.Unix(0, 0), time.Second}
	t.owners = make([]owner, len(t.requests))
	seconds := min(len(t.requests), int(t.to-t.from))
	t.all = counts{make([]int64, 0, seconds), make([]uint32, 1, seconds+1)}
	for _, request := range t.requests {
		t.all.add(request.Second(), 1)
	}
	t.rest = counts{t.all.ticks, slices.Clone(t.all.before)}
	return t
}

// withoutStrays leaves out requests with a wrong clock, such as one in 1970. They
// are among the first or last hundredth, and further from the rest than the rest
// is long.
func withoutStrays(requests []traffic.Request) []traffic.Request {
	strays := min(max(len(requests)/100, 2), (len(requests)-1)/3)
	least := int64(3600)
	if len(requests) < 50 { // too few to show what is far
		least = 30 * 86400
	}
	low, high := requests[strays].Second(), requests[len(requests)-1-strays].Second()
	reach := max(high-low, least)
	place := func(second int64) int {
		return sort.Search(len(requests), func(i int) bool { return requests[i].Second() >= second })
	}
	return requests[place(low-reach):place(high+reach+1)]
}

func (t *timeline) whole() interval { return interval{t.from, t.to} }

// ownedBy yields the requests of an owner in some seconds, with their places.
func (t *timeline) ownedBy(o owner, seconds interval) iter.Seq2[int, traffic.Request] {
	from, to := int(t.all.before[t.all.index(seconds.from)]), int(t.all.before[t.all.index(seconds.to)])
	return func(yield func(int, traffic.Request) bool) {
		for place := from; place < to; place++ {
			if t.owners[place] == o && !yield(place, t.requests[place]) {
				return
			}
		}
	}
}

// recount brings rest up to date after requests have changed owners.
func (t *timeline) recount() {
	for i := range t.all.ticks {
		free := uint32(0)
		for _, o := range t.owners[t.all.before[i]:t.all.before[i+1]] {
			if o == nobody {
				free++
			}
		}
		t.rest.before[i+1] = t.rest.before[i] + free
	}
}

// peakOf returns the most requests in one second that pass a test.
func (t *timeline) peakOf(counted func(place int) bool) float64 {
	peak := uint32(0)
	for i := range t.all.ticks {
		if t.all.at(i) <= peak {
			continue
		}
		n := uint32(0)
		for place := t.all.before[i]; place < t.all.before[i+1]; place++ {
			if counted(int(place)) {
				n++
			}
		}
		peak = max(peak, n)
	}
	return float64(peak)
}
